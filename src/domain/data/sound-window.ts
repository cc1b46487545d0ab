// The gate's quick path. Most windows need no mending, and a backtest looks at each of them on every day.
import { dateOf, dayOf } from '../dates.js';
import { withDividends } from './adjust.js';
import { isJump } from './jumps.js';
import { isLargeMove, WINDOW_BARS } from './rows.js';
import { cell, countThrough, type Series } from './series.js';
import { splitsOn } from './splits.js';
import type { TradingDays } from './trading-days.js';
import type { Listing, PriceHistory, Split } from './types.js';

interface Today {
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
export function soundWindow(
  { series, splits, dividends }: PriceHistory,
  end: number,
  role: Listing['role'],
  today: Today,
): { series: Series; largeMoves: number[] } | null {
  const start = Math.max(0, end - WINDOW_BARS);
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
