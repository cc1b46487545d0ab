import type { AppContext } from '../../app/context.js';
import { underVersion, versionsOf } from '../../app/strategies/versions.js';
import type { Backtest, Estimate, ModelUse } from '../../domain/backtest.js';
import type { Instrument } from '../../domain/data/types.js';
import { digestOf } from '../../domain/digest.js';
import { InputError } from '../../domain/errors.js';
import { modelsSchema, usesModels } from '../../domain/team/config.js';
import { outsideNames, withoutOutside } from '../../domain/team/outside-config.js';
import { plainLine, quoted } from '../../domain/text.js';
import type { Ports, SettingChange, Settings } from '../../ports/index.js';
import { countTries, scoreOf } from '../sweep/tries.js';
import { type HistoryHooks, type HistoryPlan, runHistory } from './host.js';
import { checkLookahead, describeLeak } from './lookahead.js';
import { readingOnce } from './market.js';
import { masked } from './mask.js';
import { answerCache, estimateOf } from './model-calls.js';
import { summarise } from './summary.js';
import { type Request, type Terms, termsOf } from './terms.js';
import { identify } from './tested.js';
import type { Trace } from './trace.js';
import { contaminationOf, contaminationWarnings } from './warnings.js';

export interface BacktestRequest extends Request {
  mask?: boolean;
  checkLookahead?: boolean;
}

export interface BacktestHooks {
  onDay?(done: number, total: number, pass: 'rules' | 'models'): void;
  /** Awaited before the first model call. To call none, reject. */
  onEstimate?(estimate: Estimate): Promise<void> | void;
  signal?: AbortSignal;
}

export function splitSetting(text: string): SettingChange {
  const [, key, value] = /^\s*([^=\s][^=]*?)\s*=(.*)$/s.exec(text) ?? [];
  if (key !== undefined && value !== undefined) return [key, value];
  throw new InputError(`${quoted(text)} is not a setting. Write KEY=VALUE, such as exits.stopLoss=0.1.`);
}

/** As for a run, the sample market is the default; symbols that it lacks imply live data. */
export async function settingsFor(app: AppContext, { symbols, set = [], version }: BacktestRequest): Promise<Settings> {
  const [interest, changes] = [symbols?.length ? { symbols } : undefined, set.map(splitSetting)];
  if (version === undefined) return app.settings(interest, undefined, changes);
  const settings = app.settings(interest);
  const [found, another] = (await versionsOf(app.ports, settings.config)).filter((kept) => kept.startsWith(version));
  if (found !== undefined && another === undefined)
    return underVersion(app.ports, settings, found).then((kept) =>
      changes.length > 0 ? app.amend(kept, changes) : kept,
    );
  throw new InputError(
    `${quoted(version)} names ${found ? 'several versions' : 'no version'}. "bullpen strategy list" shows them.`,
  );
}

const LONGEST_NAME = 60;

/** Checks a request against the settings and the data, and runs nothing. */
export async function backtestTerms(app: AppContext, request: BacktestRequest): Promise<Terms> {
  const { name } = request;
  if (name !== undefined && (name === '' || name.length > LONGEST_NAME || plainLine(name) !== name))
    throw new InputError(`--name is ${quoted(name)}. Write one line of up to ${LONGEST_NAME} characters.`);
  const settings = await settingsFor(app, request);
  if (request.mask && !usesModels(settings.config)) {
    throw new InputError('--mask hides names from models, and no model is set. Pass --model, or drop --mask.');
  }
  const terms = await termsOf(app.ports, withoutOutside(settings), request);
  const off = outsideNames(settings.config).join(', ');
  const warning = `Outside agents and tools are not point-in-time, so these figures leave them out: ${off}.`;
  return off === '' ? terms : { ...terms, warnings: [...terms.warnings, warning] };
}

const planOf = ({ from, to, symbols, deposit, answers }: Terms): HistoryPlan => ({
  from,
  to,
  symbols,
  deposit,
  ...answers,
});

const withoutModels = ({ settings }: Terms): Settings => ({
  ...settings,
  config: { ...settings.config, models: modelsSchema.parse({}) },
});

type Pass = { trace: Trace } & Pick<Backtest, 'lookahead'>;

async function pass(
  sandbox: () => Ports,
  settings: Settings,
  plan: HistoryPlan,
  { check, ...hooks }: HistoryHooks & { check?: boolean },
): Promise<Pass> {
  if (!check) return { trace: await runHistory(sandbox(), settings, plan, hooks), lookahead: null };
  const { trace, checked, differences } = await checkLookahead(sandbox, settings, plan, hooks);
  return { trace, lookahead: { days: checked, differences: differences.map(describeLeak) } };
}

export const rulesPass = (
  app: AppContext,
  terms: Terms,
  { onDay, signal }: BacktestHooks,
  check = false,
): Promise<Pass> =>
  pass(() => app.sandbox(), withoutModels(terms), planOf(terms), {
    check,
    signal,
    onDay: (done, total) => onDay?.(done, total, 'rules'),
  });

function companiesIn({ catalog, stocks, histories }: Terms): Pick<Instrument, 'symbol' | 'name'>[] {
  const funds = catalog.sectorFunds.map(({ symbol }) => symbol);
  const others = [...stocks, ...funds, ...(catalog.benchmark ? [catalog.benchmark] : [])].map((symbol) => {
    const history = histories.get(symbol);
    return { symbol, name: (history && 'name' in history && history.name) || symbol };
  });
  return [...catalog.universe, ...others];
}

export async function modelsPass(
  app: AppContext,
  terms: Terms,
  { mask = false, checkLookahead: check }: BacktestRequest,
  { onDay, signal }: BacktestHooks,
): Promise<Pass & { use: Omit<ModelUse, 'estimate'>; warnings: string[] }> {
  const cache = answerCache(app.ports.models, app.ports.store.documents);
  const models = mask ? masked(cache, companiesIn(terms)) : cache;
  const causes: string[] = [];
  const around: HistoryHooks['around'] = async (_world, { asOf }, decide) => {
    const state = await decide();
    const failure = state.errors.find(({ code }) => code === 'model_failed');
    if (failure) causes.push(`${asOf}, ${failure.message}`);
    return state;
  };
  const sandbox = (): Ports => ({ ...app.sandbox(), models });
  const { trace, lookahead } = await pass(sandbox, terms.settings, planOf(terms), {
    check,
    signal,
    around,
    onDay: (done, total) => onDay?.(done, total, 'models'),
  });
  const contamination = contaminationOf(trace, terms.settings.config.models, terms.rates);
  const failed = `MODELS FAILED on ${causes.length} of ${trace.days.length} days, so these are not the model team's results. First on ${causes[0]}`;
  return {
    trace,
    lookahead,
    use: { ...cache.spending, failedDays: causes.length, masked: mask, ...contamination },
    warnings: [...(causes.length > 0 ? [failed] : []), ...contaminationWarnings(contamination, trace.days.length)],
  };
}

/** What the models would be asked. It calls none. */
export async function estimateBacktest(
  app: AppContext,
  request: BacktestRequest,
  hooks: BacktestHooks = {},
): Promise<Estimate> {
  const terms = await backtestTerms(app, request);
  return estimateOf((await rulesPass(app, terms, hooks)).trace, terms.settings.config);
}

/** The pipeline over history, on an account of its own. The home keeps the models' answers, and counts the try. */
export async function runBacktest(
  given: AppContext,
  request: BacktestRequest,
  hooks: BacktestHooks = {},
): Promise<Backtest> {
  const app = readingOnce(given);
  const terms = await backtestTerms(app, request);
  const { config } = terms.settings;
  const { tested, idea, key } = await identify(app.ports, terms, request);
  const id = digestOf([key, tested.name, request.checkLookahead ?? false], 8);
  const plain = await rulesPass(app, terms, hooks, request.checkLookahead && !usesModels(config));
  const count = (trace: Trace): Promise<unknown> => countTries(app.ports, terms, [[idea, scoreOf(terms, trace)]]);
  if (!usesModels(config)) {
    await count(plain.trace);
    return { id, ...tested, ...summarise(terms, plain.trace, null), models: null, lookahead: plain.lookahead };
  }

  const estimate = estimateOf(plain.trace, config);
  await hooks.onEstimate?.(estimate);
  const { trace, lookahead, use, warnings } = await modelsPass(app, terms, request, hooks);
  await count(trace);
  const summary = summarise(terms, trace, plain.trace);
  const models = { ...use, estimate };
  return { id, ...tested, ...summary, warnings: [...warnings, ...summary.warnings], models, lookahead };
}
