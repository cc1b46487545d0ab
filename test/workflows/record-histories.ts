// Records the histories that replay.test.ts replays, from an invented market. Run it with `npm run histories`.
// It writes only the missing ones: an old history is what shows that a change would break an open run.
import { existsSync, writeFileSync } from 'node:fs';
import { tripKillSwitch } from '../../src/app/kill-switch/kill.js';
import { answerRun } from '../../src/app/runs/answer.js';
import { addSchedule } from '../../src/app/schedules/manage.js';
import { guardId } from '../../src/domain/runs/workflow-contract.js';
import { loadConfig } from '../../src/platform/config/load.js';
import { atBroker, UNTHROTTLED } from '../durability/at-broker.js';
import { ASK, CRASH_DAY, openRig } from '../durability/rig.js';
import { fakeAlpaca } from '../support/brokers/alpaca.js';
import { clockAt } from '../support/clock.js';
import { GUARD_HISTORY, HISTORIES, historyFile, historyText, ORDER_HISTORY, SCHEDULE_HISTORY } from './histories.js';

const rig = await openRig();
const fake = fakeAlpaca();
const broker = await atBroker(rig, fake, { AAA: {} });

async function record(name: string, workflowId = name) {
  if (existsSync(historyFile(name))) return console.log(`${name}: kept`);
  const history = await rig.client.workflow.getHandle(workflowId).fetchHistory();
  writeFileSync(historyFile(name), historyText(history, rig.cwd));
  console.log(`${name}: recorded`);
}

/** An order that rests, fills in part, is woken and fills, while its run waits. */
async function recordOrder(runId: string) {
  fake.settings.autoFill = false;
  await rig.launch(runId, {
    order: { side: 'buy', symbol: 'AAA', quantity: 10 },
    config: { ...broker.config(UNTHROTTLED), exits: { trigger: 'close' } },
  });
  fake.fill(await rig.wait(() => fake.orders[0], 'the order'), 4);
  const booked = async () => (await rig.ports.store.ledger.orders({ runId })).find((one) => one.filledQuantity === 4);
  const { key, accountId } = await rig.wait(booked, 'the first fill');
  const history = () => rig.client.workflow.getHandle(runId).fetchHistory();
  await rig.wait(async () => (await history()).events?.some((event) => event.timerFiredEventAttributes), 'a timer');
  await rig.engine.wake(key);
  fake.fill(fake.orders[0]);
  await rig.closed(runId);
  await rig.wait(() => rig.engine.closedAs(key), 'its life to end');
  await record(ORDER_HISTORY, key);

  const guard = guardId(rig.ports.store.id, accountId);
  const timers = async () =>
    (await rig.client.workflow.getHandle(guard).fetchHistory()).events?.filter(
      (event) => event.timerStartedEventAttributes,
    );
  await rig.wait(async () => (await rig.engine.wake(guard)) && (await timers()).length > 1, 'a second round');
  await record(GUARD_HISTORY, guard);
}

/** On a worker whose clock stands a little before the schedule's time. */
async function recordFiring() {
  const clock = clockAt('2025-05-23T08:59:40-04:00');
  Object.assign(process.env, clock.env);
  rig.ports.nowMs = clock.nowMs;
  rig.app.settingsOf = loadConfig;
  rig.write('bullpen.yml', 'data: { source: files, path: market }');
  await rig.worker.startStock();
  await addSchedule(rig.app, { name: 'daily' }, 'ada');
  const schedule = rig.client.schedule.getHandle(`bullpen-${rig.ports.store.id}-daily`);
  await schedule.trigger();
  const { action } = await rig.wait(async () => (await schedule.describe()).info.recentActions[0], 'the firing');
  await rig.client.workflow.getHandle(action.workflow.workflowId).result();
  await rig.closed('demo-us-2025-05-22');
  await record(SCHEDULE_HISTORY, action.workflow.workflowId);
}

try {
  await rig.worker.start();
  await recordOrder('awaited-orders');
  await rig.run('holder', { order: { side: 'buy', symbol: 'DROP', quantity: 90 } });
  await rig.run('executed', { asOf: CRASH_DAY, config: { project: 'holder' } }); // With a protective exit.
  await rig.run('bad-data', { asOf: '2025-07-15' });
  await rig.run('rejected', { config: { risk: { restricted: ['AAA', 'BBB'] } } });
  for (const runId of ['approved', 'declined', 'halted']) {
    await rig.launch(runId, { config: ASK });
    await rig.waiting(runId);
    if (runId === 'halted') await tripKillSwitch(rig.app, 'ada');
    else await answerRun(rig.app, runId, { decision: runId === 'approved' ? 'approve' : 'reject', by: 'ada' });
    await rig.closed(runId);
  }
  for (const [name, expected] of Object.entries(HISTORIES)) {
    const { outcome } = await rig.closed(name);
    if (outcome !== expected) throw new Error(`The run "${name}" ended as ${outcome}, not ${expected}.`);
    await record(name);
  }
  await recordFiring();
} finally {
  await Promise.all([rig.close(), broker.close()]);
}
