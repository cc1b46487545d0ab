import { DefaultLogger, Runtime } from '@temporalio/worker';
import { expect, onTestFinished, test } from 'vitest';
import { startRun } from '../../src/app/runs/start-command.js';
import { addSchedule, listSchedules, pauseSchedule, removeSchedule } from '../../src/app/schedules/manage.js';
import { loadConfig } from '../../src/platform/config/load.js';
import { temporalEngine } from '../../src/platform/temporal/engine.js';
import { openPorts } from '../../src/wiring/ports.js';
import { serve } from '../../src/worker.js';
import { MARKET, openRig } from '../durability/rig.js';
import { runPlainly } from '../support/ports.js';

Runtime.install({ logger: new DefaultLogger('ERROR') });

const FILES = 'data: { source: files, path: market }\n';

/** A real server, and a worker in this process whose clock the test sets. */
async function scheduled(config: string, now: string) {
  const rig = await openRig({ ...MARKET, 'bullpen.yml': config });
  const ports = await openPorts(rig.home, { info() {}, warn() {} });
  let nowMs = Date.parse(now);
  ports.nowMs = rig.ports.nowMs = () => nowMs;
  rig.app.settingsOf = loadConfig;
  let stop = () => {};
  const until = new Promise<void>((resolve) => {
    stop = resolve;
  });
  const endpoints = { temporal: rig.temporal.address, redis: null };
  const served = serve(ports, { endpoints, selection: { cwd: rig.cwd }, onReady() {}, until });
  onTestFinished(async () => {
    stop();
    await served.finally(rig.close);
  });
  await addSchedule(rig.app, { name: 'daily' }, 'ada');
  const handle = rig.client.schedule.getHandle(`bullpen-${rig.ports.store.id}-daily`);

  /** A backfill has Temporal apply its own spec to a past minute, so it fires only if that spec is right. */
  async function fire(time: string) {
    nowMs = Date.parse(time);
    await handle.backfill({ start: new Date(nowMs - 30_000), end: new Date(nowMs + 30_000) });
    const fired = async () =>
      (await handle.describe()).info.recentActions.find(({ scheduledAt }) => +scheduledAt === nowMs);
    const { action } = await rig.wait(fired, `the firing at ${time}`);
    await rig.client.workflow.getHandle(action.workflow.workflowId).result();
  }
  const runIds = async () => (await rig.ports.store.runs.list({ limit: 99 })).map(({ run }) => run.runId).sort();
  return { ...rig, handle, fire, runIds };
}

test('a schedule fires, skips a holiday, and shares a day with a run by hand in either order', async () => {
  const rig = await scheduled(FILES, '2025-05-22T18:00-04:00');
  const orders = () => rig.ports.store.ledger.orders({});
  await rig.fire('2025-05-23T09:00-04:00');
  const first = await rig.closed('demo-us-2025-05-22');
  expect(first.outcome).toBe('executed');
  expect(await startRun(rig.app, { kind: 'run', asOf: '2025-05-22' })).toEqual({ runId: first.runId, known: true });

  await rig.fire('2025-05-26T09:00-04:00');
  expect(await rig.runIds()).toEqual([first.runId]);
  expect(await orders()).toHaveLength(first.orders.length);

  const { runId } = await startRun(rig.app, { kind: 'run', asOf: '2025-05-23', symbols: ['AAA'] });
  await rig.engine.start({ runId, asOf: '2025-05-23' });
  const { outcome } = await rig.closed(runId);
  const before = await orders();
  await rig.fire('2025-05-27T09:00-04:00');
  expect([await rig.runIds(), await orders()]).toEqual([[first.runId, runId], before]);
  expect((await listSchedules(rig.app))[0].last).toEqual({ date: '2025-05-27', runId, result: outcome, why: null });

  const { policies, info } = await rig.handle.describe();
  expect(policies).toMatchObject({ catchupWindow: 900_000, overlap: 'ALLOW_ALL' });
  const local = new Intl.DateTimeFormat('en-GB', {
    timeZone: 'America/New_York',
    weekday: 'short',
    hour: '2-digit',
    minute: '2-digit',
  });
  expect(new Set(info.nextActionTimes.map((time) => local.format(time).replace(',', '')))).toEqual(
    new Set(['Mon', 'Tue', 'Wed', 'Thu', 'Fri'].map((day) => `${day} 09:00`)),
  );

  const other = await temporalEngine(rig.temporal.address, 'another-home', rig.client.connection);
  await other.timetables.put({ name: 'daily', timeZone: 'Asia/Seoul', times: ['08:30'], paused: true });
  await other.timetables.remove('daily');
  expect((await rig.handle.describe()).state.paused).toBe(false);
  await pauseSchedule(rig.app, 'daily', true, 'ada');
  await rig.wait(async () => (await rig.handle.describe()).state.paused, 'the pause');
  await removeSchedule(rig.app, 'daily', 'ada');
  await expect(rig.handle.describe()).rejects.toThrow();
});

test("a run that waits for a person does not hold up the next day's stop-loss", async () => {
  const rig = await scheduled(`${FILES}approval: { mode: always, timeoutMinutes: 43200 }\n`, '2025-05-16T18:00-04:00');
  const order = { side: 'buy', symbol: 'DROP', quantity: 10 } as const;
  await runPlainly(rig.ports, { asOf: '2025-05-15', order, config: rig.configOf({}) });
  await rig.fire('2025-05-19T09:00-04:00');
  await rig.waiting('demo-us-2025-05-16');
  await rig.fire('2025-05-20T09:00-04:00');
  const { orders } = await rig.waiting('demo-us-2025-05-19');
  expect(orders).toMatchObject([{ symbol: 'DROP', side: 'sell', purpose: 'stop', quantity: 10, status: 'filled' }]);
  expect(await rig.closed('demo-us-2025-05-16')).toMatchObject({ outcome: 'expired' });
});
