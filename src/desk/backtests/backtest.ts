import { answerCache } from '../../backtest/answer-cache.js';
import { contaminationOf, contaminationWarnings } from '../../backtest/contamination.js';
import { estimateOf } from '../../backtest/estimate.js';
import { type HistoryHooks, type HistoryPlan, runHistory } from '../../backtest/host.js';
import { checkLookahead, describeLeak } from '../../backtest/lookahead.js';
import { masked } from '../../backtest/mask.js';
import { summarise } from '../../backtest/summary.js';
import { type Request, type Terms, termsOf } from '../../backtest/terms.js';
import type { Trace } from '../../backtest/trace.js';
import type { Backtest, Estimate, ModelUse } from '../../domain/backtest.js';
import type { Instrument } from '../../domain/data/types.js';
import { InputError } from '../../domain/errors.js';
import { modelsSchema, usesModels } from '../../domain/models/config.js';
import { outsideNames, withoutOutside } from '../../domain/outside/config.js';
import type { Ports, Settings } from '../../ports/index.js';
import type { Desk } from '../desk.js';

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

/** As for a run, the sample market is the default; symbols that it lacks imply live data. */
export const settingsFor = (desk: Desk, { symbols }: BacktestRequest): Settings =>
  desk.settings(symbols?.length ? { symbols } : undefined);

/** Checks a request against the settings and the data, and runs nothing. */
export async function backtestTerms(desk: Desk, request: BacktestRequest): Promise<Terms> {
  const settings = settingsFor(desk, request);
  if (request.mask && !usesModels(settings.config)) {
    throw new InputError('--mask hides names from models, and no model is set. Pass --model, or drop --mask.');
  }
  const terms = await termsOf(desk.ports, withoutOutside(settings), request);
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

const rulesPass = (desk: Desk, terms: Terms, { onDay, signal }: BacktestHooks, check = false): Promise<Pass> =>
  pass(() => desk.sandbox(), withoutModels(terms), planOf(terms), {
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

async function modelsPass(
  desk: Desk,
  terms: Terms,
  { mask = false, checkLookahead: check }: BacktestRequest,
  { onDay, signal }: BacktestHooks,
): Promise<Pass & { use: Omit<ModelUse, 'estimate'>; warnings: string[] }> {
  const cache = answerCache(desk.ports.models, desk.ports.store.documents);
  const models = mask ? masked(cache, companiesIn(terms)) : cache;
  const causes: string[] = [];
  const around: HistoryHooks['around'] = async (_ports, { asOf }, decide) => {
    const state = await decide();
    const failure = state.errors.find(({ code }) => code === 'model_failed');
    if (failure) causes.push(`${asOf}, ${failure.message}`);
    return state;
  };
  const sandbox = (): Ports => ({ ...desk.sandbox(), models });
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
  desk: Desk,
  request: BacktestRequest,
  hooks: BacktestHooks = {},
): Promise<Estimate> {
  const terms = await backtestTerms(desk, request);
  return estimateOf((await rulesPass(desk, terms, hooks)).trace, terms.settings.config);
}

/** The pipeline over history, on an account of its own. All that it leaves in the home is the models' answers. */
export async function runBacktest(desk: Desk, request: BacktestRequest, hooks: BacktestHooks = {}): Promise<Backtest> {
  const terms = await backtestTerms(desk, request);
  const { config } = terms.settings;
  const { trace: plain, lookahead: ofRules } = await rulesPass(
    desk,
    terms,
    hooks,
    request.checkLookahead && !usesModels(config),
  );
  if (!usesModels(config)) return { ...summarise(terms, plain, null), models: null, lookahead: ofRules };

  const estimate = estimateOf(plain, config);
  await hooks.onEstimate?.(estimate);
  const { trace, lookahead, use, warnings } = await modelsPass(desk, terms, request, hooks);
  const summary = summarise(terms, trace, plain);
  return { ...summary, warnings: [...warnings, ...summary.warnings], models: { ...use, estimate }, lookahead };
}
