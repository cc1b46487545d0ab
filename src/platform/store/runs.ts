import { sql } from 'kysely';
import { LRUCache } from 'lru-cache';
import { failInvariant } from '../../domain/errors.js';
import { isFinal, type RunStatus, statusSchema } from '../../domain/runs/checkpoint.js';
import type { RunRecord, RunSummary } from '../../domain/runs/record.js';
import type { Outcome } from '../../domain/runs/state.js';
import type { Step } from '../../domain/runs/steps.js';
import type { Runs, StepWrite, StoredRun } from '../../ports/store.js';
import { type Database, parseDoc, type Sql } from './database.js';
import { appendEvents } from './events.js';
import { insertMemories } from './memories.js';

export const FINAL: RunStatus[] = statusSchema.options.filter(isFinal);

export async function loadRun(tx: Sql, runId: string): Promise<StoredRun | null> {
  const { rows } = await sql<{ doc: string }>`
    select -1 as step, doc from runs where run_id = ${runId}
    union all select step, doc from steps where run_id = ${runId} order by step`.execute(tx);
  const [run, ...steps] = rows;
  return run === undefined ? null : { run: parseDoc<RunRecord>(run), steps: steps.map(parseDoc<Step>) };
}

/** Reads only the steps that are new since `seen`, unless a prune or a restore has taken its last one away. */
async function reloadRun(tx: Sql, { run, steps }: StoredRun): Promise<StoredRun | null> {
  const last = steps.at(-1)?.head ?? failInvariant(`run ${run.runId} has no first step`);
  const { rows } = await sql<{ step: number; key: string; doc: string }>`
    select step, key, case when step > ${last.step} then doc else '' end as doc from steps
    where run_id = ${run.runId} and step >= ${last.step} order by step`.execute(tx);
  const [first, ...later] = rows;
  if (first?.step !== last.step || first.key !== steps.at(-1)?.key) return loadRun(tx, run.runId);
  return { run, steps: [...steps, ...later.map(parseDoc<Step>)] };
}

/** Each node loads its run again. For a few seconds, the steps of an open run that were read before are not. */
function runLoader(db: Database): Runs['load'] {
  const open = new LRUCache<string, StoredRun>({ max: 100, ttl: 10_000, noUpdateTTL: true });
  return async (runId) => {
    const seen = open.get(runId);
    const stored = await (seen ? reloadRun(db.sql, seen) : loadRun(db.sql, runId));
    if (stored === null || stored.steps.some(({ head }) => isFinal(head.status))) open.delete(runId);
    else open.set(runId, stored);
    return stored;
  };
}

async function insertStep(tx: Sql, { step, events }: StepWrite): Promise<void> {
  const { runId, step: number } = step.head;
  await tx
    .insertInto('steps')
    .values({ run_id: runId, step: number, key: step.key, doc: JSON.stringify(step) })
    .execute();
  await appendEvents(tx, events);
}

/** The claim reads these columns, which spares it from rebuilding the run's state. */
async function summarise(tx: Sql, { head, update }: Step, earlier: Step[]): Promise<void> {
  if (head.status === earlier.at(-1)?.head.status) return;
  const digest = earlier.findLast((step) => step.update.approval)?.update.approval?.digest;
  const approved = update.answer?.decision === 'approve' ? digest : undefined;
  await tx
    .updateTable('runs')
    .set({ status: head.status, outcome: update.outcome, approved_digest: approved })
    .where('run_id', '=', head.runId)
    .execute();
}

export const sqlRuns = (db: Database): Runs => ({
  create: (run, first) =>
    db.write(async (tx, seq) => {
      const { numInsertedOrUpdatedRows } = await tx
        .insertInto('runs')
        .values({
          run_id: run.runId,
          thread_id: run.threadId,
          kind: run.kind,
          seq,
          status: first.step.head.status,
          closed: 0,
          doc: JSON.stringify(run),
        })
        .onConflict((conflict) => conflict.doNothing())
        .executeTakeFirst();
      if (!numInsertedOrUpdatedRows) return false;
      await insertStep(tx, first);
      return true;
    }),

  load: runLoader(db),

  append: (runId, key, build, seen) =>
    db.write(async (tx, seq) => {
      const found = await (seen ? reloadRun(tx, seen) : loadRun(tx, runId));
      const stored = found ?? failInvariant(`run ${runId} is not in the store`);
      const existing = stored.steps.find((step) => step.key === key);
      if (existing !== undefined) return existing;
      const write = build(stored);
      await insertStep(tx, write);
      await insertMemories(tx, seq, write.memories ?? []);
      await summarise(tx, write.step, stored.steps);
      return write.step;
    }),

  async list({ limit, unfinished, before, status, kinds, threadId }): Promise<RunSummary[]> {
    let query = db.sql.selectFrom('runs').select(['doc', 'status', 'outcome']).orderBy('seq', 'desc').limit(limit);
    if (unfinished) query = query.where('closed', '=', 0).where('status', 'not in', FINAL);
    if (before !== undefined)
      query = query.where('seq', '<', db.sql.selectFrom('runs').select('seq').where('run_id', '=', before));
    if (status) query = query.where('status', '=', status);
    if (kinds) query = query.where('kind', 'in', kinds);
    if (threadId !== undefined) query = query.where('thread_id', '=', threadId);
    return (await query.execute()).map((row) => ({
      run: parseDoc<RunRecord>(row),
      status: row.status as RunStatus,
      outcome: row.outcome as Outcome | null,
    }));
  },

  async toWake(): Promise<string[]> {
    const query = db.sql.selectFrom('runs').select('run_id').where('closed', '=', 0).where('status', 'in', FINAL);
    return (await query.orderBy('seq').execute()).map((row) => row.run_id);
  },

  async markClosed(runId): Promise<void> {
    await db.write((tx) => tx.updateTable('runs').set({ closed: 1 }).where('run_id', '=', runId).execute());
  },
});
