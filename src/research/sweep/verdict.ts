// From the trials' returns to a verdict. It reads no store and no data.

import type { Metrics } from '../../domain/backtest.js';
import { TRADING_DAYS_A_YEAR } from '../../domain/dates.js';
import { failInvariant } from '../../domain/errors.js';
import { signed, signedPercent } from '../../domain/strategies/analysis/signal.js';
import { SKILL, type Sweep, type Trial } from '../../domain/sweep.js';
import { plural } from '../../domain/text.js';
import { metricsOf } from '../backtest/metrics.js';
import { type Backdrop, excessOf, varianceOf } from './excess.js';
import { deflatedSharpe, overfitProbability, shapeOf } from './luck.js';
import { endsQuarter, type TrialResult } from './trial.js';

export type Run = Pick<TrialResult, 'metrics' | 'returns' | 'allocation' | 'tradingCost'> & Pick<Trial, 'settings'>;

/** As the method's authors advise. Fewer days than `FEWEST_DAYS` make blocks too short to rank on. */
const BLOCKS = 16;
const FEWEST_DAYS = 5 * BLOCKS;
/** A walk forward makes its first choice on no fewer. */
const TRAINING_DAYS = 120;

const yearly = (sharpe: number): number => sharpe * Math.sqrt(TRADING_DAYS_A_YEAR);

const indexOfBest = (scores: number[]): number => scores.indexOf(Math.max(...scores));

function growthOf(returns: number[]): number[] {
  let value = 1;
  return [0, ...returns].map((change) => {
    value *= 1 + change;
    return value;
  });
}

/** What it costs at the close of `date` to sell one trial's holdings and buy another's. */
function costOfChange(held: Run | undefined, wanted: Run, date: string): number {
  const [before = {}, after = {}] = [held, wanted].map(
    (run) => run?.allocation.find((one) => one.date === date)?.weights,
  );
  const traded = Object.keys({ ...before, ...after }).map((symbol) =>
    Math.abs((after[symbol] ?? 0) - (before[symbol] ?? 0)),
  );
  return traded.reduce((total, weight) => total + weight, 0) * wanted.tradingCost;
}

/** Each calendar quarter trades the trial that was best on all the days before it. */
function walkForward(runs: Run[], best: Run, backdrop: Backdrop): Sweep['walkForward'] {
  const { dates, market, cash } = backdrop;
  const starts = [...dates.keys()].filter((day) => {
    const [date = '', next = date] = [dates[day], dates[day + 1]];
    return day >= TRAINING_DAYS && endsQuarter(date) && !endsQuarter(next);
  });
  const [first] = starts;
  if (first === undefined) return null;
  const returns: number[] = Array(first).fill(0);
  let held: Run | undefined;
  const periods = starts.map((start, at) => {
    const end = starts[at + 1] ?? dates.length - 1;
    const [from = '', to = ''] = [dates[start], dates[end]];
    const chosen = runs[indexOfBest(runs.map((run) => excessOf(run.returns, backdrop, 0, start).sharpe))] ?? best;
    const own = chosen.returns.slice(start, end);
    own[0] = (1 + (own[0] ?? 0)) * (1 - costOfChange(held, chosen, from)) - 1;
    returns.push(...own);
    held = chosen;
    return { from, to, settings: chosen.settings, totalReturn: (growthOf(own).at(-1) ?? 1) - 1 };
  });
  const [ours = [], hindsight = [], theirs = []] = [returns, best.returns, market].map((all) =>
    growthOf(all.slice(first)),
  );
  return {
    strategy: metricsOf(ours, cash),
    benchmark: metricsOf(theirs, cash),
    excessSharpe: yearly(excessOf(returns, backdrop, first).sharpe),
    periods,
    curve: ours.map((strategy, day) => ({
      date: dates[first + day] ?? '',
      strategy,
      best: hindsight[day] ?? 1,
      benchmark: theirs[day] ?? 1,
    })),
  };
}

type Judgement = Pick<
  Sweep,
  'skill' | 'verdict' | 'deflatedSharpe' | 'tries' | 'overfitProbability' | 'walkForward' | 'best' | 'trials'
> & { benchmark: Metrics };

/** Rounded down, so that a figure just short of its threshold does not read as reaching it. */
const chance = (probability: number): string => (Math.floor(probability * 100) / 100).toFixed(2);

function inWords(found: Omit<Judgement, 'verdict'>, against: string): string[] {
  const {
    skill,
    deflatedSharpe: deflated,
    overfitProbability: overfit,
    walkForward: walk,
    tries,
    trials,
    best,
  } = found;
  const failures = [
    deflated < SKILL.deflatedSharpe &&
      `luck alone could give a result like the best of ${tries === 1 ? 'one try' : `${tries} tries`}`,
    overfit === null && 'there are too few trials or days to test the choice',
    overfit !== null &&
      overfit >= SKILL.overfitProbability &&
      'the settings that win on some days do not go on winning on the others',
  ].filter(Boolean);
  const lead = skill
    ? `The best settings show skill on this data: they beat what exposure to ${against} explains, by more than luck would.`
    : best.excessSharpe <= 0
      ? `No evidence of skill: no trial earned more than its exposure to ${against} explains.`
      : `No evidence of skill: ${failures.join(', and ')}.`;
  const earlier = tries - trials.length;
  return [
    lead,
    `Deflated Sharpe ratio ${chance(deflated)}: the probability that the best trial's edge is more than luck, given ${plural(trials.length, 'trial')}` +
      `${earlier > 0 ? ` and ${earlier} more that this project has tried on this data` : ''}. Skill needs ${SKILL.deflatedSharpe}.`,
    overfit === null
      ? `Probability of overfitting: unknown, since it needs two trials and ${FEWEST_DAYS} days.`
      : `Probability of overfitting ${chance(overfit)}: how often the best on half of the days is no better than the median on the rest. Skill needs under ${SKILL.overfitProbability}.`,
    walk === null
      ? `Walk-forward: none, since it needs a quarter that begins after ${TRAINING_DAYS} trading days.`
      : `Walk-forward from ${walk.periods[0]?.from}, trading each quarter the settings that were best before it: ` +
        `${signedPercent(walk.strategy.annualReturn)} a year against ${signedPercent(walk.benchmark.annualReturn)} for ${against}, ` +
        `and an excess Sharpe ratio of ${signed(walk.excessSharpe)}, where the best trial shows ${signed(best.excessSharpe)} with hindsight.`,
  ];
}

/** `tried` holds the daily excess Sharpe ratio of every try to be counted, these runs' too. */
export function judgeTrials(runs: Run[], backdrop: Backdrop, tried: number[]): Judgement {
  const excesses = runs.map(({ returns }) => excessOf(returns, backdrop));
  const trials = runs.map(({ settings, metrics: strategy }, at): Trial => {
    const { beta = 0, sharpe = 0 } = excesses[at] ?? {};
    return { settings, strategy, beta, excessSharpe: yearly(sharpe) };
  });
  const winner = indexOfBest(excesses.map(({ sharpe }) => sharpe));
  const [run, best, excess] = [runs[winner], trials[winner], excesses[winner]];
  if (!run || !best || !excess) return failInvariant('a sweep has no best trial');
  const deflated = deflatedSharpe(
    { ...shapeOf(excess.returns), sharpe: excess.sharpe },
    tried.length,
    varianceOf(tried),
  );
  const canSplit = runs.length > 1 && excess.returns.length >= FEWEST_DAYS;
  const ranked = excesses.map(({ returns, sharpe }) => (sharpe === 0 ? returns.map(() => 0) : returns));
  const overfit = canSplit ? overfitProbability(ranked, BLOCKS) : null;
  const found = {
    skill: deflated >= SKILL.deflatedSharpe && overfit !== null && overfit < SKILL.overfitProbability,
    deflatedSharpe: deflated,
    tries: tried.length,
    overfitProbability: overfit,
    walkForward: walkForward(runs, run, backdrop),
    benchmark: metricsOf(growthOf(backdrop.market), backdrop.cash),
    best,
    trials,
  };
  return { verdict: inWords(found, backdrop.symbol ?? 'the average stock'), ...found };
}
