import { sha256 } from '../../domain/digest.js';
import { BullpenError } from '../../domain/errors.js';
import type { Charge, ModelCall } from '../../domain/team/call.js';
import type { ModelCalls, Spending, Texts } from '../../ports/models.js';
import type { DocumentAccess, Documents } from '../../ports/store.js';
import { type Database, parseDoc, type Sql } from './database.js';
import { appendEvents } from './events.js';

/** Known content is stamped anew, which keeps a prune from taking it before the caller's step names it. */
export async function putBlob(
  tx: Sql,
  seq: number,
  bytes: Uint8Array,
  hash = sha256(bytes),
  base: string | null = null,
): Promise<string> {
  const known = await tx.updateTable('blobs').set({ put_seq: seq }).where('hash', '=', hash).executeTakeFirst();
  const content = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  if (!known.numUpdatedRows) await tx.insertInto('blobs').values({ hash, content, put_seq: seq, base }).execute();
  return hash;
}

export const damaged = (hash: string): BullpenError =>
  new BullpenError('bad_snapshot', `The content ${hash} is missing or altered. Restore the store from a backup.`);

async function getBlob(tx: Sql, hash: string): Promise<Uint8Array> {
  const row = await tx.selectFrom('blobs').select('content').where('hash', '=', hash).executeTakeFirst();
  const bytes = new Uint8Array(row?.content ?? []);
  if (sha256(bytes) === hash) return bytes;
  throw damaged(hash);
}

const putText = (tx: Sql, seq: number, text: string): Promise<string> => putBlob(tx, seq, Buffer.from(text));

export const sqlTexts = (db: Database): Texts => ({
  put: (text) => db.write((tx, seq) => putText(tx, seq, text)),
  get: async (hash) => Buffer.from(await getBlob(db.sql, hash)).toString(),
});

export const access = (tx: Sql): DocumentAccess => ({
  async get<T>(key: string): Promise<T | null> {
    const row = await tx.selectFrom('documents').select('doc').where('key', '=', key).executeTakeFirst();
    return row === undefined ? null : parseDoc<T>(row);
  },
  async set(key, value): Promise<void> {
    const doc = JSON.stringify(value);
    await tx
      .insertInto('documents')
      .values({ key, doc })
      .onConflict((conflict) => conflict.column('key').doUpdateSet({ doc }))
      .execute();
  },
});

export const sqlDocuments = (db: Database): Documents => ({
  get: access(db.sql).get,
  transact: (work) => db.write((tx) => work(access(tx))),
});

async function spending(tx: Sql, column: 'run_id' | 'project_day', value: string): Promise<Spending> {
  const charged = async (outAfterMs: number): Promise<Charge> => {
    const row = await tx
      .selectFrom('model_calls')
      .select(({ fn }) => [fn.countAll().as('calls'), fn.sum('tokens').as('tokens'), fn.sum('cost_micros').as('cost')])
      .where(column, '=', value)
      .where('out_until_ms', '>', outAfterMs)
      .executeTakeFirstOrThrow();
    return { calls: Number(row.calls), tokens: Number(row.tokens), costMicros: Number(row.cost) };
  };
  return { total: await charged(-1), inFlight: await charged(Date.now()) };
}

const changing = (call: ModelCall): { tokens: number; cost_micros: number; out_until_ms: number; doc: string } => ({
  tokens: call.charge.tokens,
  cost_micros: call.charge.costMicros,
  out_until_ms: call.ending === null ? call.deadlineMs : 0,
  doc: JSON.stringify(call),
});

async function read(tx: Sql, key: string): Promise<ModelCall | null> {
  const row = await tx.selectFrom('model_calls').select('doc').where('key', '=', key).executeTakeFirst();
  return row === undefined ? null : parseDoc<ModelCall>(row);
}

export const sqlModelCalls = (db: Database): ModelCalls => ({
  get: (key) => read(db.sql, key),

  begin: (call, texts, refuse) =>
    db.write(async (tx, seq) => {
      if ((await read(tx, call.key)) !== null) return 'taken';
      const projectDay = `${call.projectId}/${call.day}`;
      const objection = refuse({
        run: await spending(tx, 'run_id', call.runId),
        day: await spending(tx, 'project_day', projectDay),
      });
      if (objection !== undefined) return objection;
      for (const text of texts) await putText(tx, seq, text);
      await tx
        .insertInto('model_calls')
        .values({ key: call.key, seq, run_id: call.runId, project_day: projectDay, ...changing(call) })
        .execute();
      return undefined;
    }),

  end: (call, texts, event) =>
    db.write(async (tx, seq) => {
      // A call that was given up for lost may still be answered. Nothing replaces an answer.
      if ((await read(tx, call.key))?.ending?.reply) return;
      for (const text of texts) await putText(tx, seq, text);
      await tx.updateTable('model_calls').set(changing(call)).where('key', '=', call.key).execute();
      await appendEvents(tx, [event]);
    }),

  ofRun: async (runId) =>
    (await db.sql.selectFrom('model_calls').select('doc').where('run_id', '=', runId).orderBy('seq').execute()).map(
      parseDoc<ModelCall>,
    ),
});
