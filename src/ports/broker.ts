import type { CorporateAction } from '../domain/data/actions.js';
import type { IsoDate } from '../domain/dates.js';
import type { Order } from '../domain/orders/order.js';
import type { Quote } from '../domain/orders/pricing.js';
import type { BrokerOrder, OrderReport } from '../domain/orders/report.js';
import type { MarketClock } from '../domain/orders/timing.js';
import type { Activity } from '../domain/portfolio/entries.js';
import type { Statement } from '../domain/portfolio/reconcile.js';
import type { Listing } from '../domain/portfolio/unexplained-cash.js';

/** The request never left, or was stopped at the broker's door (a throttle, a stale token) before it became an order. */
export interface TurnedAway {
  turnedAway: string;
}

/** A read that fails rejects, with an `UnavailableError` if it may work later. It never passes for an empty answer. */
export interface Broker {
  /** It fills from bars and lives in the market time of whoever asks, so its orders need nobody to watch them. */
  readonly simulated: boolean;
  /** Real money is at stake. */
  readonly live: boolean;
  /** It makes one order of a key, however often that is sent. */
  readonly dedupes: boolean;
  /** It keeps a good-till-cancelled stop, which holds while Bullpen is off. */
  readonly restsStops: boolean;
  /** Absent if it keeps no record of activities. */
  readonly lists?: Listing;
  /** The number of the account that the keys open; null for a simulated one. */
  identify(): Promise<string | null>;
  clock(): Promise<MarketClock>;
  /** A simulated broker's has only its opening cash and the trades; the account's `nonTrade` is the rest. */
  statement(): Promise<Statement>;
  /** What it has posted to the account since the start of that day, other than trades. Absent if it keeps no record. */
  activities?(since: IsoDate): Promise<Activity[]>;
  /** The actions of these symbols with an ex-date from `from` to `to`. Absent if it publishes none. */
  announcements?(symbols: string[], from: IsoDate, to: IsoDate): Promise<CorporateAction[]>;
  /** Null when there is no price that can be trusted. */
  quote(symbol: string): Promise<Quote | null>;
  /**
   * At most one request, begun by `sendByMs` or not at all. A refusal is a `rejected` report. If the call throws,
   * nobody knows whether the order is there.
   */
  submit(order: Order, sendByMs: number): Promise<OrderReport | TurnedAway>;
  /** By the broker's id, or else by the key where that is possible. Null does not prove that it will never be seen. */
  find(order: Order): Promise<OrderReport | null>;
  /** Every order of the account that was placed on that day, whoever placed it. With `restsStops`, also since `from`. */
  list(session: IsoDate, from?: IsoDate): Promise<BrokerOrder[]>;
  /** Only asks, for each of them whatever becomes of the others. Resolves to why some were not taken, by key. */
  cancel(orders: Order[]): Promise<Map<string, string>>;
}
