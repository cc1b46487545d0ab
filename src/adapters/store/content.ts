import { sha256 } from '../../domain/digest.js';
import { BullpenError } from '../../domain/errors.js';
import type { Texts } from '../../ports/models.js';
import type { DocumentAccess, Documents } from '../../ports/store.js';
import { type Database, parseDoc, type Sql } from './database.js';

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

export const putText = (tx: Sql, seq: number, text: string): Promise<string> => putBlob(tx, seq, Buffer.from(text));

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
