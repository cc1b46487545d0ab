import { setTimeout as sleep } from 'node:timers/promises';
import { Kysely, type SqliteDatabase, SqliteDialect, type SqliteStatement } from 'kysely';
import Libsql from 'libsql';
import { BullpenError, messageOf, UnavailableError } from '../../domain/errors.js';
import type { Tables } from './database.js';
import { type Database, databaseOn, LOCK_TIMEOUT_MS } from './database.js';

function explain(error: unknown, file: string): unknown {
  const code = String((error as { code?: unknown } | null)?.code);
  const unavailable = (cause: string, cure: string): UnavailableError =>
    new UnavailableError('store_unavailable', `The store ${file} ${cause}, so nothing was written. ${cure}`);
  if (code.startsWith('SQLITE_BUSY')) return unavailable('is locked', 'Close the other program that has it open.');
  // The driver gives no code when it cannot open a file.
  if (/^SQLITE_(FULL|IOERR|READONLY|CANTOPEN)/.test(code) || /Unable to open/.test(messageOf(error))) {
    const full = unavailable(`cannot be written (${messageOf(error)})`, 'Check free disk space and permissions.');
    return Object.assign(full, { cause: error });
  }
  if (!/^SQLITE_(NOTADB|CORRUPT)/.test(code)) return error;
  const message = `The store ${file} is damaged (${messageOf(error)}). Restore a backup with "bullpen store restore".`;
  return Object.assign(new BullpenError('store_damaged', message), { cause: error });
}

type Connection = SqliteDatabase & Pick<Libsql.Database, 'exec'>;

/** Every statement's failure is explained, inside a transaction or not. */
function explaining(connection: Connection, file: string): SqliteDatabase {
  const attempt = <T>(work: () => T): T => {
    try {
      return work();
    } catch (error) {
      throw explain(error, file);
    }
  };
  return {
    close: () => connection.close(),
    prepare(text): SqliteStatement {
      const statement = attempt(() => connection.prepare(text));
      // The driver leaves a prepared statement open when it gives up on the lock. Until that is garbage collected, the
      // connection reads only that moment, blind to a kill, and can write nothing. So the wait goes through `exec`.
      const run: SqliteStatement['run'] = (values) => {
        if (text !== 'begin immediate') return statement.run(values);
        connection.exec(text);
        return { changes: 0, lastInsertRowid: 0 };
      };
      return {
        reader: statement.reader,
        all: (values) => attempt(() => statement.all(values)),
        run: (values) => attempt(() => run(values)),
        iterate: (values) => statement.iterate(values),
      };
    },
  };
}

/** Switching a new file to WAL does not wait for another process that is doing the same. */
const SWITCH_PATIENCE_MS = 2000;

async function connect(file: string): Promise<SqliteDatabase> {
  let connection: Libsql.Database | undefined;
  for (const untilMs = Date.now() + SWITCH_PATIENCE_MS; ; await sleep(20)) {
    try {
      connection ??= new Libsql(file);
      // FULL, because a claim that a power cut undid could be sent again.
      connection.exec(`pragma busy_timeout = ${LOCK_TIMEOUT_MS}; pragma journal_mode = wal; pragma synchronous = full`);
      return explaining(connection as unknown as Connection, file);
    } catch (error) {
      const explained = explain(error, file);
      if (Date.now() > untilMs || !(explained instanceof UnavailableError)) throw explained;
    }
  }
}

export async function openSqlite(file: string): Promise<Database> {
  return databaseOn(new Kysely<Tables>({ dialect: new SqliteDialect({ database: await connect(file) }) }), 'sqlite');
}
