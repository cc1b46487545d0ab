import { messageOf } from '../../domain/errors.js';
import { denied } from '../../domain/orders/claim.js';
import { type Order, withReason } from '../../domain/orders/order.js';
import { isOut } from '../../domain/orders/states.js';
import type { Reason } from '../../domain/risk/verdict.js';
import type { RunError } from '../../domain/run/state.js';
import type { Trader } from '../trader.js';
import { followOrders, isNameless } from './follow.js';
import { changeOrders } from './records.js';

export interface Sweep {
  orders: Order[];
  /** Why a cancel was not taken, for orders that are still open. */
  errors: RunError[];
}

/** The wish is on the record before the broker hears of it, so whoever looks at the order next carries it on. */
async function markCancelled(trader: Trader, known: Order[], why: Reason): Promise<Order[]> {
  const marked = await changeOrders(trader, known, (order) => {
    if (order.status === 'planned') return { order: denied(order, why) };
    if (!isOut(order.status) || order.cancelAtMs !== null) return null;
    return { order: { ...withReason(order, why), cancelAtMs: trader.nowMs() } };
  });
  return marked.map(({ order }) => order);
}

/** Ends orders of one account where that can be done: the unsent are denied, and the others cancelled. One attempt. */
export async function cancelOrders(trader: Trader, known: Order[], why: Reason): Promise<Sweep> {
  const { broker } = trader;
  const orders = new Map((await markCancelled(trader, known, why)).map((order) => [order.key, order]));
  const refusals = new Map<string, string>();
  const open = (): Order[] => [...orders.values()].filter(({ status }) => isOut(status));
  const askAndLook = async (asked: Order[]): Promise<void> => {
    if (asked.length > 0) for (const [key, refusal] of await broker.cancel(asked)) refusals.set(key, refusal);
    for (const order of await followOrders(trader, open())) orders.set(order.key, order);
  };

  try {
    // Without client ids, an order whose reply was lost can be cancelled only once that look has recognised it.
    const nameless = new Set(open().flatMap((order) => (isNameless(trader, order) ? order.key : [])));
    await askAndLook(open().filter(({ key }) => !nameless.has(key)));
    const recognised = open().filter(({ key, brokerId }) => nameless.has(key) && brokerId !== null);
    if (recognised.length > 0) await askAndLook(recognised);
  } catch (error) {
    for (const { key } of open()) refusals.set(key, refusals.get(key) ?? messageOf(error));
  }
  const errors = open().flatMap(({ key }) =>
    refusals.has(key) ? [{ code: 'cancel_failed', message: `${key}: ${refusals.get(key)}` }] : [],
  );
  return { orders: [...orders.values()], errors };
}

export const cancelOrder = async (trader: Trader, order: Order, why: Reason): Promise<Order> =>
  (await cancelOrders(trader, [order], why)).orders[0] ?? order;

/** Each account's orders, which are given oldest first, and the newest run, whose settings reach that account. */
export function byAccount(orders: Order[]): { runId: string; orders: Order[] }[] {
  const newestRuns = new Map(orders.map(({ accountId, runId }) => [accountId, runId]));
  return [...newestRuns].map(([id, runId]) => ({ runId, orders: orders.filter(({ accountId }) => accountId === id) }));
}

/** Cancels the resting stop of a symbol. The broker would refuse any other order beside it. */
export async function cancelStop(trader: Trader, symbol: string): Promise<void> {
  if (!trader.broker.restsStops) return;
  const open = await trader.ports.store.ledger.orders({ accountId: trader.run.accountId, unended: true });
  const stops = open.filter((order) => order.purpose === 'stop' && order.symbol === symbol);
  await cancelOrders(trader, stops, { rule: 'make-way', message: 'another order for the symbol was to be sent' });
}

/** Cancels the account's open buys, of one symbol or of all. */
export async function cancelBuys(trader: Trader, why: Reason, symbol?: string): Promise<void> {
  const open = await trader.ports.store.ledger.orders({ accountId: trader.run.accountId, unended: true });
  const buys = open.filter((order) => order.side === 'buy' && (symbol ?? order.symbol) === order.symbol);
  await cancelOrders(trader, buys, why);
}
