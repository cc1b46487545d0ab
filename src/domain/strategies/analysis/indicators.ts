import type { Series } from '../../data/series.js';
import { TRADING_DAYS_A_YEAR } from '../../dates.js';

// Each function gives the value at the last bar, as TA-Lib defines it, or undefined while there are too few bars.
// A decision needs no earlier value, and allocating no series keeps a backtest fast.

const at = (values: Float64Array, index: number): number => values[index] ?? Number.NaN;

function meanOf(values: Float64Array, start: number, end: number): number {
  let total = 0;
  for (let i = start; i < end; i++) total += at(values, i);
  return total / (end - start);
}

function trueRange({ high, low, close }: Series, index: number): number {
  const previous = at(close, index - 1);
  return Math.max(at(high, index), previous) - Math.min(at(low, index), previous);
}

export const sma = (values: Float64Array, period: number): number | undefined =>
  values.length < period ? undefined : meanOf(values, values.length - period, values.length);

/** Seeded with the simple mean of the first `period` values. */
export function ema(values: Float64Array, period: number): number | undefined {
  if (values.length < period) return undefined;
  const rate = 2 / (period + 1);
  let average = meanOf(values, 0, period);
  for (let i = period; i < values.length; i++) average += (at(values, i) - average) * rate;
  return average;
}

/** Wilder's RSI. A price that never moved reads 50, where TA-Lib's 0 would pass for oversold. */
export function rsi(close: Float64Array, period = 14): number | undefined {
  if (close.length <= period) return undefined;
  const rate = 1 / period;
  let gain = 0;
  let movement = 0;
  for (let i = 1; i < close.length; i++) {
    const change = at(close, i) - at(close, i - 1);
    const size = Math.abs(change);
    const kept = i <= period ? 1 : 1 - rate;
    gain = gain * kept + (change + size) / 2;
    movement = movement * kept + size;
  }
  return movement === 0 ? 50 : 100 * (gain / movement);
}

interface Macd {
  line: number;
  signal: number;
  histogram: number;
}

/** Both averages are seeded at the same bar, so early values differ from `ema(fast) - ema(slow)`. */
export function macd(close: Float64Array, fast = 12, slow = 26, smoothing = 9): Macd | undefined {
  const warm = slow + smoothing - 1;
  if (close.length < warm) return undefined;
  const fastRate = 2 / (fast + 1);
  const slowRate = 2 / (slow + 1);
  const signalRate = 2 / (smoothing + 1);
  let fastAverage = meanOf(close, slow - fast, slow);
  let slowAverage = meanOf(close, 0, slow);
  let line = fastAverage - slowAverage;
  let signal = line / smoothing;
  for (let i = slow; i < close.length; i++) {
    fastAverage += (at(close, i) - fastAverage) * fastRate;
    slowAverage += (at(close, i) - slowAverage) * slowRate;
    line = fastAverage - slowAverage;
    signal += i < warm ? line / smoothing : (line - signal) * signalRate;
  }
  return { line, signal, histogram: line - signal };
}

export function atr(series: Series, period = 14): number | undefined {
  const { length } = series.close;
  if (length <= period) return undefined;
  const kept = 1 - 1 / period;
  let total = 0;
  for (let i = 1; i < length; i++) total = total * (i <= period ? 1 : kept) + trueRange(series, i);
  return total / period;
}

export interface Bands {
  upper: number;
  middle: number;
  lower: number;
}

/** With the population deviation. */
export function bollinger(close: Float64Array, period = 20, deviations = 2): Bands | undefined {
  const middle = sma(close, period);
  if (middle === undefined) return undefined;
  let squares = 0;
  for (let i = close.length - period; i < close.length; i++) squares += (at(close, i) - middle) ** 2;
  const width = deviations * Math.sqrt(squares / period);
  return { upper: middle + width, middle, lower: middle - width };
}

/** The true range divides both directional indexes and cancels in their ratio, so it is not computed. */
export function adx({ high, low }: Series, period = 14): number | undefined {
  if (high.length < 2 * period) return undefined;
  const rate = 1 / period;
  let plus = 0;
  let minus = 0;
  let average = 0;
  for (let i = 1; i < high.length; i++) {
    const up = at(high, i) - at(high, i - 1);
    const down = at(low, i - 1) - at(low, i);
    const kept = i < period ? 1 : 1 - rate;
    plus = plus * kept + (up > down && up > 0 ? up : 0);
    minus = minus * kept + (down > up && down > 0 ? down : 0);
    if (i < period || plus + minus === 0) continue;
    const index = (100 * Math.abs(plus - minus)) / (plus + minus);
    average += (i < 2 * period ? index : index - average) * rate;
  }
  return average;
}

/** The sample deviation of up to `period` daily log returns, scaled to a year. It needs ten of them. */
export function yearlyVolatility(close: Float64Array, period: number): number | undefined {
  const count = Math.min(period, close.length - 1);
  if (count < 10) return undefined;
  let total = 0;
  let squares = 0;
  for (let i = close.length - count; i < close.length; i++) {
    const change = Math.log(at(close, i) / at(close, i - 1));
    total += change;
    squares += change * change;
  }
  return Math.sqrt((Math.max(0, squares - (total * total) / count) / (count - 1)) * TRADING_DAYS_A_YEAR);
}
