import { configSchema } from '../../src/domain/config.js';
import { type Series, seriesOf } from '../../src/domain/data/series.js';
import type { Listing, Snapshot } from '../../src/domain/data/types.js';
import { dateOf, dayOf } from '../../src/domain/dates.js';
import type { Candidate, NewsItem, Signal } from '../../src/domain/strategies/analysis/types.js';

const AS_OF = '2025-05-15';
export const config = configSchema.parse({});

/** A bar a day up to `AS_OF`, each opening at the close before. */
export const bars = (closes: number[], volumes: number[] = []): Series =>
  seriesOf(
    closes.map((close, i) => {
      const open = closes[i - 1] ?? close;
      const date = dateOf(dayOf(AS_OF) - closes.length + 1 + i);
      const [high, low] = [Math.max(open, close), Math.min(open, close)];
      return { date, open, high, low, close, volume: volumes[i] ?? 1e6 };
    }),
  );

/** Closes that end at 100, with a daily drift and a zigzag around it. */
export const path = (drift: number, zigzag = 0.002, length = 260): number[] =>
  Array.from({ length }, (_, i) => 100 * Math.exp(drift * (i + 1 - length) + ((length - 1 - i) % 2) * zigzag));

export const listing = (symbol: string, closes: number[], rest: Partial<Listing> = {}): Listing => ({
  symbol,
  name: symbol,
  sector: null,
  role: 'stock',
  series: bars(closes),
  splits: [],
  excluded: null,
  ...rest,
});

export const snapshotOf = (...listings: Listing[]): Snapshot => ({
  asOf: AS_OF,
  decisionMs: Date.parse(`${AS_OF}T20:00:00Z`),
  listings: new Map(listings.map((entry) => [entry.symbol, entry])),
  benchmark: listings.find(({ role }) => role === 'benchmark')?.symbol ?? null,
  volatilityIndex: listings.find(({ role }) => role === 'volatility')?.symbol ?? null,
  sectorFunds: listings
    .filter(({ role }) => role === 'sector_fund')
    .map(({ symbol, sector }) => ({ symbol, sector: sector ?? '' })),
});

export const scanOf = (...symbols: string[]): Candidate[] =>
  symbols.map((symbol) => ({ symbol, name: symbol, sector: null, why: 'volume', relativeVolume: 1 }));

export const view = (agent: string, signal: number, confidence = 0.5, symbol = 'A'): Signal => ({
  agent,
  symbol,
  signal,
  confidence,
  abstained: false,
  method: 'rules',
  reason: `says ${signal}`,
  features: {},
});

export const item = (headline: string, credibility: number, symbol = 'A'): NewsItem => ({
  id: headline,
  symbol,
  headline,
  source: null,
  origin: 'test',
  publishedAt: `${AS_OF}T10:00:00.000-04:00`,
  credibility,
});
