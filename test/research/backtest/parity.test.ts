import { expect, test } from 'vitest';
import { answerRun } from '../../../src/app/runs/answer.js';
import { showRun } from '../../../src/app/runs/inspect.js';
import { marketOf } from '../../../src/domain/markets/index.js';
import type { Order } from '../../../src/domain/orders/order.js';
import { runHistory } from '../../../src/research/backtest/host.js';
import { testRig } from '../../durability/test-rig.js';
import { planOf, settingsOf } from './host-rig.js';

const DAYS = marketOf({ market: 'us', closures: [] }).calendar.between('2025-01-02', '2025-03-31').slice(0, 20);
/** Tight enough that the twenty days hold exits and approvals. */
const CONFIG = {
  project: 'parity',
  data: { source: 'sample' },
  exits: { stopLoss: 0.03 },
  approval: { largeBuy: 0.03, lowCredibility: 0.6 },
};

/** Without what is made from the run's id. */
const termsOf = ({ key, runId, brokerId, needsApproval, ...terms }: Order) => ({
  ...terms,
  asked: needsApproval !== null,
});

test('twenty days through Temporal and the same twenty in a backtest give identical orders and cash', async () => {
  const rig = await testRig();
  await rig.worker.start();
  const days = [];
  let asked = 0;
  for (const asOf of DAYS) {
    await rig.launch(asOf, { asOf, config: CONFIG });
    await rig.wait(async () => (await showRun(rig.app, asOf)).status !== 'running', asOf);
    if ((await showRun(rig.app, asOf)).status === 'awaiting_human') {
      asked++;
      await answerRun(rig.app, asOf, { decision: 'approve', by: 'tester' });
    }
    await rig.closed(asOf);
    const [{ cash }] = await rig.ports.store.ledger.accounts();
    days.push({ date: asOf, cash });
  }
  const traded = await rig.ports.store.ledger.orders({});

  const sandbox = rig.app.sandbox();
  const trace = await runHistory(sandbox, settingsOf(CONFIG), planOf(DAYS[0], DAYS[19]));
  expect((await sandbox.store.ledger.orders({})).map(termsOf)).toEqual(traded.map(termsOf));
  expect(trace.days).toMatchObject(days);
  expect(trace.counts.approvalsAsked).toBe(asked);
  expect(asked).toBeGreaterThan(0);
  expect(new Set(trace.trades.map(({ side, purpose }) => `${purpose} ${side}`))).toEqual(
    new Set(['plan buy', 'plan sell', 'stop sell']),
  );
}, 180_000);
