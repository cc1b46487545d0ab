import { usableListing } from '../analysis/listings.js';
import type { SymbolNote } from '../analysis/types.js';
import { cell, countThrough } from '../data/series.js';
import type { Listing, Snapshot } from '../data/types.js';
import { dayOf, type IsoDate } from '../dates.js';
import type { Market } from '../market/types.js';
import { dec, greatest, type Money, priceOf } from '../money.js';
import { type Account, type Position, profitOf } from './account.js';
import { basisOf } from './basis.js';
import { bookSplit, type SplitEntry, settle } from './bookkeeping.js';

export interface Prices {
  snapshot: Snapshot;
  /** Fresh prices for the holdings whose bars cannot be used. */
  quotes: Record<string, Money>;
  market: Market;
  /** The bars come from a vendor, not from files. */
  isLive: boolean;
  nowMs: number;
}

export interface Valuation {
  account: Account;
  splits: SplitEntry[];
  /** Holdings with no trusted price today. They keep their last value, and no stop can fire for them. */
  unprotected: SymbolNote[];
}

function marked(position: Position, price: Money, listing: Listing | undefined, snapshot: Snapshot): Position {
  let high = greatest(dec(position.high), dec(price));
  if (listing !== undefined) {
    // Days on which no run looked still move a trailing stop.
    const { close, day } = listing.series;
    const since = countThrough(listing.series, position.priceDate);
    const first = cell(day, since - 1) === dayOf(position.priceDate) ? since - 1 : since;
    high = greatest(high, priceOf(Math.max(0, ...close.subarray(first))));
  }
  // Shares that were adopted between runs came with no sector.
  const sector = position.sector ?? listing?.sector ?? null;
  return { ...position, price, priceDate: snapshot.asOf, high: high.toString(), sector };
}

/** Profit at the previous close, for an account that no run valued then. */
function profitAtPreviousClose(account: Account, { snapshot }: Prices): Money {
  const positions = Object.entries(account.positions).map(([symbol, position]): [string, Position] => {
    const listing = position.priceDate === snapshot.asOf ? usableListing(snapshot, symbol) : undefined;
    return [symbol, listing ? { ...position, price: priceOf(cell(listing.series.close, -2)).toString() } : position];
  });
  return profitOf({ ...account, positions: Object.fromEntries(positions) }).toString();
}

/** Moves an account to the snapshot's day: books due fills and splits, and values each holding. Safe to repeat. */
export function valueAccount(before: Account, prices: Prices): Valuation {
  const { snapshot, quotes, market, isLive } = prices;
  const splits: SplitEntry[] = [];
  const unprotected: SymbolNote[] = [];
  const blocked: Account['blocked'] = {};
  let account = settle(before, prices.nowMs);

  const valued: Account['positions'] = {};
  for (const [symbol, held] of Object.entries(account.positions)) {
    if (held.priceDate > snapshot.asOf) continue; // A real broker's fill is newer than any bar.
    const listing = snapshot.listings.get(symbol);
    const basis = listing === undefined ? undefined : basisOf(held, listing, market.cashDecimals, isLive);
    const usable = usableListing(snapshot, symbol);
    const price = usable === undefined ? quotes[symbol] : priceOf(cell(usable.series.close, -1)).toString();
    if (basis?.kind === 'unexplained' || price === undefined) {
      const reason = basis?.kind === 'unexplained' ? basis.reason : (listing?.excluded ?? 'the data does not have it');
      unprotected.push({ symbol, reason });
      // Its share count is in doubt, so a trade at today's price could book a false profit or loss.
      if (basis?.kind === 'unexplained') blocked[symbol] = reason;
      continue;
    }
    if (basis?.kind === 'split') {
      splits.push(basis.split);
      account = bookSplit(account, basis.split);
    }
    const position = account.positions[symbol];
    if (position !== undefined) valued[symbol] = marked(position, price, usable, snapshot);
  }
  account = { ...account, positions: { ...account.positions, ...valued } };

  let { dayStartProfit, closeProfit } = before;
  if (before.asOf !== snapshot.asOf) {
    const consecutive = market.calendar.next(before.asOf) === snapshot.asOf;
    dayStartProfit = consecutive
      ? (closeProfit ?? profitOf(before).toString())
      : profitAtPreviousClose(account, prices);
    closeProfit = null;
  }
  const peakProfit = greatest(dec(account.peakProfit), profitOf(account)).toString();
  return {
    account: { ...account, asOf: snapshot.asOf, dayStartProfit, closeProfit, peakProfit, blocked },
    splits,
    unprotected,
  };
}

/** The splits that a valuation would book. Only a declared one can be, so on most days none is needed to tell. */
export function splitsDue(account: Account, prices: Prices): SplitEntry[] {
  const isDeclared = (symbol: string, since: IsoDate): boolean =>
    prices.snapshot.listings.get(symbol)?.splits.some(({ date }) => date > since) ?? false;
  const maySplit =
    Object.entries(account.positions).some(([symbol, { priceDate }]) => isDeclared(symbol, priceDate)) ||
    account.pending.some(({ symbol, date }) => isDeclared(symbol, date));
  return maySplit ? valueAccount(account, prices).splits : [];
}
