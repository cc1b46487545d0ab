// Market exposure is no skill, so a trial is judged on what it earned beyond it.
import type { IsoDate } from '../../domain/dates.js';
import { mean } from '../../domain/strategies/analysis/signal.js';
import { cashReturnsOn, returnsOf } from '../backtest/metrics.js';
import { yardstickOf } from '../backtest/summary.js';
import type { Terms } from '../backtest/terms.js';

/** The returns of the benchmark and of cash from each date's close to the next's. */
export interface Backdrop {
  dates: IsoDate[];
  /** Null when an equal sum in each stock stands in for a benchmark. */
  symbol: string | null;
  market: number[];
  cash: number[];
}

export function backdropOf(terms: Terms, dates: IsoDate[]): Backdrop {
  const { symbol, growth } = yardstickOf(terms, dates);
  return { dates, symbol, market: returnsOf(growth), cash: cashReturnsOn(dates, terms.rates) };
}

export interface Excess {
  beta: number;
  returns: number[];
  /** For one day. */
  sharpe: number;
}

/** A daily deviation under this is rounding and idle cash, and a ratio to it would mean nothing. */
const LEAST_RISK = 1e-4;

export function varianceOf(values: number[]): number {
  const average = mean(values);
  return values.reduce((total, value) => total + (value - average) ** 2, 0) / Math.max(values.length - 1, 1);
}

/** Returns over cash, less beta times the benchmark's, on the days from `start` up to `end`. It reads no others. */
export function excessOf(all: number[], { market, cash }: Backdrop, start = 0, end = all.length): Excess {
  const overCash = (values: number[]): number[] =>
    values.slice(start, end).map((change, day) => change - (cash[start + day] ?? 0));
  const [ours, theirs] = [overCash(all), overCash(market)];
  const [average, variance] = [mean(theirs), varianceOf(theirs)];
  const together = ours.reduce((total, change, day) => total + change * ((theirs[day] ?? 0) - average), 0);
  const beta = variance > LEAST_RISK ** 2 ? together / (ours.length - 1) / variance : 0;
  const returns = ours.map((change, day) => change - beta * (theirs[day] ?? 0));
  const deviation = Math.sqrt(varianceOf(returns));
  return { beta, returns, sharpe: deviation > LEAST_RISK ? mean(returns) / deviation : 0 };
}
