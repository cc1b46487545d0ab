import { type Kysely, sql } from 'kysely';
import type { Tables } from './tables.js';

export type Sql = Kysely<Tables>;
export type Dialect = 'sqlite' | 'postgres';

export interface Database {
  dialect: Dialect;
  sql: Sql;
  /** Several reads of one moment. */
  read<T>(work: (tx: Sql) => Promise<T>): Promise<T>;
  /** One writer at a time, across processes. `seq` grows with each write and orders the rows that it adds. */
  write<T>(work: (tx: Sql, seq: number) => Promise<T>): Promise<T>;
}

export const LOCK_TIMEOUT_MS = 10_000;

/** In PostgreSQL a writer must see what was committed while it waited for the lock, and a reader must not. */
const BEGIN = {
  sqlite: { read: 'begin', write: 'begin' },
  postgres: { read: 'begin isolation level repeatable read', write: 'begin isolation level read committed' },
};

export function databaseOn(db: Sql, dialect: Dialect): Database {
  const transact = <T>(begin: string, work: (tx: Sql) => Promise<T>): Promise<T> =>
    db.connection().execute(async (tx) => {
      await sql.raw(begin).execute(tx);
      try {
        const result = await work(tx);
        await sql`commit`.execute(tx);
        return result;
      } catch (error) {
        // A full disk or a lost connection has rolled back already; the complaint about that would hide the cause.
        await sql`rollback`.execute(tx).catch(() => undefined);
        throw error;
      }
    });
  const write = <T>(work: (tx: Sql, seq: number) => Promise<T>): Promise<T> =>
    transact(BEGIN[dialect].write, async (tx) => {
      // Writing first takes the lock before anything is read.
      const { value } = await tx
        .updateTable('meta')
        .set({ value: sql`cast(cast(value as bigint) + 1 as text)` })
        .where('name', '=', 'writes')
        .returning('value')
        .executeTakeFirstOrThrow();
      return work(tx, Number(value));
    });
  return { dialect, sql: db, read: (work) => transact(BEGIN[dialect].read, work), write };
}

export async function readMeta(tx: Sql, name: string): Promise<string | null> {
  return (await tx.selectFrom('meta').select('value').where('name', '=', name).executeTakeFirst())?.value ?? null;
}

export async function writeMeta(tx: Sql, name: string, value: string): Promise<void> {
  await tx
    .insertInto('meta')
    .values({ name, value })
    .onConflict((conflict) => conflict.column('name').doUpdateSet({ value }))
    .execute();
}

export const parseDoc = <T>({ doc }: { doc: string }): T => JSON.parse(doc) as T;
