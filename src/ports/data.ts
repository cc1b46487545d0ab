import type { Filing } from '../domain/data/filings.js';
import type { Bar } from '../domain/data/series.js';
import type { Catalog, Dividend, Headline, History, Instrument, Rate, Split } from '../domain/data/types.js';
import type { IsoDate } from '../domain/dates.js';

/** The first and last trading day to decide on. A live source fetches enough for them; by default, for its latest. */
export interface DayRange {
  from: IsoDate;
  to: IsoDate;
}

/** Where bars, news and reports come from. It knows the future, so nodes read it only through a point-in-time cut. */
export interface MarketSource {
  /** Rejects with an `InputError` when the source is not usable at all. With `asOf`, that day's ranking may join. */
  catalog(asOf?: IsoDate): Promise<Catalog>;
  /** Whether the source has bars under this symbol, in the universe or not. Rejects when it cannot tell. */
  has(symbol: string, range?: DayRange): Promise<boolean>;
  /** A symbol that is missing or unreadable gives `{ error }`, so that the others go on. */
  histories(symbols: string[], range?: DayRange): Promise<Map<string, History>>;
  /** Headlines with `fromMs < publishedMs <= toMs`. `warnings` names rows that could not be read. */
  news(symbols: string[], fromMs: number, toMs: number): Promise<{ headlines: Headline[]; warnings: string[] }>;
  /** Every dated report of a company, in any order. Rejects with an `InputError` when they cannot be read. */
  filings(symbol: string): Promise<Filing[]>;
  /** The interest on cash, oldest first, from the last rate before the range. Absent or empty when it has none. */
  rates?(range: DayRange): Promise<Rate[]>;
}

export interface Download extends Instrument {
  /** Adjusted for `splits`. */
  bars: Bar[];
  splits: Split[];
  /** As they were paid; `bars` leaves them out. Absent when the vendor lists none. */
  dividends?: Dividend[];
  origin: string;
}

/** A data folder being brought up to date. What it holds on other symbols stays. */
export interface DataFolder {
  path: string;
  /** The files that Bullpen did not write, or that were changed since, and so were not replaced. */
  leftAlone: string[];
  /** False when the file was left alone. */
  putBars(download: Download): boolean;
  putTables(tables: {
    universe: Instrument[];
    sectorFunds: Catalog['sectorFunds'];
    splits: Map<string, Split[]>;
    dividends: Map<string, Dividend[]>;
    rates: Rate[];
    filings: Map<string, Filing[]>;
    headlines: Headline[];
  }): void;
}
