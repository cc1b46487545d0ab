import type { AppContext } from '../../app/context.js';
import type { Estimate } from '../../domain/backtest.js';
import { isInvented } from '../../domain/config.js';
import { digestOf } from '../../domain/digest.js';
import { failInvariant, InputError } from '../../domain/errors.js';
import { dec, sum } from '../../domain/money.js';
import type { Sweep } from '../../domain/sweep.js';
import { usesModels } from '../../domain/team/config.js';
import { type BacktestHooks, type BacktestRequest, backtestTerms, rulesPass } from '../backtest/backtest.js';
import { tradingDaysIn } from '../backtest/host.js';
import { readingOnce } from '../backtest/market.js';
import { estimateOf } from '../backtest/model-calls.js';
import type { Terms } from '../backtest/terms.js';
import { type Identity, identify } from '../backtest/tested.js';
import { aboutUniverse } from '../backtest/warnings.js';
import { backdropOf, excessOf } from './excess.js';
import { type Combination, gridOf } from './grid.js';
import { runTrial, type TrialResult } from './trial.js';
import { countTries } from './tries.js';
import { judgeTrials } from './verdict.js';

export interface SweepRequest extends BacktestRequest {
  /** Each as `KEY=A,B,C` or `KEY=3..26`. */
  vary: string[];
}

/** Runs one trial at a time, here or in another process. */
export type TrialRunner = (request: BacktestRequest) => Promise<TrialResult>;

export interface SweepHooks extends Pick<BacktestHooks, 'onEstimate' | 'signal'> {
  onTrial?(done: number, total: number): void;
  /** More processes. They share no budget, so trials with models stay in this one. */
  helpers?: TrialRunner[];
}

interface Planned extends Combination, Identity {
  request: BacktestRequest;
  terms: Terms;
}

const daysOf = ({ from, to, settings }: Terms): string => `${from} ${to} ${settings.config.closures}`;

const savedAt = (key: string): string => `sweep-trial/${key}`;

/** Checks every combination before any is run, so that a wrong value costs no time. */
export async function planSweep(app: AppContext, { vary, ...shared }: SweepRequest): Promise<[Planned, ...Planned[]]> {
  const planned: Planned[] = [];
  for (const combination of gridOf(vary)) {
    const request = { ...shared, set: [...(shared.set ?? []), ...combination.set] };
    const terms = await backtestTerms(app, request);
    const first = planned[0]?.terms ?? terms;
    if (daysOf(terms) !== daysOf(first)) {
      throw new InputError(
        `With ${combination.set.join(' ')} the data covers ${terms.from} to ${terms.to}, and the first trial's ${first.from} to ${first.to}. Give --from and --to that all of them have.`,
      );
    }
    planned.push({ ...combination, ...(await identify(app.ports, terms, request)), request, terms });
  }
  return planned as [Planned, ...Planned[]];
}

export const callsModels = (planned: Planned[]): boolean =>
  planned.some(({ terms }) => usesModels(terms.settings.config));

async function estimateFor(app: AppContext, planned: Planned[], signal?: AbortSignal): Promise<Estimate> {
  const each: Estimate[] = [];
  for (const { terms } of planned)
    each.push(estimateOf((await rulesPass(app, terms, { signal })).trace, terms.settings.config));
  const total = (figure: Exclude<keyof Estimate, 'cost'>): number => each.reduce((all, one) => all + one[figure], 0);
  return {
    days: total('days'),
    symbolDays: total('symbolDays'),
    calls: total('calls'),
    inputTokens: total('inputTokens'),
    outputTokens: total('outputTokens'),
    cost: each.some(({ cost }) => cost === null) ? null : sum(each.map(({ cost }) => dec(cost ?? 0))).toString(),
  };
}

/** What the models would be asked in all trials. It calls none. */
export async function estimateSweep(given: AppContext, request: SweepRequest): Promise<Estimate> {
  const app = readingOnce(given);
  return estimateFor(app, await planSweep(app, request));
}

/** Runs the trials that are not saved yet, and saves each as it ends. */
async function runTrials(
  app: AppContext,
  planned: Planned[],
  { onTrial, onEstimate, signal, helpers = [] }: SweepHooks,
): Promise<{ results: Map<string, TrialResult>; reused: number }> {
  const { documents } = app.ports.store;
  const distinct = [...new Map(planned.map((one) => [one.key, one])).values()];
  const results = new Map<string, TrialResult>();
  for (const { key } of distinct) {
    const saved = await documents.get<TrialResult>(savedAt(key));
    if (saved !== null) results.set(key, saved);
  }
  const reused = results.size;
  const waiting = distinct.filter(({ key }) => !results.has(key));
  const withModels = callsModels(waiting);
  if (withModels) await onEstimate?.(await estimateFor(app, waiting, signal));
  onTrial?.(reused, distinct.length);

  async function work(run: TrialRunner): Promise<void> {
    for (let next = waiting.shift(); next !== undefined; next = waiting.shift()) {
      const { key, request, set } = next;
      const result = await run(request).catch((error: unknown) => {
        waiting.length = 0;
        throw error instanceof InputError ? new InputError(`With ${set.join(' ')}: ${error.message}`) : error;
      });
      if (result.key !== key) throw new InputError('The data or the settings changed during the sweep. Run it again.');
      if (!result.failed) await documents.transact(({ set: save }) => save(savedAt(key), result));
      results.set(key, result);
      onTrial?.(results.size, distinct.length);
    }
  }
  const here: TrialRunner = (request) => runTrial(app, request, { signal });
  await Promise.all([here, ...(withModels ? [] : helpers)].map(work));
  return { results, reused };
}

export async function runSweep(given: AppContext, request: SweepRequest, hooks: SweepHooks = {}): Promise<Sweep> {
  const app = readingOnce(given);
  const planned = await planSweep(app, request);
  const [{ terms }] = planned;
  const { config } = terms.settings;
  const { results, reused } = await runTrials(app, planned, hooks);
  const runs = planned.map((one) => ({ ...one, ...(results.get(one.key) ?? failInvariant('a trial has no result')) }));
  const backdrop = backdropOf(terms, tradingDaysIn(config, terms));
  const scores = runs.map(({ idea, returns }): [string, number] => [idea, excessOf(returns, backdrop).sharpe]);
  const judged = judgeTrials(runs, backdrop, await countTries(app.ports, terms, scores));
  const { tested } = runs[judged.trials.indexOf(judged.best)] ?? planned[0];
  const failed = runs.filter((run) => run.failed).length;
  const isAlike = runs.length > 1 && new Set(scores.map(([, sharpe]) => sharpe)).size === 1;
  const voided = [`No verdict: models failed in ${failed} of ${runs.length} trials. Mend that and run it again.`];
  return {
    id: digestOf([runs.map(({ key }) => key), tested.name], 8),
    ...judged,
    ...(failed > 0 && { skill: false, verdict: voided }),
    ...tested,
    changes: [...(request.set ?? []), ...request.vary],
    invented: isInvented(config),
    from: terms.from,
    to: terms.to,
    days: backdrop.dates.length,
    benchmarkSymbol: backdrop.symbol,
    reused,
    warnings: [
      ...(isAlike ? ['Every trial gave the same returns, so these settings change nothing in this strategy.'] : []),
      ...new Set(runs.flatMap(({ warnings }) => warnings)),
      aboutUniverse(terms),
      ...terms.warnings,
    ].slice(0, 12),
  };
}
