// How much of a good backtest is luck. The methods are Bailey and López de Prado's, and all ratios are per period.
import jStat from 'jstat';
import { mean } from '../../domain/strategies/analysis/signal.js';

const EULER_GAMMA = 0.5772156649;

export interface Moments {
  sharpe: number;
  periods: number;
  skewness: number;
  /** 3 for a normal distribution. */
  kurtosis: number;
}

export function shapeOf(returns: number[]): Omit<Moments, 'sharpe'> {
  const average = mean(returns);
  const moment = (power: number): number => mean(returns.map((change) => (change - average) ** power));
  const variance = moment(2);
  if (!(variance > 0)) return { periods: returns.length, skewness: 0, kurtosis: 3 };
  return { periods: returns.length, skewness: moment(3) / variance ** 1.5, kurtosis: moment(4) / variance ** 2 };
}

/** The probability that the true Sharpe ratio is above `threshold`. */
export function probabilisticSharpe({ sharpe, periods, skewness, kurtosis }: Moments, threshold = 0): number {
  const variance = 1 - skewness * sharpe + ((kurtosis - 1) * sharpe ** 2) / 4;
  return variance > 0 ? jStat.normal.cdf((sharpe - threshold) * Math.sqrt((periods - 1) / variance), 0, 1) : 0;
}

/** The same, above the best that so many tries with no skill would show. `variance` is that of their Sharpe ratios. */
export function deflatedSharpe(moments: Moments, tries: number, variance: number): number {
  if (tries < 2) return probabilisticSharpe(moments);
  const quantile = (tail: number): number => jStat.normal.inv(1 - tail, 0, 1);
  const best = (1 - EULER_GAMMA) * quantile(1 / tries) + EULER_GAMMA * quantile(1 / (tries * Math.E));
  return probabilisticSharpe(moments, Math.sqrt(variance) * best);
}

/**
 * For each choice of half the blocks of time, the rank on the other half of the trial that is best on that one. The
 * worst is 1, and equals share their mean rank. `trials` holds each trial's returns.
 */
export function ranksOutOfSample(trials: number[][], blocks: number): number[] {
  const periods = trials[0]?.length ?? 0;
  const edges = Array.from({ length: blocks + 1 }, (_, block) => Math.floor((block * periods) / blocks));
  /** A block's length, then each trial's sum and sum of squares. These add up over blocks. */
  const totals = edges.slice(1).map((end, block): Float64Array => {
    const parts = trials.map((returns) => returns.slice(edges[block], end));
    const sums = parts.flatMap((part) => [1, 2].map((power) => part.reduce((sum, one) => sum + one ** power, 0)));
    return Float64Array.from([end - (edges[block] ?? 0), ...sums]);
  });
  const plus = (a: Float64Array, b: Float64Array, sign = 1): Float64Array =>
    a.map((value, at) => value + sign * (b[at] ?? 0));
  const sharpesOf = (total: Float64Array): number[] =>
    trials.map((_, trial) => {
      const [count = 0, sum = 0, squares = 0] = [total[0], total[2 * trial + 1], total[2 * trial + 2]];
      const variance = (squares - sum ** 2 / count) / (count - 1);
      return variance > 1e-18 ? sum / count / Math.sqrt(variance) : 0;
    });
  const none: Float64Array = new Float64Array(2 * trials.length + 1);
  const all = totals.reduce((sum, total) => plus(sum, total), none);

  const ranks: number[] = [];
  function choose(first: number, left: number, chosen: Float64Array): void {
    if (left > 0) {
      for (let block = first; block <= blocks - left; block++)
        choose(block + 1, left - 1, plus(chosen, totals[block] ?? none));
      return;
    }
    const [inside, outside] = [sharpesOf(chosen), sharpesOf(plus(all, chosen, -1))];
    const own = outside[inside.indexOf(Math.max(...inside))] ?? 0;
    ranks.push(outside.reduce((rank, other) => rank + (other < own ? 1 : other === own ? 0.5 : 0), 0.5));
  }
  choose(0, blocks / 2, none);
  return ranks;
}

/** How often the best trial on one half of the time is no better than the median on the other. */
export const overfitProbability = (trials: number[][], blocks: number): number =>
  mean(ranksOutOfSample(trials, blocks).map((rank) => Number(rank / (trials.length + 1) <= 0.5)));
