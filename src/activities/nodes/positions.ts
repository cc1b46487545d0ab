import type { Account } from '../../domain/account/account.js';
import { type Alert, type Guarded, guardedOf, holdingWarnings, raiseAlerts } from '../../domain/account/alerts.js';
import { type Book, blocksOf, sharesFree } from '../../domain/account/book.js';
import { settle } from '../../domain/account/bookkeeping.js';
import { withExit } from '../../domain/account/stops.js';
import { valueAccount } from '../../domain/account/valuation.js';
import type { Snapshot } from '../../domain/data/types.js';
import { makePlan, type Wish } from '../../domain/risk/plan.js';
import type { Update } from '../../domain/run/state.js';
import { pricesFor, projectAccount, type Sensed, syncAccount } from '../account/sync.js';
import { sessionOf, type Trader } from '../trader.js';
import { sendAll } from './act.js';
import { type Node, snapshotOf } from './context.js';
import { factsOf, planContext } from './planning.js';

export const alertsAndExits = (trader: Trader, snapshot: Snapshot, { account, unprotected, book }: Sensed): Update =>
  judgeHoldings(trader, snapshot, guardedOf(account.positions, unprotected), book);

export function judgeHoldings(trader: Trader, snapshot: Snapshot, guarded: Guarded, book: Book): Update {
  const { run } = trader;
  const inputs = { session: sessionOf(trader), guarded };
  const alerts = raiseAlerts(guarded, book, run.config).filter(
    ({ symbol }) => run.kind !== 'analyze' || run.symbols.includes(symbol),
  );
  const wishes = alerts.flatMap(({ symbol, kind, message, exit }): Wish[] => {
    // Nothing is left to sell when another run of the same day has sent this exit.
    const quantity = exit === null ? 0 : sharesFree(book, symbol) - exit.target;
    if (exit === null || quantity <= 0 || run.kind === 'order') return [];
    // The stable version guards every holding, and a canary only its own.
    if (run.trial?.role === 'canary' && guarded.positions[symbol]?.strategyVersion !== run.strategyVersion) return [];
    const why = { rule: kind, message };
    return [
      { ...factsOf(snapshot, symbol), ...exit, action: 'sell', purpose: 'exit', quantity, why, newsCredibility: null },
    ];
  });
  if (wishes.length === 0) return { book, inputs, alerts };
  return { book, inputs, alerts, exits: makePlan(wishes, planContext(trader, book, [])) };
}

export const positionSensor: Node = async (context) => {
  const snapshot = await snapshotOf(context);
  const sense = context.run.kind === 'analyze' ? projectAccount : syncAccount;
  return alertsAndExits(context, snapshot, await sense(context, snapshot));
};

/** Sends the exits. Those that sell a whole holding are first recorded on it, so that the guard pursues them. */
export async function sendExits(trader: Trader, { exits = null, alerts = [] }: Update): Promise<string[]> {
  const whole = alerts.filter(
    ({ symbol, exit }) => exit?.target === 0 && exits?.decisions.some((one) => one.symbol === symbol),
  );
  const { accountId, asOf } = trader.run;
  const mark = (account: Account, { symbol, kind: rule, message }: Alert): Account => {
    const volume = exits?.orders.find((order) => order.symbol === symbol)?.averageVolume ?? null;
    return withExit(account, symbol, { rule, message }, asOf, volume);
  };
  if (whole.length > 0) {
    await trader.ports.store.ledger.transact({ accountId }, ({ account, killed }) => ({
      account: account?.asOf === asOf && !killed ? whole.reduce(mark, account) : undefined,
      result: null,
    }));
  }
  return (await sendAll(trader, exits)).claimed;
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
