import { failInvariant, InputError } from '../../domain/errors.js';
import type { Store } from '../../ports/store.js';
import { type Database, readMeta } from './database.js';
import { sqlEventLog } from './events.js';
import { sqlKillFlag, sqlLedger } from './ledger.js';
import { sqlMemories } from './memories.js';
import { followMove, migrate } from './migrations.js';
import { sqlDocuments, sqlModelCalls, sqlTexts } from './model-calls.js';
import { sqlPruner } from './prune/index.js';
import { sqlRuns } from './runs.js';
import { sqlSnapshots } from './snapshots.js';
import { openSqlite } from './sqlite.js';

/** Where a store is: a SQLite file, or a PostgreSQL database. */
export type Place = string | { url: string };

/** Opens a database, creating or migrating its tables first. */
export async function openDatabase(place: Place): Promise<Database> {
  const db =
    typeof place === 'string' ? await openSqlite(place) : (await import('./postgres.js')).openPostgres(place.url);
  await migrate(db);
  return db;
}

/** Set in a SQLite store that was copied away. Two copies that both traded would each send the same orders. */
export const MOVED = 'moved';

export async function hasMoved(file: string): Promise<boolean> {
  const db = await openDatabase(file);
  return (await readMeta(db.sql, MOVED).finally(() => db.sql.destroy())) !== null;
}

/** `home` is the folder of a SQLite store that is in use, and not a copy that is being looked at. */
export async function openStore(place: Place, home?: string): Promise<Store> {
  const db = await openDatabase(place);
  if (await readMeta(db.sql, MOVED)) {
    await db.sql.destroy();
    throw new InputError("This home's store has moved to PostgreSQL. Set DATABASE_URL, in the environment or in .env.");
  }
  // A store that cannot be written must still open, so that things can be stopped.
  if (home !== undefined) await followMove(db, home).catch(() => undefined);
  return {
    id: (await readMeta(db.sql, 'store_id')) ?? failInvariant('the store has no id'),
    runs: sqlRuns(db),
    ledger: sqlLedger(db),
    kill: sqlKillFlag(db),
    events: sqlEventLog(db),
    snapshots: sqlSnapshots(db),
    texts: sqlTexts(db),
    modelCalls: sqlModelCalls(db),
    memories: sqlMemories(db),
    documents: sqlDocuments(db),
    pruner: sqlPruner(db),
    close: () => db.sql.destroy(),
  };
}
