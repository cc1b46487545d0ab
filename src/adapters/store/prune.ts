import { setImmediate as breathe, setTimeout as sleep } from 'node:timers/promises';
import { type RawBuilder, sql } from 'kysely';
import type { ModelCall } from '../../domain/models/call.js';
import type { Order } from '../../domain/orders/order.js';
import { PARTS, type Part } from '../../domain/retention.js';
import { draftEvent } from '../../domain/run/event.js';
import { foldSteps, isPruned, partsDue } from '../../domain/run/pruning.js';
import type { Step } from '../../domain/run/steps.js';
import type { Pruned, PruneOrder, Pruner } from '../../ports/pruner.js';
import type { StoredRun } from '../../ports/store.js';
import { type Database, parseDoc, readMeta, type Sql } from './database.js';
import { appendEvents } from './events.js';
import { FINAL, loadRun } from './runs.js';

const PAGE = 200;
/** With `PAGE`, the most that one transaction deletes. */
const BATCH_BYTES = 4_000_000;

const CONTENT = ['snapshots', 'transcripts'] as const;
type Content = (typeof CONTENT)[number];

interface Row {
  key: string;
  bytes: number;
}

interface Member extends StoredRun {
  orders: Order[];
  hashes: Record<Content, string[]>;
}

/** What is to go of one run. */
interface Cut extends Member {
  parts: Part[];
}

const octets = (column: string): RawBuilder<number> => sql<number>`octet_length(${sql.ref(column)})`;
const sizeOf = (steps: Step[]): number => steps.reduce((all, step) => all + Buffer.byteLength(JSON.stringify(step)), 0);

async function* pages<T extends { key: string }>(after: (key: string) => Promise<T[]>): AsyncGenerator<T[]> {
  for (let page = await after(''); page.length > 0; page = await after(page.at(-1)?.key ?? '')) {
    yield page;
    await breathe(); // SQLite does not yield, and Ctrl-C should be heard.
  }
}

function* batches<T extends Row>(rows: T[]): Generator<T[]> {
  let [batch, bytes] = [[] as T[], 0];
  for (const row of rows) {
    batch.push(row);
    bytes += row.bytes;
    if (bytes < BATCH_BYTES && row !== rows.at(-1)) continue;
    yield batch;
    [batch, bytes] = [[], 0];
  }
}

/** Rests twice as long as it worked. SQLite keeps no queue of writers, so a kill gets in only while the lock is free. */
async function politely<T>(db: Database, work: (tx: Sql) => Promise<T>): Promise<T> {
  const started = performance.now();
  const result = await db.write(work);
  await sleep(2 * (performance.now() - started));
  return result;
}

/** Content is put before a step names it. Whatever was put from this write on may belong to a run that goes on. */
async function horizonOf(tx: Sql): Promise<{ seq: number; run_id: string | null }> {
  const open = tx.selectFrom('runs').select(['seq', 'run_id']).where('closed', '=', 0).where('status', 'not in', FINAL);
  const oldest = await open.orderBy('seq').limit(1).executeTakeFirst();
  return oldest ?? { seq: Number(await readMeta(tx, 'writes')) + 1, run_id: null };
}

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

/** The mark comes before the content goes, so that no reader finds a hole without its explanation. */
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

/** Prunes each thread that is due. Gives the content that pruned runs name, of this time or before, and no other does. */
async function cutRuns(db: Database, order: PruneOrder, result: Pruned): Promise<Map<string, Content>> {
  const [released, kept] = [new Map<string, Content>(), new Set<string>()];
  const note = ({ run, steps, parts, hashes }: Cut): void => {
    if (parts.length > 0) result.runs++;
    const folded = parts.includes('checkpoints') ? foldSteps(steps) : null;
    if (folded !== null) {
      result.removed.checkpoints.count += steps.length - 3;
      result.removed.checkpoints.bytes += sizeOf(steps.slice(1, -1)) - sizeOf([folded]);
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
      (writes ? await politely(db, (tx) => cut(tx, key)) : cuts).forEach(note);
    }
  }
  for (const hash of kept) released.delete(hash);
  return released;
}

function tally(total: Pruned['removed'][Part], { bytes }: Row): void {
  total.count++;
  total.bytes += bytes;
}

async function clearCache(db: Database, pattern: string, { dryRun }: PruneOrder, result: Pruned): Promise<void> {
  const query = db.sql.selectFrom('documents').select(['key', octets('doc').as('bytes')]);
  const matching = query.where('key', 'like', pattern).orderBy('key').limit(PAGE);
  for await (const page of pages((last) => matching.where('key', '>', last).execute())) {
    for (const batch of batches(page)) {
      const keys = batch.map(({ key }) => key);
      if (!dryRun) await politely(db, (tx) => tx.deleteFrom('documents').where('key', 'in', keys).execute());
      for (const row of batch) tally(result.removed.caches, row);
    }
  }
}

async function prune(db: Database, order: PruneOrder): Promise<Pruned> {
  const none = (): Pruned['removed'][Part] => ({ count: 0, bytes: 0 });
  const removed = { checkpoints: none(), snapshots: none(), transcripts: none(), caches: none() };
  const result: Pruned = { runs: 0, removed, heldBy: null };
  const horizon = await db.read(horizonOf);
  const released = await cutRuns(db, order, result);

  /** Under the lock, so content that a worker has put again since the horizon stays. */
  const drop = (tx: Sql, hashes: string[]): Promise<{ hash: string }[]> =>
    (order.dryRun
      ? tx.selectFrom('blobs').select('hash').where('hash', 'in', hashes).where('put_seq', '<', horizon.seq)
      : tx.deleteFrom('blobs').returning('hash').where('hash', 'in', hashes).where('put_seq', '<', horizon.seq)
    ).execute();
  const blobs = db.sql.selectFrom('blobs').select(['hash as key', octets('content').as('bytes')]);
  for await (const page of pages((last) => blobs.where('hash', '>', last).orderBy('hash').limit(PAGE).execute())) {
    for (const batch of batches(page.filter(({ key }) => released.has(key)))) {
      const hashes = batch.map(({ key }) => key);
      const gone = await (order.dryRun ? drop(db.sql, hashes) : politely(db, (tx) => drop(tx, hashes)));
      for (const row of batch) {
        if (gone.some(({ hash }) => hash === row.key)) tally(removed[released.get(row.key) ?? 'transcripts'], row);
        else result.heldBy = horizon.run_id;
      }
    }
  }
  for (const pattern of order.caches) await clearCache(db, pattern, order, result);
  return result;
}

const COMPACT = {
  sqlite: ['vacuum', 'pragma wal_checkpoint(truncate)'],
  postgres: ['vacuum blobs, steps, runs, documents'],
};

export const sqlPruner = (db: Database): Pruner => ({
  prune: (order) => prune(db, order),
  async compact(): Promise<void> {
    for (const statement of COMPACT[db.dialect]) await sql.raw(statement).execute(db.sql);
  },
});
