import type { Limits } from '../config.js';
import type { IsoDate } from '../dates.js';
import type { Market } from '../markets/types.js';
import { type Decimal, dec, greatest, least, type Money } from '../money.js';
import { type Intent, isProtective } from './order.js';

export interface Quote {
  price: Money;
  /** The base of the session's daily price band. */
  previousClose: Money;
  /** The band itself, where the broker states it. */
  band?: { lower: Money; upper: Money };
}

export interface Pricing {
  market: Market;
  session: IsoDate;
  limits: Limits;
}

type Terms = Pick<Intent, 'side' | 'purpose' | 'type'>;

/** An exit gets a wider collar, since a stop that misses a gap down has failed at its job. */
export const collarOf = (terms: Terms, limits: Limits): number =>
  isProtective(terms) ? limits.exitCollar : limits.priceCollar;

/** The worst price that the collar allows. */
export function collarEdge(terms: Terms, price: Money, limits: Limits): Decimal {
  const width = dec(price).times(collarOf(terms, limits));
  return terms.side === 'buy' ? width.plus(price) : dec(price).minus(width);
}

export const bandOf = (
  { band, previousClose }: Quote,
  { market, session }: Pricing,
  type?: Intent['type'],
): ReturnType<Market['priceBand']> =>
  band ? { lower: dec(band.lower), upper: dec(band.upper) } : market.priceBand(dec(previousClose), session, type);

/** The collar's edge, moved inward onto a valid tick and into the daily band. */
export function limitPrice(terms: Terms, quote: Quote, pricing: Pricing): Money {
  const { market, session, limits } = pricing;
  const edge = collarEdge(terms, quote.price, limits);
  const band = bandOf(quote, pricing, terms.type);
  const banded = band === null ? edge : least(greatest(edge, band.lower), band.upper);
  return market.toTick(banded, session, terms.side === 'buy' ? 'down' : 'up', terms.type).toString();
}

/** A sale follows the market, since a fall is no reason to keep the shares. A buy keeps the price that was approved, or takes a safer one. */
export function reprice(intent: Intent, quote: Quote, pricing: Pricing): Money {
  const fresh = limitPrice(intent, quote, pricing);
  return intent.side === 'sell' ? fresh : least(dec(fresh), dec(intent.limitPrice)).toString();
}
