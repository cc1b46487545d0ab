import type { IsoDate } from '../dates.js';
import type { CorporateAction } from './actions.js';
import type { Series } from './series.js';

export interface Instrument {
  symbol: string;
  name: string;
  /** Null when the source does not know it. */
  sector: string | null;
  /** Absent for a stock. A fund has no sector cap, and in Korea its own tick and no sale tax. */
  type?: 'etf';
}

/** The days on which a symbol was in the universe. `until` is the first on which it was not; null is an open end. */
export interface Spell {
  from: IsoDate | null;
  until: IsoDate | null;
}

/** Whether any of the spells touches the days from `first` to `last`. With no dates, a symbol is always a member. */
export const isMember = (spells: Spell[] | undefined, first: IsoDate, last = first): boolean =>
  spells?.some(({ from, until }) => (from === null || from <= last) && (until === null || until > first)) ?? true;

/** What a source offers, without its bars. */
export interface Catalog {
  /** The tradable names that the scanner looks through. */
  universe: Instrument[];
  /** Where the universe has dates: those of each symbol that it lists, also of one that has no bars. */
  membership?: ReadonlyMap<string, Spell[]>;
  benchmark: string | null;
  volatilityIndex: string | null;
  sectorFunds: { symbol: string; sector: string }[];
  /** The default `asOf`. */
  latest: IsoDate;
  /** What was asked for and could not be had. */
  warnings?: string[];
}

/** From `date` on, one old share is `to / from` new ones. A 1-for-1 row declares a jump to be a real move. */
export interface Split {
  date: IsoDate;
  from: number;
  to: number;
  /** Whether the earlier prices are already restated for it. Absent when only their jump can tell. */
  inPrices?: boolean;
}

/** Cash for each share held before the open of `date`, the ex-date. The shares are those that the bar of `date` prices. */
export interface Dividend {
  date: IsoDate;
  amount: number;
  /** Absent when the source does not say; it is then paid on the ex-date. */
  payDate?: IsoDate;
}

/** The yearly interest on cash from `date` on, as a fraction. */
export interface Rate {
  date: IsoDate;
  rate: number;
}

export interface PriceHistory {
  series: Series;
  /** Oldest first, each once. The prices may or may not be adjusted for them. */
  splits: Split[];
  /** Oldest first. Only those that the prices do not include, so that none counts twice. */
  dividends?: Dividend[];
  /** The spin-offs, renames, mergers and delistings that a person has declared or a vendor announces. */
  actions?: CorporateAction[];
  /** The source lists this symbol's splits or adjusts for them, so any other jump is a real move. */
  knowsSplits?: boolean;
  /** The date of a last bar whose open only stands in for the real one. Nothing is traded at it. */
  openless?: IsoDate;
  /** Oldest first: what turns a price before `until` back into the one that was quoted, where the source adjusted it. */
  restated?: { until: IsoDate; factor: number }[];
  sector?: string;
  origin?: string;
  notes?: string[];
  name?: string;
  type?: Instrument['type'];
}

/**
 * A symbol's bars as the source has them: sorted by date, with repeated dates and NaN cells left for the gate.
 * All come from one `origin`, since vendors differ in basis. `notes` tell of a fallback or a stale cache.
 */
export type History = (PriceHistory | { error: string }) & {
  /** By vendor, why it could not be asked. Absent when none failed. */
  failures?: Record<string, string>;
};

export interface Headline {
  symbol: string;
  text: string;
  /** The article's opening, where the source has it. */
  summary?: string;
  /** The publisher, when known. */
  source: string | null;
  /** The feed or data set that it came from. */
  origin: string;
  /** When it could first have been read. An item with a date but no time is known when that day ends. */
  publishedMs: number;
}

/** One symbol as it was known at the decision time. */
export interface Listing extends Instrument {
  /** `stock` can be traded; the others are only looked at. */
  role: 'stock' | 'benchmark' | 'volatility' | 'sector_fund';
  /**
   * Clean: one bar a date, finite and positive prices, adjusted for the splits and dividends known by `asOf`, so
   * only the last bar is sure to be as quoted. May be empty if excluded.
   */
  series: Series;
  /** Declared splits up to `asOf`. */
  splits: Split[];
  /** Why it takes no part in the analysis, or null. */
  excluded: string | null;
  /** Where its bars came from, when the source says. */
  origin?: string;
}

/** Everything about prices that a run may know. It holds no bar after `asOf`, so none can be read. */
export interface Snapshot {
  asOf: IsoDate;
  decisionMs: number;
  /** In order of symbol. */
  listings: ReadonlyMap<string, Listing>;
  /** Keys of `listings`, whatever their role there; null or left out when absent or excluded. */
  benchmark: string | null;
  volatilityIndex: string | null;
  sectorFunds: { symbol: string; sector: string }[];
}

/** What is known of a symbol that no universe describes. */
export const bareInstrument = (symbol: string): Instrument => ({ symbol, name: symbol, sector: null });

/** The symbols that are looked at beside the stocks: the benchmark, the volatility index and the sector funds. */
export function referencesOf(catalog: Pick<Catalog, 'benchmark' | 'volatilityIndex' | 'sectorFunds'>): string[] {
  const indexes = [catalog.benchmark, catalog.volatilityIndex].filter((symbol) => symbol !== null);
  return [...indexes, ...catalog.sectorFunds.map(({ symbol }) => symbol)];
}

/** The headlines with `fromMs < publishedMs <= toMs`, oldest first. */
export const publishedBetween = (lists: Headline[][], fromMs: number, toMs: number): Headline[] =>
  lists
    .flatMap((list) => list.filter(({ publishedMs }) => publishedMs > fromMs && publishedMs <= toMs))
    .sort((a, b) => a.publishedMs - b.publishedMs);
