import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { sql } from 'kysely';
import { dayOf } from '../../domain/dates.js';
import { BullpenError } from '../../domain/errors.js';
import { dec, fractionOf, greatest, sum, ZERO } from '../../domain/money.js';
import { type Account, ownEquityOf, type Position, profitOf } from '../../domain/portfolio/account.js';
import { type Books, NO_BOOKS } from '../../domain/portfolio/books.js';
import { ENTRY_TYPES, replayEntry } from '../../domain/portfolio/entries.js';
import type { EventEnvelope } from '../../domain/runs/event.js';
import { type Database, type Dialect, parseDoc, readMeta, type Sql, writeMeta } from './database.js';

/** The books that the log gives for an account, without the fills that are still ahead of it. */
function replayed({ id, pending }: Account, events: EventEnvelope[]): Books | undefined {
  const isAhead = ({ event_type, payload }: EventEnvelope): boolean =>
    event_type === 'FILL_BOOKED' && pending.some(({ key, atMs }) => key === payload.key && atMs === payload.atMs);
  const books = new Map<string, Books>();
  try {
    for (const event of events) if (event.payload.account === id && !isAhead(event)) replayEntry(books, event);
  } catch {
    // A damaged log must not keep the store shut, or nothing could be stopped. `audit` reports it.
    return undefined;
  }
  return books.get(id);
}

function withLots({ blocked: _frozen, ...old }: Account & { blocked?: unknown }, log: Books | undefined): Account {
  const symbols = Object.keys({ ...old.positions, ...log?.positions });
  const agrees = symbols.every((symbol) => old.positions[symbol]?.quantity === log?.positions[symbol]?.quantity);
  const books = log && agrees ? log : undefined;
  const positions = Object.entries(old.positions).map(([symbol, held]): [string, Position] => {
    const { quantity, price, priceDate: date } = held;
    const { cost, lots } = books?.positions[symbol] ?? {
      ...held,
      lots: [{ id: symbol, date, quantity, cost: held.cost }],
    };
    // On paper the price is a close, so a later change of that close shows a split.
    const close: [number, number] = [dayOf(date), Number(price)];
    const basis = old.id.split('/')[2] === 'paper' && { basis: { date, closes: [close, close] } };
    return [symbol, { ...held, cost, lots, payout: '0', since: date, ...basis }];
  });
  const account: Account = {
    ...NO_BOOKS,
    ...old,
    ...(books && { realised: books.realised, realisedBy: books.realisedBy, actions: books.actions }),
    positions: Object.fromEntries(positions),
    nonTrade: { cash: '0', shares: {} },
    benchmark: null,
    jumps: {},
    closeOnly: true,
  };
  const [equity, profit] = [ownEquityOf(account), profitOf(account)];
  const flows = books?.flows ?? [{ date: old.asOf, amount: equity.minus(profit).toString() }];
  // The equity at each flow was not kept, so the return so far is the profit on all that was paid in.
  const paidIn = sum(flows.map(({ amount }) => greatest(ZERO, dec(amount))));
  return {
    ...account,
    flows,
    growth: { factor: paidIn.eq(0) ? 1 : 1 + fractionOf(profit, paidIn), base: equity.toString() },
  };
}

/** Gives each account its lots and cash flows, which the log has always had. The log itself stays as it is. */
async function addLots(tx: Sql): Promise<void> {
  const isEntry = sql.join(
    ENTRY_TYPES.map((type) => sql`envelope like ${`%"event_type":"${type}"%`}`),
    sql` or `,
  );
  const { rows } = await sql<{ doc: string }>`select envelope as doc from events where ${isEntry} order by seq`.execute(
    tx,
  );
  const events = rows.map(parseDoc<EventEnvelope>);
  for (const row of await tx.selectFrom('accounts').select('doc').execute()) {
    const old = parseDoc<Account>(row);
    const doc = JSON.stringify(withLots(old, replayed(old, events)));
    await tx.updateTable('accounts').set({ doc }).where('id', '=', old.id).execute();
  }
}

const run = async (tx: Sql, ...statements: string[]): Promise<void> => {
  for (const statement of statements) await sql.raw(statement).execute(tx);
};

const field = (dialect: Dialect, name: string): string => `${dialect === 'sqlite' ? 'doc' : 'doc::json'} ->> '${name}'`;

/** Version N is the Nth entry. Add to the end; a released entry never changes. */
const MIGRATIONS: ((tx: Sql, dialect: Dialect) => Promise<void>)[] = [
  async (tx, dialect) => {
    await run(
      tx,
      `create table events (seq bigint primary key, run_id text not null, key text not null unique,
        envelope text not null, hash text not null)`,
      'create index events_by_run on events (run_id, seq)',
      `create table runs (run_id text primary key, seq bigint not null, status text not null, outcome text,
        approved_digest text, closed integer not null, doc text not null)`,
      'create index runs_by_age on runs (seq)',
      'create index runs_not_closed on runs (closed, status)',
      `create table steps (run_id text not null, step integer not null, key text not null, doc text not null,
        primary key (run_id, step), unique (run_id, key))`,
      `create table blobs (hash text primary key, content ${dialect === 'sqlite' ? 'blob' : 'bytea'} not null)`,
      'create table accounts (id text primary key, seq bigint not null, doc text not null)',
      `create table orders (key text primary key, seq bigint not null, account_id text not null, run_id text not null,
        current_until text not null, doc text not null)`,
      'create index orders_current on orders (account_id, current_until)',
      'create index orders_by_run on orders (run_id)',
      'create table documents (key text primary key, doc text not null)',
    );
    await writeMeta(tx, 'store_id', randomUUID());
  },
  (tx) =>
    run(
      tx,
      `create table model_calls (key text primary key, seq bigint not null, run_id text not null,
        project_day text not null, tokens bigint not null, cost_micros bigint not null, out_until_ms bigint not null,
        doc text not null)`,
      'create index model_calls_by_run on model_calls (run_id, out_until_ms, tokens, cost_micros)',
      'create index model_calls_by_day on model_calls (project_day, out_until_ms, tokens, cost_micros)',
    ),
  (tx) =>
    run(
      tx,
      `create table memories (id text primary key, seq bigint not null, realm text not null, stage text not null,
        known_ms bigint not null, episode text unique, forgotten integer not null, doc text not null)`,
      'create index memories_by_realm on memories (realm, stage, known_ms)',
    ),
  (tx) => run(tx, 'create index orders_unended on orders (current_until)'),
  (tx, dialect) =>
    run(
      tx,
      "alter table runs add column thread_id text not null default ''",
      "alter table runs add column kind text not null default ''",
      `update runs set thread_id = ${field(dialect, 'threadId')}, kind = ${field(dialect, 'kind')}`,
      'create index runs_by_thread on runs (thread_id, seq)',
      'create index runs_by_kind on runs (kind, seq, status)',
      'create index runs_by_status on runs (status, seq, kind)',
    ),
  (tx) => run(tx, 'alter table blobs add column put_seq bigint not null default 0'),
  async (tx) => {
    await run(tx, 'alter table blobs add column base text');
    await addLots(tx);
  },
];

async function versionOf(tx: Sql): Promise<number> {
  const version = Number(await readMeta(tx, 'version'));
  if (version <= MIGRATIONS.length) return version;
  throw new BullpenError(
    'store_too_new',
    `The store is at version ${version} and this Bullpen knows ${MIGRATIONS.length}. Upgrade Bullpen to open it.`,
  );
}

/** Kysely's migrator takes no lock on SQLite, and several commands may open a new home at once. */
export async function migrate(db: Database): Promise<void> {
  // Two PostgreSQL sessions can both find the table missing. The one that loses finds it on a second try.
  const makeMeta = (): Promise<void> =>
    db.read((tx) => run(tx, 'create table if not exists meta (name text primary key, value text not null)'));
  await makeMeta().catch((error: unknown) => (error instanceof BullpenError ? Promise.reject(error) : makeMeta()));
  if ((await versionOf(db.sql)) === MIGRATIONS.length) return;
  const seed = "insert into meta values ('writes', '0') on conflict do nothing";
  await (db.dialect === 'sqlite' ? db.read((tx) => run(tx, seed)) : run(db.sql, seed));
  await db.write(async (tx) => {
    for (const migration of MIGRATIONS.slice(await versionOf(tx))) await migration(tx, db.dialect);
    await writeMeta(tx, 'version', String(MIGRATIONS.length));
  });
}

/** Runs and schedules name their config and their data by path. When the folder has moved, those paths move with it. */
export async function followMove(db: Database, home: string): Promise<void> {
  const before = await readMeta(db.sql, 'home');
  if (before === home) return;
  await db.write(async (tx) => {
    await writeMeta(tx, 'home', home);
    if (before === null || existsSync(before)) return;
    let [from, to] = [before, home];
    // The home lies in the folder that was renamed, unless it has a place of its own.
    if (basename(from) === basename(to) && !existsSync(dirname(from))) [from, to] = [dirname(from), dirname(to)];
    for (const ending of ['/', '"']) {
      const spelt = (path: string): string => JSON.stringify(path).slice(0, -1) + ending;
      for (const table of ['runs', 'documents']) {
        const [old, now] = [spelt(from), spelt(to)];
        await sql`update ${sql.table(table)} set doc = replace(doc, ${old}, ${now}) where instr(doc, ${old}) > 0`.execute(
          tx,
        );
      }
    }
  });
}
