import { mean } from '../domain/analysis/signal.js';
import { drawdowns, type Metrics } from '../domain/backtest.js';
import { TRADING_DAYS_A_YEAR } from '../domain/dates.js';

export const returnsOf = (values: number[]): number[] =>
  values.slice(1).map((value, day) => value / (values[day] ?? value) - 1);

/** Of a value at each close: simple returns, no risk-free rate, the sample deviation. */
export function metricsOf(values: number[]): Metrics {
  const returns = returnsOf(values);
  const count = Math.max(returns.length, 1);
  const growth = (values.at(-1) ?? 1) / (values[0] ?? 1);
  const average = mean(returns);
  let [squares, lossSquares] = [0, 0];
  for (const change of returns) {
    squares += (change - average) ** 2;
    if (change < 0) lossSquares += change ** 2;
  }
  const deviation = Math.sqrt(squares / Math.max(count - 1, 1));
  const ratioTo = (risk: number): number | null =>
    risk > 0 ? (average / risk) * Math.sqrt(TRADING_DAYS_A_YEAR) : null;
  return {
    totalReturn: growth - 1,
    annualReturn: Math.min(growth ** (TRADING_DAYS_A_YEAR / count) - 1, Number.MAX_VALUE),
    volatility: deviation * Math.sqrt(TRADING_DAYS_A_YEAR),
    sharpe: ratioTo(deviation),
    sortino: ratioTo(Math.sqrt(lossSquares / count)),
    maxDrawdown: Math.min(0, ...drawdowns(values)),
  };
}
