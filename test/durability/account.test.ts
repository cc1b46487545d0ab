import { expect, test } from 'vitest';
import { resumeTrading } from '../../src/app/kill-switch/kill.js';
import { answerRun } from '../../src/app/runs/answer.js';
import { showRun } from '../../src/app/runs/inspect.js';
import { dec } from '../../src/domain/money.js';
import { marketFiles } from '../support/market.js';
import { ASK, CRASH_DAY, MARKET } from './rig.js';
import { testRig } from './test-rig.js';

test('twenty runs at once on one account, each within the limits alone, never pass one together', async () => {
  const symbols = Array.from({ length: 20 }, (_, index) => `S${String.fromCharCode(65 + index)}`);
  const rig = await testRig(marketFiles(Object.fromEntries(symbols.map((symbol) => [symbol, {}]))));
  const accounts = { gross: { maxGross: 0.3 }, count: { maxPositions: 3 } };
  const runs = Object.entries(accounts).flatMap(([project, risk]) =>
    symbols.map((symbol) => ({ runId: `${project}-${symbol}`, symbol, config: { project, risk } })),
  );
  // Every plan is judged against an empty account, and then all are let go at once: only the claim can hold the limit.
  await rig.worker.start(Object.fromEntries(runs.map(({ runId }) => [runId, 'after-risk_sentinel'])));
  for (const { runId, symbol, config } of runs) {
    await rig.launch(runId, { config, order: { side: 'buy', symbol, quantity: 80 } });
  }
  await rig.worker.holding();
  rig.worker.release();

  const views = [];
  for (const { runId } of runs) views.push(await rig.closed(runId));
  expect(views.map(({ decisions }) => decisions[0]?.quantity)).toEqual(runs.map(() => 80));
  const sent = views.flatMap(({ orders }) => orders).filter(({ status }) => status !== 'denied');
  const of = (project: string) => sent.filter(({ runId }) => runId.startsWith(project));
  const gross = of('gross').reduce((sum, o) => sum.plus(dec(o.averagePrice ?? '0').times(o.quantity)), dec(0));
  expect(gross.toNumber()).toBeLessThanOrEqual(30_000);
  expect(gross.toNumber()).toBeGreaterThan(28_000);
  expect(of('count')).toHaveLength(3);
  expect(rig.worker.sent.toSorted()).toEqual(sent.map(({ key }) => key).sort());
});

const BUY_DROP = { side: 'buy', symbol: 'DROP', quantity: 90 } as const;
const STOP = { symbol: 'DROP', side: 'sell', purpose: 'exit', status: 'filled', filledQuantity: 90 };

test('a stop-loss goes out while a buy waits for approval, and stands when the buy is rejected', async () => {
  const rig = await testRig();
  await rig.worker.start();
  await rig.run('holder', { order: BUY_DROP });
  await rig.launch('crash', { asOf: CRASH_DAY, config: { project: 'holder', ...ASK, exits: { trigger: 'close' } } });

  const waiting = await rig.waiting('crash');
  expect(waiting.orders).toMatchObject([STOP]);
  expect(waiting.decisions).toContainEqual(expect.objectContaining({ action: 'buy', verdict: 'ESCALATE' }));
  await answerRun(rig.app, 'crash', { decision: 'reject', by: 'ada' });
  expect(await rig.closed('crash')).toMatchObject({ outcome: 'declined', orders: [STOP] });
});

test('a stop-loss goes out under a drawdown halt, which returns after a resume until the peak is rebased', async () => {
  const rig = await testRig({ ...MARKET, 'bullpen.yml': 'data: { source: files, path: market }' });
  const config = { project: 'demo', risk: { maxDrawdown: 0.005 }, exits: { trigger: 'close' } };
  await rig.worker.start();
  await rig.run('holder', { order: BUY_DROP, config });
  expect(await rig.run('crash', { asOf: CRASH_DAY, config })).toMatchObject({ outcome: 'halted', orders: [STOP] });
  expect((await showRun(rig.app, 'crash')).errors).toMatchObject([{ code: 'drawdown' }]);

  const cleared = { haltCleared: { rule: 'drawdown' }, stillHalted: [] };
  expect(await resumeTrading(rig.app, 'ada', false)).toMatchObject({ ...cleared, rebased: false });
  expect(await rig.run('again', { asOf: '2025-05-20', config })).toMatchObject({ outcome: 'halted', orders: [] });
  expect(await resumeTrading(rig.app, 'ada', true)).toMatchObject({ ...cleared, rebased: true });
  expect(await rig.run('rebased', { asOf: '2025-05-21', config })).toMatchObject({ outcome: 'executed' });
});
