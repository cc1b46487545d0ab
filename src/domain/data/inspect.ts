import { dateOf, type IsoDate } from '../dates.js';
import { plural } from '../text.js';
import { type Adjusted, adjust, describeJump, seriesOfRows } from './adjust.js';
import { type Defects, describeDefects, record } from './defects.js';
import { isLargeMove, type Row, usableRows } from './rows.js';
import { cell, countThrough, type Series } from './series.js';
import { soundWindow } from './sound-window.js';
import type { TradingDays } from './trading-days.js';
import type { Listing, PriceHistory } from './types.js';

const RECENT_DAYS = 30;
const RECENT_MISSING_MAX = 5;

export interface Standard {
  asOf: IsoDate;
  asOfDay: number;
  minBars: number;
  tradingDays: TradingDays;
}

export type Inspection = Pick<Listing, 'series' | 'splits' | 'excluded'> & { flags: string[] };

function recordChanges({ rows, splitDays, undoneDays }: Adjusted, defects: Defects): void {
  for (const day of undoneDays) record(defects, 'undone', day);
  for (const day of splitDays) record(defects, 'rebased', day);
  rows.forEach((row, index) => {
    const before = index === 0 ? undefined : rows[index - 1];
    if (before && isLargeMove(before.close, row.open, row.close)) record(defects, 'largeMove', row.day);
  });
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
  const { asOf, asOfDay } = standard;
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
  const missing = recentlyMissing(rows, standard);
  if (missing > RECENT_MISSING_MAX) {
    return `${missing} of the last ${RECENT_DAYS} trading days have no usable bar. Fill the gaps in the data.`;
  }
  return tooShort(rows.length, standard);
}

/** One symbol's bars as of a date: a clean series, what was wrong, and whether it can be used. Reads no later row. */
export function inspect(
  history: PriceHistory,
  { symbol, role }: Pick<Listing, 'symbol' | 'role'>,
  standard: Standard,
): Inspection {
  const { series: raw } = history;
  const splits = history.splits.filter(({ date }) => date <= standard.asOf).map((split) => ({ ...split }));
  const end = countThrough(raw, standard.asOf);
  const defects: Defects = new Map();
  const sound = soundWindow({ series: raw, splits, dividends: history.dividends }, end, role, standard);
  if (sound !== null) {
    for (const day of sound.largeMoves) record(defects, 'largeMove', day);
    const excluded = tooShort(sound.series.day.length, standard);
    const flags = defects.size === 0 ? [] : describeDefects(defects);
    return { series: sound.series, splits, excluded, flags };
  }

  const usable = usableRows(raw, end, { traded: role === 'stock', isClosed: standard.tradingDays.isClosed }, defects);
  if (usable[0]) recordGaps(raw, end, usable[0].day, standard, defects);
  // A volatility index can double overnight, and never splits.
  if (role === 'volatility') {
    const excluded = whyExcluded(usable, defects, standard);
    return { series: seriesOfRows(usable), splits, excluded, flags: describeDefects(defects) };
  }
  const adjusted = adjust(usable, { ...history, splits });
  recordChanges(adjusted, defects);
  return {
    series: adjusted.series,
    splits,
    excluded: whyExcluded(adjusted.rows, defects, standard),
    flags: [...describeDefects(defects), ...adjusted.splitLikeJumps.map((jump) => describeJump(symbol, jump))],
  };
}
