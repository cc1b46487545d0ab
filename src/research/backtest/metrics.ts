import { createHash } from 'node:crypto';
import { drawdowns, type Excess, type Metrics, type Skill } from '../../domain/backtest.js';
import { cell } from '../../domain/data/series.js';
import type { Rate } from '../../domain/data/types.js';
import { dayOf, type IsoDate, TRADING_DAYS_A_YEAR } from '../../domain/dates.js';
import { mean, NEUTRAL } from '../../domain/strategies/analysis/signal.js';
import { compareText } from '../../domain/text.js';
import type { Prices } from './prices.js';
import type { Trace } from './trace.js';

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

const RESAMPLES = 2000;
const TAIL = 0.025;
/** Fewer days make too few blocks to draw from. */
const FEWEST_RETURNS = 20;

/** A circular block bootstrap: drawing runs of days keeps the clustering that single days would lose. */
export function excessOver(against: Excess['against'], ours: number[], theirs: number[] | null): Excess[] {
  if (theirs === null || ours.length <= FEWEST_RETURNS) return [];
  const others = returnsOf(theirs);
  const leads = returnsOf(ours).map((change, day) => change - (others[day] ?? 0));
  const length = Math.ceil(Math.cbrt(leads.length));
  const twice = [...leads, ...leads];
  const blocks = Float64Array.from(leads, (_lead, start) => mean(twice.slice(start, start + length)));
  const count = Math.round(leads.length / length);
  // The hash of a fixed seed, drawn out: the same stream on every machine.
  const draws = createHash('shake256', { outputLength: 4 * RESAMPLES * count })
    .update('bootstrap')
    .digest();
  const means = Float64Array.from({ length: RESAMPLES }, (_none, sample) => {
    let total = 0;
    for (let at = sample * count; at < (sample + 1) * count; at++) {
      total += cell(blocks, draws.readUInt32LE(4 * at) % blocks.length);
    }
    return (total / count) * TRADING_DAYS_A_YEAR;
  }).sort();
  const [low, high] = [cell(means, RESAMPLES * TAIL), cell(means, -1 - RESAMPLES * TAIL)];
  const verdict = low > 0 ? 'ahead' : high < 0 ? 'behind' : 'noise';
  return [{ against, annual: mean(leads) * TRADING_DAYS_A_YEAR, low, high, verdict }];
}

/** Centred on zero. Equal values share their mean rank. */
function ranks(values: number[]): number[] {
  const sorted = Float64Array.from(values).sort();
  const rankOf = new Map<number, number>();
  for (let start = 0, end = 1; start < sorted.length; start = end++) {
    while (sorted[end] === sorted[start]) end++;
    rankOf.set(sorted[start] ?? 0, (start + end - sorted.length) / 2);
  }
  return values.map((value) => rankOf.get(value) ?? 0);
}

function spearman(first: number[], second: number[]): number | null {
  const [a, b] = [ranks(first), ranks(second)];
  const dot = (x: number[], y: number[]): number => x.reduce((total, value, at) => total + value * (y[at] ?? 0), 0);
  const scale = Math.sqrt(dot(a, a) * dot(b, b));
  return scale > 0 ? dot(a, b) / scale : null;
}

interface Scored {
  signal: number;
  outcome: number;
}

function skillOf(agent: string, scored: Scored[]): Skill {
  const sided = scored.filter(({ signal }) => Math.abs(signal) >= NEUTRAL);
  const share = (isRight: (view: Scored) => boolean): number | null =>
    sided.length === 0 ? null : mean(sided.map((view) => Number(isRight(view))));
  return {
    agent,
    views: scored.length,
    hitRate: share(({ signal, outcome }) => signal * outcome > 0),
    alwaysUpRate: share(({ outcome }) => outcome > 0),
    informationCoefficient: spearman(
      scored.map(({ signal }) => signal),
      scored.map(({ outcome }) => outcome),
    ),
  };
}

/** Each view against what could be had from it: the return from the next open to the close `horizon` days on. */
export function skillsOf(views: Trace['views'], prices: Map<string, Prices>, horizon: number): Skill[] {
  const byAgent = new Map<string, Scored[]>();
  for (const { day, agent, symbol, signal } of views) {
    const stock = prices.get(symbol);
    const outcome = (stock?.closes[day + horizon] ?? Number.NaN) / (stock?.opens[day + 1] ?? Number.NaN) - 1;
    if (Number.isNaN(outcome)) continue;
    if (!byAgent.has(agent)) byAgent.set(agent, []);
    byAgent.get(agent)?.push({ signal, outcome });
  }
  return [...byAgent].sort(([a], [b]) => compareText(a, b)).map(([agent, scored]) => skillOf(agent, scored));
}
