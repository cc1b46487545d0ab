import type { Bar } from '../../domain/data/series.js';
import type { Instrument } from '../../domain/data/types.js';
import { dateOf, dayOf, type IsoDate } from '../../domain/dates.js';
import { InputError } from '../../domain/errors.js';
import type { Market, MarketId } from '../../domain/market/types.js';
import { toSymbol } from '../../domain/symbol.js';
import { plainLine, shorten } from '../../domain/text.js';
import type { Story, VendorBars } from './vendor.js';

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
): Story[] {
  const text = oneLine(title ?? '', MAX_TEXT);
  return text === '' ? [] : [{ text, publisher: nameOf(publisher), publishedMs }];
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
