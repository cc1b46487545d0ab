import type { HttpReply } from '../../../src/platform/http/context.js';
import { type Books, tidy } from './books.js';
import type { FakeOrder } from './fake.js';

export const uuid = (serial: number) => `00000000-0000-4000-8000-${String(serial).padStart(12, '0')}`;
export const iso = (ms: number) => new Date(ms).toISOString();
export const dotted = (symbol: string) => symbol.replace('-', '.');
export const dashed = (symbol: string) => symbol.replace('.', '-');

export const json = (status: number, body: unknown, headers = {}): HttpReply => ({
  status,
  headers: { 'content-type': 'application/json', ...headers },
  text: JSON.stringify(body),
});
export const error = (status: number, code: number, message: string, more = {}) =>
  json(status, { code, message, ...more });

const ASSET = { asset_id: uuid(0), asset_class: 'us_equity' };

function statusOf(order: FakeOrder, books: Books) {
  if (order.state !== 'open') return order.state === 'cancelled' ? 'canceled' : order.state;
  if (order.filled > 0) return 'partially_filled';
  return books.isOpen() ? 'new' : 'accepted';
}

export function orderJson(order: FakeOrder, books: Books) {
  const placedAt = iso(order.placedAtMs);
  return {
    id: order.id,
    client_order_id: order.key ?? `web-${order.id}`,
    ...ASSET,
    symbol: dotted(order.symbol),
    side: order.side,
    type: 'limit',
    order_class: '',
    time_in_force: 'day',
    status: statusOf(order, books),
    qty: String(order.quantity),
    notional: null,
    limit_price: String(order.limitPrice),
    stop_price: null,
    ...(order.isStop && {
      type: 'stop',
      time_in_force: 'gtc',
      limit_price: null,
      stop_price: String(order.limitPrice),
    }),
    filled_at: order.state === 'filled' ? iso(order.changedAtMs ?? order.placedAtMs) : null,
    filled_qty: String(order.filled),
    filled_avg_price: order.filled === 0 ? null : String(Number((order.filledValue / order.filled).toFixed(9))),
    extended_hours: false,
    legs: null,
    replaces: null,
    replaced_by: null,
    created_at: placedAt,
    submitted_at: placedAt,
  };
}

function priceOf(symbol: string, books: Books) {
  const traded = () => books.orders.filter((order) => order.symbol === symbol).at(-1)?.limitPrice;
  return books.prices.get(symbol) ?? traded() ?? 100;
}

export function positionsJson(books: Books) {
  return [...books.positions].map(([symbol, quantity]) => {
    const price = priceOf(symbol, books);
    const cost = books.costs.get(symbol) ?? 0;
    const [each, value] = [String(price), String(tidy(price * quantity))];
    return {
      ...ASSET,
      symbol: dotted(symbol),
      exchange: 'NYSE',
      asset_marginable: true,
      side: quantity < 0 ? 'short' : 'long',
      qty: String(quantity),
      qty_available: String(books.freeShares(symbol)),
      avg_entry_price: String(tidy(cost / quantity)),
      current_price: each,
      lastday_price: each,
      cost_basis: String(cost),
      market_value: value,
      change_today: '0',
      unrealized_pl: '0',
      unrealized_plpc: '0',
      unrealized_intraday_pl: '0',
      unrealized_intraday_plpc: '0',
    };
  });
}

/** `GET /v2/orders`: the orders that a query selects, or null for a query that Alpaca's reference forbids. */
export function selectOrders(books: Books, query: URLSearchParams) {
  const [after, until, beforeId] = [query.get('after'), query.get('until'), query.get('before_order_id')];
  const limit = Number(query.get('limit') ?? 50);
  if (limit > 500 || (beforeId && (after || until))) return null;
  const status = query.get('status') ?? 'open';
  const [afterMs, untilMs] = [after ? Date.parse(after) : 0, until ? Date.parse(until) : Number.POSITIVE_INFINITY];
  const end = beforeId ? books.orders.findIndex(({ id }) => id === beforeId) : books.orders.length;
  const chosen = books.orders.filter(
    (order, index) =>
      index < end &&
      (status === 'all' || (status === 'open') === (order.state === 'open')) &&
      order.placedAtMs > afterMs &&
      order.placedAtMs < untilMs &&
      books.isShown(order),
  );
  return (query.get('direction') === 'asc' ? chosen : chosen.reverse()).slice(0, limit);
}
