import { mean } from '../domain/analysis/signal.js';
import { drawdowns, type Metrics } from '../domain/backtest.js';
import type { Rate } from '../domain/data/types.js';
import { dayOf, type IsoDate, TRADING_DAYS_A_YEAR } from '../domain/dates.js';

export const returnsOf = (values: number[]): number[] =>
  values.slice(1).map((value, day) => value / (values[day] ?? value) - 1);

/** What cash earns from each date's close to the next's: the earlier day's rate, never below zero, by calendar days. */
export function cashReturnsOn(dates: IsoDate[], rates: Rate[]): number[] {
  let known = -1;
  return dates.slice(1).map((date, day) => {
    const before = dates[day] ?? date;
    while ((rates[known + 1]?.date ?? date) <= before) known++;
    return (Math.max(rates[known]?.rate ?? 0, 0) * (dayOf(date) - dayOf(before))) / 365;
  });
}

function deviationOf(returns: number[]): number {
  const average = mean(returns);
  const squares = returns.reduce((total, change) => total + (change - average) ** 2, 0);
  return Math.sqrt(squares / Math.max(returns.length - 1, 1));
}

/**
 * Of a value at each close, from simple returns and the sample deviation. Sharpe and Sortino are over `cashReturns`,
 * whose last belongs to the last value.
 */
export function metricsOf(values: number[], cashReturns: number[] = []): Metrics {
  const returns = returnsOf(values);
  const count = Math.max(returns.length, 1);
  const growth = (values.at(-1) ?? 1) / (values[0] ?? 1);
  const deviation = deviationOf(returns);
  const excess = returns.map((change, day) => change - (cashReturns.at(day - returns.length) ?? 0));
  const lossSquares = excess.reduce((total, change) => total + Math.min(change, 0) ** 2, 0);
  // A value that never moves takes no risk, however the rate varies.
  const ratioTo = (risk: number): number | null =>
    risk > 0 && deviation > 0 ? (mean(excess) / risk) * Math.sqrt(TRADING_DAYS_A_YEAR) : null;
  return {
    totalReturn: growth - 1,
    annualReturn: Math.min(growth ** (TRADING_DAYS_A_YEAR / count) - 1, Number.MAX_VALUE),
    volatility: deviation * Math.sqrt(TRADING_DAYS_A_YEAR),
    sharpe: ratioTo(deviationOf(excess)),
    sortino: ratioTo(Math.sqrt(lossSquares / count)),
    maxDrawdown: Math.min(0, ...drawdowns(values)),
  };
}
