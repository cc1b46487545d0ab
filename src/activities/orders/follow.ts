import { candidatesFor, deliveryOf } from '../../domain/orders/delivery.js';
import type { Order } from '../../domain/orders/order.js';
import type { BrokerOrder, OrderReport } from '../../domain/orders/report.js';
import { isUnheard } from '../../domain/orders/states.js';
import type { Trader } from '../trader.js';
import { booking, changeOrder, recordReports } from './records.js';

/** Above this, one list costs less of the broker's rate limit than a lookup of each. */
const FEW = 3;

/** Takes the one order in the broker's list that fits as ours. With none or several, it stays unheard. */
async function recognise(trader: Trader, known: Order): Promise<Order> {
  const { broker, run, nowMs } = trader;
  // A look-alike may show before ours does, so one match counts only after a while, unless there is a cancel to hurry.
  const dueMs = deliveryOf(known).lastSendMs + run.config.broker.lookupSeconds * 1000;
  if (known.cancelAtMs === null && nowMs() < dueMs) return known;
  const listed = await broker.list(known.session);
  const { order } = await changeOrder(trader, known, (current, { account, orders }) => {
    const [match, another] = isUnheard(current.status) ? candidatesFor(current, listed, orders) : [];
    return match === undefined || another !== undefined ? null : booking(trader, current, match.report, account);
  });
  return order;
}

/** The broker has no client ids, and has not yet given this order an id of its own. */
export const isNameless = ({ broker }: Trader, { brokerId }: Order): boolean => !broker.dedupes && brokerId === null;

/** Asks the broker about claimed orders of one account, and books the answers. */
export async function followOrders(trader: Trader, known: Order[]): Promise<Order[]> {
  const { broker } = trader;
  const named = known.filter((order) => order.claimedAtMs !== null && !isNameless(trader, order));
  const session = named.length > FEW && !broker.simulated ? named.at(-1)?.session : undefined;
  // A stop that is for tomorrow was placed today.
  const from = named.flatMap(({ purpose, asOf }) => (purpose === 'stop' ? [asOf] : [])).sort()[0];
  const listed: BrokerOrder[] = session === undefined ? [] : await broker.list(session, from);
  const reports = new Map<string, OrderReport>();
  for (const order of named) {
    const row = listed.find(({ key, report }) => key === order.key || report.brokerId === order.brokerId);
    const report = row?.report ?? (await broker.find(order));
    if (report !== null) reports.set(order.key, report);
  }
  const followed: Order[] = [];
  for (const order of await recordReports(trader, known, reports)) {
    followed.push(isUnheard(order.status) && isNameless(trader, order) ? await recognise(trader, order) : order);
  }
  return followed;
}

export const followOrder = async (trader: Trader, order: Order): Promise<Order> =>
  (await followOrders(trader, [order]))[0] ?? order;
