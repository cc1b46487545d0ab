import type { Config } from '../domain/config.js';
import type { Earnings, Filing } from '../domain/data/filings.js';
import type { Bar, Series } from '../domain/data/series.js';
import type { Catalog, Dividend, Headline, History, Instrument, Rate, Split } from '../domain/data/types.js';
import type { IsoDate } from '../domain/dates.js';
import type { Market } from '../domain/markets/types.js';
import type { OwnHolding } from '../domain/runs/record.js';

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
  /** Every date of an earnings release that it has known, past and to come. Absent when it has none. */
  earnings?(symbol: string): Promise<Earnings[]>;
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
    /** `announced` is the day on which the date became known. */
    earnings: Map<string, { date: IsoDate; announced: IsoDate }[]>;
    headlines: Headline[];
  }): void;
}

/** What settles the questions that a file leaves open. A file's own proof comes first. */
export type ReadSettings = Partial<Pick<Config['data'], 'dateOrder' | 'decimal' | 'duplicates' | 'dividends'>> & {
  market?: Market;
};

/** How a file was read. Null stands for a question that did not arise. */
export interface Reading {
  encoding: string;
  separator: string | null;
  /** The heading, or else the place, of each column that was used. */
  columns: Record<string, string>;
  dateOrder: 'ymd' | 'dmy' | 'mdy' | null;
  decimal: 'point' | 'comma' | null;
  warnings: string[];
}

/** Whether a symbol's dividends are paid on top of its prices or included in them, and what shows it. */
export interface Basis {
  /** `none`: the data tells of no dividend. `unknown`: it lists some, and nothing says which. */
  dividends: 'paid' | 'included' | 'none' | 'unknown';
  evidence: 'stated' | 'adjusted-close' | 'tick-grid' | 'setting' | null;
}

export const UNKNOWN_BASIS =
  'Dividends are listed, and the prices do not show whether they include them. Set data.dividends to paid if the ' +
  'prices leave them out, or to included if they are adjusted for them.';

/** What a bar file has beside the bars. A key is undefined when the file has no such column. */
export interface ActionColumns {
  /** One for each row of the series. */
  adjusted?: Float64Array;
  splits?: Split[];
  dividends: Dividend[];
  /** The file says that its prices are adjusted for splits, and whether they include dividends. */
  stated?: 'paid' | 'included';
}

/** One symbol's rows in a file. */
export interface FileBars {
  symbol: string | null;
  series: Series;
  /** Repeats of a date that are not in `series`. */
  dropped: number;
  /** Why rows for one date are both still in `series`. */
  conflict: string | null;
  origin: string;
  columns: ActionColumns;
}

/** A symbol's bars with what a run would take from them and from the folder's tables. */
export type CheckedBars = FileBars & { basis: Basis; splits: Split[]; dividends: Dividend[] };

export type FileContent =
  | { kind: 'bars'; reading: Reading; bars: CheckedBars[] }
  | { kind: 'universe' | 'splits' | 'dividends' | 'rates' | 'earnings'; reading: Reading; rows: number }
  | { kind: 'news'; reading: Reading; rows: number; skippedRows: number };

/** Reads data files one at a time, as a run would. Both calls throw an `InputError` for what they cannot read. */
export interface DataFiles {
  /** Null when the path is a file. `symbol` is what a bar file's name suggests. */
  list(path: string): { file: string; symbol: string | null; holdsBars: boolean }[] | null;
  read(file: string): FileContent;
}

/** A person's holdings as a file lists them, and the rows that are none. */
export interface Positions {
  market: Market['id'];
  holdings: OwnHolding[];
  /** `line` is null for a holding that was read, and has no prices. */
  skipped: { line: number | null; symbol: string; reason: string }[];
}
