import { LRUCache } from 'lru-cache';
import { decodeSnapshot, encodeSnapshot } from '../../domain/data/snapshot-codec.js';
import type { Snapshot } from '../../domain/data/types.js';
import { sha256 } from '../../domain/digest.js';
import { BullpenError } from '../../domain/errors.js';
import type { Texts } from '../../ports/models.js';
import type { DocumentAccess, Documents, Snapshots } from '../../ports/store.js';
import { type Database, parseDoc, type Sql } from './database.js';

/** Known content is stamped anew, which keeps a prune from taking it before the caller's step names it. */
async function putBlob(tx: Sql, seq: number, bytes: Uint8Array, hash = sha256(bytes)): Promise<string> {
  const known = await tx.updateTable('blobs').set({ put_seq: seq }).where('hash', '=', hash).executeTakeFirst();
  const content = Buffer.from(bytes.buffer, bytes.byteOffset, bytes.byteLength);
  if (!known.numUpdatedRows) await tx.insertInto('blobs').values({ hash, content, put_seq: seq }).execute();
  return hash;
}

async function getBlob(tx: Sql, hash: string): Promise<Uint8Array> {
  const row = await tx.selectFrom('blobs').select('content').where('hash', '=', hash).executeTakeFirst();
  const bytes = new Uint8Array(row?.content ?? []);
  if (sha256(bytes) === hash) return bytes;
  throw new BullpenError('bad_snapshot', `The content ${hash} is missing or altered. Restore the store from a backup.`);
}

export const putText = (tx: Sql, seq: number, text: string): Promise<string> => putBlob(tx, seq, Buffer.from(text));

export const sqlTexts = (db: Database): Texts => ({
  put: (text) => db.write((tx, seq) => putText(tx, seq, text)),
  get: async (hash) => Buffer.from(await getBlob(db.sql, hash)).toString(),
});

/** Every node of a run reads the same snapshot, so there is room for those of many small runs, or of four of any size. */
const CACHE_BYTES = 32_000_000;

export function sqlSnapshots(db: Database): Snapshots {
  const cache = new LRUCache<string, Snapshot>({ maxSize: CACHE_BYTES });
  const remember = (hash: string, snapshot: Snapshot, { length }: Uint8Array): Snapshot => {
    cache.set(hash, snapshot, { size: Math.min(length, CACHE_BYTES / 4) });
    return snapshot;
  };
  const read = (hash: string, bytes: Uint8Array): Snapshot => remember(hash, decodeSnapshot(bytes), bytes);
  return {
    async put(snapshot): Promise<string> {
      const bytes = encodeSnapshot(snapshot);
      const hash = sha256(bytes);
      await db.write((tx, seq) => putBlob(tx, seq, bytes, hash));
      remember(hash, snapshot, bytes);
      return hash;
    },
    get: async (hash) => cache.get(hash) ?? read(hash, await getBlob(db.sql, hash)),
  };
}

const access = (tx: Sql): DocumentAccess => ({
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
