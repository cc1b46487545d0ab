import { marketOf } from '../../../src/domain/markets/index.js';
import type { FakeBroker, FakeOptions, FakeOrder } from './fake.js';

export type Terms = Pick<FakeOrder, 'symbol' | 'side' | 'quantity' | 'limitPrice' | 'isStop'>;
export type Books = ReturnType<typeof openBooks>;

const DEFAULTS = {
  us: { cash: 100_000, startMs: Date.parse('2025-05-16T11:00-04:00') },
  krx: { cash: 100_000_000, startMs: Date.parse('2025-05-16T11:00+09:00') },
};

const STOP_LIFE_MS = 90 * 86_400_000;

/** Drops float noise, so that sums of prices print as the decimals that they are. */
export const tidy = (value: number) => Math.round(value * 1e6) / 1e6;
export const unfilled = (order: FakeOrder) => order.quantity - order.filled;

function brokerClock(startMs: number, given: FakeOptions['nowMs']) {
  const base = given ?? Date.now;
  let offsetMs = given ? 0 : startMs - base();
  return {
    nowMs: () => base() + offsetMs,
    jump(ms: number) {
      offsetMs = ms - base();
    },
  };
}

/**
 * What any broker keeps, with no wire format and no fees. A fake is `Object.assign(books, { handle, ... })`, not a
 * copy, since `cash` changes in place. Its `handle` calls `expire` and `overLimit` first. `idOf` counts from 1.
 */
export function openBooks(market: FakeBroker['market'], options: FakeOptions, idOf: (serial: number) => string) {
  const { calendar } = marketOf({ market, closures: [] });
  const { nowMs, jump } = brokerClock(DEFAULTS[market].startMs, options.nowMs);
  const shownAtMs = new Map<FakeOrder, number>();
  let requests: number[] = [];
  const settings: FakeBroker['settings'] = {
    autoFill: true,
    lookupLagMs: 0,
    fillOnCancel: 0,
    failCancels: 0,
    refuse: null,
    requestsPerMinute: null,
  };

  /** The trading day under way at an instant, or else the next. */
  function sessionAt(ms: number) {
    const today = calendar.dateAt(ms);
    return calendar.isOpen(today) && ms < calendar.closeMs(today) ? today : calendar.next(today);
  }

  function enter({ symbol, side, quantity, limitPrice, isStop }: Terms, key: string | null, byHand: boolean) {
    const id = idOf(books.orders.length + 1);
    const start = { filled: 0, filledValue: 0, state: 'open', placedAtMs: nowMs() } as const;
    const order: FakeOrder = {
      id,
      key,
      byHand,
      symbol,
      side,
      quantity,
      limitPrice,
      ...(isStop && { isStop }),
      ...start,
    };
    books.orders.push(order);
    return order;
  }

  const books = {
    market,
    calendar,
    orders: [] as FakeOrder[],
    positions: new Map<string, number>(),
    prices: new Map<string, number>(),
    costs: new Map<string, number>(),
    cash: options.cash ?? DEFAULTS[market].cash,
    settings,
    nowMs,
    sessionAt,
    isOpen: () => nowMs() >= calendar.openMs(sessionAt(nowMs())),
    openOrders: (): FakeOrder[] => books.orders.filter((order) => order.state === 'open'),
    /** False while `lookupLagMs` hides the order. */
    isShown: (order: FakeOrder) => (shownAtMs.get(order) ?? Number.NEGATIVE_INFINITY) <= nowMs(),
    placeByHand: (terms: Terms): FakeOrder => enter(terms, null, true),

    /** Takes an order that has passed the broker's checks. With `autoFill`, it fills if the market is open and there. */
    place(terms: Terms, key: string | null): FakeOrder {
      const order = enter(terms, key, false);
      if (settings.lookupLagMs > 0) shownAtMs.set(order, nowMs() + settings.lookupLagMs);
      const price = books.prices.get(order.symbol) ?? order.limitPrice;
      const marketable = order.side === 'buy' || order.isStop ? price <= order.limitPrice : price >= order.limitPrice;
      if (settings.autoFill && marketable && books.isOpen()) books.fill(order);
      return order;
    },

    /** Never at a price beyond the limit, and nothing once the order has ended. */
    fill(order: FakeOrder, quantity = unfilled(order)): void {
      books.expire();
      const shares = Math.min(quantity, unfilled(order));
      if (order.state !== 'open' || shares <= 0) return;
      const sign = order.side === 'buy' ? 1 : -1;
      order.changedAtMs = nowMs();
      const price = (sign > 0 || order.isStop ? Math.min : Math.max)(
        books.prices.get(order.symbol) ?? order.limitPrice,
        order.limitPrice,
      );
      const held = tidy((books.positions.get(order.symbol) ?? 0) + sign * shares);
      const [had, cost] = [books.positions.get(order.symbol) ?? 0, books.costs.get(order.symbol)];
      if (held <= 0 || (had !== 0 && cost === undefined)) books.costs.delete(order.symbol);
      else if (had === 0) books.costs.set(order.symbol, tidy(shares * price));
      else books.costs.set(order.symbol, tidy(sign > 0 ? (cost ?? 0) + shares * price : ((cost ?? 0) * held) / had));
      if (held === 0) books.positions.delete(order.symbol);
      else books.positions.set(order.symbol, held);
      books.cash = tidy(books.cash - sign * shares * price);
      order.filled = tidy(order.filled + shares);
      order.filledValue = tidy(order.filledValue + shares * price);
      if (order.filled === order.quantity) order.state = 'filled';
    },

    /** Under `failCancels` and `fillOnCancel`. `ended`: it was over already. A cancel that a fill overtakes is `taken`. */
    cancel(order: FakeOrder): 'taken' | 'failed' | 'ended' {
      if (order.state !== 'open') return 'ended';
      if (settings.failCancels > 0) {
        settings.failCancels--;
        return 'failed';
      }
      books.fill(order, settings.fillOnCancel);
      if (order.state === 'open') order.state = 'cancelled';
      return 'taken';
    },

    /** Cash that no open buy has set aside. */
    freeCash: (): number =>
      books
        .openOrders()
        .reduce(
          (cash, order) => tidy(cash - (order.side === 'buy' ? unfilled(order) * order.limitPrice : 0)),
          books.cash,
        ),

    /** Shares that no open sale has set aside. */
    freeShares: (symbol: string): number =>
      books
        .openOrders()
        .filter((order) => order.side === 'sell' && order.symbol === symbol)
        .reduce((shares, order) => shares - unfilled(order), books.positions.get(symbol) ?? 0),

    /** Moves a price. While the market is open, that fires the stops which it reaches. */
    trade(symbol: string, price: number): void {
      books.prices.set(symbol, price);
      const reached = books
        .openOrders()
        .filter((order) => order.isStop && order.symbol === symbol && price <= order.limitPrice);
      for (const order of books.isOpen() ? reached : []) books.fill(order);
    },

    expire(): void {
      const now = nowMs();
      for (const order of books.orders) {
        if (order.state !== 'open') continue;
        const endMs = order.isStop ? order.placedAtMs + STOP_LIFE_MS : calendar.closeMs(sessionAt(order.placedAtMs));
        if (now >= endMs) order.state = 'expired';
      }
    },

    setTime(ms: number): void {
      jump(ms);
      books.expire();
    },

    /** Counts a request against `requestsPerMinute`, spread over `windowMs`. True when it is one too many. */
    overLimit(windowMs = 60_000): boolean {
      if (settings.requestsPerMinute === null) return false;
      const now = nowMs();
      requests = requests.filter((atMs) => atMs > now - windowMs && atMs <= now);
      if (requests.length >= (settings.requestsPerMinute * windowMs) / 60_000) return true;
      requests.push(now);
      return false;
    },
  };
  return books;
}
