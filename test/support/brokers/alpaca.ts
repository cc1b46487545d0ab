import type { HttpReply } from '../../../src/platform/http/context.js';
import { actionRoutes } from './alpaca-actions.js';
import { marketExtras, marketRoutes } from './alpaca-market.js';
import { dashed, error, json, orderJson, positionsJson, selectOrders, uuid } from './alpaca-wire.js';
import { openBooks, type Terms, unfilled } from './books.js';
import type { CallKind, FakeBroker, FakeOptions, FakeOrder, FakeRequest } from './fake.js';
import { postingsOn } from './postings.js';

const ENV = { APCA_API_KEY_ID: 'PKFAKEKEYID', APCA_API_SECRET_KEY: 'fake-alpaca-secret' };
const [FORBIDDEN, INVALID, UNPROCESSABLE] = [40310000, 40010001, 42210000];
const notFound = () => error(404, 40410000, 'order not found');
const failed = () => error(500, 50010000, 'internal server error occurred');

const openState = (options: FakeOptions, books = openBooks('us', options, uuid)) =>
  Object.assign(books, marketExtras(), postingsOn(books), {
    accountNumber: 'PA3FAKE00001',
    /** The owner has suspended trading. */
    blocked: false,
    /** A re-send meets the buying-power check before the duplicate check, and fails it. */
    refuseResends: false,
    /** So many of the next orders get a 200 and are then rejected. */
    rejectAfterAccept: 0,
    /** How long a cancelled order stays `pending_cancel`, and can still fill. */
    cancelDelayMs: 0,
    /** When each pending cancel takes effect. */
    cancelling: new Map<FakeOrder, number>(),
    /** Fields that stand over an order's own in every reply: another status, a notional, an asset class. */
    overrides: new Map<FakeOrder, object>(),
  });
type State = ReturnType<typeof openState>;

const shown = (state: State, order: FakeOrder) => ({
  ...orderJson(order, state),
  ...(order.state === 'open' && state.cancelling.has(order) && { status: 'pending_cancel' }),
  ...state.overrides.get(order),
});

function malformed(body: Record<string, string>) {
  if (!(Number(body.qty) > 0)) return error(422, INVALID, 'qty must be > 0');
  if (!body.symbol || !/^(buy|sell)$/.test(body.side ?? '')) return error(422, INVALID, 'invalid symbol or side');
  if (body.symbol.includes('-')) return error(422, UNPROCESSABLE, `asset "${body.symbol}" not found`);
  const price = Number(body.limit_price ?? body.stop_price);
  if (!['limit day', 'stop gtc'].includes(`${body.type} ${body.time_in_force}`) || !(price > 0)) {
    return error(422, INVALID, 'this fake takes only day limit orders and good-till-cancelled stops');
  }
  if (body.position_intent && !body.position_intent.startsWith(`${body.side}_`)) {
    return error(422, INVALID, 'invalid position_intent specified');
  }
  if (Number(price.toFixed(price < 1 ? 4 : 2)) === price) return null;
  const words = `invalid limit_price ${price}. sub-penny increment does not fulfill minimum pricing criteria`;
  return error(422, UNPROCESSABLE, words);
}

/** As in a margin account, a sale with nothing held goes short unless it says that it closes. */
function refusal(state: State, { symbol, side, quantity, limitPrice, isStop }: Terms, closes: boolean) {
  if (state.settings.refuse !== null) return error(403, FORBIDDEN, state.settings.refuse);
  if (state.blocked) return error(403, FORBIDDEN, 'new orders are rejected by user request');
  const crosses = (other: FakeOrder) =>
    isStop || other.isStop || (side === 'buy' ? limitPrice >= other.limitPrice : limitPrice <= other.limitPrice);
  const opposite = state.openOrders().find((other) => other.symbol === symbol && other.side !== side && crosses(other));
  if (opposite) {
    return error(403, FORBIDDEN, 'potential wash trade detected. use complex orders', {
      existing_order_id: opposite.id,
    });
  }
  if (side === 'buy') {
    return quantity * limitPrice > state.freeCash() * 2 ? error(403, FORBIDDEN, 'insufficient buying power') : null;
  }
  // Alpaca counts in decimals, to nine places.
  const free = Number(state.freeShares(symbol).toFixed(9));
  if (quantity <= free || !(closes || state.positions.has(symbol))) return null;
  return error(403, FORBIDDEN, `insufficient qty available for order (requested: ${quantity}, available: ${free})`);
}

function submit(state: State, text = '{}') {
  const body = JSON.parse(text);
  const mistake = malformed(body);
  if (mistake) return mistake;
  const key = body.client_order_id ?? null;
  if (key !== null && state.orders.some((order) => order.key === key)) {
    if (state.refuseResends) return error(403, FORBIDDEN, 'insufficient buying power');
    return error(422, INVALID, 'client_order_id must be unique');
  }
  const [quantity, limitPrice] = [Number(body.qty), Number(body.limit_price ?? body.stop_price)];
  const terms = { symbol: dashed(body.symbol), side: body.side, quantity, limitPrice, isStop: body.type === 'stop' };
  const refused = refusal(state, terms, body.position_intent === 'sell_to_close');
  if (refused) return refused;

  const { autoFill } = state.settings;
  const doomed = state.rejectAfterAccept > 0;
  state.settings.autoFill = autoFill && !doomed;
  const order = state.place(terms, key);
  state.settings.autoFill = autoFill;
  if (doomed) {
    state.rejectAfterAccept--;
    order.state = 'rejected';
  }
  // The reply leaves before the order reaches an exchange.
  const status = state.isOpen() ? 'pending_new' : 'accepted';
  return json(200, { ...orderJson(order, state), status, filled_qty: '0', filled_avg_price: null });
}

function cancel(state: State, order: FakeOrder): HttpReply {
  const notCancelable = () => error(422, UNPROCESSABLE, 'order is not cancelable');
  if (order.state !== 'open' || state.cancelling.has(order)) return notCancelable();
  if (state.cancelDelayMs > 0 && state.settings.failCancels === 0) {
    state.fill(order, state.settings.fillOnCancel);
    state.cancelling.set(order, state.nowMs() + state.cancelDelayMs);
  } else if (state.cancel(order) === 'failed') return failed();
  return { status: 204, headers: {}, text: '' };
}

function tradingRoutes(state: State) {
  const one = (order?: FakeOrder) => (order && state.isShown(order) ? json(200, shown(state, order)) : notFound());
  const byId = ({ url }: FakeRequest) => state.orders.find(({ id }) => url.includes(id));
  return {
    'GET /v2/account': () =>
      json(200, {
        id: uuid(0),
        account_number: state.accountNumber,
        status: 'ACTIVE',
        currency: 'USD',
        cash: String(state.cash),
        multiplier: '2',
        buying_power: String(state.freeCash() * 2),
        trade_suspended_by_user: state.blocked,
      }),
    'GET /v2/positions': () => json(200, positionsJson(state)),
    'POST /v2/orders': (_: URLSearchParams, request: FakeRequest) => submit(state, request.body),
    'GET /v2/orders:by_client_order_id': (query: URLSearchParams) => {
      const key = query.get('client_order_id') ?? '';
      return one(state.orders.find((order) => order.key === key));
    },
    'GET /v2/orders/ID': (_: URLSearchParams, request: FakeRequest) => one(byId(request)),
    'GET /v2/orders': (query: URLSearchParams) => {
      const rows = selectOrders(state, query)?.map((order) => shown(state, order));
      return rows ? json(200, rows) : error(422, INVALID, 'invalid query');
    },
    'DELETE /v2/orders/ID': (_: URLSearchParams, request: FakeRequest) => {
      const order = byId(request);
      return order ? cancel(state, order) : notFound();
    },
    'DELETE /v2/orders': () => {
      const outcome = (order: FakeOrder) => ({ id: order.id, status: cancel(state, order).status === 204 ? 200 : 500 });
      return json(207, state.openOrders().map(outcome));
    },
  };
}

function kindOf({ method, url }: FakeRequest): CallKind {
  if (method !== 'GET') return method === 'POST' ? 'submit' : 'cancel';
  if (url.includes('/v2/account/activities')) return 'activities';
  if (url.includes('/v1/corporate-actions')) return 'announcements';
  if (/\/v2\/(account|positions|orders\?status=open)/.test(url)) return 'statement';
  if (url.includes('/v2/orders')) return 'lookup';
  if (/\/v2\/stocks\/(snapshots|quotes)/.test(url)) return 'quote';
  return /\/v2\/(clock|calendar)/.test(url) ? 'clock' : 'other';
}

/** Alpaca's trading and market data on one host, for a margin account that pays no fees. */
export function fakeAlpaca(options: FakeOptions = {}) {
  const state = openState(options);
  const routes: Record<string, (query: URLSearchParams, request: FakeRequest) => HttpReply> = {
    ...tradingRoutes(state),
    ...marketRoutes(state),
    ...actionRoutes(state),
  };
  const expireDayOrders = state.expire;

  function throttled() {
    const reset = String(Math.floor(state.nowMs() / 1000) + 1);
    return json(429, { message: 'too many requests.' }, { 'x-ratelimit-remaining': '0', 'x-ratelimit-reset': reset });
  }

  return Object.assign(state, {
    kind: 'alpaca' as const,
    env: { ...ENV },
    /** By `METHOD /path`. Delete one for a 404, or put another in its place. */
    routes,
    kindOf,
    throttled,
    failed,

    expire() {
      for (const [order, dueMs] of state.cancelling) {
        if (dueMs > state.nowMs()) continue;
        state.cancelling.delete(order);
        if (order.state === 'open') order.state = 'cancelled';
      }
      expireDayOrders();
    },

    /** As the owner or a corporate action would: the rest of the order goes on under a new id, with no key of ours. */
    replace(order: FakeOrder) {
      const successor = state.placeByHand({ ...order, quantity: unfilled(order) });
      order.state = 'cancelled';
      state.overrides.set(order, { status: 'replaced', replaced_by: successor.id });
      state.overrides.set(successor, { replaces: order.id });
      return successor;
    },

    handle(request: FakeRequest) {
      const { 'apca-api-key-id': keyId, 'apca-api-secret-key': secret } = request.headers;
      if (keyId !== ENV.APCA_API_KEY_ID || secret !== ENV.APCA_API_SECRET_KEY) {
        return json(401, { message: 'unauthorized' });
      }
      const { pathname, searchParams } = new URL(request.url);
      if (!/^\/(v1|v2\/stocks)\//.test(pathname) && state.overLimit()) return throttled();
      state.expire();
      const route = routes[`${request.method} ${pathname.startsWith('/v2/orders/') ? '/v2/orders/ID' : pathname}`];
      return route?.(searchParams, request) ?? { status: 404, headers: {}, text: 'Not Found' };
    },
  }) satisfies FakeBroker;
}
