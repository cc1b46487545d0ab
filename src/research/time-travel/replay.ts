import * as z from 'zod';
import { companyKey } from '../../agents/calls/company.js';
import { inputsOf } from '../../agents/calls/pinned.js';
import type { AppContext } from '../../app/context.js';
import { changeSchema, changesBetween, findRun } from '../../app/runs/inspect.js';
import { latest } from '../../app/runs/journal.js';
import { BullpenError, failInvariant, messageOf } from '../../domain/errors.js';
import { isMaintenanceRun, NODE_NAMES } from '../../domain/runs/nodes.js';
import type { Update } from '../../domain/runs/state.js';
import { checkpointOf } from '../../domain/runs/steps.js';
import type { Ports } from '../../ports/index.js';
import type { StoredRun } from '../../ports/store.js';
import { type Lineage, lineageOf, RERUN_NODES, type Rerunning, rerunNode, withSetSignals } from './nodes.js';
import { answersIn, replayPorts, sealedPorts } from './ports.js';

const nodeSchema = z.enum(NODE_NAMES);

export const replaySchema = z.strictObject({
  runId: z.string(),
  ok: z.boolean(),
  /** `none`: a fork or a maintenance run, which has no workflow. */
  history: z.enum(['checked', 'dropped', 'skipped', 'none']),
  /** The events of Temporal's history, and where today's workflow code parts from them. */
  events: z.int(),
  fault: z.string().nullable(),
  recomputed: z.array(nodeSchema),
  /** The nodes that asked models in a run of 0.1.0, whose evidence today's prompts cannot be made from. */
  unchecked: z.array(nodeSchema),
  /** `before` is what was stored, and `after` what comes out now. */
  differences: z.array(z.strictObject({ node: nodeSchema, ...changeSchema.shape })),
});
export type Replay = z.infer<typeof replaySchema>;

async function checkHistory(
  app: AppContext,
  { run }: StoredRun,
  wanted: boolean,
): Promise<Pick<Replay, 'history' | 'events' | 'fault'>> {
  const unchecked = { events: 0, fault: null };
  if (run.kind === 'fork' || isMaintenanceRun(run.kind)) return { history: 'none', ...unchecked };
  if (!wanted) return { history: 'skipped', ...unchecked };
  try {
    return { history: 'checked', ...(await (await app.session()).engine.replay(run.runId)) };
  } catch (error) {
    if (error instanceof BullpenError && error.code === 'no_history') return { history: 'dropped', ...unchecked };
    throw error;
  }
}

const NO_REPLY = { refused: 'no stored reply matches this request' };

type Decisions = Pick<Replay, 'recomputed' | 'unchecked' | 'differences'>;

async function hasEvidence({ store }: Ports, lineage: Lineage): Promise<boolean> {
  const symbols = latest(lineage[0]).working.scan.map(({ symbol }) => symbol);
  const keys = lineage.flatMap(({ run }) => symbols.map((symbol) => inputsOf(run.runId) + companyKey(symbol)));
  return (await Promise.all(keys.map((key) => store.documents.get(key)))).some(Boolean);
}

async function recompute(app: AppContext, stored: StoredRun): Promise<Decisions> {
  const { run, steps } = stored;
  const [home, sandbox] = [app.ports, app.sandbox()];
  const lineage = await lineageOf(home, stored);
  const ports = sealedPorts(
    replayPorts(home, sandbox),
    home.store.documents,
    run.runId,
    lineage.map((source) => source.run.runId),
  );
  // A tool's use is written as a step, so the run needs a journal here.
  await sandbox.store.runs.create(run, { step: steps[0] ?? failInvariant('the run has no step'), events: [] });
  const { before, recorded } = await answersIn(home, lineage, run.config.models);
  const rerunning: Rerunning = {
    ports,
    run,
    lineage,
    answers: { before, recorded: async (...request) => (await recorded(...request)) ?? NO_REPLY },
  };

  // The collector's headlines are an input, and a fork answers only for the nodes that it ran.
  const nodes = (run.forkOf?.reran ?? RERUN_NODES).filter((node) => node !== 'news_collector');
  const result: Decisions = { recomputed: [], unchecked: [], differences: [] };
  const canAsk = await hasEvidence(home, lineage);
  for (const [index, step] of steps.entries()) {
    const node = nodes.find((name) => name === step.key);
    if (node === undefined) continue;
    if (step.update.minutes?.length && !canAsk) {
      result.unchecked.push(node);
      continue;
    }
    // Each node starts from what was stored, so a difference shows where it arises.
    const { working } = checkpointOf(steps.slice(0, index)) ?? failInvariant('the run has no first step');
    const update = await rerunNode(rerunning, node, working).then(
      (fresh) => withSetSignals(run, fresh),
      (error: unknown): Update => ({ ...step.update, errors: [{ code: 'failed', message: messageOf(error) }] }),
    );
    const changes = changesBetween(step.update, JSON.parse(JSON.stringify(update)));
    result.recomputed.push(node);
    result.differences.push(...changes.map((change) => ({ node, ...change })));
  }
  return result;
}

/** Checks a run against today's code: its workflow against Temporal's history, and its decisions against the store. */
export async function replayRun(
  app: AppContext,
  runId: string,
  { history = true }: { history?: boolean } = {},
): Promise<Replay> {
  const stored = await findRun(app, runId);
  const decisions = await recompute(app, stored);
  const checked = await checkHistory(app, stored, history);
  return { runId, ok: checked.fault === null && decisions.differences.length === 0, ...checked, ...decisions };
}
