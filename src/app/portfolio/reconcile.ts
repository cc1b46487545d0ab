import { type CorporateAction, type Declared, declaredKey } from '../../domain/data/actions.js';
import { dateOf, dayOf, type IsoDate, MINUTE_MS } from '../../domain/dates.js';
import { digestOf } from '../../domain/digest.js';
import { messageOf } from '../../domain/errors.js';
import type { Order } from '../../domain/orders/order.js';
import { isInFlight } from '../../domain/orders/states.js';
import {
  cashMovedBy,
  type Listed,
  lackedBy,
  type Unrecorded,
  unrecordedOf,
  withFound,
} from '../../domain/orders/unrecorded.js';
import { type Account, newAccount } from '../../domain/portfolio/account.js';
import { mayBeShared, needsEarlier, POSTING_LOOKBACK_DAYS } from '../../domain/portfolio/broker-cash.js';
import { type BrokerNews, bookBrokerEvents } from '../../domain/portfolio/broker-events.js';
import { ACTION_LOOKBACK_DAYS } from '../../domain/portfolio/corporate-actions.js';
import type { Activity, Entries, Entry } from '../../domain/portfolio/entries.js';
import { shareChangesIn } from '../../domain/portfolio/our-part.js';
import {
  isCashStill,
  isResting,
  movingIn,
  reconcile,
  type Statement,
  withBalances,
} from '../../domain/portfolio/reconcile.js';
import { withEntry } from '../../domain/portfolio/returns.js';
import { feeRangeOf, guessCash } from '../../domain/portfolio/unexplained-cash.js';
import { draftEvent, type EventDraft } from '../../domain/runs/event.js';
import type { Broker } from '../../ports/broker.js';
import type { LedgerState } from '../../ports/store.js';
import { cancelOrders } from '../orders/cancel.js';
import { followOrders } from '../orders/follow.js';
import type { RunContext } from '../runs/context.js';
import { entriesOf } from './history.js';

/** How far back the broker's orders are read, and for how long those that the ledger lacks are kept. */
const LOOKBACK_DAYS = 30;

const lookbackFrom = (today: IsoDate): IsoDate => dateOf(dayOf(today) - LOOKBACK_DAYS);

export const listedOn = async (broker: Broker, session: IsoDate): Promise<Listed[]> =>
  (await broker.list(session)).map((one) => ({ ...one, session }));

/** An account's id begins with its project, and several projects can trade one account at the broker. */
const withoutProject = (accountId: string): string => accountId.slice(accountId.indexOf('/'));

/** The ledger's orders, of any day and any project, that the suspects could be. */
async function ordersBehind({ broker, ports, run }: RunContext, suspects: Listed[]): Promise<Order[]> {
  const { ledger } = ports.store;
  const { accountId } = run;
  if (broker.dedupes) return (await ledger.read({ accountId, keys: suspects.flatMap(({ key }) => key ?? []) })).orders;
  const sharing = (await ledger.accounts()).filter(({ id }) => withoutProject(id) === withoutProject(accountId));
  return (await Promise.all(sharing.map(({ id }) => ledger.orders({ accountId: id })))).flat();
}

/** Those of `listed` that the ledger lacks. It is searched only for those that the orders `atHand` do not explain. */
export async function unrecordedAmong(ctx: RunContext, listed: Listed[], atHand: Order[]): Promise<Unrecorded[]> {
  const { dedupes } = ctx.broker;
  const suspects = lackedBy(atHand, listed, dedupes);
  if (suspects.length === 0) return [];
  return lackedBy(await ordersBehind(ctx, suspects), suspects, dedupes).map(unrecordedOf);
}

/** The broker's orders since the last comparison that the ledger lacks. A restored ledger last compared before its backup. */
async function findUnrecorded(
  ctx: RunContext,
  before: LedgerState,
  today: IsoDate,
): Promise<Pick<Readings, 'unrecorded' | 'byHand'>> {
  const { broker, market } = ctx;
  if (broker.simulated) return { unrecorded: [] };
  const comparedOn = before.account?.comparedAtMs ? market.calendar.dateAt(before.account.comparedAtMs) : today;
  const listed: Listed[] = [];
  for (const session of market.calendar.between(lookbackFrom(today), today)) {
    if (session >= comparedOn || session === today) listed.push(...(await listedOn(broker, session)));
  }
  const unrecorded = await unrecordedAmong(ctx, listed, before.orders);
  const lacked = listed.filter(({ report }) => unrecorded.some(({ brokerId }) => brokerId === report.brokerId));
  return { unrecorded, byHand: cashMovedBy(lacked, before.account?.unrecorded ?? [], market.cashDecimals) };
}

/** The broker's books, and the ledger as it stood just before they were read. */
export interface Readings
  extends Pick<BrokerNews, 'activities' | 'earlier' | 'changes' | 'byHand' | 'announced' | 'nowMs'> {
  before: LedgerState;
  statement: Statement;
  unrecorded: Unrecorded[];
  today: IsoDate;
  /** The broker's announcements were read. */
  isAnnounced: boolean;
}

/** Books what became of orders while nobody looked, also a fill that overtook an ending. */
export async function catchUp(ctx: RunContext, { orders }: LedgerState): Promise<void> {
  const cutShort = orders.filter(({ watched, status }) => watched && (status === 'cancelled' || status === 'expired'));
  const out = orders.filter(({ status }) => isInFlight(status));
  await followOrders(
    ctx,
    [...cutShort, ...out].filter(({ purpose }) => purpose !== 'stop'),
  );
}

/** No holding may go unguarded because these cannot be read. The next comparison books what this one missed. */
async function readActions(
  { broker, market, ports, run }: RunContext,
  account: Account | null,
  today: IsoDate,
  isRoutine: boolean,
): Promise<Pick<Readings, 'activities' | 'earlier' | 'changes' | 'announced' | 'isAnnounced'>> {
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
  const rowsSince = async (date: IsoDate): Promise<Activity[] | undefined> => broker.activities?.(date).catch(unread);
  const activities = await rowsSince(since);
  const isPartial = account && activities && needsEarlier(account, activities);
  const earlier = isPartial ? await rowsSince(dateOf(dayOf(today) - ACTION_LOOKBACK_DAYS)) : undefined;
  const isShared = account && mayBeShared(account, activities ?? []);
  const changes = isShared ? await entriesOf(ports, run.accountId).then(shareChangesIn).catch(unread) : undefined;
  return {
    activities: (isPartial && !earlier) || !activities ? null : activities,
    earlier,
    changes,
    announced: [...(declared?.actions ?? []), ...(announced ?? [])],
    isAnnounced: announced !== undefined,
  };
}

/** The statement shows which stops still rest, which spares a request for each. Any other is booked, and it is read again. */
async function readStatement(ctx: RunContext, ledger: LedgerState): Promise<Pick<Readings, 'before' | 'statement'>> {
  const statement = await ctx.broker.statement();
  const changed = ledger.orders.filter(
    (order) => order.purpose === 'stop' && isInFlight(order.status) && !isResting(order, statement),
  );
  if (changed.length === 0) return { before: ledger, statement };
  // One that works and is not shown has been replaced more than once. Until it ends, its symbol cannot be compared.
  const isAstray = ({ status, claimedAtMs }: Order): boolean =>
    status === 'working' && ctx.nowMs() - (claimedAtMs ?? 0) > MINUTE_MS;
  const astray = (await followOrders(ctx, changed)).filter((order) => isAstray(order) && order.filledQuantity === 0);
  await cancelOrders(ctx, astray, { rule: 'stop-moved', message: 'the broker had replaced it' });
  const before = await ctx.ports.store.ledger.read({ accountId: ctx.run.accountId });
  return { before, statement: await ctx.broker.statement() };
}

export async function readBroker(ctx: RunContext, ledger: LedgerState, isRoutine = false): Promise<Readings> {
  const { broker, market } = ctx;
  const { before, statement } = await readStatement(ctx, ledger);
  // An owner's order at the market has no price, and must still count toward the limits.
  for (const order of statement.orders)
    order.limitPrice ??= (await broker.quote(order.symbol).catch(() => null))?.price ?? null;
  const { nowMs } = await broker.clock();
  const today = market.calendar.dateAt(nowMs);
  const actions = await readActions(ctx, before.account, today, isRoutine);
  return { before, statement, today, nowMs, ...actions, ...(await findUnrecorded(ctx, before, today)) };
}

export type Enter = <Type extends keyof Entries>(type: Type, payload: Entries[Type]) => void;

export function withEntries({ run }: RunContext, account: Account, entries: Entry[], enter: Enter): Account {
  for (const { type, payload } of entries) enter(type, payload);
  return entries.reduce((booked, entry) => withEntry(booked, entry, run.config.capital), account);
}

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
  ctx: RunContext,
  after: LedgerState,
  { before, statement, today, unrecorded: found, isAnnounced, ...news }: Readings,
  { value, sectorOf, actionsOf } = AS_IT_IS,
): { account: Account; events: EventDraft[]; enter: Enter } {
  const { run, broker, market } = ctx;
  const events: EventDraft[] = [];
  // An event with a known key is dropped, and one run can meet the same change twice.
  const record = (type: string, payload: object): void => {
    const detail = digestOf([after.account, payload, events.length]);
    events.push(draftEvent(run, 'position_sensor', type, { ...payload, account: run.accountId }, detail));
  };

  if (after.account === null) record('ACCOUNT_OPENED', { cash: statement.cash, date: run.asOf });
  let opened = after.account ?? newAccount(run.config, run.asOf, statement.cash);
  const evidence = { ...news, lists: broker.lists, feeRange: feeRangeOf(after.orders, market.cashDecimals) };
  if (!broker.simulated) {
    const moving = movingIn({ before, after }, statement);
    const known = {
      statement,
      market,
      asOf: run.asOf,
      capital: run.config.capital,
      listed: actionsOf(opened),
      moving,
      isStill: isCashStill({ before, after }, moving),
    };
    const booked = bookBrokerEvents(opened, { ...evidence, ...known });
    for (const { type, payload } of booked.entries) record(type, payload);
    opened = isAnnounced ? { ...booked.account, announced: { on: today, unpriced: booked.unpriced } } : booked.account;
  }
  const valued = value(opened, record);
  const whole = broker.simulated ? withBalances(statement, valued.nonTrade) : statement;
  const { account: agreed, cashMoved } = reconcile(valued, whole, { before, after }, sectorOf);
  let account = agreed;
  if (cashMoved !== null) {
    const { entries, guesses } = guessCash(valued, agreed, { date: today, amount: cashMoved }, evidence);
    const { estimatedFees: _compared, ...rest } = agreed;
    account = withEntries(ctx, broker.simulated ? rest : { ...rest, guesses }, entries, record);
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
    account: { ...account, ...lacked, comparedAtMs: ctx.nowMs(), lastRunId: account.lastRunId || run.runId },
    events,
    enter: record,
  };
}

type Then = (account: Account, state: LedgerState, readings: Readings, enter: Enter) => Account;

/** Compares the ledger with the broker, with no market data. `then` may change the account in the same transaction. */
export async function reconcileAccount(
  ctx: RunContext,
  then: Then = (account) => account,
  isRoutine = false,
): Promise<Account> {
  const { ledger } = ctx.ports.store;
  const scope = { accountId: ctx.run.accountId };
  await catchUp(ctx, await ledger.read(scope));
  const readings = await readBroker(ctx, await ledger.read(scope), isRoutine);
  return ledger.transact(scope, (state) => {
    const { account: compared, events, enter } = compare(ctx, state, readings);
    const account = then(compared, state, readings, enter);
    return { account, events, result: account };
  });
}
