import { Kysely, PostgresDialect, type PostgresPool, type PostgresPoolClient } from 'kysely';
import pg from 'pg';
import { BullpenError, InputError, messageOf, UnavailableError } from '../../domain/errors.js';
import type { Tables } from './database.js';
import { type Database, databaseOn, LOCK_TIMEOUT_MS } from './database.js';

/** A worker that hangs, or whose machine is gone, must not keep the write lock from a kill. */
const IDLE_IN_TRANSACTION_MS = 8000;
const QUERY_TIMEOUT_MS = 60_000;

/** By SQLSTATE. An error without one comes from the connection. Only the host is named: the URL may hold a password. */
function explain(error: unknown, host: string): unknown {
  const state = error instanceof pg.DatabaseError ? (error.code ?? '') : '08';
  const said = `PostgreSQL at ${host}`;
  const unavailable = (text: string): UnavailableError => new UnavailableError('store_unavailable', `${said} ${text}`);
  if (state === '55P03') return unavailable('is locked, so nothing was written. End the session that holds the lock.');
  if (/^(53|58|25006)/.test(state)) {
    return unavailable(
      `cannot be written (${messageOf(error)}). Check its disk and memory, and that it is the primary.`,
    );
  }
  if (/^(08|57|25P03)/.test(state)) {
    return unavailable(`cannot be reached (${messageOf(error) || 'no connection'}). Start it, or check DATABASE_URL.`);
  }
  if (!/^(28|3D|42501)/.test(state)) return error;
  return new BullpenError(
    'store_refused',
    `${said} refused us (${messageOf(error)}). Check DATABASE_URL and the user's rights.`,
  );
}

/** A statement's text varies with the length of its lists, and the server keeps each for the connection's life. */
const MOST_PREPARED = 200;
const MOST_VALUES = 100;

/** Names statements, so that the server parses and plans each once for a connection. */
function statementNames(): (text: string, values: unknown[]) => string | undefined {
  const names = new Map<string, string>();
  return (text, { length }) => {
    const isWorthIt = length > 0 && length <= MOST_VALUES && names.size < MOST_PREPARED;
    if (isWorthIt && !names.has(text)) names.set(text, `bullpen${names.size}`);
    return names.get(text);
  };
}

function poolAt(url: string): PostgresPool {
  const { host } = new URL(url);
  const fail = (error: unknown): never => {
    throw explain(error, host);
  };
  const nameOf = statementNames();
  const types = new pg.TypeOverrides();
  types.setTypeParser(pg.types.builtins.INT8, Number);
  const pool = new pg.Pool({
    connectionString: url,
    types,
    connectionTimeoutMillis: LOCK_TIMEOUT_MS,
    lock_timeout: LOCK_TIMEOUT_MS,
    idle_in_transaction_session_timeout: IDLE_IN_TRANSACTION_MS,
    query_timeout: QUERY_TIMEOUT_MS,
  });
  // A lost connection also fails its next query, which is where it is reported.
  pool.on('error', () => undefined).on('connect', (client) => client.on('error', () => undefined));
  return {
    async connect(): Promise<PostgresPoolClient> {
      const client = await pool.connect().catch(fail);
      // After a failure its transaction may still be open, so the connection is not used again.
      let failed = false;
      const query = (text: string, values: unknown[]): Promise<unknown> =>
        client.query({ text, values, name: nameOf(text, values) }).then(
          // Several statements in one text give a result each.
          (result) => [result].flat().at(-1),
          (error: unknown) => {
            failed = true;
            return fail(error);
          },
        );
      return { query: query as PostgresPoolClient['query'], release: () => client.release(failed) };
    },
    end: () => pool.end(),
  };
}

export function openPostgres(url: string): Database {
  if (!/^postgres(ql)?:\/\//.test(url) || !URL.canParse(url)) {
    throw new InputError('DATABASE_URL is not a PostgreSQL URL. Write it as postgres://USER@HOST/NAME, or unset it.');
  }
  return databaseOn(new Kysely<Tables>({ dialect: new PostgresDialect({ pool: poolAt(url) }) }), 'postgres');
}
