import { messageOf } from '../../domain/errors.js';
import { denied } from '../../domain/orders/claim.js';
import { type Order, withReason } from '../../domain/orders/order.js';
import { isInFlight } from '../../domain/orders/states.js';
import type { Reason } from '../../domain/risk/verdict.js';
import type { RunError } from '../../domain/runs/state.js';
import type { RunContext } from '../runs/context.js';
import { followOrders, lacksBrokerId } from './follow.js';
import { changeOrders } from './records.js';

export interface Sweep {
  orders: Order[];
  /** Why a cancel was not taken, for orders that are still open. */
  errors: RunError[];
}

/** The cancel is recorded before it is sent, so whichever process polls the order next carries it on. */
async function markCancelled(ctx: RunContext, known: Order[], why: Reason): Promise<Order[]> {
  const marked = await changeOrders(ctx, known, (order) => {
    if (order.status === 'planned') return { order: denied(order, why) };
    if (!isInFlight(order.status) || order.cancelAtMs !== null) return null;
    return { order: { ...withReason(order, why), cancelAtMs: ctx.nowMs() } };
  });
  return marked.map(({ order }) => order);
}

/** Ends orders of one account where that can be done: the unsent are denied, and the others cancelled. One attempt. */
export async function cancelOrders(ctx: RunContext, known: Order[], why: Reason): Promise<Sweep> {
  const { broker } = ctx;
  const orders = new Map((await markCancelled(ctx, known, why)).map((order) => [order.key, order]));
  const refusals = new Map<string, string>();
  const open = (): Order[] => [...orders.values()].filter(({ status }) => isInFlight(status));
  const cancelAndPoll = async (asked: Order[]): Promise<void> => {
    if (asked.length > 0) for (const [key, refusal] of await broker.cancel(asked)) refusals.set(key, refusal);
    for (const order of await followOrders(ctx, open())) orders.set(order.key, order);
  };

  try {
    // Without client ids, an order whose reply was lost can be cancelled only once that look has recognised it.
    const nameless = new Set(open().flatMap((order) => (lacksBrokerId(ctx, order) ? order.key : [])));
    await cancelAndPoll(open().filter(({ key }) => !nameless.has(key)));
    const recognised = open().filter(({ key, brokerId }) => nameless.has(key) && brokerId !== null);
    if (recognised.length > 0) await cancelAndPoll(recognised);
  } catch (error) {
    for (const { key } of open()) refusals.set(key, refusals.get(key) ?? messageOf(error));
  }
  const errors = open().flatMap(({ key }) =>
    refusals.has(key) ? [{ code: 'cancel_failed', message: `${key}: ${refusals.get(key)}` }] : [],
  );
  return { orders: [...orders.values()], errors };
}

export const cancelOrder = async (ctx: RunContext, order: Order, why: Reason): Promise<Order> =>
  (await cancelOrders(ctx, [order], why)).orders[0] ?? order;

/** Each account's orders, which are given oldest first, and the newest run, whose settings reach that account. */
export function byAccount(orders: Order[]): { runId: string; orders: Order[] }[] {
  const newestRuns = new Map(orders.map(({ accountId, runId }) => [accountId, runId]));
  return [...newestRuns].map(([id, runId]) => ({ runId, orders: orders.filter(({ accountId }) => accountId === id) }));
}

/** Cancels the resting stop of a symbol. The broker would refuse any other order beside it. */
export async function cancelStop(ctx: RunContext, symbol: string): Promise<void> {
  if (!ctx.broker.restsStops) return;
  const open = await ctx.ports.store.ledger.orders({ accountId: ctx.run.accountId, unended: true });
  const stops = open.filter((order) => order.purpose === 'stop' && order.symbol === symbol);
  await cancelOrders(ctx, stops, { rule: 'make-way', message: 'another order for the symbol was to be sent' });
}

/** Cancels the account's open buys, of one symbol or of all. */
export async function cancelBuys(ctx: RunContext, why: Reason, symbol?: string): Promise<void> {
  const open = await ctx.ports.store.ledger.orders({ accountId: ctx.run.accountId, unended: true });
  const buys = open.filter((order) => order.side === 'buy' && (symbol ?? order.symbol) === order.symbol);
  await cancelOrders(ctx, buys, why);
}
