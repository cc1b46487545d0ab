import { closest, distance } from 'fastest-levenshtein';
import * as z from 'zod';
import { latest } from '../activities/run/journal.js';
import { isInvented } from '../domain/config.js';
import { NotFoundError } from '../domain/errors.js';
import { TRIAL_ROLES, trialRunId } from '../domain/release/release.js';
import type { Checkpoint } from '../domain/run/checkpoint.js';
import type { EventEnvelope } from '../domain/run/event.js';
import { refusePruned } from '../domain/run/pruning.js';
import { checkRunId, type RunSummary } from '../domain/run/record.js';
import { checkpointOf } from '../domain/run/steps.js';
import { type RunView, runView, runViewSchema } from '../domain/run/view.js';
import type { StoredRun } from '../ports/store.js';
import type { Desk } from './desk.js';
import { type Change, changesBetween } from './diff.js';

export async function findRun({ ports }: Pick<Desk, 'ports'>, runId: string): Promise<StoredRun> {
  const stored = await ports.store.runs.load(checkRunId(runId));
  if (stored !== null) return stored;
  const recent = (await ports.store.runs.list({ limit: 200 })).map(({ run }) => run.runId);
  const near = recent.length > 0 ? closest(runId, recent) : undefined;
  const hint = near !== undefined && distance(runId, near) <= 3 ? ` Did you mean ${near}?` : '';
  throw new NotFoundError(`There is no run ${runId} in this home.${hint} "bullpen runs" lists them.`);
}

export const viewOf = async ({ ports }: Desk, stored: StoredRun): Promise<RunView> =>
  runView(
    stored.run,
    stored.steps,
    latest(stored),
    await ports.store.ledger.orders({ runId: stored.run.runId }),
    await ports.store.modelCalls.ofRun(stored.run.runId),
  );

export const showRun = async (desk: Desk, runId: string): Promise<RunView> => viewOf(desk, await findRun(desk, runId));

/** The runs of the versions on trial that were started beside this one. */
export async function trialsBeside({ ports }: Desk, runId: string): Promise<string[]> {
  const found = await Promise.all(TRIAL_ROLES.map((role) => ports.store.runs.load(trialRunId(runId, role))));
  return found.flatMap((stored) => (stored?.run.trial ? [stored.run.runId] : []));
}

export async function isInventedRun({ ports }: Desk, runId: string): Promise<boolean> {
  const stored = await ports.store.runs.load(runId);
  return stored !== null && isInvented(stored.run.config);
}

export const runLineSchema = runViewSchema
  .pick({
    runId: true,
    threadId: true,
    kind: true,
    asOf: true,
    market: true,
    invented: true,
    status: true,
    outcome: true,
  })
  .extend({ startedAt: z.string() });
export type RunLine = z.infer<typeof runLineSchema>;

export function runLine({ run, status, outcome }: RunSummary): RunLine {
  const { runId, threadId, kind, asOf, market } = run;
  const startedAt = new Date(run.createdAtMs).toISOString();
  return { runId, threadId, kind, asOf, market, invented: isInvented(run.config), status, outcome, startedAt };
}

export const listRuns = async ({ ports }: Desk, limit: number): Promise<RunLine[]> =>
  (await ports.store.runs.list({ limit })).map(runLine);

export async function checkpointAt(desk: Desk, runId: string, step: number): Promise<Checkpoint> {
  const { run, steps } = await findRun(desk, runId);
  refusePruned(run, ['checkpoints']);
  const checkpoint = step < steps.length ? checkpointOf(steps.slice(0, step + 1)) : null;
  if (checkpoint !== null) return checkpoint;
  throw new NotFoundError(`Run ${runId} has no step ${step}. Choose one from 0 to ${steps.length - 1}.`);
}

export async function diffSteps(desk: Desk, runId: string, from: number, to: number): Promise<Change[]> {
  const [before, after] = [await checkpointAt(desk, runId, from), await checkpointAt(desk, runId, to)];
  // `plan` only loses its head at each step, which compared by position would read as a change to every entry.
  const comparable = (checkpoint: Checkpoint): Record<string, unknown> => ({
    ...checkpoint,
    plan: checkpoint.plan.join(' '),
  });
  return changesBetween(comparable(before), comparable(after));
}

/** A run's events, or those of a kill or a resume under its id. */
export async function eventsOf(desk: Desk, id: string): Promise<EventEnvelope[]> {
  const events = await desk.ports.store.events.ofRun(id);
  if (events.length === 0) await findRun(desk, id);
  return events;
}
