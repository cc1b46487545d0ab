import * as z from 'zod';
import { dec, moneySchema, quotientOf } from '../../domain/money.js';
import type { Order } from '../../domain/orders/order.js';
import { ORDER_STATUSES } from '../../domain/orders/states.js';
import type { Account, Fill } from '../../domain/portfolio/account.js';
import type { BookRecord } from '../../domain/portfolio/books.js';
import type { ActionEntry } from '../../domain/portfolio/corporate-actions.js';
import type { EventEnvelope } from '../../domain/runs/event.js';
import { compareText } from '../../domain/text.js';
import type { Ports } from '../../ports/index.js';
import { type Bookings, bookingsOf, decisionsOf, type PastDecision } from './history.js';

export const ACTIVITY_KINDS = ['order', 'fill', 'income', 'transfer', 'action'] as const;

export const activitySchema = z.strictObject({
  id: z.string(),
  date: z.string(),
  kind: z.enum(ACTIVITY_KINDS),
  /** Such as `buy`, `stop`, `dividend`, `deposit` or `split`. */
  what: z.string(),
  symbol: z.string().nullable(),
  quantity: z.number().nullable(),
  /** An order's limit, a stop's level, or a fill's price. */
  price: moneySchema.nullable(),
  /** The cash that came in, after fees; negative for what went out. */
  amount: moneySchema.nullable(),
  status: z.enum(ORDER_STATUSES).nullable(),
  why: z.array(z.string()),
  runId: z.string().nullable(),
});
export type Activity = z.infer<typeof activitySchema>;

const BLANK = { symbol: null, quantity: null, price: null, amount: null, status: null, why: [], runId: null };

function orderLine(order: Order, decision: PastDecision | undefined): Activity {
  const { key, session: date, side, purpose, symbol, quantity, limitPrice: price, status, runId, note } = order;
  // A stop is filed under a run that did not decide on it.
  const decided = purpose !== 'stop' && decision?.action === side ? decision.reasons.slice(0, 1) : [];
  const why = [...new Set([...[...decided, ...order.reasons].map(({ message }) => message), ...(note ? [note] : [])])];
  const what = purpose === 'stop' ? purpose : side;
  return { id: key, date, kind: 'order', what, symbol, quantity, price, amount: null, status, why, runId };
}

function bookedLines({ event_id: id, event_type, payload }: EventEnvelope, orders: Map<string, Activity>): Activity[] {
  if (event_type === 'ACTION_BOOKED') {
    const { date, kind: what, symbol, quantity, from, to, into } = payload as unknown as ActionEntry;
    const terms = into ? [`${into.to} ${into.symbol} for ${into.from}`] : from === to ? [] : [`${to} for ${from}`];
    return what === 'dividend' ? [] : [{ ...BLANK, id, date, kind: 'action', what, symbol, quantity, why: terms }];
  }
  if (event_type !== 'FILL_BOOKED') return [];
  const { key, date, side: what, symbol, quantity, value, fees } = payload as unknown as Fill;
  const { why = [], runId = null } = orders.get(key) ?? {};
  const price = quantity === 0 ? null : quotientOf(dec(value), dec(quantity), 4).toString();
  const amount = (what === 'buy' ? dec(value).neg() : dec(value)).minus(fees).toString();
  return [{ id, date, kind: 'fill', what, symbol, quantity, price, amount, status: null, why, runId }];
}

function cashLines(record: BookRecord, at: number): Activity[] {
  if (record.type !== 'income' && record.type !== 'flow') return [];
  const line = { ...BLANK, id: `line-${at}`, date: record.date, amount: record.amount };
  if (record.type === 'income') return [{ ...line, kind: 'income', what: record.kind, symbol: record.symbol }];
  const what = record.adopted ? 'shares' : dec(record.amount).lt(0) ? 'withdrawal' : 'deposit';
  return [{ ...line, kind: 'transfer', what, symbol: record.adopted ?? null }];
}

/** Every order, fill, payment, transfer and corporate action, or those of one symbol, newest first. */
export async function activityOf(
  ports: Ports,
  account: Account,
  symbol?: string,
): Promise<Bookings & { lines: Activity[]; decisions: PastDecision[] }> {
  const [bookings, decisions] = [await bookingsOf(ports, account), await decisionsOf(ports, account, symbol)];
  const decided = new Map(decisions.map((one) => [`${one.runId} ${one.symbol}`, one]));
  const orders = (await ports.store.ledger.orders({ accountId: account.id })).map((order) =>
    orderLine(order, decided.get(`${order.runId} ${order.symbol}`)),
  );
  const byKey = new Map(orders.map((line) => [line.id, line]));
  const booked = bookings.events.flatMap((event) => bookedLines(event, byKey));
  const lines = [...bookings.records.flatMap(cashLines), ...orders, ...booked];
  const own = lines.filter((line) => line.symbol === (symbol ?? line.symbol));
  return { ...bookings, decisions, lines: own.sort((a, b) => compareText(a.date, b.date)).reverse() };
}
