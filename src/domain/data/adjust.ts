import { dateOf, dayOf } from '../dates.js';
import type { Ratio } from './actions.js';
import { isJump, isUndone, splitLike } from './jumps.js';
import type { Row } from './rows.js';
import { buildSeries, COLUMNS, cell, countThrough, type Series } from './series.js';
import { basisChanges, isDeclaredReal } from './splits.js';
import type { Dividend, PriceHistory, Split } from './types.js';

const PRICES = ['open', 'high', 'low', 'close'] as const;

/** A bar that looks like a split which no source lists. It counts as a real move until someone declares otherwise. */
export interface SplitLikeJump extends Ratio {
  day: number;
}

/** Rows on the split basis of the last, with what was done to them. Days count from 1970. */
export interface Adjusted {
  /** Their prices leave the dividends out. */
  rows: Row[];
  /** One bar for each row. Earlier prices are scaled for the dividends too, so any two closes give the total return. */
  series: Series;
  splitDays: number[];
  /** The days on which an implausible price was dropped or mended. */
  undoneDays: number[];
  splitLikeJumps: SplitLikeJump[];
}

export const describeJump = (symbol: string, { day, from, to }: SplitLikeJump): string =>
  `The bar of ${symbol} on ${dateOf(day)} looks like a split, and counts as a real move. If it is a split, run ` +
  `"bullpen declare ${symbol} --on ${dateOf(day)} --split ${to}:${from}"; if not, use --real in place of --split.`;

/** One buffer for all columns, since allocating one is slow. */
function blankSeries(length: number): Series {
  const buffer = new ArrayBuffer(COLUMNS.length * length * 8);
  return buildSeries((name) => new Float64Array(buffer, COLUMNS.indexOf(name) * length * 8, length));
}

export function seriesOfRows(rows: Row[]): Series {
  const series = blankSeries(rows.length);
  rows.forEach((row, index) => {
    series.day[index] = row.day;
    series.open[index] = row.open;
    series.high[index] = row.high;
    series.low[index] = row.low;
    series.close[index] = row.close;
    series.volume[index] = row.volume;
  });
  return series;
}

/**
 * Scales the prices before each ex-date as if the dividend had bought shares at that day's close. The last bar stays
 * as quoted, and a dividend dated after it plays no part. `series` itself is never changed.
 */
export function withDividends(series: Series, dividends: readonly Dividend[] = []): Series {
  const { length } = series.day;
  if (dividends.length === 0 || length === 0) return series;
  const [first, last] = [dateOf(cell(series.day, 0)), dateOf(cell(series.day, -1))];
  const paidAt = new Map<number, number>();
  for (const { date, amount } of dividends) {
    if (date <= first || date > last) continue;
    const index = countThrough(series, dateOf(dayOf(date) - 1));
    paidAt.set(index, amount + (paidAt.get(index) ?? 0));
  }
  if (paidAt.size === 0) return series;

  const scaled = blankSeries(length);
  scaled.day.set(series.day);
  scaled.volume.set(series.volume);
  const { open, high, low, close } = series;
  let [index, scale] = [length - 1, 1];
  for (const start of [...[...paidAt.keys()].reverse(), 0]) {
    for (; index >= start; index--) {
      scaled.open[index] = (open[index] ?? 0) * scale;
      scaled.high[index] = (high[index] ?? 0) * scale;
      scaled.low[index] = (low[index] ?? 0) * scale;
      scaled.close[index] = (close[index] ?? 0) * scale;
    }
    scale /= 1 + (paidAt.get(start) ?? 0) / cell(close, start);
  }
  return scaled;
}

/** How many shares at `row` one share at `before` has become. */
const sharesBetween = (before: Row, row: Row, splits: Split[]): number =>
  basisChanges([before, row], splits)[0]?.ratio ?? 1;

/** Mends an open, high or low that the bar's own close undoes, and says whether there was one. */
function mendSpikes(plausible: number, row: Row): boolean {
  const isSpike = (price: number): boolean => isUndone(plausible, price, row.close);
  if (!isSpike(row.open) && !isSpike(row.high) && !isSpike(row.low)) return false;
  if (isSpike(row.open)) row.open = row.close;
  if (isSpike(row.high)) row.high = Math.max(row.open, row.close);
  if (isSpike(row.low)) row.low = Math.min(row.open, row.close);
  return true;
}

/** Drops each row whose close the next open undoes. The last row has no next one, so its close stands for now. */
function withoutUndone(rows: Row[], splits: Split[]): Pick<Adjusted, 'rows' | 'undoneDays'> {
  const kept: Row[] = [];
  const undoneDays: number[] = [];
  rows.forEach((row, index) => {
    const [before, next] = [kept.at(-1), rows[index + 1]];
    const isSuspect = before && (isJump(before.close, row.high) || isJump(before.close, row.low));
    if (isSuspect && !isDeclaredReal(splits, before.day, row.day)) {
      const plausible = before.close / sharesBetween(before, row, splits);
      const nextOpen = next && next.open * sharesBetween({ ...row, close: plausible }, next, splits);
      const isDropped = nextOpen !== undefined && isUndone(plausible, row.close, nextOpen);
      if (isDropped || mendSpikes(plausible, row)) undoneDays.push(row.day);
      if (isDropped) return;
    }
    kept.push(row);
  });
  return { rows: kept, undoneDays };
}

/** Turns quoted rows, which it changes, into total-return prices. It uses no split or dividend after the last row. */
export function adjust(quoted: Row[], history: Omit<PriceHistory, 'series'>): Adjusted {
  const { splits, knowsSplits = false } = history;
  const { rows, undoneDays } = withoutUndone(quoted, splits);
  let dividends = history.dividends ?? [];
  const splitDays: number[] = [];
  const splitLikeJumps: SplitLikeJump[] = [];
  for (const { index, ratio } of basisChanges(rows, splits)) {
    const [before, row] = [rows[index - 1], rows[index]];
    if (before === undefined || row === undefined) continue;
    const date = dateOf(row.day);
    if (ratio === null) {
      const paid = dividends.reduce((total, one) => total + (one.date === date ? one.amount : 0), 0);
      const like = knowsSplits ? null : splitLike(before.close - paid, row);
      if (like !== null) splitLikeJumps.push({ day: row.day, ...like });
      continue;
    }
    splitDays.push(row.day);
    dividends = dividends.map((one) => (one.date < date ? { ...one, amount: one.amount / ratio } : one));
    for (const earlier of rows.slice(0, index)) {
      for (const name of PRICES) earlier[name] /= ratio;
      earlier.volume *= ratio;
    }
  }
  return { rows, series: withDividends(seriesOfRows(rows), dividends), splitDays, undoneDays, splitLikeJumps };
}
