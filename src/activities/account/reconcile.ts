import { type Account, keepingClose, newAccount } from '../../domain/account/account.js';
import { bookSplit } from '../../domain/account/bookkeeping.js';
import type { Entries } from '../../domain/account/entries.js';
import {
  reconcile,
  repriced,
  type Statement,
  splitsAtBroker,
  withOwnersSplit,
} from '../../domain/account/reconcile.js';
import type { IsoDate } from '../../domain/dates.js';
import { digestOf } from '../../domain/digest.js';
import { isOut } from '../../domain/orders/states.js';
import { type Unrecorded, withFound } from '../../domain/orders/unrecorded.js';
import { draftEvent, type EventDraft } from '../../domain/run/event.js';
import type { LedgerState } from '../../ports/store.js';
import { followOrders } from '../orders/follow.js';
import type { Trader } from '../trader.js';
import { findUnrecorded, lookbackFrom } from './unrecorded.js';

/** The broker's books, and the ledger as it stood just before they were read. */
export interface Readings {
  before: LedgerState;
  statement: Statement;
  unrecorded: Unrecorded[];
  today: IsoDate;
}

/** Books what became of orders while nobody looked, also a fill that overtook an ending. */
export async function catchUp(trader: Trader, { orders }: LedgerState): Promise<void> {
  const cutShort = orders.filter(({ watched, status }) => watched && (status === 'cancelled' || status === 'expired'));
  await followOrders(trader, [...cutShort, ...orders.filter(({ status }) => isOut(status))]);
}

export async function readBroker(trader: Trader, before: LedgerState): Promise<Readings> {
  const { broker, market } = trader;
  const statement = await broker.statement();
  // An owner's order at the market has no price, and must still count toward the limits.
  for (const order of statement.orders)
    order.limitPrice ??= (await broker.quote(order.symbol).catch(() => null))?.price ?? null;
  const today = market.calendar.dateAt((await broker.clock()).nowMs);
  return { before, statement, today, unrecorded: await findUnrecorded(trader, before, today) };
}

export type Enter = <Type extends keyof Entries>(type: Type, payload: Entries[Type]) => void;

interface Between {
  /** Brings the account up to date before it is compared. */
  value(account: Account, enter: Enter): Account;
  sectorOf(symbol: string): string | null;
}

const AS_IT_IS: Between = { value: (account) => account, sectorOf: () => null };

/** The account in line with the broker, and the events that say how. For the inside of a ledger transaction. */
export function compare(
  trader: Trader,
  after: LedgerState,
  { before, statement, today, unrecorded: found }: Readings,
  { value, sectorOf } = AS_IT_IS,
): { account: Account; events: EventDraft[]; enter: Enter } {
  const { run, broker } = trader;
  const events: EventDraft[] = [];
  // An event with a known key is dropped, and one run can meet the same change twice.
  const record = (type: string, payload: object): void => {
    const detail = digestOf([after.account, payload]);
    events.push(draftEvent(run, 'position_sensor', type, { ...payload, account: run.accountId }, detail));
  };

  if (after.account === null) record('ACCOUNT_OPENED', { cash: statement.cash });
  let opened = after.account ?? newAccount(run.config, run.asOf, statement.cash);
  for (const split of broker.simulated ? [] : splitsAtBroker(opened, statement, { before, after }, today)) {
    record('SPLIT_BOOKED', split);
    const booked = withOwnersSplit(bookSplit(keepingClose(opened, today), split), split);
    opened = repriced(booked, statement, split.symbol, today);
  }
  const { account, cashMoved } = reconcile(value(opened, record), statement, { before, after }, sectorOf);
  if (cashMoved !== null) record('CASH_MOVED', { amount: cashMoved });
  for (const [symbol, { message }] of Object.entries(account.differences)) {
    if (opened.differences[symbol]?.message !== message) record('DIFFERENCE_FOUND', { symbol, message });
  }
  const known = account.unrecorded ?? [];
  for (const one of found)
    if (!known.some(({ brokerId }) => brokerId === one.brokerId)) record('UNRECORDED_FOUND', one);
  const recent = known.filter(({ session }) => session >= lookbackFrom(today));
  const lacked = known.length + found.length > 0 && { unrecorded: withFound(recent, found) };
  return {
    account: { ...account, ...lacked, comparedAtMs: trader.nowMs(), lastRunId: account.lastRunId || run.runId },
    events,
    enter: record,
  };
}

type Then = (account: Account, state: LedgerState, readings: Readings, enter: Enter) => Account;

/** Compares the ledger with the broker, with no market data. `then` may change the account in the same transaction. */
export async function reconcileAccount(trader: Trader, then: Then = (account) => account): Promise<Account> {
  const { ledger } = trader.ports.store;
  const scope = { accountId: trader.run.accountId };
  await catchUp(trader, await ledger.read(scope));
  const readings = await readBroker(trader, await ledger.read(scope));
  return ledger.transact(scope, (state) => {
    const { account: compared, events, enter } = compare(trader, state, readings);
    const account = then(compared, state, readings, enter);
    return { account, events, result: account };
  });
}
