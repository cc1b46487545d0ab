import * as z from 'zod';
import type { AppContext } from '../../app/context.js';
import { endRun } from '../../app/runs/ending.js';
import { findRun, viewOf } from '../../app/runs/inspect.js';
import { commit, createRun, isRunEnded, latest, loadRun, nodeEvents } from '../../app/runs/journal.js';
import { digestOf } from '../../domain/digest.js';
import { BullpenError, InputError, messageOf } from '../../domain/errors.js';
import { decisionSchema } from '../../domain/risk/plan.js';
import { isNodeName, type NodeName, nodesOf, placeOf } from '../../domain/runs/nodes.js';
import { type ForkOrigin, forkOriginSchema } from '../../domain/runs/record.js';
import type { PipelineState } from '../../domain/runs/state.js';
import { runViewSchema } from '../../domain/runs/view.js';
import { proposalSchema, signalSchema } from '../../domain/strategies/analysis/types.js';
import { quoted } from '../../domain/text.js';
import type { Ports, Settings } from '../../ports/index.js';
import type { StoredRun } from '../../ports/store.js';
import { checkReach, type Reading, readChanges } from './changes.js';
import {
  type Lineage,
  lineageOf,
  RERUN_NODES,
  type Rerunning,
  rerunNode,
  rootOf,
  updateOf,
  withSetSignals,
} from './nodes.js';
import { answersIn, sealedPorts } from './ports.js';

export interface Pair<T> {
  before: T | null;
  after: T | null;
  differs: boolean;
}

const pairsOf = <T>(side: z.ZodType<T>): z.ZodType<Pair<T>[]> =>
  z.array(z.strictObject({ before: side.nullable(), after: side.nullable(), differs: z.boolean() }));

/** `before` is the original's and `after` the fork's. One is null where only the other has the entry. */
export const comparisonSchema = z.strictObject({
  signals: pairsOf(signalSchema),
  votes: pairsOf(proposalSchema),
  exits: pairsOf(decisionSchema),
  decisions: pairsOf(decisionSchema),
});
export type Comparison = z.infer<typeof comparisonSchema>;

/** Wording is left out of `figures`: a reason that only quotes a new threshold is no other decision. */
function pair<T extends { symbol: string; agent?: string }>(
  before: T[],
  after: T[],
  figures: (entry: T) => unknown[],
): Pair<T>[] {
  const keyOf = ({ symbol, agent }: T): string => `${symbol} ${agent}`;
  return [...new Set([...before, ...after].map(keyOf))].sort().map((key) => {
    const [was = null, now = null] = [before, after].map((side) => side.find((entry) => keyOf(entry) === key));
    return { before: was, after: now, differs: digestOf(was && figures(was)) !== digestOf(now && figures(now)) };
  });
}

function compareStates(before: PipelineState, after: PipelineState): Comparison {
  const plans = (plan: 'exits' | 'decision'): Comparison['decisions'] =>
    pair(before[plan]?.decisions ?? [], after[plan]?.decisions ?? [], (one) => [
      one.action,
      one.quantity,
      one.proposed,
      one.limitPrice,
      one.verdict,
    ]);
  // What a paused original has not come to yet is no difference.
  const reached = <T>(pairs: Pair<T>[]): Pair<T>[] =>
    pairs.map((one) => (before.decision === null && one.before === null ? { ...one, differs: false } : one));
  return {
    signals: reached(pair(before.signals, after.signals, (one) => [one.signal, one.confidence, one.abstained])),
    votes: reached(pair(before.proposals, after.proposals, (one) => [one.score, one.action, one.quantity])),
    exits: plans('exits'),
    decisions: reached(plans('decision')),
  };
}

export interface ForkRequest {
  /** By default, the first node that reads a change. */
  from?: string;
  /** Each as `KEY=VALUE`. */
  set?: string[];
}

export const forkSchema = runViewSchema.extend({
  comparison: comparisonSchema,
  /** Model requests that got a stored reply. `usage` leaves them out. */
  reusedReplies: z.int(),
  notes: z.array(z.string()),
});
export type Fork = z.infer<typeof forkSchema>;

/** In the order in which the original finished them, since the analysts' order shapes sums and prompts. */
function nodesToPass(lineage: Lineage): NodeName[] {
  const done = lineage[0].steps.map(({ key }) => key).filter(isNodeName);
  return [...new Set([...done, ...nodesOf(rootOf(lineage).run.kind)])].filter((node) => node !== 'trade_executor');
}

function startingNode(past: StoredRun, nodes: NodeName[], given: string | undefined, readings: Reading[]): NodeName {
  const { runId, kind } = past.run;
  if (updateOf(past, 'position_sensor') === undefined) {
    throw new InputError(
      `Run ${runId} has not been through position_sensor, so there is no account to judge a fork by. See "bullpen show ${runId}".`,
    );
  }
  const choices = RERUN_NODES.filter((node) => nodes.includes(node));
  const unread = readings.find((reading) => !reading.nodes.some((node) => choices.includes(node)));
  if (unread) throw new InputError(`No node of this ${kind} reads ${unread.key}. Fork a run or an analysis instead.`);
  const missing = choices.find((node) => updateOf(past, node) === undefined);
  const isDue = (node: NodeName): boolean =>
    node === missing || readings.length === 0 || readings.some((reading) => reading.nodes.includes(node));
  const from = choices.find((node) => (given === undefined ? isDue(node) : node === given));
  if (from === undefined)
    throw new InputError(`--from is ${quoted(given ?? '')}; expected one of ${choices.join(', ')}.`);
  if (missing === undefined || placeOf(missing) >= placeOf(from)) return from;
  throw new InputError(`Run ${runId} has no result of ${missing} to reuse. Pass --from ${missing}.`);
}

async function enterFork(ports: Ports, { run }: StoredRun, settings: Settings, of: ForkOrigin): Promise<string> {
  const { threadId, asOf, symbols, order, decisionMs } = run;
  const fork = { ...settings, kind: 'fork' as const, asOf, symbols, order, decisionMs, fork: { threadId, of } };
  for (let number = 1; ; number++) {
    const runId = `${threadId.slice(0, 105)}-fork-${number}`;
    if (await createRun(ports, { ...fork, runId })) return runId;
  }
}

async function pass(rerunning: Rerunning, nodes: NodeName[], reran: NodeName[]): Promise<void> {
  const { ports, run, lineage } = rerunning;
  for (const node of nodes) {
    const started = performance.now();
    const kept = reran.includes(node) ? undefined : updateOf(lineage[0], node);
    const result = kept ?? (await rerunNode(rerunning, node, latest(await loadRun(ports, run.runId)).working));
    const update = withSetSignals(run, result);
    const ms = kept ? 0 : Math.round(performance.now() - started);
    await commit(ports, run.runId, node, { update, ms, status: 'running', events: nodeEvents(run, node, update) });
  }
}

/** Asks "what if?" of a stored run, in this process. The answer is stored as a run that can never trade. */
export async function forkRun(app: AppContext, runId: string, request: ForkRequest): Promise<Fork> {
  const home = app.ports;
  const past = await findRun(app, runId);
  const lineage = await lineageOf(home, past);
  const { settings, readings, changes, signals } = readChanges(app, past, request.set ?? []);
  const nodes = nodesToPass(lineage);
  const from = startingNode(past, nodes, request.from, readings);
  const notes = checkReach(readings, from);
  // The analysts beside `from` keep their results, unless a change is theirs to read.
  const isTouched = (node: NodeName): boolean =>
    node === from || updateOf(past, node) === undefined || readings.some((reading) => reading.nodes.includes(node));
  const reran = nodes.filter(
    (node) => placeOf(node) > placeOf(from) || (placeOf(node) === placeOf(from) && isTouched(node)),
  );
  await home.plugins.load(settings.plugins ?? []).catch((error: unknown) => {
    const hint = request.set?.some((one) => one.startsWith('plugins'))
      ? ''
      : ' To fork with it as it is now, pass --set "plugins=[FILE]".';
    throw new InputError(messageOf(error) + hint);
  });

  const stored = await answersIn(home, lineage, settings.config.models);
  let reusedReplies = 0;
  const recorded: typeof stored.recorded = async (...request) => {
    const found = await stored.recorded(...request);
    if (found !== undefined && 'reply' in found) reusedReplies++;
    return found;
  };
  const forkId = await enterFork(home, past, settings, { runId, from, reran, changes, signals });
  const ports = sealedPorts(
    home,
    home.store.documents,
    forkId,
    lineage.map((source) => source.run.runId),
  );
  const { run } = await loadRun(ports, forkId);
  try {
    // From here on a prune sees the fork and spares its thread. One may have come just before.
    await lineageOf(home, await loadRun(home, runId));
    await pass({ ports, run, lineage, answers: { ...stored, recorded } }, nodes, reran);
    await endRun(ports, run, { outcome: 'analysed' });
  } catch (error) {
    const errors = [{ code: error instanceof BullpenError ? error.code : 'failed', message: messageOf(error) }];
    if (!isRunEnded(error)) await endRun(ports, run, { outcome: null, errors });
  }
  await ports.store.runs.markClosed(forkId);

  const fork = await loadRun(home, forkId);
  const comparison = compareStates(latest(past).working, latest(fork).working);
  return { ...(await viewOf(app, fork)), comparison, reusedReplies, notes };
}

export const pastForkSchema = z.strictObject({ runId: z.string(), of: forkOriginSchema, comparison: comparisonSchema });
export type PastFork = z.infer<typeof pastForkSchema>;

const MOST_FORKS = 50;

/** The run itself if it is a fork, and the forks that were made of it, each beside its original. Newest first. */
export async function forksAround(app: AppContext, runId: string): Promise<PastFork[]> {
  const { threadId, pruned } = (await findRun(app, runId)).run;
  const stateOf = async (id: string): Promise<PipelineState> => latest(await findRun(app, id)).working;
  const forks: PastFork[] = [];
  for (const { run, status } of pruned ? [] : await app.ports.store.runs.list({ limit: MOST_FORKS, threadId })) {
    const { forkOf: of } = run;
    if (of === undefined || status !== 'succeeded' || ![run.runId, of.runId].includes(runId)) continue;
    forks.push({ runId: run.runId, of, comparison: compareStates(await stateOf(of.runId), await stateOf(run.runId)) });
  }
  return forks;
}
