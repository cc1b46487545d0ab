import type { Outcome, RunError } from '../run/state.js';
import type { Order } from './order.js';

/** What a run's orders, its exits among them, make of it. `halted`: its plan found the account halted. */
export function outcomeOf(orders: Order[], halted: boolean): Outcome {
  const stoppedFor = (...rules: string[]): boolean =>
    orders.some(({ reasons }) => reasons.some(({ rule }) => rules.includes(rule)));
  if (halted || stoppedFor('kill-switch', 'daily-loss', 'drawdown')) return 'halted';
  if (stoppedFor('stale-plan')) return 'expired';
  return orders.some(({ status }) => status !== 'denied' && status !== 'rejected') ? 'executed' : 'rejected';
}

/** A stored error has only a code and a message, so these words are what ties it to its order. They must not change. */
const naming = ({ side, symbol }: Order): string => `The order to ${side} ${symbol} `;

export const unsettledError = (order: Order): RunError => ({
  code: 'order_unknown',
  message: `${naming(order)}is unsettled: ${order.note}.`,
});

/** A run's ending is stored once, but the order that it failed on can be settled afterwards. */
export function errorAsOfNow(error: RunError, orders: Order[]): RunError {
  const named = orders.find((order) => error.message.startsWith(naming(order)));
  if (error.code !== 'order_unknown' || named === undefined || named.needsPerson) return error;
  const { side, symbol, status } = named;
  const message = `The run failed on its order to ${side} ${symbol}, which has since been settled: it is ${status}.`;
  return { code: 'order_settled', message };
}
