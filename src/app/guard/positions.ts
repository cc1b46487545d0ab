import type { Snapshot } from '../../domain/data/types.js';
import { exactShares } from '../../domain/money.js';
import type { Account } from '../../domain/portfolio/account.js';
import { type Alert, type Guarded, guardedOf, holdingWarnings, raiseAlerts } from '../../domain/portfolio/alerts.js';
import { settle } from '../../domain/portfolio/bookkeeping.js';
import { blocksOf, type RiskView, sharesFree } from '../../domain/portfolio/risk-view.js';
import { withExit } from '../../domain/portfolio/stops.js';
import { valueAccount } from '../../domain/portfolio/valuation.js';
import { makePlan, type TradeRequest } from '../../domain/risk/plan.js';
import type { Update } from '../../domain/runs/state.js';
import { sendAll } from '../orders/execute.js';
import { factsOf, planContext } from '../orders/planning.js';
import { pricesFor, projectAccount, syncAccount } from '../portfolio/sync.js';
import { expirePassedPlans } from '../runs/approval.js';
import { type Node, type RunContext, type Sensed, sessionOf, snapshotOf } from '../runs/context.js';

export const alertsAndExits = (ctx: RunContext, snapshot: Snapshot, { account, unprotected, book }: Sensed): Update =>
  judgeHoldings(ctx, snapshot, guardedOf(account.positions, unprotected), book);

export function judgeHoldings(ctx: RunContext, snapshot: Snapshot, guarded: Guarded, book: RiskView): Update {
  const { run } = ctx;
  const inputs = { session: sessionOf(ctx), guarded };
  const alerts = raiseAlerts(guarded, book, run.config).filter(
    ({ symbol }) => run.kind !== 'analyze' || run.symbols.includes(symbol),
  );
  const requests = alerts.flatMap(({ symbol, kind, message, exit }): TradeRequest[] => {
    // Nothing is left to sell when another run of the same day has sent this exit.
    const quantity = exit === null ? 0 : exactShares(sharesFree(book, symbol) - exit.target);
    if (exit === null || quantity <= 0 || run.kind === 'order') return [];
    // The stable version guards every holding, and a canary only its own.
    if (run.trial?.role === 'canary' && guarded.positions[symbol]?.strategyVersion !== run.strategyVersion) return [];
    const why = { rule: kind, message };
    return [
      { ...factsOf(snapshot, symbol), ...exit, action: 'sell', purpose: 'exit', quantity, why, newsCredibility: null },
    ];
  });
  if (requests.length === 0) return { book, inputs, alerts };
  return { book, inputs, alerts, exits: makePlan(requests, planContext(ctx, book, [])) };
}

export const positionSensor: Node = async (context) => {
  const snapshot = await snapshotOf(context);
  if (context.run.kind === 'analyze') return alertsAndExits(context, snapshot, await projectAccount(context, snapshot));
  const sensed = await syncAccount(context, snapshot);
  if (!context.simulation) await expirePassedPlans(context.ports, context.run);
  return alertsAndExits(context, snapshot, sensed);
};

/** Sends the exits. Those that sell a whole holding are first recorded on it, so that the guard pursues them. */
export async function sendExits(ctx: RunContext, { exits = null, alerts = [] }: Update): Promise<string[]> {
  const whole = alerts.filter(
    ({ symbol, exit }) => exit?.target === 0 && exits?.decisions.some((one) => one.symbol === symbol),
  );
  const { accountId, asOf } = ctx.run;
  const mark = (account: Account, { symbol, kind: rule, message }: Alert): Account => {
    const volume = exits?.orders.find((order) => order.symbol === symbol)?.averageVolume ?? null;
    return withExit(account, symbol, { rule, message }, asOf, volume);
  };
  if (whole.length > 0) {
    await ctx.ports.store.ledger.transact({ accountId }, ({ account, killed }) => ({
      account: account?.asOf === asOf && !killed ? whole.reduce(mark, account) : undefined,
      result: null,
    }));
  }
  return (await sendAll(ctx, exits)).claimed;
}

export const protectiveExits: Node = async (context) => ({ claimed: await sendExits(context, context.state) });

/** The gate has ended the run, but each holding still gets its stops checked, or is reported as unprotected. */
export const guardHoldings: Node = async (context) => {
  const { ports, run } = context;
  const { account, orders } = await ports.store.ledger.read({ accountId: run.accountId });
  if (account === null || account.asOf > run.asOf) return {};
  const snapshot = await snapshotOf(context);
  const statement = context.broker.simulated ? undefined : await context.broker.statement();
  const { unprotected, entries } = valueAccount(
    account,
    await pricesFor(context, { account, orders }, snapshot, statement),
  );

  // With nothing to value, the day is not traded: a date that the data lacks must not become the account's last.
  const held = Object.keys(settle(account, context.nowMs()).positions).length;
  const pricedOrder = orders.some(({ symbol, status }) => status === 'working' && factsOf(snapshot, symbol).price);
  const changesShares = entries.some(({ type }) => type === 'ACTION_BOOKED' || type === 'FILL_BOOKED');
  if (unprotected.length === held && !pricedOrder && !changesShares) {
    return { alerts: holdingWarnings(unprotected, blocksOf(account, orders).blocked) };
  }

  const update = alertsAndExits(context, snapshot, await syncAccount(context, snapshot));
  return { ...update, claimed: await sendExits(context, update) };
};
