import { PostgresAdapter, sql } from 'kysely';
import { v7 as uuidv7 } from 'uuid';
import { marketOf } from '../../domain/markets/index.js';
import type { Account } from '../../domain/portfolio/account.js';
import { chainHash, type EventDraft, type EventEnvelope, GENESIS_HASH } from '../../domain/runs/event.js';
import type { ChainReport, EventLog } from '../../ports/store.js';
import type { Tables } from './database.js';
import { type Database, parseDoc, readMeta, type Sql, upsertMeta, writeMeta } from './database.js';

const PAGE = 500;

interface Head {
  seq: number;
  hash: string;
}

function parseHead(text: string | null | undefined): Head {
  const [seq, hash] = (text ?? `0:${GENESIS_HASH}`).split(':');
  return { seq: Number(seq), hash: String(hash) };
}

/** Kept apart from the log, so that cutting events off its end shows. */
const headOf = async (tx: Sql): Promise<Head> => parseHead(await readMeta(tx, 'chain_head'));

/** The head, and those of `keys` that the log has, in one round trip. */
async function headAndKnown(tx: Sql, keys: string[]): Promise<Head & { known: Set<string | null> }> {
  const { rows } = await sql<{ head: string | null; key: string | null }>`
    select value as head, null as key from meta where name = 'chain_head'
    union all select null, key from events where key in (${sql.join(keys)})`.execute(tx);
  return { ...parseHead(rows.find(({ head }) => head)?.head), known: new Set(rows.map(({ key }) => key)) };
}

export const envelopeOf = (draft: EventDraft, atMs = Date.now()): EventEnvelope => ({
  event_id: uuidv7(),
  ts: marketOf({ market: draft.market, closures: [] }).calendar.timestamp(atMs),
  event_type: draft.type,
  correlation_id: draft.runId,
  project_id: draft.projectId,
  agent: draft.agent,
  payload: { ...draft.payload },
  schema_version: 'v2',
  idempotency_key: draft.key,
});

/** Where a statement is a round trip under the write lock, the two are one. SQLite has no such form. */
async function extendChain(tx: Sql, rows: Tables['events'][], head: string): Promise<void> {
  const atOnce = tx.getExecutor().adapter instanceof PostgresAdapter;
  const query = atOnce ? tx.with('head', (inner) => upsertMeta(inner, 'chain_head', head)) : tx;
  await query.insertInto('events').values(rows).execute();
  if (!atOnce) await writeMeta(tx, 'chain_head', head);
}

/** Called inside the transaction that makes the change, so that a change and its event are never apart. */
export async function appendEvents(tx: Sql, drafts: EventDraft[]): Promise<void> {
  for (let start = 0; start < drafts.length; start += PAGE) {
    const page = drafts.slice(start, start + PAGE);
    const keys = page.map(({ key }) => key);
    let { seq, hash, known } = await headAndKnown(tx, keys);
    const rows: Tables['events'][] = [];
    for (const draft of page) {
      if (known.has(draft.key)) continue;
      known.add(draft.key);
      const envelope = JSON.stringify(envelopeOf(draft));
      hash = chainHash(hash, envelope);
      rows.push({ seq: ++seq, run_id: draft.runId, key: draft.key, envelope, hash });
    }
    if (rows.length > 0) await extendChain(tx, rows, `${seq}:${hash}`);
  }
}

export async function walkChain(tx: Sql, visit: (event: EventEnvelope) => void): Promise<ChainReport> {
  let [events, head] = [0, GENESIS_HASH];
  const broken = (fault: string): ChainReport => ({ events, head, fault });
  for (;;) {
    const rows = await tx
      .selectFrom('events')
      .selectAll()
      .where('seq', '>', events)
      .orderBy('seq')
      .limit(PAGE)
      .execute();
    if (rows.length === 0) break;
    for (const row of rows) {
      if (Number(row.seq) !== events + 1) return broken(`event ${events + 1} is missing`);
      if (chainHash(head, row.envelope) !== row.hash) return broken(`event ${row.seq} was altered`);
      const event = JSON.parse(row.envelope) as EventEnvelope;
      if (event.correlation_id !== row.run_id || event.idempotency_key !== row.key) {
        return broken(`event ${row.seq} was filed under another run or key`);
      }
      visit(event);
      [events, head] = [events + 1, row.hash];
    }
  }
  const recorded = await headOf(tx);
  if (recorded.seq !== events) return broken(`the log should hold ${recorded.seq} events and holds ${events}`);
  return recorded.hash === head ? { events, head, fault: null } : broken('the last hash is not the recorded one');
}

/** The log only grows, so a repeated question reads only what is new, unless a restore has replaced its end. */
function typeReader(db: Database): EventLog['ofTypes'] {
  const known = new Map<string, Head & { events: EventEnvelope[] }>();
  return (types) =>
    db.read(async (tx) => {
      const [head, kept] = [await headOf(tx), known.get(types.join())];
      const last =
        kept && (await tx.selectFrom('events').select('hash').where('seq', '=', kept.seq).executeTakeFirst());
      const { seq = 0, events = [] } = last?.hash === kept?.hash ? { ...kept } : {};
      // A key holds its event's type, and the index of keys is far smaller than the log.
      const keyed = tx
        .selectFrom('events')
        .select('seq')
        .where(({ or, eb }) => or(types.map((type) => eb('key', 'like', `%:${type}%`))))
        .$if(seq > 0, (query) => query.where('seq', '>', seq));
      const rows = await tx.selectFrom('events').select('envelope').where('seq', 'in', keyed).orderBy('seq').execute();
      const added = rows.map(({ envelope }) => JSON.parse(envelope) as EventEnvelope);
      const all = [...events, ...added.filter(({ event_type }) => types.includes(event_type))];
      known.set(types.join(), { ...head, events: all });
      return all;
    });
}

export const sqlEventLog = (db: Database): EventLog => ({
  append: (events) => db.write((tx) => appendEvents(tx, events)),
  async ofRun(runId): Promise<EventEnvelope[]> {
    const rows = await db.sql
      .selectFrom('events')
      .select('envelope')
      .where('run_id', '=', runId)
      .orderBy('seq')
      .execute();
    return rows.map(({ envelope }) => JSON.parse(envelope) as EventEnvelope);
  },
  ofTypes: typeReader(db),
  async after(seq, { limit, runId }): ReturnType<EventLog['after']> {
    const query = db.sql
      .selectFrom('events')
      .select(['seq', 'envelope'])
      .where('seq', '>', seq)
      .orderBy('seq')
      .limit(limit);
    const rows = await (runId === undefined ? query : query.where('run_id', '=', runId)).execute();
    return rows.map((row) => ({ seq: Number(row.seq), event: JSON.parse(row.envelope) as EventEnvelope }));
  },
  lastSeq: async () => (await headOf(db.sql)).seq,
  verify: (visit) =>
    db.read(async (tx) => ({
      ...(await walkChain(tx, visit)),
      accounts: (await tx.selectFrom('accounts').select('doc').execute()).map(parseDoc<Account>),
    })),
});
