import { judgeRequests } from '../../activities/act.js';
import { scanFor } from '../../activities/sense.js';
import { NODES } from '../../activities/stage.js';
import { judgeHoldings } from '../../app/guard/positions.js';
import { planContext } from '../../app/orders/planning.js';
import { type NodeContext, riskViewIn, sessionOf, snapshotOf } from '../../app/runs/context.js';
import { loadRun } from '../../app/runs/journal.js';
import { rebalancingOf } from '../../app/strategies/rebalance.js';
import { digestOf } from '../../domain/digest.js';
import { failInvariant } from '../../domain/errors.js';
import { marketOf } from '../../domain/markets/index.js';
import { isOurs, type RiskView, worstCase } from '../../domain/portfolio/risk-view.js';
import { reserve } from '../../domain/risk/plan.js';
import { NODE_NAMES, type NodeName } from '../../domain/runs/nodes.js';
import { refusePruned } from '../../domain/runs/pruning.js';
import type { RunRecord } from '../../domain/runs/record.js';
import type { PipelineState, Update } from '../../domain/runs/state.js';
import type { Ports } from '../../ports/index.js';
import type { StoredRun } from '../../ports/store.js';
import type { Answers } from './ports.js';
import { absentBroker } from './ports.js';

/** Those between the gate, whose snapshot is kept, and the executor. */
export const RERUN_NODES: NodeName[] = NODE_NAMES.slice(1, -1);

/** A run, then the run that it is a fork of, and so on to the one that really took place. */
export type Lineage = [StoredRun, ...StoredRun[]];

/** Refuses a run that has been pruned, or that comes from one. */
export async function lineageOf(ports: Ports, stored: StoredRun): Promise<Lineage> {
  refusePruned(stored.run);
  const parent = stored.run.forkOf?.runId;
  return parent === undefined ? [stored] : [stored, ...(await lineageOf(ports, await loadRun(ports, parent)))];
}

export const rootOf = (lineage: Lineage): StoredRun => lineage.at(-1) ?? lineage[0];

export const updateOf = ({ steps }: StoredRun, node: string): Update | undefined =>
  steps.find(({ key }) => key === node)?.update;

const sensedBook = (past: StoredRun): RiskView | null | undefined => updateOf(past, 'position_sensor')?.book;

/** The book that the past run's sentinel read. With other exits, or no such book: the sensor's, with the exits open. */
function bookToJudge(context: NodeContext, past: StoredRun): RiskView {
  const exits = context.state.exits?.orders ?? [];
  const seen = updateOf(past, 'risk_sentinel')?.book;
  if (seen && digestOf(exits) === digestOf(updateOf(past, 'position_sensor')?.exits?.orders ?? [])) return seen;
  const sensed = riskViewIn(context);
  const terms = planContext(context, sensed, []);
  return context.run.kind === 'run' ? exits.reduce((book, exit) => reserve(book, exit, terms), sensed) : sensed;
}

type Rerun = (context: NodeContext, past: StoredRun, was: Update) => Promise<Update>;

/** These nodes read the account or the news. Here they get what the past run read. */
const FROM_THE_PAST: Partial<Record<NodeName, Rerun>> = {
  volume_scanner(context, past, { scan = [] }): Promise<Update> {
    if (context.run.kind !== 'run') return scanFor(context, [], null);
    if (rebalancingOf(context.run)) return Promise.resolve({ scan });
    const book = sensedBook(past);
    const ours = new Set((book ? worstCase(book).filter(isOurs) : []).map(({ symbol }) => symbol));
    const held = scan.filter(({ symbol, why }) => why === 'held' || (why === 'volume' && ours.has(symbol)));
    return scanFor(
      context,
      held.map(({ symbol }) => symbol),
      book?.canary ?? null,
      scan.flatMap(({ symbol, why }) => (why === 'watchlist' ? [symbol] : [])),
    );
  },
  async news_collector(context, past, { news = [], errors = [], earnings }): Promise<Update> {
    const { run, state } = context;
    if (digestOf(run.config.news) !== digestOf(past.run.config.news)) return NODES.news_collector(context);
    const known = new Set(updateOf(past, 'volume_scanner')?.scan?.map(({ symbol }) => symbol));
    const scan = state.scan.filter(({ symbol }) => !known.has(symbol));
    const more = scan.length === 0 ? {} : await NODES.news_collector({ ...context, state: { ...state, scan } });
    const kept = news.filter((item) => state.scan.some(({ symbol }) => symbol === item.symbol));
    const dates = (earnings ?? more.earnings) && { earnings: { ...earnings, ...more.earnings } };
    return { news: [...kept, ...(more.news ?? [])], errors: [...errors, ...(more.errors ?? [])], ...dates };
  },
  async position_sensor(context, _past, { book, inputs }): Promise<Update> {
    if (!book || !inputs?.guarded) return failInvariant("the exits' inputs were not stored");
    return judgeHoldings(context, await snapshotOf(context), inputs.guarded, book);
  },
  async risk_sentinel(context, past, was): Promise<Update> {
    const update = await judgeRequests(context, was.inputs?.quote, async () => bookToJudge(context, past));
    const rollbacks = was.errors?.filter(({ code }) => code === 'canary_rolled_back') ?? [];
    return { ...update, errors: [...rollbacks, ...(update.errors ?? [])] };
  },
};

export interface Rerunning {
  /** Sealed. */
  ports: Ports;
  run: RunRecord;
  /** Its first run is the one that is gone through again. */
  lineage: Lineage;
  answers: Answers;
}

/** Runs a node on `state`, in the circumstances of the run that really took place. */
export function rerunNode(rerunning: Rerunning, node: NodeName, state: PipelineState): Promise<Update> {
  const { lineage, answers } = rerunning;
  const [past] = lineage;
  const was = updateOf(past, node) ?? {};
  const { kind, strategyVersion, trial, config, createdAtMs, session, decisionMs } = rootOf(lineage).run;
  const { store } = rerunning.ports;
  const ofRun = async (runId: string): ReturnType<typeof store.modelCalls.ofRun> => [
    ...answers.before(node),
    ...(await store.modelCalls.ofRun(runId)),
  ];
  const ports = { ...rerunning.ports, store: { ...store, modelCalls: { ...store.modelCalls, ofRun } } };
  const market = marketOf(config);
  const run = { ...rerunning.run, kind, strategyVersion, trial, session, decisionMs };
  const thenMs = (): number => decisionMs ?? market.calendar.closeMs(run.asOf);
  const broker = absentBroker(kind !== 'analyze' && config.broker.live);
  const ctx = { ports, run, market, broker, decisionMs: thenMs, nowMs: thenMs };
  const date =
    (was.inputs ?? state.inputs)?.session ?? sessionOf({ ...ctx, ports: { ...ports, nowMs: () => createdAtMs } });
  const context = { ...ctx, run: { ...run, session: { date, endMs: 0 } }, state, recorded: answers.recorded };
  return FROM_THE_PAST[node]?.(context, past, was) ?? NODES[node](context);
}

/** A node's result, with the views that a fork sets by hand in place of its own. */
export function withSetSignals({ forkOf }: RunRecord, update: Update): Update {
  if (update.signals === undefined) return update;
  const signals = update.signals.map((own) => {
    const set = forkOf?.signals.find(({ agent, symbol }) => agent === own.agent && symbol === own.symbol);
    return set === undefined ? own : { ...own, ...set, abstained: false, reason: 'Set by hand in a fork.' };
  });
  return { ...update, signals };
}
