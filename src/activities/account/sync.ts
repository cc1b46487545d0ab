import { type Account, newAccount, tooEarly } from '../../domain/account/account.js';
import { type Book, bookOf } from '../../domain/account/book.js';
import { settle } from '../../domain/account/bookkeeping.js';
import { withOwnersSplit } from '../../domain/account/reconcile.js';
import { type Prices, splitsDue, type Valuation, valueAccount } from '../../domain/account/valuation.js';
import { usableListing } from '../../domain/analysis/listings.js';
import { isLiveData, openingCash } from '../../domain/config.js';
import type { Snapshot } from '../../domain/data/types.js';
import { InputError } from '../../domain/errors.js';
import { dec, type Money } from '../../domain/money.js';
import { isEnded } from '../../domain/orders/states.js';
import { breaches } from '../../domain/risk/checks.js';
import { draftEvent } from '../../domain/run/event.js';
import type { LedgerChange, LedgerState } from '../../ports/store.js';
import { cancelBuys, cancelOrder } from '../orders/cancel.js';
import { stalePlan } from '../orders/life.js';
import type { Trader } from '../trader.js';
import { catchUp, compare, type Readings, readBroker } from './reconcile.js';

export interface Sensed extends Pick<Valuation, 'account' | 'unprotected'> {
  book: Book;
}

export async function pricesFor(trader: Trader, account: Account | null, snapshot: Snapshot): Promise<Prices> {
  const nowMs = trader.nowMs();
  const quotes: Record<string, Money> = {};
  for (const symbol of Object.keys(account === null ? {} : settle(account, nowMs).positions)) {
    const quote = usableListing(snapshot, symbol) === undefined ? await trader.broker.quote(symbol) : null;
    if (quote !== null) quotes[symbol] = quote.price;
  }
  return { snapshot, quotes, market: trader.market, isLive: isLiveData(trader.run.config), nowMs };
}

/** The account as it would stand on the run's date, written nowhere. One that is past that date knows too much. */
export async function projectAccount(trader: Trader, snapshot: Snapshot): Promise<Sensed> {
  const { config, asOf, accountId } = trader.run;
  const stored = await trader.ports.store.ledger.read({ accountId });
  const usable = tooEarly(stored.account, asOf) === undefined ? stored.account : null;
  const start = usable ?? newAccount(config, asOf, dec(openingCash(config)).toString());
  const { account, unprotected } = valueAccount(start, await pricesFor(trader, start, snapshot));
  return { account, unprotected, book: bookOf(account, usable ? stored.orders : [], trader.nowMs(), config.capital) };
}

function refuseIfEarly({ run }: Trader, account: Account | null): void {
  const refusal = tooEarly(account, run.asOf);
  if (refusal !== undefined) throw new InputError(refusal);
}

/** The ledger once orders have been followed, and those whose day passed without the broker having them are ended. */
async function caughtUp(trader: Trader): Promise<LedgerState> {
  const { asOf, accountId } = trader.run;
  const read = (): Promise<LedgerState> => trader.ports.store.ledger.read({ accountId });
  const found = await read();
  refuseIfEarly(trader, found.account);
  if (found.orders.length === 0) return found;
  await catchUp(trader, found);
  const followed = await read();
  const stale = followed.orders.filter(
    ({ session, status }) => session <= asOf && status !== 'working' && !isEnded(status),
  );
  for (const order of stale) await cancelOrder(trader, order, stalePlan(order));
  return stale.length === 0 ? followed : read();
}

function advance(trader: Trader, state: LedgerState, prices: Prices, readings: Readings): LedgerChange<Sensed> {
  const { run } = trader;
  refuseIfEarly(trader, state.account);
  let unprotected: Sensed['unprotected'] = [];
  const { account: agreed, events } = compare(trader, state, readings, {
    sectorOf: (symbol) => prices.snapshot.listings.get(symbol)?.sector ?? null,
    value(account, enter): Account {
      const valued = valueAccount(account, prices);
      unprotected = valued.unprotected;
      for (const split of valued.splits) enter('SPLIT_BOOKED', split);
      return valued.splits.reduce(withOwnersSplit, valued.account);
    },
  });

  const book = bookOf(agreed, state.orders, prices.nowMs, run.config.capital);
  // A canary's loss limits stop its own buys, not the whole account's.
  const halt = agreed.halt ?? (run.trial?.role === 'canary' ? null : (breaches(book, run.config.risk)[0] ?? null));
  if (halt !== agreed.halt)
    events.push(draftEvent(run, 'risk_sentinel', 'ACCOUNT_HALTED', { ...halt, account: agreed.id }));
  const account = { ...agreed, halt, lastRunId: run.trial?.role === 'canary' ? agreed.lastRunId : run.runId };
  return { account, events, result: { account, unprotected, book: { ...book, halt } } };
}

/** Brings the account to the run's date and into line with the broker. Safe to repeat, and beside other runs. */
export async function syncAccount(trader: Trader, snapshot: Snapshot): Promise<Sensed> {
  const { broker, ports, run } = trader;
  const before = await caughtUp(trader);
  const prices = await pricesFor(trader, before.account, snapshot);
  for (const split of before.account ? splitsDue(before.account, prices) : []) await broker.applySplit?.(split);
  const readings = await readBroker(trader, before);
  const sensed = await ports.store.ledger.transact({ accountId: run.accountId }, (state) =>
    advance(trader, state, prices, readings),
  );
  if (sensed.account.halt !== null) await cancelBuys(trader, sensed.account.halt);
  return sensed;
}
