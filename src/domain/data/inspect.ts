import { dateOf, dayOf, type IsoDate } from '../dates.js';
import { plural } from '../text.js';
import { type Adjusted, adjust, describeJump, seriesOfRows, withDividends } from './adjust.js';
import type { TradingDays } from './closures.js';
import { isJump } from './jumps.js';
import { type Defects, describeDefects, isLargeMove, type Row, record, usableRows } from './rows.js';
import { cell, countThrough, type Series } from './series.js';
import { splitsOn } from './splits.js';
import type { Listing, PriceHistory, Split } from './types.js';

// The gate's quick path. Most windows need no mending, and a backtest looks at each of them on every day.

interface Today {
  bars: number;
  asOfDay: number;
  tradingDays: TradingDays;
}

/** The rows of each series that were last found sound, so that the next day checks only its own. */
const soundRows = new WeakMap<Series, { tradingDays: TradingDays; start: number; end: number; moves: number[] }>();

/** The rows that reach far from the close before; null unless there is a sound bar on each trading day. NaN fails every comparison. */
function largeMovesIfSound(series: Series, start: number, end: number, today: Today): number[] | null {
  const { day, open, high, low, close, volume } = series;
  const { asOfDay, tradingDays } = today;
  const { days } = tradingDays;
  // Row `index` should fall on `days[index + shift]`.
  const shift = tradingDays.through(asOfDay) - end;
  if (day[end - 1] !== asOfDay || start + shift < 0) return null;
  const known = soundRows.get(series);
  const overlaps = known?.tradingDays === tradingDays && known.start <= start && start < known.end;
  // The last known row is checked again: if it is still in its place in the calendar, so are those before it.
  const first = overlaps ? Math.min(known.end, end) - 1 : start;
  const moves = overlaps ? known.moves.filter((index) => index > start && index < first) : [];
  for (let index = first; index < end; index++) {
    const o = open[index] ?? 0;
    const h = high[index] ?? 0;
    const l = low[index] ?? 0;
    const c = close[index] ?? 0;
    const v = volume[index] ?? 0;
    const isSound = l > 0 && l <= o && l <= c && h >= o && h >= c && v > 0 && h + v < Number.POSITIVE_INFINITY;
    if (!isSound || day[index] !== days[index + shift]) return null;
    // The high and the low bound the open and the close, so this also finds every row that may have a large move.
    if (index > start && isLargeMove(close[index - 1] ?? 0, h, l)) moves.push(index);
  }
  soundRows.set(series, { tradingDays, start, end, moves });
  // A repeat of the first date may lie just outside the rows.
  return start === 0 || day[start - 1] !== day[start] ? moves : null;
}

/** Among sound rows, only a jump or the first bar of a listed split can call for a closer look. */
function needsAdjusting(series: Series, splits: Split[], start: number, moves: number[]): boolean {
  const jumpsAt = (index: number): boolean =>
    [series.high, series.low].some((prices) => isJump(cell(series.close, index - 1), cell(prices, index)));
  const splitsAt = (index: number): boolean =>
    index > start && splitsOn({ series, splits }, dateOf(cell(series.day, index)));
  return moves.some(jumpsAt) || splits.some(({ date }) => splitsAt(countThrough(series, dateOf(dayOf(date) - 1))));
}

/** Not a copy, which would be most of what a clean symbol costs. Rows outside it cannot be indexed. */
const viewOf = ({ day, open, high, low, close, volume }: Series, start: number, end: number): Series => ({
  day: day.subarray(start, end),
  open: open.subarray(start, end),
  high: high.subarray(start, end),
  low: low.subarray(start, end),
  close: close.subarray(start, end),
  volume: volume.subarray(start, end),
});

/** The window that ends before row `end`, and the days of its large moves; null if a row needs mending or rebasing. */
function soundWindow(
  { series, splits, dividends }: PriceHistory,
  end: number,
  role: Listing['role'],
  today: Today,
): { series: Series; largeMoves: number[] } | null {
  const start = Math.max(0, end - today.bars);
  const moves = largeMovesIfSound(series, start, end, today);
  if (moves === null) return null;
  // A volatility index never splits, and its jumps are not flagged.
  if (role === 'volatility') return { series: viewOf(series, start, end), largeMoves: [] };
  if (needsAdjusting(series, splits, start, moves)) return null;
  const { day, open, close } = series;
  const large = moves.filter((index) => isLargeMove(cell(close, index - 1), cell(open, index), cell(close, index)));
  return {
    series: withDividends(viewOf(series, start, end), dividends),
    largeMoves: large.map((index) => cell(day, index)),
  };
}

const RECENT_DAYS = 30;
const RECENT_MISSING_MAX = 5;

export interface Standard {
  asOf: IsoDate;
  asOfDay: number;
  minBars: number;
  /** How many to keep. */
  bars: number;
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

  const usable = usableRows(
    raw,
    end,
    { traded: role === 'stock', isClosed: standard.tradingDays.isClosed },
    defects,
    standard.bars,
  );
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
