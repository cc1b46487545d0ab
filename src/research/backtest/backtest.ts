import type { AppContext } from '../../app/context.js';
import type { Backtest, Estimate, ModelSpending, ModelUse } from '../../domain/backtest.js';
import type { Config } from '../../domain/config.js';
import type { Instrument } from '../../domain/data/types.js';
import { digestOf } from '../../domain/digest.js';
import { InputError } from '../../domain/errors.js';
import { dec, sum } from '../../domain/money.js';
import { costOf, type ModelReply } from '../../domain/team/call.js';
import {
  ANALYST_ROLES,
  chainFor,
  type ModelSpec,
  modelsSchema,
  REVIEWER_ROLES,
  type Role,
  usesModels,
} from '../../domain/team/config.js';
import { outsideNames, withoutOutside } from '../../domain/team/outside-config.js';
import type { Ports, Settings } from '../../ports/index.js';
import type { ModelClient, ModelRequest } from '../../ports/models.js';
import type { Documents } from '../../ports/store.js';
import { type HistoryHooks, type HistoryPlan, runHistory } from './host.js';
import { checkLookahead, describeLeak } from './lookahead.js';
import { masked } from './mask.js';
import { summarise } from './summary.js';
import { type Request, type Terms, type Trace, termsOf } from './terms.js';
import { contaminationOf, contaminationWarnings } from './warnings.js';

/**
 * All that can change an answer. A price, a key or a timeout cannot. Stored answers were paid for, so a request with
 * default settings keeps its key when a default changes.
 */
const keyOf = (
  { provider, model, baseUrl, temperature, maxOutputTokens, effort }: ModelSpec,
  request: ModelRequest,
): string =>
  `backtest-answer/${digestOf([provider, model, baseUrl, temperature, maxOutputTokens ?? 4000, request, ...(effort ? [effort] : [])], 64)}`;

interface AnswerCache extends ModelClient {
  spending: ModelSpending;
}

/** Asks each question once for good. An answer is stored as it comes, so an interrupted run loses none. */
function answerCache(client: ModelClient, documents: Documents): AnswerCache {
  const spending = {
    calls: 0,
    cached: 0,
    failedCalls: 0,
    inputTokens: 0,
    outputTokens: 0,
    cost: '0',
    unpricedCalls: 0,
  };
  const charge = (spec: ModelSpec, { inputTokens, outputTokens }: ModelReply): void => {
    const cost = inputTokens + outputTokens > 0 ? costOf(spec, inputTokens, outputTokens) : null;
    spending.inputTokens += inputTokens;
    spending.outputTokens += outputTokens;
    if (cost === null) spending.unpricedCalls++;
    else spending.cost = dec(spending.cost).plus(cost).toString();
  };
  const complete: ModelClient['complete'] = async (spec, request, signal) => {
    const key = keyOf(spec, request);
    const known = await documents.get<ModelReply>(key);
    if (known !== null) {
      spending.cached++;
      return { reply: known };
    }
    spending.calls++;
    const result = await client.complete(spec, request, signal);
    if ('failure' in result) {
      spending.failedCalls++;
      return result;
    }
    charge(spec, result.reply);
    // The first answer stands, so that two backtests at once agree with each other and with their reruns.
    return documents.transact(async ({ get, set }) => {
      const first = await get<ModelReply>(key);
      if (first === null) await set(key, result.reply);
      return { reply: first ?? result.reply };
    });
  };
  return { complete, spending };
}

/** The input is the mean that `npm run bench -- models` measures. The output is assumed. */
const TOKENS_A_CALL = { input: 1100, output: 300 };

/** One entry for each call on one symbol, if every role has something to say and none uses a tool. */
function speakers({ profile, debate }: Config['agents']): Role[] {
  if (profile === 'lean') return ['fundamental', 'news', 'judge', 'manager'];
  const { moderator, maxTurns, rounds, participants } = debate;
  const turn: Role[] = moderator ? ['moderator', participants[0] ?? 'bull'] : [...new Set(participants)];
  const speeches = Array.from({ length: moderator ? maxTurns : rounds }, () => turn).flat();
  return [...ANALYST_ROLES, ...speeches, 'judge', 'trader', ...REVIEWER_ROLES, 'manager'];
}

/** The pass without models tells how many symbols a day come up for analysis. */
function estimateOf({ days, views }: Trace, { agents, models }: Config): Estimate {
  const symbolDays = new Set(views.map(({ day, symbol }) => `${day} ${symbol}`)).size;
  const specs = speakers(agents).flatMap((role) => chainFor(models, role).slice(0, 1));
  const costs = specs.map((spec) => costOf(spec, TOKENS_A_CALL.input, TOKENS_A_CALL.output));
  const calls = symbolDays * specs.length;
  const cost = sum(costs.map((each) => dec(each ?? 0))).times(symbolDays);
  return {
    days: days.length,
    symbolDays,
    calls,
    inputTokens: calls * TOKENS_A_CALL.input,
    outputTokens: calls * TOKENS_A_CALL.output,
    cost: costs.includes(null) ? null : cost.toString(),
  };
}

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
export const settingsFor = (app: AppContext, { symbols }: BacktestRequest): Settings =>
  app.settings(symbols?.length ? { symbols } : undefined);

/** Checks a request against the settings and the data, and runs nothing. */
export async function backtestTerms(app: AppContext, request: BacktestRequest): Promise<Terms> {
  const settings = settingsFor(app, request);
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

const rulesPass = (app: AppContext, terms: Terms, { onDay, signal }: BacktestHooks, check = false): Promise<Pass> =>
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

async function modelsPass(
  app: AppContext,
  terms: Terms,
  { mask = false, checkLookahead: check }: BacktestRequest,
  { onDay, signal }: BacktestHooks,
): Promise<Pass & { use: Omit<ModelUse, 'estimate'>; warnings: string[] }> {
  const cache = answerCache(app.ports.models, app.ports.store.documents);
  const models = mask ? masked(cache, companiesIn(terms)) : cache;
  const causes: string[] = [];
  const around: HistoryHooks['around'] = async (_ports, { asOf }, decide) => {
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

/** The pipeline over history, on an account of its own. All that it leaves in the home is the models' answers. */
export async function runBacktest(
  app: AppContext,
  request: BacktestRequest,
  hooks: BacktestHooks = {},
): Promise<Backtest> {
  const terms = await backtestTerms(app, request);
  const { config } = terms.settings;
  const { trace: plain, lookahead: ofRules } = await rulesPass(
    app,
    terms,
    hooks,
    request.checkLookahead && !usesModels(config),
  );
  if (!usesModels(config)) return { ...summarise(terms, plain, null), models: null, lookahead: ofRules };

  const estimate = estimateOf(plain, config);
  await hooks.onEstimate?.(estimate);
  const { trace, lookahead, use, warnings } = await modelsPass(app, terms, request, hooks);
  const summary = summarise(terms, trace, plain);
  return { ...summary, warnings: [...warnings, ...summary.warnings], models: { ...use, estimate }, lookahead };
}
