import { type RawBuilder, sql } from 'kysely';
import type { Part } from '../../../domain/retention.js';
import type { Pruned, PruneOrder, Pruner } from '../../../ports/index.js';
import { type Database, readMeta, type Sql } from '../database.js';
import { FINAL } from '../runs.js';
import { cutRuns, PAGE, pages, politely, type Released } from './runs.js';

/** With `PAGE`, the most that one transaction deletes. */
const BATCH_BYTES = 4_000_000;

interface Row {
  key: string;
  bytes: number;
}

const octets = (column: string): RawBuilder<number> => sql<number>`octet_length(${sql.ref(column)})`;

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

function tally(total: Pruned['removed'][Part], { bytes }: Row): void {
  total.count++;
  total.bytes += bytes;
}

/** Content is put before a step names it. Whatever was put from write `seq` on may belong to a run that goes on. */
interface Horizon {
  seq: number;
  /** The oldest unfinished run, if there is one. */
  run_id: string | null;
}

async function horizonOf(tx: Sql): Promise<Horizon> {
  const open = tx.selectFrom('runs').select(['seq', 'run_id']).where('closed', '=', 0).where('status', 'not in', FINAL);
  const oldest = await open.orderBy('seq').limit(1).executeTakeFirst();
  return oldest ?? { seq: Number(await readMeta(tx, 'writes')) + 1, run_id: null };
}

export async function dropBlobs(
  db: Database,
  released: Released,
  horizon: Horizon,
  order: PruneOrder,
  result: Pruned,
): Promise<void> {
  /** Under the lock, so content that a worker has put again since the horizon stays. */
  const drop = (tx: Sql, hashes: string[]): Promise<{ hash: string }[]> =>
    (order.dryRun
      ? tx.selectFrom('blobs').select('hash').where('hash', 'in', hashes).where('put_seq', '<', horizon.seq)
      : tx.deleteFrom('blobs').returning('hash').where('hash', 'in', hashes).where('put_seq', '<', horizon.seq)
    ).execute();
  // A snapshot stays while one that is kept builds on it.
  const packed = await db.sql.selectFrom('blobs').select(['hash', 'base', 'put_seq']).where('base', '!=', '').execute();
  const bases = new Map(packed.map(({ hash, base }) => [hash, base]));
  const needed = new Set<string>();
  for (const { hash } of packed.filter((row) => !released.has(row.hash) || Number(row.put_seq) >= horizon.seq)) {
    for (let base = bases.get(hash); base && !needed.has(base); base = bases.get(base)) needed.add(base);
  }
  const blobs = db.sql.selectFrom('blobs').select(['hash as key', octets('content').as('bytes')]);
  for await (const page of pages((last) => blobs.where('hash', '>', last).orderBy('hash').limit(PAGE).execute())) {
    for (const batch of batches(page.filter(({ key }) => released.has(key) && !needed.has(key)))) {
      const hashes = batch.map(({ key }) => key);
      const gone = await (order.dryRun ? drop(db.sql, hashes) : politely(db, (tx) => drop(tx, hashes)));
      for (const row of batch) {
        if (gone.some(({ hash }) => hash === row.key))
          tally(result.removed[released.get(row.key) ?? 'transcripts'], row);
        else result.heldBy = horizon.run_id;
      }
    }
  }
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
  // Read first, so that all content from before it is named by the runs that are then looked at.
  const horizon = await db.read(horizonOf);
  const released = await cutRuns(db, order, result);
  await dropBlobs(db, released, horizon, order, result);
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
