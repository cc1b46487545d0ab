import type { Filing } from '../../domain/data/filings.js';
import type { Bar } from '../../domain/data/series.js';
import type { Dividend, Instrument, Rate, Split } from '../../domain/data/types.js';
import type { IsoDate } from '../../domain/dates.js';

export interface VendorBars {
  /** Oldest first, one a date, adjusted for splits up to today and not for dividends. The last may be unfinished. */
  bars: Bar[];
  /** Those within the range, where the vendor tells of them. */
  splits: Split[];
  /** For one share of `bars`. */
  dividends: Dividend[];
  name: string | null;
  type?: Instrument['type'];
}

export interface Story {
  /** Plain text. */
  text: string;
  publisher: string | null;
  /** From when this wording could be read. Null when the vendor gives no time that can be trusted. */
  publishedMs: number | null;
}

/**
 * One outside service, with no cache. It pages, keeps to its rate limit and backs off. A failure rejects with a
 * `BullpenError` that names the cause and the cure, an `UnavailableError` if it may pass; it never reads as empty.
 */
export interface Vendor {
  /** The origin that its bars and headlines carry. */
  name: string;
  /** Both dates are included. Null for a symbol that it does not know, the benchmark and VIX among them. */
  bars?(symbol: string, from: IsoDate, to: IsoDate): Promise<VendorBars | null>;
  /** Whether `bars` tells of splits and dividends. Otherwise its empty lists say nothing. */
  listsActions?: boolean;
  /** The interest on cash in its market, oldest first. Both dates are included. */
  rates?(from: IsoDate, to: IsoDate): Promise<Rate[]>;
  /** It may give more than the window holds. */
  news?(stock: Instrument, fromMs: number, toMs: number): Promise<Story[]>;
  /** Whether `news` can look back. Otherwise it shows only the latest, whatever the window. */
  keepsNews?: boolean;
  /** Every version of every report, each with the time from which it was known. */
  filings?(symbol: string): Promise<Filing[]>;
  /** Today's ranking; there is none for a past day. */
  mostActive?(count: number): Promise<Instrument[]>;
}
