import type { CorporateAction } from '../../domain/data/actions.js';
import type { Filing } from '../../domain/data/filings.js';
import type { Bar } from '../../domain/data/series.js';
import type { Dividend, Instrument, Rate, Split } from '../../domain/data/types.js';
import { dateOf, dayOf, type IsoDate } from '../../domain/dates.js';
import { InputError } from '../../domain/errors.js';
import { toSymbol } from '../../domain/markets/symbol.js';
import type { Market, MarketId } from '../../domain/markets/types.js';
import { dec } from '../../domain/money.js';
import { compareText, plainLine, shorten } from '../../domain/text.js';
import type { DayRange } from '../../ports/data.js';

export interface VendorBars {
  /** Oldest first, one a date, adjusted for splits up to today and not for dividends. The last may be unfinished. */
  bars: Bar[];
  /** Those within the range, where the vendor tells of them. */
  splits: Split[];
  /** For one share of `bars`. */
  dividends: Dividend[];
  name: string | null;
  type?: Instrument['type'];
  /** The date of a last bar whose open the vendor has yet to give. */
  openless?: IsoDate;
}

/** A vendor's separate list of what has happened to a symbol. */
export interface Announced {
  /** Those that its bars are adjusted for. */
  splits: Split[];
  /** All the rest, for a share of their own day. */
  actions: CorporateAction[];
}

export interface Story {
  /** Plain text. */
  text: string;
  summary?: string;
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
  /** For a vendor whose `bars` does not. An action may be added long after its date. */
  announced?(symbol: string, from: IsoDate, to: IsoDate): Promise<Announced>;
  /** The interest on cash in its market, oldest first. Both dates are included. */
  rates?(from: IsoDate, to: IsoDate): Promise<Rate[]>;
  /** It may give more than the window holds. */
  news?(stock: Instrument, fromMs: number, toMs: number): Promise<Story[]>;
  /** Whether `news` can look back. Otherwise it shows only the latest, whatever the window. */
  keepsNews?: boolean;
  /** Every version of every report, each with the time from which it was known. */
  filings?(symbol: string): Promise<Filing[]>;
  /** Whether `filings` bear no filing date, and so are dated by when they were first seen. */
  undatedFilings?: boolean;
  /** The day of the next earnings release, or of the last when no other is set. */
  earningsDate?(symbol: string): Promise<IsoDate | null>;
  /** Named as in the built-in universe. */
  sector?(symbol: string): Promise<string | null>;
  /** Today's ranking; there is none for a past day. */
  mostActive?(count: number): Promise<Instrument[]>;
}

const MAX_TEXT = 500;
const MAX_NAME = 100;

/** A bar as a vendor sends it. */
export type Row = Pick<Bar, 'date'> & Partial<Record<Exclude<keyof Bar, 'date'>, number | null>>;

const isWhole = (row: Row): row is Bar =>
  [row.open, row.high, row.low, row.close].every((price) => (price ?? 0) > 0) && (row.volume ?? -1) >= 0;

/** The rows within a range, in any order. Of two whole rows for one date, the later stands. */
export function barsOf(rows: Row[], from: IsoDate, to: IsoDate): VendorBars {
  const within = rows.filter(({ date }) => date >= from && date <= to);
  const byDate = new Map(within.filter(isWhole).map((bar) => [bar.date, bar]));
  const bars = [...byDate.values()].sort((a, b) => (a.date < b.date ? -1 : 1));
  return { bars, splits: [], dividends: [], name: null };
}

const oneLine = (text: string, length: number): string => shorten(plainLine(text).replace(/\s+/g, ' '), length);

export const nameOf = (text: string | null | undefined): string | null => oneLine(text ?? '', MAX_NAME) || null;

/** None for an item with no words. */
export function storyOf(
  title: string | null | undefined,
  publisher: string | null | undefined,
  publishedMs: number | null,
  opening = '',
): Story[] {
  const [text, summary] = [oneLine(title ?? '', MAX_TEXT), oneLine(opening, MAX_TEXT)];
  const isMore = summary !== '' && !summary.startsWith(text);
  return text === '' ? [] : [{ text, publisher: nameOf(publisher), publishedMs, ...(isMore && { summary }) }];
}

export const dayBefore = (date: IsoDate): IsoDate => dateOf(dayOf(date) - 1);

export function requireMarket(label: string, covered: MarketId, { id }: Market): void {
  if (id !== covered)
    throw new InputError(`${label} has no data on the ${id} market. Use another source, such as yahoo.`);
}

/** The top of a ranking, without the warrants and notes whose codes are no symbols here. */
export const ranked = (rows: { symbol: string; name?: string }[], count: number, { id }: Market): Instrument[] =>
  rows
    .flatMap((row) => {
      const symbol = toSymbol(row.symbol, id);
      return symbol === undefined ? [] : [{ symbol, name: nameOf(row.name) ?? symbol, sector: null }];
    })
    .slice(0, count);

export const rateOf = (date: IsoDate, percent: number): Rate => ({
  date,
  rate: Number((percent / 100).toPrecision(12)),
});

/** The rates within a range, after the last one before it. */
export function ratesFor(rates: Rate[], { from, to }: DayRange): Rate[] {
  const start = rates.findLastIndex(({ date }) => date < from);
  return rates.slice(Math.max(0, start)).filter(({ date }) => date <= to);
}

/** Sorts announcements by whether the bars are adjusted for their kind. Dividends of one day are added up. */
export function announcedOf(all: CorporateAction[], inPrices: CorporateAction['kind'][]): Announced {
  const splits: Split[] = [];
  const actions = new Map<string, CorporateAction>();
  for (const action of all.toSorted((a, b) => compareText(a.date, b.date))) {
    const { date, kind } = action;
    const known = actions.get(date + kind);
    if ('from' in action && inPrices.includes(kind)) splits.push({ date, from: action.from, to: action.to });
    else if (kind === 'dividend' && known?.kind === kind)
      actions.set(date + kind, { ...known, amount: dec(known.amount).plus(action.amount).toString() });
    else actions.set(date + kind, action);
  }
  return { splits, actions: [...actions.values()] };
}
