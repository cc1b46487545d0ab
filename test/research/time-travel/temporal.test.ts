import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { resumeTrading, tripKillSwitch } from '../../../src/app/kill-switch/kill.js';
import { answerRun, cancelRun, continueRun } from '../../../src/app/runs/answer.js';
import { followRun } from '../../../src/app/runs/follow.js';
import { createRun } from '../../../src/app/runs/journal.js';
import { pinAccount } from '../../../src/app/runs/opening.js';
import { configSchema } from '../../../src/domain/config.js';
import type { NodeName } from '../../../src/domain/runs/nodes.js';
import { atBroker, UNTHROTTLED } from '../../durability/at-broker.js';
import { ASK, CRASH_DAY, DAY, openRig, type Rig } from '../../durability/rig.js';
import { fakeAlpaca } from '../../support/brokers/alpaca.js';
import { runPlainly } from '../../support/ports.js';
import { holdingsOf, traveller } from './traveller.js';

let rig: Rig;
beforeAll(async () => {
  rig = await openRig();
  Object.assign(process.env, fakeAlpaca().env);
  await rig.worker.startStock();
});
afterAll(() => rig.close());

const travel = () => traveller({ ports: rig.ports, folder: rig.cwd, app: rig.app });

async function paused(runId: string, pauseBefore: NodeName, { asOf = DAY, config = {}, openMs = 0 } = {}) {
  const pinned = await pinAccount(
    rig.ports,
    'run',
    configSchema.parse(rig.configOf({ project: runId, ...config })),
    asOf,
  );
  if (pinned.session && openMs) pinned.session.endMs = Date.now() + openMs;
  await createRun(rig.ports, {
    ...pinned,
    runId,
    kind: 'run',
    symbols: [],
    order: null,
    prompts: {},
    path: `${rig.cwd}/absent.yml`,
    pauseBefore,
  });
  return followRun(rig.app, runId, {});
}

test('a pause lets exits go, holds all three analysts, outlives its worker, and can be forked', async () => {
  const order = { side: 'buy', symbol: 'DROP', quantity: 10 } as const;
  await runPlainly(rig.ports, { asOf: DAY, order, config: rig.configOf({ project: 'held' }) });
  const view = await paused('held', 'llm_analyst', { asOf: CRASH_DAY });
  expect(view).toMatchObject({
    status: 'awaiting_human',
    pausedBefore: 'llm_analyst',
    approval: null,
    signals: [],
    orders: [{ purpose: 'stop', status: 'filled' }],
  });
  await expect(answerRun(rig.app, 'held', { decision: 'approve', by: 'tester' })).rejects.toThrow('bullpen continue');
  const { fork, replay } = travel();
  await expect(fork('held', 'ensemble_voter')).rejects.toThrow('Pass --from quant_analyst');
  const preview = await fork('held');
  expect(preview.comparison.decisions[0]).toMatchObject({ before: null, after: { action: 'buy' }, differs: false });

  await rig.worker.kill();
  expect(await continueRun(rig.app, 'held', 'tester')).toBe(true);
  await rig.worker.startStock();
  expect(await rig.closed('held')).toMatchObject({
    outcome: 'executed',
    pausedBefore: null,
    decisions: preview.decisions,
  });
  expect(await continueRun(rig.app, 'held', 'tester')).toBe(false);
  expect(await replay('held', true)).toMatchObject({ ok: true, history: 'checked' });
  expect(await replay(`order-${DAY}`, true)).toMatchObject({
    ok: true,
    history: 'dropped',
    recomputed: ['position_sensor', 'risk_sentinel'],
  });
});

test('continuing is no approval, and a cancel or a kill ends a paused run', async () => {
  await paused('asks', 'risk_sentinel', { config: ASK });
  await continueRun(rig.app, 'asks', 'tester');
  expect(await rig.waiting('asks')).toMatchObject({ pausedBefore: null, approval: expect.anything(), orders: [] });

  await paused('cancelled', 'trade_executor');
  await cancelRun(rig.app, 'cancelled', 'tester');
  expect(await rig.closed('cancelled')).toMatchObject({ status: 'cancelled', pausedBefore: null, orders: [] });
  await expect(continueRun(rig.app, 'cancelled', 'tester')).rejects.toThrow('not at a breakpoint');

  await paused('killed', 'volume_scanner');
  await tripKillSwitch(rig.app, 'tester');
  expect(await rig.closed('killed')).toMatchObject({ outcome: 'halted', orders: [] });
  await resumeTrading(rig.app, 'tester', false);
});

test('at a real broker a pause expires at the close, and neither a fork nor a workflow under its id gets there', async () => {
  const server = await atBroker(rig, fakeAlpaca(), { AAA: { drift: 0.003 } });
  onTestFinished(server.close);
  await paused('late', 'trade_executor', { config: server.config(UNTHROTTLED), openMs: 4000 });
  expect(await rig.closed('late')).toMatchObject({ outcome: 'expired', decisions: [{ action: 'buy' }], orders: [] });

  const before = [await holdingsOf(rig.ports), server.calls.length];
  const { fork, replay } = travel();
  const { runId, decisions } = await fork('late', 'volume_scanner', 'vote.buyAbove=0.1');
  expect(decisions).toMatchObject([{ action: 'buy', verdict: 'APPROVE' }]);
  expect(await replay('late')).toMatchObject({ differences: [] });
  await rig.engine.start({ runId, asOf: DAY });
  const failure = await rig.client.workflow
    .getHandle(runId)
    .result()
    .catch((error) => error);
  expect(failure.cause.cause.message).toContain('a fork never trades');
  expect([await holdingsOf(rig.ports), server.calls.length]).toEqual(before);
});
