import pLimit from 'p-limit';
import * as z from 'zod';
import { messageOf } from '../../domain/errors.js';
import type { Order } from '../../domain/orders/order.js';
import { type AlpacaClient, type Answer, failureOf, parsed } from '../alpaca/client.js';
import { lookUp, ORDERS, openRows, orderPath } from './alpaca-lookup.js';
import { lastOf } from './alpaca-rows.js';

const AT_ONCE = 16;
/**
 * What reads leave of a minute's requests. The request for all would also take an order that the owner places while
 * it is on its way, so it is kept for when the rate limit leaves no other way.
 */
const MOST_ONE_BY_ONE = 50;

type Target = Pick<Order, 'key' | 'brokerId'>;
/** Why a cancel was not taken, or null when it was. */
type Refusal = string | null;

const outcomesSchema = z.array(z.object({ id: z.string(), status: z.number() }));
const isTaken = ({ status }: { status: number }): boolean => status >= 200 && status < 300;

async function remove(client: AlpacaClient, path: string): Promise<Answer> {
  await client.turn('cancel', 0);
  return client.send('DELETE', { lane: 'cancel', path });
}

async function cancelOne(client: AlpacaClient, order: Target): Promise<Refusal> {
  const currentId = async (): Promise<string | null> => {
    const chain = await lookUp(client, 'cancel', order);
    return chain && lastOf(chain).id;
  };
  const id = order.brokerId ?? (await currentId());
  if (id === null) return 'Alpaca does not show this order.';
  let answer = await remove(client, orderPath(id));
  if (answer.status === 422) {
    // An order that was replaced lives on under another id.
    const successor = (await currentId()) ?? id;
    if (successor !== id) answer = await remove(client, orderPath(successor));
  }
  return isTaken(answer) ? null : failureOf(answer).message;
}

/** One request for all, if the account has no other open order. Gives the outcome of each that the reply names. */
async function cancelAll(client: AlpacaClient, orders: Target[]): Promise<Map<string, Refusal>> {
  const given = new Set(orders.map(({ key }) => key));
  const open = await openRows(client, 'cancel');
  const keys = new Map(open.map((row) => [row.id, row.client_order_id ?? '']));
  const outcomes = new Map<string, Refusal>();
  if (open.length === 0 || ![...keys.values()].every((key) => given.has(key))) return outcomes;
  for (const outcome of parsed(await remove(client, ORDERS), outcomesSchema)) {
    const key = keys.get(outcome.id);
    if (key) outcomes.set(key, isTaken(outcome) ? null : `Alpaca failed to cancel it (status ${outcome.status}).`);
  }
  return outcomes;
}

export async function cancelOrders(client: AlpacaClient, orders: Target[]): Promise<Map<string, string>> {
  // Whatever the short cut fails to settle is asked for one by one, which reports its own failures.
  const settled = orders.length > MOST_ONE_BY_ONE ? await cancelAll(client, orders).catch(() => null) : null;
  const refusals = new Map<string, string>();
  const cancel = async (order: Target): Promise<void> => {
    const known = settled?.get(order.key);
    const refusal = known === undefined ? await cancelOne(client, order).catch(messageOf) : known;
    if (refusal !== null) refusals.set(order.key, refusal);
  };
  const limit = pLimit(AT_ONCE);
  await Promise.all(orders.map((order) => limit(cancel, order)));
  return refusals;
}
