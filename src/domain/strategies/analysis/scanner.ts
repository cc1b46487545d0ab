import { type Config, minTradedValue } from '../../config.js';
import { cell, type Series } from '../../data/series.js';
import type { Listing, Snapshot } from '../../data/types.js';
import { compareText } from '../../text.js';
import { rounded } from './signal.js';
import type { Candidate } from './types.js';

/** The listing, unless it is missing, excluded or has no bars. */
export function usableListing(snapshot: Snapshot, symbol: string | null): Listing | undefined {
  const listing = symbol === null ? undefined : snapshot.listings.get(symbol);
  return listing?.excluded === null && listing.series.close.length > 0 ? listing : undefined;
}

export const whyUnusable = (snapshot: Snapshot, symbol: string): string =>
  snapshot.listings.get(symbol)?.excluded ?? 'No price history.';

/** The companies that stand for a sector or for the market where no fund or benchmark does. */
export function usableStocks(snapshot: Snapshot): Listing[] {
  const funds = new Set([snapshot.benchmark, ...snapshot.sectorFunds.map(({ symbol }) => symbol)]);
  return [...snapshot.listings.values()].filter(
    ({ symbol, role }) => role === 'stock' && !funds.has(symbol) && usableListing(snapshot, symbol) !== undefined,
  );
}

/** A trading month. */
const DAYS = 20;

/** The mean of up to 20 volumes before bar `end`, each times its price when `prices` is given. */
function averageBefore(volume: Float64Array, end: number, prices?: Float64Array): number {
  const start = Math.max(0, end - DAYS);
  let total = 0;
  for (let i = start; i < end; i++) total += (cell(volume, i) || 0) * (prices === undefined ? 1 : cell(prices, i));
  return end > start ? total / (end - start) : 0;
}

/** Shares a day over the last 20 bars; 0 with no bars. */
export const averageVolume = ({ volume }: Series): number => averageBefore(volume, volume.length);

function relativeVolume({ volume }: Series): number {
  const usual = averageBefore(volume, volume.length - 1);
  return usual > 0 ? (cell(volume, -1) || 0) / usual : 0;
}

/** The busiest liquid names, busiest first; then the other holdings and the rest of the watchlist, by symbol. */
export function scanVolume(
  snapshot: Snapshot,
  config: Config,
  picks: { universe: readonly string[]; held: readonly string[]; watchlist: readonly string[] },
): Candidate[] {
  const usable = (symbols: readonly string[]): Listing[] =>
    [...new Set(symbols)].map((symbol) => usableListing(snapshot, symbol)).filter((listing) => listing !== undefined);
  const floor = minTradedValue(config);
  const busiest = usable(picks.universe)
    .filter(({ series: { volume, close } }) => averageBefore(volume, volume.length, close) >= floor)
    .map((listing) => ({ listing, ratio: relativeVolume(listing.series) }))
    .sort((a, b) => b.ratio - a.ratio || compareText(a.listing.symbol, b.listing.symbol))
    .slice(0, config.scanner.top)
    .map(({ listing }) => listing);

  const scan = new Map<string, Candidate>();
  const add = (listings: Listing[], why: Candidate['why']): void => {
    for (const { symbol, name, sector, series } of listings) {
      if (scan.has(symbol)) continue;
      scan.set(symbol, { symbol, name, sector, why, relativeVolume: rounded(relativeVolume(series)) });
    }
  };
  add(busiest, 'volume');
  add(usable(picks.held.toSorted()), 'held');
  add(usable(picks.watchlist.toSorted()), 'watchlist');
  return [...scan.values()];
}
