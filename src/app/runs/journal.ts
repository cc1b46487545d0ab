import { digestOf } from '../../domain/digest.js';
import { BullpenError, failBehind, failInvariant } from '../../domain/errors.js';
import { accountIdOf } from '../../domain/portfolio/account.js';
import { type Checkpoint, isFinal, type RunStatus, validateCheckpoint } from '../../domain/runs/checkpoint.js';
import { draftEvent, type EventDraft, type EventScope } from '../../domain/runs/event.js';
import { nodesOf, type StageName } from '../../domain/runs/nodes.js';
import { goalOf, type RunRecord, type RunRequest } from '../../domain/runs/record.js';
import type { Update } from '../../domain/runs/state.js';
import { checkpointOf, type Step } from '../../domain/runs/steps.js';
import { RUN_ENDED } from '../../domain/runs/workflow-contract.js';
import type { Ports, Settings } from '../../ports/index.js';
import type { MemoryWrite } from '../../ports/models.js';
import type { StepWrite, StoredRun } from '../../ports/store.js';
import { keepStrategy, strategyVersion } from '../strategies/versions.js';

/** Above the nodes and every use of a tool that the settings allow. It bounds a run that has gone wrong. */
const MAX_STEPS = 10_000;

export interface Entry {
  update: Update;
  events: EventDraft[];
  /** Unchanged when left out. */
  status?: RunStatus;
  pendingTool?: Checkpoint['pendingTool'];
  ms?: number;
  memories?: MemoryWrite[];
}

export const latest = ({ run, steps }: StoredRun): Checkpoint =>
  checkpointOf(steps) ?? failInvariant(`run ${run.runId} has no first step`);

export const runEnded = (runId: string): BullpenError => new BullpenError(RUN_ENDED, `Run ${runId} has ended.`);

export const isRunEnded = (error: unknown): boolean => error instanceof BullpenError && error.code === RUN_ENDED;

export async function loadRun({ store }: Ports, runId: string): Promise<StoredRun> {
  return (await store.runs.load(runId)) ?? failBehind(`run ${runId}`);
}

const refsIn = ({ recalled = [] }: Update): string[] => recalled.flatMap(({ ids }) => ids);

/** The step that follows those of the run, unchecked. */
export function stepAfter({ run, steps }: StoredRun, key: string, entry: Omit<Entry, 'events'>): Step {
  const previous = steps.at(-1)?.head;
  if (previous !== undefined && isFinal(previous.status)) throw runEnded(run.runId);
  const status = entry.status ?? previous?.status ?? 'running';
  const number = (previous?.step ?? -1) + 1;
  const earlierRefs = previous?.memoryRefs ?? [];
  const head: Step['head'] = {
    schemaVersion: 1,
    runId: run.runId,
    threadId: run.threadId,
    goal: goalOf(run),
    status,
    step: number,
    maxSteps: MAX_STEPS,
    node: key,
    plan: isFinal(status) ? [] : (previous?.plan ?? nodesOf(run.kind)).filter((name) => name !== key),
    pendingTool: status === 'awaiting_tool' ? (entry.pendingTool ?? previous?.pendingTool ?? null) : null,
    memoryRefs: [...new Set([...earlierRefs, ...refsIn(entry.update)])],
    checkpointId: digestOf([previous?.checkpointId ?? run.runId, number, key]),
  };
  return { key, head, update: entry.update, ms: entry.ms ?? 0 };
}

/** `found` holds those of the entry's memories that exist. The earlier ones were checked when they were added. */
function nextStep(stored: StoredRun, key: string, entry: Entry, found: string[] = []): Step {
  const [previous, step] = [stored.steps.at(-1)?.head ?? null, stepAfter(stored, key, entry)];
  const known = new Set([...(previous?.memoryRefs ?? []), ...found]);
  // A step only replaces keys or appends to lists, and those in between were checked when they were written.
  validateCheckpoint(JSON.stringify(checkpointOf([...stored.steps.slice(0, 1), step])), previous, known);
  const last = entry.events.at(-1);
  return last === undefined ? step : { ...step, lastEvent: last.key };
}

/** Writes a step, its checkpoint and its events together, once. A repeat gets the step that was written first. */
export async function commit(ports: Ports, runId: string, key: string, entry: Entry, seen?: StoredRun): Promise<Step> {
  const found = await ports.store.memories.get(refsIn(entry.update));
  const build = (stored: StoredRun): StepWrite => ({
    step: nextStep(stored, key, entry, [...found.keys()]),
    events: entry.events,
    memories: entry.memories,
  });
  const step = await ports.store.runs.append(runId, key, build, seen);
  ports.log.info({ runId, node: key, step: step.head.step, status: step.head.status, ms: step.ms }, 'step');
  // Only a nudge for whoever is watching, who also polls the store.
  ports.bus?.announce({ kind: 'progress', runId }).catch(() => undefined);
  return step;
}

export interface NewRun extends RunRequest, Settings {
  runId: string;
  asOf: string;
  trial?: RunRecord['trial'];
  session?: RunRecord['session'];
  fork?: { threadId: string; of: RunRecord['forkOf'] };
  pauseBefore?: RunRecord['pauseBefore'];
  decisionMs?: number;
  unproven?: true;
}

export function recordOf(ports: Ports, request: NewRun): RunRecord {
  const { runId, asOf, kind, symbols, order, config, path, prompts } = request;
  return {
    runId,
    threadId: request.fork?.threadId ?? runId,
    projectId: config.project,
    market: config.market,
    accountId: accountIdOf(config),
    ...(request.holdings && { holdings: request.holdings }),
    asOf,
    session: request.session,
    decisionMs: request.decisionMs,
    kind,
    symbols,
    order,
    config,
    configPath: path,
    prompts,
    plugins: request.plugins,
    strategyVersion: strategyVersion(request),
    build: ports.build,
    trial: request.trial,
    forkOf: request.fork?.of,
    pauseBefore: request.pauseBefore,
    unproven: request.unproven,
    createdAtMs: ports.nowMs(),
  };
}

/** Pins the config and opens the run's journal. Resolves to false if the id was taken. */
export async function createRun(ports: Ports, request: NewRun): Promise<boolean> {
  const { asOf, kind, symbols, order, config } = request;
  const run = recordOf(ports, request);
  if (kind === 'run' || kind === 'order') await keepStrategy(ports, request, run.strategyVersion);
  const payload = { kind, asOf, symbols, order, account: run.accountId, strategyVersion: run.strategyVersion };
  const events = [draftEvent(run, 'desk', 'RUN_STARTED', { ...payload, build: run.build, source: config.data.source })];
  return ports.store.runs.create(run, {
    step: nextStep({ run, steps: [] }, 'start', { update: { config, asOf }, events }),
    events,
  });
}

const TYPES: Record<StageName, string> = {
  data_quality_gate: 'DATA_QUALITY_DONE',
  volume_scanner: 'SCAN_DONE',
  news_collector: 'NEWS_DONE',
  position_sensor: 'POSITIONS_DONE',
  quant_analyst: 'QUANT_DONE',
  llm_analyst: 'LLM_DONE',
  sector_rotation: 'SECTOR_DONE',
  analysis_merge: 'MERGE_DONE',
  bull_bear_debate: 'DEBATE_DONE',
  ensemble_voter: 'VOTE_DONE',
  risk_sentinel: 'RISK_DONE',
  trade_executor: 'EXECUTION_DONE',
  protective_exits: 'EXITS_DONE',
  guard_holdings: 'GUARD_DONE',
};

export const isNodeEvent = (type: string): boolean => Object.values(TYPES).includes(type);

/** A node that gives signals has an event for each symbol. Any other has one, holding what it added, as has the vote. */
export function nodeEvents(scope: EventScope, name: StageName, update: Update): EventDraft[] {
  const { signals = [], universe: _, ...rest } = update;
  if (name === 'ensemble_voter') return [draftEvent(scope, name, TYPES[name], { ...rest, signals })];
  if (signals.length === 0) return [draftEvent(scope, name, TYPES[name], rest)];
  return signals.map(({ agent, features, ...signal }) => {
    const detail = agent === name ? signal.symbol : `${agent}:${signal.symbol}`;
    return draftEvent(scope, agent, TYPES[name], { ...signal, feature_vector: features }, detail);
  });
}
