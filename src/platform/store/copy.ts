import { sql } from 'kysely';
import { BullpenError, InputError } from '../../domain/errors.js';
import type { ChainReport } from '../../ports/store.js';
import type { Tables } from './database.js';
import { type Database, type Sql, writeMeta } from './database.js';
import { sqlEventLog, walkChain } from './events.js';
import { MOVED, openDatabase } from './index.js';

/** Rows at a time. A blob can be megabytes, and a statement takes at most 65,535 values. */
const PAGES: Record<keyof Tables, number> = {
  meta: 500,
  events: 500,
  runs: 500,
  steps: 200,
  blobs: 5,
  accounts: 500,
  orders: 500,
  model_calls: 500,
  memories: 500,
  documents: 20,
};

async function copyTable(from: Sql, to: Sql, table: keyof Tables): Promise<void> {
  for (let last = 0; ; ) {
    const page = sql<{ rowid: number; content?: ArrayBuffer }>`select rowid as rowid, * from ${sql.table(table)}
      where rowid > ${last} order by rowid limit ${PAGES[table]}`;
    const { rows } = await page.execute(from);
    if (rows.length === 0) return;
    const values = rows.map(({ rowid: _, ...row }) =>
      row.content ? { ...row, content: Buffer.from(row.content) } : row,
    );
    await to
      .insertInto(table)
      .values(values as never)
      .execute();
    last = rows.at(-1)?.rowid ?? last;
  }
}

async function refuseIfUsed(target: Sql): Promise<void> {
  if ((await target.selectFrom('events').select('seq').limit(1).executeTakeFirst()) === undefined) return;
  throw new InputError('The PostgreSQL database holds a store already, and nothing was changed. Name an empty one.');
}

/** All or nothing: the copy is committed only once its chain has been walked to the same head. */
function copy(source: Database, target: Database, head: string): Promise<void> {
  return target.write(async (to) => {
    await refuseIfUsed(to);
    for (const table of Object.keys(PAGES) as (keyof Tables)[]) {
      await to.deleteFrom(table).execute();
      await copyTable(source.sql, to, table);
    }
    await to.deleteFrom('meta').where('name', '=', MOVED).execute();
    const copied = await walkChain(to, () => undefined);
    if (copied.fault === null && copied.head === head) return;
    throw new BullpenError(
      'copy_failed',
      'The store changed while it was being copied. Stop every worker, and try again.',
    );
  });
}

/** Copies a SQLite store into an empty PostgreSQL database, with its id, and retires the file. */
export async function copyStore(file: string, url: string): Promise<Omit<ChainReport, 'fault'>> {
  const [source, target] = [await openDatabase(file), await openDatabase({ url })];
  try {
    await refuseIfUsed(target.sql);
    const { events, head, fault } = await sqlEventLog(source).verify(() => undefined);
    if (fault !== null)
      throw new BullpenError('store_damaged', `The store is damaged: ${fault}. Restore a backup first.`);
    // Retired first: a copy that is cut short can be repeated, but two live stores cannot be undone.
    await source.write((tx) => writeMeta(tx, MOVED, 'true'));
    await copy(source, target, head);
    return { events, head };
  } finally {
    await Promise.all([source.sql.destroy(), target.sql.destroy()]);
  }
}
