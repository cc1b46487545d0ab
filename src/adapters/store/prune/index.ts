import { sql } from 'kysely';
import type { Part } from '../../../domain/retention.js';
import type { Pruned, PruneOrder, Pruner } from '../../../ports/pruner.js';
import type { Database } from '../database.js';
import { clearCache, dropBlobs, horizonOf } from './content.js';
import { cutRuns } from './runs.js';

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
