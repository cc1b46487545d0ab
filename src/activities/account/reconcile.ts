import { type Account, newAccount } from '../../domain/account/account.js';
import { bookIncome } from '../../domain/account/books.js';
import { type BrokerNews, bookBrokerEvents, POSTING_LOOKBACK_DAYS } from '../../domain/account/broker-events.js';
import type { Entries } from '../../domain/account/entries.js';
import { isResting, movingIn, reconcile, type Statement, withBalances } from '../../domain/account/reconcile.js';
import { withFlow } from '../../domain/account/returns.js';
import type { CorporateAction } from '../../domain/data/actions.js';
import { type Declared, declaredKey } from '../../domain/data/declared.js';
import { dateOf, dayOf, type IsoDate, MINUTE_MS } from '../../domain/dates.js';
import { digestOf } from '../../domain/digest.js';
import { messageOf } from '../../domain/errors.js';
import { dec, sum } from '../../domain/money.js';
import type { Order } from '../../domain/orders/order.js';
import { isOut } from '../../domain/orders/states.js';
import { type Unrecorded, withFound } from '../../domain/orders/unrecorded.js';
import { draftEvent, type EventDraft } from '../../domain/run/event.js';
import type { LedgerState } from '../../ports/store.js';
import { cancelOrders } from '../orders/cancel.js';
import { followOrders } from '../orders/follow.js';
import type { Trader } from '../trader.js';
import { findUnrecorded, lookbackFrom } from './unrecorded.js';

/** The broker's books, and the ledger as it stood just before they were read. */
export interface Readings extends Pick<BrokerNews, 'activities' | 'announced' | 'nowMs'> {
  before: LedgerState;
  statement: Statement;
  unrecorded: Unrecorded[];
  today: IsoDate;
  /** The broker's announcements were read. */
  isAnnounced: boolean;
}

/** Books what became of orders while nobody looked, also a fill that overtook an ending. */
export async function catchUp(trader: Trader, { orders }: LedgerState): Promise<void> {
  const cutShort = orders.filter(({ watched, status }) => watched && (status === 'cancelled' || status === 'expired'));
  const out = orders.filter(({ status }) => isOut(status));
  await followOrders(
    trader,
    [...cutShort, ...out].filter(({ purpose }) => purpose !== 'stop'),
  );
}

/** No holding may go unguarded because these cannot be read. The next comparison books what this one missed. */
async function readActions(
  { broker, market, ports, run }: Trader,
  account: Account | null,
  today: IsoDate,
  isRoutine: boolean,
): Promise<Pick<Readings, 'activities' | 'announced' | 'isAnnounced'>> {
  if (broker.simulated) return { activities: null, announced: [], isAnnounced: false };
  const unread = (error: unknown): undefined =>
    void ports.log.warn({ error: messageOf(error) }, "The broker's corporate actions could not be read");
  const comparedOn = account?.comparedAtMs ? market.calendar.dateAt(account.comparedAtMs) : today;
  const since = dateOf(dayOf(comparedOn < today ? comparedOn : today) - POSTING_LOOKBACK_DAYS);
  const held = Object.keys(account?.positions ?? {});
  // KIS takes three requests for each symbol, so the guard's routine asks once a day.
  const isKnown = isRoutine && account?.announced?.on === today && account.announced.unpriced.length === 0;
  const announced =
    held.length === 0 || isKnown ? undefined : await broker.announcements?.(held, since, today).catch(unread);
  const declared = await ports.store.documents.get<Declared>(declaredKey(run.market));
  return {
    activities: (await broker.activities?.(since).catch(unread)) ?? null,
    announced: [...(declared?.actions ?? []), ...(announced ?? [])],
    isAnnounced: announced !== undefined,
  };
}

/** The statement shows which stops still rest, which spares a request for each. Any other is booked, and it is read again. */
async function readStatement(trader: Trader, ledger: LedgerState): Promise<Pick<Readings, 'before' | 'statement'>> {
  const statement = await trader.broker.statement();
  const changed = ledger.orders.filter(
    (order) => order.purpose === 'stop' && isOut(order.status) && !isResting(order, statement),
  );
  if (changed.length === 0) return { before: ledger, statement };
  // One that works and is not shown has been replaced more than once. Until it ends, its symbol cannot be compared.
  const isAstray = ({ status, claimedAtMs }: Order): boolean =>
    status === 'working' && trader.nowMs() - (claimedAtMs ?? 0) > MINUTE_MS;
  const astray = (await followOrders(trader, changed)).filter((order) => isAstray(order) && order.filledQuantity === 0);
  await cancelOrders(trader, astray, { rule: 'stop-moved', message: 'the broker had replaced it' });
  const before = await trader.ports.store.ledger.read({ accountId: trader.run.accountId });
  return { before, statement: await trader.broker.statement() };
}

export async function readBroker(trader: Trader, ledger: LedgerState, isRoutine = false): Promise<Readings> {
  const { broker, market } = trader;
  const { before, statement } = await readStatement(trader, ledger);
  // An owner's order at the market has no price, and must still count toward the limits.
  for (const order of statement.orders)
    order.limitPrice ??= (await broker.quote(order.symbol).catch(() => null))?.price ?? null;
  const { nowMs } = await broker.clock();
  const today = market.calendar.dateAt(nowMs);
  const actions = await readActions(trader, before.account, today, isRoutine);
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
  { before, statement, today, unrecorded: found, isAnnounced, ...news }: Readings,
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
    const known = {
      statement,
      market,
      asOf: run.asOf,
      listed: actionsOf(opened),
      moving: movingIn({ before, after }, statement),
    };
    const booked = bookBrokerEvents(opened, { ...news, ...known });
    for (const { type, payload } of booked.entries) record(type, payload);
    opened = isAnnounced ? { ...booked.account, announced: { on: today, unpriced: booked.unpriced } } : booked.account;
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
export async function reconcileAccount(
  trader: Trader,
  then: Then = (account) => account,
  isRoutine = false,
): Promise<Account> {
  const { ledger } = trader.ports.store;
  const scope = { accountId: trader.run.accountId };
  await catchUp(trader, await ledger.read(scope));
  const readings = await readBroker(trader, await ledger.read(scope), isRoutine);
  return ledger.transact(scope, (state) => {
    const { account: compared, events, enter } = compare(trader, state, readings);
    const account = then(compared, state, readings, enter);
    return { account, events, result: account };
  });
}
