import { expect, test } from 'vitest';
import { answerRun } from '../../../src/app/runs/answer.js';
import { showRun } from '../../../src/app/runs/inspect.js';
import { marketOf } from '../../../src/domain/markets/index.js';
import type { Order } from '../../../src/domain/orders/order.js';
import { equityOf } from '../../../src/domain/portfolio/account.js';
import { withStrategyDefaults } from '../../../src/domain/strategies/config.js';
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

/** Without what is made from the run's id, and how the order was carried. */
const termsOf = ({ key, runId, brokerId, needsApproval, delivery, ...terms }: Order) => ({
  ...terms,
  asked: needsApproval !== null,
});

const MOMENTUM = {
  ...CONFIG,
  exits: {},
  approval: { mode: 'always' },
  strategy: { use: 'momentum', rebalance: 'weekly', params: { top: 3, lookback: 20, skip: 0 } },
};

test.each([
  ['team', CONFIG, ['plan buy', 'plan sell', 'stop sell']],
  ['momentum, whose quiet days the backtest passes over,', withStrategyDefaults(MOMENTUM), ['plan buy', 'plan sell']],
])(
  '%s gives the same orders, cash and equity through Temporal and in a backtest',
  { timeout: 240_000 },
  async (_name, config, kinds) => {
    const rig = await testRig();
    await rig.worker.start();
    const days = [];
    let asked = 0;
    for (const asOf of DAYS) {
      await rig.launch(asOf, { asOf, config });
      await rig.wait(async () => (await showRun(rig.app, asOf)).status !== 'running', asOf);
      if ((await showRun(rig.app, asOf)).status === 'awaiting_human') {
        asked++;
        await answerRun(rig.app, asOf, { decision: 'approve', by: 'tester' });
      }
      await rig.closed(asOf);
      const [account] = await rig.ports.store.ledger.accounts();
      days.push({ date: asOf, cash: account.cash, equity: equityOf(account).toString() });
    }
    const traded = await rig.ports.store.ledger.orders({});

    const trace = await runHistory(rig.app.sandbox(), settingsOf(config), planOf(DAYS[0], DAYS[19]));
    expect(trace.orders.map(termsOf)).toEqual(traded.map(termsOf));
    expect(trace.days).toMatchObject(days);
    expect(trace.counts.approvalsAsked).toBe(asked);
    expect(asked).toBeGreaterThan(0);
    expect(new Set(trace.trades.map(({ side, purpose }) => `${purpose} ${side}`))).toEqual(new Set(kinds));
  },
);
