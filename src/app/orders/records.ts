import { MINUTE_MS } from '../../domain/dates.js';
import { failInvariant } from '../../domain/errors.js';
import type { Order } from '../../domain/orders/order.js';
import { applyReport, type OrderReport } from '../../domain/orders/report.js';
import { isEnded } from '../../domain/orders/states.js';
import { type Account, keepingClose, type Position } from '../../domain/portfolio/account.js';
import { bookFill, settle } from '../../domain/portfolio/bookkeeping.js';
import { withPosition } from '../../domain/portfolio/books.js';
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

const EXIT_RETRY_MS = { first: 30_000, longest: 5 * MINUTE_MS };
const STOP_RETRY_MS = 15 * MINUTE_MS;

/** Notes on the holding that an exit has left shares, or that a stop was refused, and tells of it once. */
function afterProtection(
  ctx: RunContext,
  order: Order,
  { account, orders }: OpenLedger,
): { account: Account; events: EventDraft[] } {
  const { key, symbol, purpose, status } = order;
  const held = account.positions[symbol];
  const cause = order.reasons.at(-1)?.message ?? `the last order ended as ${status}`;
  const message = order.filledQuantity > 0 ? `the last order sold only ${order.filledQuantity}` : cause;
  const noted = (position: Position, type: string, since: string): ReturnType<typeof afterProtection> => {
    const scope = { ...ctx.run, runId: 'guard' };
    const event = draftEvent(
      scope,
      'guard',
      type,
      { account: account.id, symbol, message },
      `${account.id}:${symbol}:${since}`,
    );
    return { account: withPosition(account, symbol, position), events: [event] };
  };
  if (held !== undefined && purpose === 'stop' && status === 'rejected')
    return noted(
      { ...held, stopFault: { message, retryAtMs: ctx.nowMs() + STOP_RETRY_MS } },
      'STOP_REFUSED',
      order.session,
    );

  const isCovered = orders.some(
    (other) => other.key !== key && other.symbol === symbol && other.purpose === 'exit' && !isEnded(other.status),
  );
  const isLeft = purpose === 'exit' && !isCovered && symbol in settle(account, Number.POSITIVE_INFINITY).positions;
  if (held?.exiting === undefined || !isLeft) return { account, events: [] };
  const { exiting, ...rest } = held;
  // The paper broker cancels an exit whose prices have turned out to be a fault in the data.
  if (!order.watched && status === 'cancelled') return { account: withPosition(account, symbol, rest), events: [] };
  const failures = order.filledQuantity > 0 ? 0 : exiting.failures + 1;
  const retryAtMs = ctx.nowMs() + Math.min(EXIT_RETRY_MS.first * failures, EXIT_RETRY_MS.longest);
  return noted(
    { ...held, exiting: { ...exiting, failures, failure: message, retryAtMs } },
    'EXIT_UNFINISHED',
    exiting.since,
  );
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
  if (order.watched) return { order, account: bookFill(keepingClose(account, fill.date), fill), events };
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
