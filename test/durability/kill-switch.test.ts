import { expect, test } from 'vitest';
import { resumeTrading, tripKillSwitch } from '../../src/app/kill-switch/kill.js';
import { answerRun, cancelRun } from '../../src/app/runs/answer.js';
import { followRun } from '../../src/app/runs/follow.js';
import { showRun } from '../../src/app/runs/inspect.js';
import { startRun } from '../../src/app/runs/start-command.js';
import { NODE_NAMES } from '../../src/domain/runs/nodes.js';
import type { RunView } from '../../src/domain/runs/view.js';
import { workspace } from '../support/cli.js';
import { ASK, DAY, LAST_DAY, MARKET } from './rig.js';
import { testRig } from './test-rig.js';

const HALTED = { status: 'cancelled', outcome: 'halted' };
const statuses = ({ orders }: RunView) => orders.map(({ status }) => status);

test('a kill stops a run in any node, wakes a waiting one, and leaves no order open, wherever its send stands', async () => {
  const rig = await testRig();
  const inNode = NODE_NAMES.map((name) => `before-${name}`);
  const held = [...inNode, 'after-risk_sentinel', 'before-send', 'after-send'];
  await rig.worker.start(Object.fromEntries(held.map((point) => [point, point])));
  for (const runId of [...held, 'resting']) await rig.launch(runId, { asOf: LAST_DAY });
  await rig.launch('waiting', { config: ASK });
  await Promise.all([rig.worker.holding(), rig.waiting('waiting')]);
  expect(statuses(await rig.closed('resting'))).toEqual(['working', 'working']);

  const kill = await tripKillSwitch(rig.app, 'ada', 'a drill');
  expect(kill).toMatchObject({ stillOpen: [], errors: [] });
  expect(kill.haltedRuns.sort()).toEqual([...held, 'waiting'].sort());
  expect(await rig.closed('waiting')).toMatchObject({ ...HALTED, orders: [] });
  rig.worker.release();

  const ordered: Record<string, string[]> = {
    'before-trade_executor': ['cancelled', 'cancelled'],
    'before-send': ['cancelled', 'denied'],
    'after-send': ['cancelled', 'denied'],
  };
  for (const runId of held) {
    const view = await rig.closed(runId);
    expect(view, runId).toMatchObject(HALTED);
    expect(statuses(view), runId).toEqual(ordered[runId] ?? []);
    expect(view.nodes.map(({ name }) => `before-${name}`)).not.toContain(runId);
  }
  expect(statuses(await showRun(rig.app, 'resting'))).toEqual(['cancelled', 'cancelled']);
  for (const order of await rig.ports.store.ledger.orders({})) {
    const { run } = (await rig.ports.store.runs.load(order.runId)) ?? expect.unreachable();
    const atBroker = await rig.ports.brokerFor(run.config, Date.now).find(order);
    expect(atBroker?.status, order.key).toBe(order.status === 'denied' ? undefined : 'cancelled');
  }
});

test('a kill needs no worker and no Redis, outlives a Redis restart, and a resume allows a numbered retry', async () => {
  const rig = await testRig({ ...MARKET, 'bullpen.yml': 'data: { source: files, path: market }' });
  await rig.worker.start();
  await rig.launch('waiting', { config: ASK });
  await Promise.all([rig.run('resting', { asOf: LAST_DAY }), rig.waiting('waiting')]);
  await Promise.all([rig.worker.kill(), rig.redis.stop()]);

  const kill = await workspace({}, { BULLPEN_HOME: rig.home, REDIS_URL: rig.redis.url }).json('kill', '--by', 'ada');
  expect(kill).toMatchObject({ haltedRuns: ['waiting'], stillOpen: [], errors: [{ code: 'redis_unavailable' }] });
  expect(kill.exit).toBe(0);
  expect(statuses(await showRun(rig.app, 'resting'))).toEqual(['cancelled', 'cancelled']);

  await Promise.all([rig.redis.restart(), rig.worker.start()]);
  expect(await rig.closed('waiting')).toMatchObject({ ...HALTED, orders: [] });
  const flagged = () => rig.wait(() => rig.ports.bus?.isKilled().catch(() => false), 'the flag in Redis');
  await flagged();
  await rig.redis.restart();
  const run = async () => followRun(rig.app, (await startRun(rig.app, { kind: 'run', asOf: DAY })).runId, {});
  expect(await run()).toMatchObject({ ...HALTED, runId: `demo-us-${DAY}`, nodes: [], orders: [] });
  await flagged();

  expect(await resumeTrading(rig.app, 'ada', false)).toMatchObject({ killCleared: true });
  const retry = await run();
  expect(retry).toMatchObject({ runId: `demo-us-${DAY}-retry-1`, outcome: 'executed' });
  expect(await run()).toEqual(retry);
});

test('nothing is sent while Redis is unreachable, and the run goes on when it is back', async () => {
  const rig = await testRig();
  await rig.worker.start();
  await Promise.all(['patient', 'dropped'].map((id) => rig.launch(id, { config: ASK }).then(() => rig.waiting(id))));
  await rig.redis.stop();
  for (const runId of ['patient', 'dropped']) await answerRun(rig.app, runId, { decision: 'approve', by: 'ada' });

  for (const runId of ['patient', 'dropped']) {
    const failure = await rig.wait(async () => {
      const { raw } = await rig.client.workflow.getHandle(runId).describe();
      return raw.pendingActivities?.find(({ activityType }) => activityType?.name === 'trade_executor')?.lastFailure;
    }, 'a failed attempt to send');
    expect(failure.applicationFailureInfo?.type).toBe('redis_unavailable');
  }
  expect(rig.worker.sent).toEqual([]);

  await cancelRun(rig.app, 'dropped', 'ada');
  await rig.redis.restart();
  expect(statuses(await rig.closed('patient'))).toEqual(['filled', 'filled']);
  expect(statuses(await rig.closed('dropped'))).toEqual(['denied', 'denied']);
});
