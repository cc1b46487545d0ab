import { type InsertQueryBuilder, type InsertResult, type Kysely, type QueryCreator, sql } from 'kysely';
import pLimit from 'p-limit';
import { failInvariant } from '../../domain/errors.js';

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

/** Writing first takes the lock before anything is read. */
const LOCK = "update meta set value = cast(cast(value as bigint) + 1 as text) where name = 'writes' returning value";

/** In PostgreSQL a writer must see what was committed while it waited for the lock, and a reader must not. */
const BEGIN = {
  sqlite: { read: ['begin'], write: ['begin immediate', LOCK] },
  postgres: {
    read: ['begin isolation level repeatable read'],
    write: [`begin isolation level read committed; ${LOCK}`],
  },
};

/** One holds the lock and one stands ready for it. More would only take the connections that reads need. */
const WRITERS = 2;

export function databaseOn(db: Sql, dialect: Dialect): Database {
  const transact = <T>(begin: string[], work: (tx: Sql, value?: string) => Promise<T>): Promise<T> =>
    db.connection().execute(async (tx) => {
      try {
        let value: string | undefined;
        for (const statement of begin) value = (await sql.raw<{ value: string }>(statement).execute(tx)).rows[0]?.value;
        const result = await work(tx, value);
        await sql`commit`.execute(tx);
        return result;
      } catch (error) {
        // A full disk or a lost connection has rolled back already; the complaint about that would hide the cause.
        await sql`rollback`.execute(tx).catch(() => undefined);
        throw error;
      }
    });

  const inTurn = pLimit(WRITERS);
  let refusal: unknown;
  /** If a write cannot begin, those in line behind it fail with it, and do not each wait out the lock. */
  function write<T>(work: (tx: Sql, seq: number) => Promise<T>): Promise<T> {
    const earlier = refusal;
    return inTurn(async () => {
      if (refusal !== earlier) throw refusal;
      let begun = false;
      try {
        return await transact(BEGIN[dialect].write, (tx, seq) => {
          begun = true;
          return work(tx, Number(seq ?? failInvariant('the store has no count of its writes')));
        });
      } catch (error) {
        if (!begun) refusal = error;
        throw error;
      }
    });
  }
  return { dialect, sql: db, read: (work) => transact(BEGIN[dialect].read, (tx) => work(tx)), write };
}

export async function readMeta(tx: Sql, name: string): Promise<string | null> {
  return (await tx.selectFrom('meta').select('value').where('name', '=', name).executeTakeFirst())?.value ?? null;
}

export const upsertMeta = (
  tx: QueryCreator<Tables>,
  name: string,
  value: string,
): InsertQueryBuilder<Tables, 'meta', InsertResult> =>
  tx
    .insertInto('meta')
    .values({ name, value })
    .onConflict((conflict) => conflict.column('name').doUpdateSet({ value }));

export async function writeMeta(tx: Sql, name: string, value: string): Promise<void> {
  await upsertMeta(tx, name, value).execute();
}

export const parseDoc = <T>({ doc }: { doc: string }): T => JSON.parse(doc) as T;

/** A `doc` column holds JSON. The columns beside it repeat what is searched for. */
export interface Tables {
  meta: { name: string; value: string };
  events: { seq: number; run_id: string; key: string; envelope: string; hash: string };
  runs: {
    run_id: string;
    thread_id: string;
    kind: string;
    seq: number;
    status: string;
    outcome: string | null;
    approved_digest: string | null;
    /** 1 once the workflow has seen the run's end. */
    closed: number;
    doc: string;
  };
  steps: { run_id: string; step: number; key: string; doc: string };
  /** `put_seq` is the write that last put it, new or not. `base` is set for a packed snapshot: the one that it builds on, or empty. */
  blobs: { hash: string; content: Uint8Array; put_seq: number; base: string | null };
  accounts: { id: string; seq: number; doc: string };
  orders: {
    key: string;
    seq: number;
    account_id: string;
    run_id: string;
    /** The order's session once it has ended; until then a date after every other. */
    current_until: string;
    doc: string;
  };
  model_calls: {
    key: string;
    seq: number;
    run_id: string;
    project_day: string;
    tokens: number;
    cost_micros: number;
    /** When a call that is out will have timed out; 0 once it has ended. */
    out_until_ms: number;
    doc: string;
  };
  memories: {
    id: string;
    seq: number;
    realm: string;
    /** An episode is `unscored`, then `scored`. Notes and lessons are `recallable`. */
    stage: string;
    known_ms: number;
    /** The episode from which a lesson was drawn. */
    episode: string | null;
    forgotten: number;
    doc: string;
  };
  documents: { key: string; doc: string };
}
