import { failInvariant } from '../../domain/errors.js';
import type { Order } from '../../domain/orders/order.js';
import { applyReport, type OrderReport } from '../../domain/orders/report.js';
import { isEnded } from '../../domain/orders/states.js';
import { type Account, keepingClose } from '../../domain/portfolio/account.js';
import { bookFill, settle } from '../../domain/portfolio/bookkeeping.js';
import { plus } from '../../domain/portfolio/books.js';
import { afterEnding } from '../../domain/portfolio/stops.js';
import { draftEvent, type EventDraft } from '../../domain/runs/event.js';
import { orderView } from '../../domain/runs/view.js';
import type { LedgerChange, LedgerState } from '../../ports/store.js';
import type { RunContext } from '../runs/context.js';

/** An order's events are filed under the run that made it, whichever run learns of them. */
export function orderEvent({ run }: RunContext, order: Order, type: string, more: object = {}): EventDraft {
  const payload = { ...orderView(order), account: order.accountId, ...more };
  return draftEvent({ ...run, runId: order.runId }, 'trade_executor', type, payload, order.key);
}

export const eventsOfChange = (ctx: RunContext, before: Order | null, order: Order): EventDraft[] => [
  ...(before?.status === order.status ? [] : [orderEvent(ctx, order, `ORDER_${order.status.toUpperCase()}`)]),
  ...(order.needsPerson && !before?.needsPerson ? [orderEvent(ctx, order, 'ORDER_NEEDS_PERSON')] : []),
];

export interface OrderChange {
  order: Order;
  account?: Account;
  events?: EventDraft[];
}

export type OpenLedger = LedgerState & { account: Account };

/** Sees an order as the ledger has it, not a copy. Returns null to leave it as it is. */
type Decide = (order: Order, state: OpenLedger) => OrderChange | null;

export interface Changed {
  order: Order;
  changed: boolean;
}

/** Notes on the holding that an exit has left shares, or that a stop was refused, and tells of it once. */
function afterProtection(ctx: RunContext, order: Order, state: OpenLedger): { account: Account; events: EventDraft[] } {
  const { account, fault } = afterEnding(state.account, order, state.orders, ctx.nowMs());
  if (fault === undefined) return { account, events: [] };
  const payload = { account: account.id, symbol: order.symbol, message: fault.message };
  const detail = `${account.id}:${order.symbol}:${fault.since}`;
  return { account, events: [draftEvent({ ...ctx.run, runId: 'guard' }, 'guard', fault.type, payload, detail)] };
}

/** Changes orders of one account in one transaction. The run in the state is the first order's. */
export async function changeOrders(ctx: RunContext, known: Order[], decide: Decide): Promise<Changed[]> {
  if (known[0] === undefined) return [];
  const { accountId, runId } = known[0];
  const keys = known.map(({ key }) => key);
  return ctx.ports.store.ledger.transact({ accountId, runId, keys }, (state): LedgerChange<Changed[]> => {
    let account = state.account ?? failInvariant(`${accountId} is not open`);
    const events: EventDraft[] = [];
    const result = keys.map((key): Changed => {
      const before = state.orders.find((order) => order.key === key) ?? failInvariant(`${key} is not in the ledger`);
      const change = decide(before, { ...state, account });
      if (change === null) return { order: before, changed: false };
      account = change.account ?? account;
      events.push(...(change.events ?? []), ...eventsOfChange(ctx, before, change.order));
      if (!isEnded(before.status) && isEnded(change.order.status)) {
        const noted = afterProtection(ctx, change.order, { ...state, account });
        account = noted.account;
        events.push(...noted.events);
      }
      return { order: change.order, changed: true };
    });
    const orders = result.flatMap(({ order, changed }) => (changed ? [order] : []));
    return { account: account === state.account ? undefined : account, orders, events, result };
  });
}

export const changeOrder = async (ctx: RunContext, known: Order, decide: Decide): Promise<Changed> =>
  (await changeOrders(ctx, [known], decide))[0] ?? failInvariant(`${known.key} was not looked at`);

/** Notes on an order what it is waiting for. A note that asks for a person stays until the order is settled. */
export async function noteOrder(ctx: RunContext, known: Order, note: string | null): Promise<Order> {
  const stands = (order: Order): boolean => order.note === note || order.needsPerson || isEnded(order.status);
  if (stands(known)) return known;
  return (await changeOrder(ctx, known, (order) => (stands(order) ? null : { order: { ...order, note } }))).order;
}

/** Enters orders that are not in the ledger yet, and resolves to each as the ledger has it. */
export function enterOrders(ctx: RunContext, orders: Order[]): Promise<Order[]> {
  const { accountId, runId } = ctx.run;
  return ctx.ports.store.ledger.transact({ accountId, runId }, (state): LedgerChange<Order[]> => {
    const known = new Map(state.orders.map((order) => [order.key, order]));
    const fresh = orders.filter(({ key }) => !known.has(key));
    return {
      orders: fresh,
      events: fresh.flatMap((order) => eventsOfChange(ctx, null, order)),
      result: orders.map((order) => known.get(order.key) ?? order),
    };
  });
}

/** What a report does to an order and its account. Hearing the same thing twice books it once. */
export function booking(ctx: RunContext, before: Order, report: OrderReport, account: Account): OrderChange | null {
  const applied = applyReport(before, report);
  if (applied === null || applied.fill === null) return applied;
  const { order, fill } = applied;
  const scope = { ...ctx.run, runId: order.runId };
  const detail = `${order.key}:${order.filledQuantity}`;
  const events = [draftEvent(scope, 'trade_executor', 'FILL_BOOKED', { ...fill, account: account.id }, detail)];
  if (order.watched) {
    const estimatedFees = plus(account.estimatedFees ?? '0', fill.fees);
    return { order, account: { ...bookFill(keepingClose(account, fill.date), fill), estimatedFees }, events };
  }
  // A paper fill after the account's date waits for the valuation, which counts it toward its own day's loss.
  const dueMs = Math.min(ctx.nowMs(), ctx.market.calendar.closeMs(account.asOf));
  return { order, account: settle({ ...account, pending: [...account.pending, fill] }, dueMs), events };
}

/** Books what the broker says of each order, by key. */
export async function recordReports(
  ctx: RunContext,
  known: Order[],
  reports: Map<string, OrderReport>,
): Promise<Order[]> {
  const news = known.filter((order) => {
    const report = reports.get(order.key);
    return report !== undefined && applyReport(order, report) !== null;
  });
  const recorded = await changeOrders(ctx, news, (order, { account }) => {
    const report = reports.get(order.key);
    return report === undefined ? null : booking(ctx, order, report, account);
  });
  return known.map((stale) => recorded.find(({ order }) => order.key === stale.key)?.order ?? stale);
}
