import { dateOf, type IsoDate } from '../dates.js';
import { plural } from '../text.js';
import { type Defects, describeDefects, record } from './defects.js';
import { isLargeMove, type Row, usableRows } from './rows.js';
import { buildSeries, COLUMNS, cell, countThrough, type Series } from './series.js';
import { soundWindow } from './sound-window.js';
import { basisChanges, LIVE_SPLIT_CURE } from './splits.js';
import type { TradingDays } from './trading-days.js';
import type { Listing, Split } from './types.js';

const RECENT_DAYS = 30;
const RECENT_MISSING_MAX = 5;

export interface Standard {
  asOf: IsoDate;
  asOfDay: number;
  minBars: number;
  isLive: boolean;
  tradingDays: TradingDays;
}

export type Inspection = Pick<Listing, 'series' | 'splits' | 'excluded' | 'suspectSplit'> & { flags: string[] };

/** One buffer for all columns, since allocating one is slow. */
function blankSeries(length: number): Series {
  const buffer = new ArrayBuffer(COLUMNS.length * length * 8);
  return buildSeries((name) => new Float64Array(buffer, COLUMNS.indexOf(name) * length * 8, length));
}

/** Puts the rows on their last basis, and drops those before a jump that no split explains. */
function rebase(rows: Row[], splits: Split[], defects: Defects): Row[] {
  let start = 0;
  for (const { index, ratio } of basisChanges(rows, splits)) {
    record(defects, ratio === null ? 'suspectSplit' : 'rebased', rows[index]?.day ?? 0);
    if (ratio === null) start = index;
    else {
      for (const row of rows.slice(start, index)) {
        row.open /= ratio;
        row.high /= ratio;
        row.low /= ratio;
        row.close /= ratio;
        row.volume *= ratio;
      }
    }
  }
  const kept = rows.slice(start);
  kept.forEach((row, index) => {
    const before = index === 0 ? undefined : kept[index - 1];
    if (before && isLargeMove(before.close, row.open, row.close)) record(defects, 'largeMove', row.day);
  });
  return kept;
}

/** Records the trading days from `firstDay` on for which the source has no row at all. */
function recordGaps(series: Series, end: number, firstDay: number, standard: Standard, defects: Defects): void {
  const { days, through } = standard.tradingDays;
  let index = countThrough(series, dateOf(firstDay - 1));
  for (const day of days.subarray(through(firstDay - 1), through(standard.asOfDay))) {
    while (index < end && cell(series.day, index) < day) index++;
    if (index === end || series.day[index] !== day) record(defects, 'missing', day);
  }
}

function recentlyMissing(rows: Row[], { asOfDay, tradingDays: { days, through } }: Standard): number {
  const start = Math.max(through(asOfDay) - RECENT_DAYS, through((rows[0]?.day ?? asOfDay) - 1));
  const startDay = cell(days, start);
  return through(asOfDay) - start - rows.filter((row) => row.day >= startDay).length;
}

function tooShort(bars: number, { minBars }: Standard): string | null {
  return bars < minBars ? `Only ${plural(bars, 'bar')} of history; data.minBars asks for ${minBars}.` : null;
}

function whyExcluded(rows: Row[], defects: Defects, standard: Standard): string | null {
  const { asOf, asOfDay, minBars } = standard;
  const conflict = defects.get('conflicting');
  if (conflict)
    return `Rows for ${dateOf(conflict.latestDay)} disagree. Keep one, or set data.duplicates to first or last.`;
  const last = rows.at(-1);
  if (last?.day !== asOfDay) {
    if (defects.get('badCell')?.latestDay === asOfDay) {
      return `The bar of ${asOf} has an empty, zero or negative price or volume. Correct that row.`;
    }
    if (defects.get('badRange')?.latestDay === asOfDay) {
      return `The bar of ${asOf} has prices far outside its high and low. Correct that row.`;
    }
    return last ? `No bar for ${asOf}; the latest is ${dateOf(last.day)}.` : `No usable bar up to ${asOf}.`;
  }
  if (last.halted) return `Trading is halted on ${asOf}.`;
  const suspect = defects.get('suspectSplit');
  if (suspect && rows.length < minBars) {
    const cure = standard.isLive
      ? `Wait until ${minBars} bars have followed it, or ${LIVE_SPLIT_CURE}.`
      : 'Add a row for it to fundamentals/splits.csv, or a 1-for-1 row if the move is real.';
    return `The price jump on ${dateOf(suspect.latestDay)} looks like a split. ${cure}`;
  }
  const missing = recentlyMissing(rows, standard);
  if (missing > RECENT_MISSING_MAX) {
    return `${missing} of the last ${RECENT_DAYS} trading days have no usable bar. Fill the gaps in the data.`;
  }
  return tooShort(rows.length, standard);
}

function seriesOfRows(rows: Row[]): Series {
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

/** One symbol's bars as of a date: a clean series, what was wrong, and whether it can be used. Reads no later row. */
export function inspect(
  history: { series: Series; splits: Split[] },
  role: Listing['role'],
  standard: Standard,
): Inspection {
  const { series: raw } = history;
  const splits = history.splits.filter(({ date }) => date <= standard.asOf).map((split) => ({ ...split }));
  const end = countThrough(raw, standard.asOf);
  const defects: Defects = new Map();
  const sound = soundWindow({ series: raw, splits }, end, role, standard);
  if (sound !== null) {
    for (const day of sound.largeMoves) record(defects, 'largeMove', day);
    const excluded = tooShort(sound.series.day.length, standard);
    const flags = defects.size === 0 ? [] : describeDefects(defects);
    return { series: sound.series, splits, excluded, suspectSplit: null, flags };
  }

  const usable = usableRows(raw, end, { traded: role === 'stock', isClosed: standard.tradingDays.isClosed }, defects);
  if (usable[0]) recordGaps(raw, end, usable[0].day, standard, defects);
  // A volatility index can double overnight, and never splits.
  const rows = role === 'volatility' ? usable : rebase(usable, splits, defects);
  const suspect = defects.get('suspectSplit');
  return {
    series: seriesOfRows(rows),
    splits,
    excluded: whyExcluded(rows, defects, standard),
    suspectSplit: suspect ? dateOf(suspect.latestDay) : null,
    flags: describeDefects(defects),
  };
}
