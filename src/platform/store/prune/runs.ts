import { setImmediate as breathe, setTimeout as sleep } from 'node:timers/promises';
import type { Order } from '../../../domain/orders/order.js';
import { PARTS, type Part } from '../../../domain/retention.js';
import { draftEvent } from '../../../domain/runs/event.js';
import { foldSteps, isPruned, partsDue } from '../../../domain/runs/pruning.js';
import type { Step } from '../../../domain/runs/steps.js';
import type { ModelCall } from '../../../domain/team/call.js';
import type { Pruned, PruneOrder } from '../../../ports/index.js';
import type { StoredRun } from '../../../ports/store.js';
import { type Database, parseDoc, type Sql } from '../database.js';
import { appendEvents } from '../events.js';
import { loadRun } from '../runs.js';

// A prune works in small pieces, so that it never keeps the store from a worker or a kill for long.

export const PAGE = 200;

export async function* pages<T extends { key: string }>(after: (key: string) => Promise<T[]>): AsyncGenerator<T[]> {
  for (let page = await after(''); page.length > 0; page = await after(page.at(-1)?.key ?? '')) {
    yield page;
    await breathe(); // SQLite does not yield, and Ctrl-C should be heard.
  }
}

/** Rests twice as long as it worked. SQLite keeps no queue of writers, so a kill gets in only while the lock is free. */
export async function politely<T>(db: Database, work: (tx: Sql) => Promise<T>): Promise<T> {
  const started = performance.now();
  const result = await db.write(work);
  await sleep(2 * (performance.now() - started));
  return result;
}

const CONTENT = ['snapshots', 'transcripts'] as const;
type Content = (typeof CONTENT)[number];

/** By hash, the content that pruned runs name and no other does. */
export type Released = Map<string, Content>;

interface Member extends StoredRun {
  orders: Order[];
  hashes: Record<Content, string[]>;
}

/** What is to go of one run. */
interface Cut extends Member {
  parts: Part[];
}

const sizeOf = (steps: Step[]): number => steps.reduce((all, step) => all + Buffer.byteLength(JSON.stringify(step)), 0);

/** By run, the hashes of what its roles read from outside the snapshot. */
async function pinnedInputs(db: Database): Promise<Map<string, string[]>> {
  const inputs = new Map<string, string[]>();
  const query = db.sql.selectFrom('documents').selectAll().where('key', 'like', 'input/%').orderBy('key').limit(PAGE);
  for await (const page of pages((last) => query.where('key', '>', last).execute())) {
    for (const row of page) {
      const [{ hash }, [, runId = '']] = [parseDoc<{ hash?: string }>(row), row.key.split('/')];
      if (hash !== undefined) inputs.set(runId, [...(inputs.get(runId) ?? []), hash]);
    }
  }
  return inputs;
}

async function loadThread(tx: Sql, threadId: string, inputs: Map<string, string[]>): Promise<Member[]> {
  const thread: Member[] = [];
  for (const { run_id } of await tx.selectFrom('runs').select('run_id').where('thread_id', '=', threadId).execute()) {
    const docsIn = async <T>(table: 'orders' | 'model_calls'): Promise<T[]> =>
      (await tx.selectFrom(table).select('doc').where('run_id', '=', run_id).execute()).map(parseDoc<T>);
    const stored = await loadRun(tx, run_id);
    if (stored === null) continue;
    const calls = await docsIn<ModelCall>('model_calls');
    const snapshots = stored.steps.flatMap(({ update }) => update.snapshot ?? []);
    const transcripts = [
      ...stored.steps.flatMap(({ update }) => update.minutes ?? []),
      ...calls.flatMap(({ system, prompt, ending }) => [system, prompt, ...(ending?.reply ? [ending.reply] : [])]),
      ...(inputs.get(run_id) ?? []),
    ];
    thread.push({ ...stored, orders: await docsIn<Order>('orders'), hashes: { snapshots, transcripts } });
  }
  return thread;
}

function cutsOf(thread: Member[], { policy, nowMs }: PruneOrder): Cut[] {
  const due = partsDue(thread, policy, nowMs);
  return thread.map((member) => {
    const has = (part: Part): boolean =>
      part === 'checkpoints' ? foldSteps(member.steps) !== null : member.hashes[part].length > 0;
    return { ...member, parts: due.filter((part) => !isPruned(member.run, part) && has(part)) };
  });
}

/** The run is marked before its content goes, so that no reader finds a hole without its explanation. */
async function applyCut(tx: Sql, { run, steps, parts }: Cut): Promise<void> {
  if (parts.length === 0) return;
  const pruned = PARTS.filter((part) => parts.includes(part) || isPruned(run, part));
  const doc = JSON.stringify({ ...run, pruned });
  await tx.updateTable('runs').set({ doc }).where('run_id', '=', run.runId).execute();
  await appendEvents(tx, [draftEvent(run, 'desk', 'RUN_PRUNED', { parts }, parts.join())]);
  const folded = parts.includes('checkpoints') ? foldSteps(steps) : null;
  if (folded === null) return;
  const { step } = folded.head;
  await tx
    .deleteFrom('steps')
    .where('run_id', '=', run.runId)
    .where('step', '>', 0)
    .where('step', '<=', step)
    .execute();
  await tx
    .insertInto('steps')
    .values({ run_id: run.runId, step, key: folded.key, doc: JSON.stringify(folded) })
    .execute();
}

/** Prunes each thread that is due. What earlier prunes released is given too, since they may have been cut short. */
export async function cutRuns(db: Database, order: PruneOrder, result: Pruned): Promise<Released> {
  const [released, kept] = [new Map<string, Content>(), new Set<string>()];
  const note = ({ run, steps, parts, hashes }: Cut): void => {
    if (parts.length > 0) result.runs++;
    const folded = parts.includes('checkpoints') ? foldSteps(steps) : null;
    if (folded !== null) {
      const between = steps.slice(1, -1);
      result.removed.checkpoints.count += between.length - 1;
      result.removed.checkpoints.bytes += sizeOf(between) - sizeOf([folded]);
    }
    for (const part of CONTENT) {
      const goes = parts.includes(part) || isPruned(run, part);
      for (const hash of hashes[part]) goes ? released.set(hash, part) : kept.add(hash);
    }
  };
  const inputs = await pinnedInputs(db);
  const plan = async (tx: Sql, id: string): Promise<Cut[]> => cutsOf(await loadThread(tx, id, inputs), order);
  // Planned again under the lock, since a fork may have begun in between.
  const cut = async (tx: Sql, id: string): Promise<Cut[]> => {
    const cuts = await plan(tx, id);
    for (const one of cuts) await applyCut(tx, one);
    return cuts;
  };
  const threads = db.sql.selectFrom('runs').select('thread_id as key').distinct().orderBy('thread_id').limit(PAGE);
  for await (const page of pages((last) => threads.where('thread_id', '>', last).execute())) {
    for (const { key } of page) {
      const cuts = await db.read((tx) => plan(tx, key));
      const writes = !order.dryRun && cuts.some(({ parts }) => parts.length > 0);
      const made = writes ? await politely(db, (tx) => cut(tx, key)) : cuts;
      for (const one of made) note(one);
    }
  }
  for (const hash of kept) released.delete(hash);
  return released;
}
