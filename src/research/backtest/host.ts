import { setImmediate as breathe } from 'node:timers/promises';
import { NODES } from '../../activities/stage.js';
import { episodesOf } from '../../agents/calls/episodes.js';
import { contextFor } from '../../app/runs/context.js';
import { recordOf, stepAfter } from '../../app/runs/journal.js';
import { dataNeeds, keepTargets, loadPrepared } from '../../app/strategies/rebalance.js';
import { type Config, onPaper, placeOfData } from '../../domain/config.js';
import type { IsoDate } from '../../domain/dates.js';
import { InputError } from '../../domain/errors.js';
import { marketOf } from '../../domain/markets/index.js';
import type { Money } from '../../domain/money.js';
import { type Account, profitOf } from '../../domain/portfolio/account.js';
import { settle } from '../../domain/portfolio/bookkeeping.js';
import { withFlow } from '../../domain/portfolio/returns.js';
import { STAGE_NAMES, type StageName } from '../../domain/runs/nodes.js';
import type { RunRecord } from '../../domain/runs/record.js';
import type { PipelineState, Update } from '../../domain/runs/state.js';
import { applyUpdate, initialState } from '../../domain/runs/steps.js';
import { usesModels } from '../../domain/team/config.js';
import type { Ports, Settings } from '../../ports/index.js';
import { type Host, runPipeline } from '../../workflows/pipeline.js';
import { SimulatedAccount } from './account.js';
import { type FrozenMarket, freezeMarket } from './market.js';
import { hasQuietDays, quietDays } from './quiet-days.js';
import { type Trace, Tracer } from './trace.js';

/** What the days of one pass share. The nodes read `data` and the simulated account through `ports`. */
export interface World {
  ports: Ports;
  data: FrozenMarket;
  simulation: SimulatedAccount;
}

export function worldOf(sandbox: Ports, data: FrozenMarket): World {
  const simulation = new SimulatedAccount(data);
  const store = { ...sandbox.store, ledger: simulation.ledger };
  const ports: Ports = {
    ...sandbox,
    store,
    sourceFor: () => data.source,
    brokerFor: (config, nowMs) => sandbox.brokerFor(config, nowMs, { source: data.source, store }),
  };
  return { ports, data, simulation };
}

/** One run of the pipeline, with its state in a variable. Nothing here can crash and resume, so it keeps no journal. */
export async function runDay(
  { ports, simulation }: World,
  run: RunRecord,
  answer: 'approve' | 'reject',
  signal?: AbortSignal,
): Promise<PipelineState> {
  const { config, asOf } = run;
  const { market, broker, decisionMs, nowMs } = contextFor(ports, run);
  const withModels = usesModels(config);
  let state = initialState(config, asOf);
  const context = (): Parameters<typeof episodesOf>[0] => {
    return { ports, run, market, broker, decisionMs, nowMs, simulation, state, signal };
  };

  async function stage(name: StageName): Promise<Update> {
    const update = await NODES[name](context());
    state = applyUpdate(state, update);
    if (withModels && name === 'risk_sentinel') await ports.store.memories.add(await episodesOf(context()));
    return update;
  }

  const askPerson: Host['askPerson'] = async () => {
    state = { ...state, answer: { decision: answer, by: 'backtest', reason: null } };
    await keepTargets(ports, run, state);
    return answer;
  };

  // A model's use of a tool is a step of its run.
  if (withModels) {
    const step = stepAfter({ run, steps: [] }, 'start', { update: { config, asOf } });
    await ports.store.runs.create(run, { step, events: [] });
  }
  const nodes = {} as Host['nodes'];
  for (const name of STAGE_NAMES) nodes[name] = () => stage(name);
  const outcome = await runPipeline({ kind: run.kind, nodes, askPerson });
  return { ...state, outcome };
}

export interface HistoryPlan {
  from: IsoDate;
  to: IsoDate;
  /** In place of the source's universe, spelt our way. The watchlist is narrowed to them too. */
  symbols?: string[];
  /** Paid in at the close of each month's first trading day, from the second month on. */
  deposit?: Money;
  approvals: 'approve' | 'reject';
  /** `resume`: a person resumes the next day, with a rebased peak. */
  halts: 'resume' | 'stay';
}

export interface HistoryHooks {
  onDay?(done: number, total: number): void;
  /** The pass rejects with the signal's reason. */
  signal?: AbortSignal;
  /** Stands around each day, of which none is then passed over. `decide` must be called once. */
  around?(world: World, run: RunRecord, decide: () => Promise<PipelineState>): Promise<PipelineState>;
}

/** The longest that a key press or a progress bar waits for the thread, give or take a day's work. */
const STRETCH_MS = 50;

export function tradingDaysIn(config: Config, { from, to }: Pick<HistoryPlan, 'from' | 'to'>): IsoDate[] {
  const dates = marketOf(config).calendar.between(from, to);
  if (dates.length > 0) return dates;
  throw new InputError(`The ${config.market} calendar has no trading day from ${from} to ${to}. Choose other dates.`);
}

const configFor = (config: Config, { symbols }: HistoryPlan): Config => ({
  ...onPaper(config),
  watchlist: config.watchlist.filter((symbol) => symbols?.includes(symbol) ?? true),
});

const resumed = (account: Account): Account => ({ ...account, halt: null, peakProfit: profitOf(account).toString() });

/** The trading pipeline on each day in turn. `sandbox` must be fresh: its store keeps the models' memories. */
export async function runHistory(
  sandbox: Ports,
  settings: Settings,
  plan: HistoryPlan,
  { onDay, signal, around }: HistoryHooks = {},
): Promise<Trace> {
  const config = configFor(settings.config, plan);
  const { calendar } = marketOf(config);
  const dates = tradingDaysIn(config, plan);
  const range = { from: dates[0] ?? plan.from, to: dates.at(-1) ?? plan.to };
  const needs = dataNeeds(await loadPrepared(sandbox, settings), config, range.from);
  const data = await freezeMarket(sandbox.sourceFor(settings.config), config, range, plan.symbols, needs);
  const world = worldOf(sandbox, data);
  const { simulation } = world;
  const request = { ...settings, config, runId: 'backtest', asOf: range.from, symbols: [], order: null };
  const terms = recordOf(world.ports, { ...request, kind: 'run' });
  const isNewMonth = (index: number): boolean =>
    index > 0 && dates[index - 1]?.slice(0, 7) !== dates[index]?.slice(0, 7);
  const skips = around === undefined && hasQuietDays(config);

  const tracer = new Tracer(dates);
  let breathedMs = performance.now();
  for (let index = 0; index < dates.length; index = tracer.days.length) {
    signal?.throwIfAborted();
    const asOf = dates[index] ?? range.to;
    const run = { ...terms, runId: `backtest-${asOf}`, threadId: `backtest-${asOf}`, asOf };
    const decide = (): Promise<PipelineState> => runDay(world, run, plan.approvals, signal);
    const state = await (around?.(world, run, decide) ?? decide());

    const deposit = isNewMonth(index) ? plan.deposit : undefined;
    if (deposit !== undefined)
      simulation.account = withFlow(simulation.opened(config, ''), { date: asOf, amount: deposit }, config.capital);
    const account = settle(simulation.opened(config, asOf), calendar.closeMs(asOf));
    tracer.addDay(state, account, deposit, plan.halts);
    if (simulation.account !== null) {
      const kept = account.halt !== null && plan.halts === 'resume' ? resumed(simulation.account) : simulation.account;
      simulation.account = tracer.takeRecords(kept);
    }
    if (skips && account.asOf === asOf && !(plan.deposit && isNewMonth(index + 1))) {
      const quiet = quietDays(account, dates, index + 1, { config, calendar, histories: data.histories });
      tracer.addQuietDays(quiet, account);
    }

    onDay?.(tracer.days.length, dates.length);
    if (performance.now() - breathedMs < STRETCH_MS) continue;
    await breathe();
    breathedMs = performance.now();
  }
  if (tracer.counts.badDataDays === dates.length) {
    throw new InputError(
      `No day from ${range.from} to ${range.to} has usable data in ${placeOfData(config)}. Choose other dates, or see "bullpen data check". ${tracer.firstFault}`,
    );
  }
  return tracer.finish(settle(simulation.opened(config, range.to), calendar.closeMs(range.to)), simulation.log);
}
