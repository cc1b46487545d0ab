import { barAt, countThrough } from '../data/series.js';
import { LIVE_SPLIT_CURE } from '../data/splits.js';
import type { Listing } from '../data/types.js';
import { dec } from '../money.js';
import type { Position } from './account.js';
import { type SplitEntry, sharesAfterSplit } from './bookkeeping.js';

/** Vendors restate past prices for dividends. A change beyond this factor is something else. */
export const RESTATEMENT = 1.2;

type Basis = { kind: 'same' } | { kind: 'split'; split: SplitEntry } | { kind: 'unexplained'; reason: string };

const CURE = 'if it split, add that to fundamentals/splits.csv; a 1-for-1 row says that the move is real';

function cureFor(symbol: string, isLive: boolean): string {
  if (!isLive) return CURE;
  return `at a real broker, "bullpen reconcile --adopt ${symbol}" accepts the price; on paper, ${LIVE_SPLIT_CURE}`;
}

/**
 * Whether today's prices are on the basis that a holding was last valued on. A split shows the same way whether the
 * prices are raw or were downloaded again: the day of the last valuation no longer has the price that it had.
 */
export function basisOf(position: Position, listing: Listing, cashDecimals: number, isLive: boolean): Basis {
  const { symbol, series, suspectSplit } = listing;
  const cure = cureFor(symbol, isLive);
  if (suspectSplit !== null && suspectSplit > position.priceDate) {
    return { kind: 'unexplained', reason: `its price jumped like a split on ${suspectSplit}; ${cure}` };
  }
  const count = countThrough(series, position.priceDate);
  const then = count === 0 ? undefined : barAt(series, count - 1);
  if (then === undefined) return { kind: 'same' };

  const price = Number(position.price);
  const distance = (value: number): number => Math.max(then.low / value, value / then.high, 1);
  const since = listing.splits.filter((split) => split.date > position.priceDate);
  const from = since.reduce((product, split) => product * split.from, 1);
  const to = since.reduce((product, split) => product * split.to, 1);
  const date = since.at(-1)?.date;
  const afterSplit = distance((price * from) / to);

  if (date !== undefined && afterSplit < distance(price) && afterSplit <= RESTATEMENT) {
    const keptWorth = dec(position.price).times(sharesAfterSplit(position.quantity, { from, to })).times(from).div(to);
    const cashInLieu = dec(position.price).times(position.quantity).minus(keptWorth).round(cashDecimals).toString();
    return { kind: 'split', split: { symbol, date, from, to, cashInLieu } };
  }
  if (distance(price) <= RESTATEMENT) return { kind: 'same' };
  return { kind: 'unexplained', reason: `its price for ${then.date} was ${price} and is now ${then.close}; ${cure}` };
}
