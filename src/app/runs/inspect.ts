import { closest, distance } from 'fastest-levenshtein';
import diff from 'microdiff';
import * as z from 'zod';
import { isInvented } from '../../domain/config.js';
import { InputError, NotFoundError } from '../../domain/errors.js';
import type { Checkpoint } from '../../domain/runs/checkpoint.js';
import type { EventEnvelope } from '../../domain/runs/event.js';
import { refusePruned } from '../../domain/runs/pruning.js';
import { checkRunId, type RunSummary } from '../../domain/runs/record.js';
import { checkpointOf } from '../../domain/runs/steps.js';
import { type RunView, runView, runViewSchema } from '../../domain/runs/view.js';
import { TRIAL_ROLES, trialRunId } from '../../domain/strategies/release.js';
import type { StoredRun } from '../../ports/store.js';
import type { AppContext } from '../context.js';
import { latest } from './journal.js';

export const changeSchema = z.strictObject({
  path: z.string(),
  change: z.enum(['added', 'removed', 'changed']),
  before: z.unknown().optional(),
  after: z.unknown().optional(),
});
export type Change = z.infer<typeof changeSchema>;

export function changesBetween(before: Record<string, unknown>, after: Record<string, unknown>): Change[] {
  return diff(before, after, { cyclesFix: false }).map((found): Change => {
    const path = found.path.join('.');
    if (found.type === 'CREATE') return { path, change: 'added', after: found.value };
    if (found.type === 'REMOVE') return { path, change: 'removed', before: found.oldValue };
    return { path, change: 'changed', before: found.oldValue, after: found.value };
  });
}

export async function findRun({ ports }: Pick<AppContext, 'ports'>, runId: string): Promise<StoredRun> {
  const stored = await ports.store.runs.load(checkRunId(runId));
  if (stored !== null) return stored;
  const recent = (await ports.store.runs.list({ limit: 200 })).map(({ run }) => run.runId);
  const near = recent.length > 0 ? closest(runId, recent) : undefined;
  const hint = near !== undefined && distance(runId, near) <= 3 ? ` Did you mean ${near}?` : '';
  throw new NotFoundError(`There is no run ${runId} in this home.${hint} "bullpen runs" lists them.`);
}

export const viewOf = async ({ ports }: AppContext, stored: StoredRun): Promise<RunView> =>
  runView(
    stored.run,
    stored.steps,
    latest(stored),
    await ports.store.ledger.orders({ runId: stored.run.runId }),
    await ports.store.modelCalls.ofRun(stored.run.runId),
  );

export const showRun = async (app: AppContext, runId: string): Promise<RunView> =>
  viewOf(app, await findRun(app, runId));

/** The runs of the versions on trial that were started beside this one. */
export async function trialsBeside({ ports }: AppContext, runId: string): Promise<string[]> {
  const found = await Promise.all(TRIAL_ROLES.map((role) => ports.store.runs.load(trialRunId(runId, role))));
  return found.flatMap((stored) => (stored?.run.trial ? [stored.run.runId] : []));
}

export async function isInventedRun({ ports }: AppContext, runId: string): Promise<boolean> {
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

export const listRuns = async ({ ports }: AppContext, limit: number): Promise<RunLine[]> =>
  (await ports.store.runs.list({ limit })).map(runLine);

export async function checkpointAt(app: AppContext, runId: string, step: number): Promise<Checkpoint> {
  const { run, steps } = await findRun(app, runId);
  refusePruned(run, ['checkpoints']);
  const checkpoint = step < steps.length ? checkpointOf(steps.slice(0, step + 1)) : null;
  if (checkpoint !== null) return checkpoint;
  throw new NotFoundError(`Run ${runId} has no step ${step}. Choose one from 0 to ${steps.length - 1}.`);
}

export async function diffSteps(app: AppContext, runId: string, from: number, to: number): Promise<Change[]> {
  const [before, after] = [await checkpointAt(app, runId, from), await checkpointAt(app, runId, to)];
  // `plan` only loses its head at each step, which compared by position would read as a change to every entry.
  const comparable = (checkpoint: Checkpoint): Record<string, unknown> => ({
    ...checkpoint,
    plan: checkpoint.plan.join(' '),
  });
  return changesBetween(comparable(before), comparable(after));
}

/** A run's events, or those of a kill or a resume under its id. */
export async function eventsOf(app: AppContext, id: string): Promise<EventEnvelope[]> {
  const events = await app.ports.store.events.ofRun(id);
  if (events.length === 0) await findRun(app, id);
  return events;
}

export interface Paging {
  limit: number;
  /** The `next` of the page before. It names that page's last entry, so new entries shift nothing. */
  cursor?: string;
}

export interface Page<T> {
  items: T[];
  next: string | null;
}

export const badCursor = (): InputError =>
  new InputError('The cursor names no entry of this list. Pass the "next" of the page before, or start again.');

/** `rest` is what follows the cursor: all of it, or more than a page. */
export function firstPage<T>(rest: T[], limit: number, idOf: (item: T) => string): Page<T> {
  const items = rest.slice(0, limit);
  const last = items.at(-1);
  return { items, next: rest.length > limit && last !== undefined ? idOf(last) : null };
}

export function pageOf<T>(all: T[], { limit, cursor }: Paging, idOf: (item: T) => string): Page<T> {
  const start = cursor === undefined ? 0 : all.findIndex((item) => idOf(item) === cursor) + 1;
  if (cursor !== undefined && start === 0) throw badCursor();
  return firstPage(all.slice(start), limit, idOf);
}
