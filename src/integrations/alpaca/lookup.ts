import pLimit from 'p-limit';
import * as z from 'zod';
import { messageOf, UnavailableError } from '../../domain/errors.js';
import type { Order } from '../../domain/orders/order.js';
import { type AlpacaClient, type Answer, type Call, failureOf, type Lane, parsed } from './client.js';
import { type Chain, lastOf, type OrderRow, orderSchema, placedAtMs, successorOf } from './rows.js';

const PAGE_SIZE = 500;
const MAX_PAGES = 20;
const MAX_REPLACEMENTS = 20;

export const ORDERS = '/v2/orders';
const orderPath = (id: string): string => `${ORDERS}/${encodeURIComponent(id)}`;
export const unclear = (message: string): UnavailableError => new UnavailableError('alpaca_unclear', message);

const pageSchema = z.array(orderSchema);

/** A 404 that is not in Alpaca's format comes from something on the way, which knows nothing of the order. */
async function rowAt(client: AlpacaClient, call: Call): Promise<OrderRow | null> {
  const answer = await client.ask(call);
  return answer.status === 404 && answer.words !== null ? null : parsed(answer, orderSchema);
}

export async function lookUp(
  client: AlpacaClient,
  lane: Lane,
  { key, brokerId }: Pick<Order, 'key' | 'brokerId'>,
): Promise<Chain | null> {
  const byKey = { lane, path: `${ORDERS}:by_client_order_id`, query: { client_order_id: key } };
  const first = await rowAt(client, brokerId === null ? byKey : { lane, path: orderPath(brokerId) });
  if (first === null) return null;
  const chain: Chain = [first];
  for (let id = successorOf(first); id !== null; id = successorOf(lastOf(chain))) {
    const next = chain.length > MAX_REPLACEMENTS ? null : await rowAt(client, { lane, path: orderPath(id) });
    if (next === null) throw unclear(`Alpaca replaced ${key}, and the order that now stands for it cannot be found.`);
    chain.push(next);
  }
  return chain;
}

/** Newest first. Later pages go by order id, since a time would skip the orders that share it. */
async function pages(
  client: AlpacaClient,
  lane: Lane,
  status: 'open' | 'all',
  span?: { fromMs: number; toMs: number },
): Promise<OrderRow[]> {
  const rows = new Map<string, OrderRow>();
  let cursor: Call['query'] = span && {
    after: new Date(span.fromMs - 1).toISOString(),
    until: new Date(span.toMs).toISOString(),
  };
  for (let count = 0; count < MAX_PAGES; count++) {
    const query = { status, limit: String(PAGE_SIZE), direction: 'desc', ...cursor };
    const page = await client.read({ lane, path: ORDERS, query }, pageSchema);
    const last = page.at(-1);
    if (last && rows.has(last.id)) throw unclear('Alpaca gave the same page of orders twice.');
    const wanted = page.filter((row) => !span || (placedAtMs(row) ?? span.fromMs) >= span.fromMs);
    for (const row of wanted) rows.set(row.id, row);
    if (!last || wanted.length < PAGE_SIZE) return [...rows.values()];
    cursor = { before_order_id: last.id };
  }
  throw unclear(`Alpaca lists ${MAX_PAGES * PAGE_SIZE} orders or more, which is more than Bullpen reads.`);
}

export const openRows = (client: AlpacaClient, lane: Lane): Promise<OrderRow[]> => pages(client, lane, 'open');

/** Oldest first, with each replacement under the order that it replaced. */
export async function chainsBetween(client: AlpacaClient, fromMs: number, toMs: number): Promise<Chain[]> {
  const rows = (await pages(client, 'read', 'all', { fromMs, toMs })).reverse();
  const successors = new Set(rows.map(successorOf));
  const unused = new Map(rows.map((row) => [row.id, row]));
  const after = (row: OrderRow): OrderRow | undefined => unused.get(successorOf(row) ?? '');
  return rows
    .filter((row) => !successors.has(row.id))
    .map((row) => {
      const chain: Chain = [row];
      for (let next = after(row); next; next = after(next)) {
        unused.delete(next.id);
        chain.push(next);
      }
      return chain;
    });
}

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
