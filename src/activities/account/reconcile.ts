import { type Account, newAccount } from '../../domain/account/account.js';
import { bookIncome } from '../../domain/account/books.js';
import { type BrokerNews, bookBrokerEvents, POSTING_LOOKBACK_DAYS } from '../../domain/account/broker-events.js';
import type { Entries } from '../../domain/account/entries.js';
import { movingIn, reconcile, type Statement, withBalances } from '../../domain/account/reconcile.js';
import { withFlow } from '../../domain/account/returns.js';
import type { CorporateAction } from '../../domain/data/actions.js';
import { type Declared, declaredKey } from '../../domain/data/declared.js';
import { dateOf, dayOf, type IsoDate } from '../../domain/dates.js';
import { digestOf } from '../../domain/digest.js';
import { messageOf } from '../../domain/errors.js';
import { dec, sum } from '../../domain/money.js';
import { isOut } from '../../domain/orders/states.js';
import { type Unrecorded, withFound } from '../../domain/orders/unrecorded.js';
import { draftEvent, type EventDraft } from '../../domain/run/event.js';
import type { LedgerState } from '../../ports/store.js';
import { followOrders } from '../orders/follow.js';
import type { Trader } from '../trader.js';
import { findUnrecorded, lookbackFrom } from './unrecorded.js';

/** The broker's books, and the ledger as it stood just before they were read. */
export interface Readings extends Pick<BrokerNews, 'activities' | 'announced' | 'nowMs'> {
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

/** No holding may go unguarded because these cannot be read. The next comparison books what this one missed. */
async function readActions(
  { broker, market, ports, run }: Trader,
  account: Account | null,
  today: IsoDate,
): Promise<Pick<Readings, 'activities' | 'announced'>> {
  if (broker.simulated) return { activities: null, announced: [] };
  const unread = (error: unknown): undefined =>
    void ports.log.warn({ error: messageOf(error) }, "The broker's corporate actions could not be read");
  const comparedOn = account?.comparedAtMs ? market.calendar.dateAt(account.comparedAtMs) : today;
  const since = dateOf(dayOf(comparedOn < today ? comparedOn : today) - POSTING_LOOKBACK_DAYS);
  const held = Object.keys(account?.positions ?? {});
  const announced = held.length === 0 ? [] : await broker.announcements?.(held, since, today).catch(unread);
  const declared = await ports.store.documents.get<Declared>(declaredKey(run.market));
  return {
    activities: (await broker.activities?.(since).catch(unread)) ?? null,
    announced: [...(declared?.actions ?? []), ...(announced ?? [])],
  };
}

export async function readBroker(trader: Trader, before: LedgerState): Promise<Readings> {
  const { broker, market } = trader;
  const statement = await broker.statement();
  // An owner's order at the market has no price, and must still count toward the limits.
  for (const order of statement.orders)
    order.limitPrice ??= (await broker.quote(order.symbol).catch(() => null))?.price ?? null;
  const { nowMs } = await broker.clock();
  const today = market.calendar.dateAt(nowMs);
  const actions = await readActions(trader, before.account, today);
  return { before, statement, today, nowMs, ...actions, unrecorded: await findUnrecorded(trader, before, today) };
}

export type Enter = <Type extends keyof Entries>(type: Type, payload: Entries[Type]) => void;

interface Between {
  /** Brings the account up to date before it is compared. */
  value(account: Account, enter: Enter): Account;
  sectorOf(symbol: string): string | null;
  /** The corporate actions that the data lists for the holdings. */
  actionsOf(account: Account): CorporateAction[];
}

const AS_IT_IS: Between = { value: (account) => account, sectorOf: () => null, actionsOf: () => [] };

/** The account in line with the broker, and the events that say how. For the inside of a ledger transaction. */
export function compare(
  trader: Trader,
  after: LedgerState,
  { before, statement, today, unrecorded: found, ...news }: Readings,
  { value, sectorOf, actionsOf } = AS_IT_IS,
): { account: Account; events: EventDraft[]; enter: Enter } {
  const { run, broker, market } = trader;
  const events: EventDraft[] = [];
  // An event with a known key is dropped, and one run can meet the same change twice.
  const record = (type: string, payload: object): void => {
    const detail = digestOf([after.account, payload, events.length]);
    events.push(draftEvent(run, 'position_sensor', type, { ...payload, account: run.accountId }, detail));
  };

  if (after.account === null) record('ACCOUNT_OPENED', { cash: statement.cash, date: run.asOf });
  let opened = after.account ?? newAccount(run.config, run.asOf, statement.cash);
  if (!broker.simulated) {
    const known = { statement, market, asOf: run.asOf, listed: actionsOf(opened), moving: movingIn({ before, after }) };
    const booked = bookBrokerEvents(opened, { ...news, ...known });
    for (const { type, payload } of booked.entries) record(type, payload);
    opened = booked.account;
  }
  const valued = value(opened, record);
  const whole = broker.simulated ? withBalances(statement, valued.nonTrade) : statement;
  const { account: agreed, cashMoved } = reconcile(valued, whole, { before, after }, sectorOf);
  let account = agreed;
  if (cashMoved !== null) {
    // The fees of a fill are an estimate, so about that much is a fee and no transfer.
    const isFee = dec(cashMoved)
      .abs()
      .lte(sum(after.orders.map(({ fees }) => dec(fees))).times(2));
    const moved = { date: today, amount: cashMoved };
    const fee = { ...moved, symbol: null, kind: 'fee' as const };
    record(isFee ? 'INCOME_BOOKED' : 'CASH_MOVED', isFee ? fee : moved);
    account = isFee ? bookIncome(agreed, fee) : withFlow(agreed, moved, run.config.capital);
  }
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
