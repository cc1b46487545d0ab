// A day's snapshot is mostly the bars of the day before, so it is stored as what it adds to that one.
import { promisify } from 'node:util';
import { deflate, inflateSync } from 'node:zlib';
import { LRUCache } from 'lru-cache';
import { buildSeries, COLUMNS, type Series } from '../../domain/data/series.js';
import { decodeSnapshot, encodeSnapshot } from '../../domain/data/snapshot-codec.js';
import type { Listing, Snapshot } from '../../domain/data/types.js';
import { digestOf, sha256 } from '../../domain/digest.js';
import type { Snapshots } from '../../ports/store.js';
import type { Database } from './database.js';
import { access, damaged, putBlob } from './model-calls.js';

/** Every node of a run reads the same snapshot, so there is room for those of many small runs, or of four of any size. */
const CACHE_BYTES = 32_000_000;
/** A smaller snapshot is stored as it is. */
const PACKED_FROM_BYTES = 64_000;
/** Reading a snapshot reads all that it builds on, so after this many one is stored whole again. */
const LONGEST_CHAIN = 40;

/** Its first `count` bars are the base's from the place `start` on, and are left out of `series`. */
type Packed = Listing & { shared?: [start: number, count: number] };

function pack(listing: Listing, base: Series | undefined): Packed {
  const { series } = listing;
  const start = base?.day.indexOf(series.day[0] ?? Number.NaN) ?? -1;
  if (base === undefined || start < 0) return listing;
  let count = Math.min(series.day.length, base.day.length - start);
  for (const name of COLUMNS) {
    for (let at = 0; at < count; at++) if (!Object.is(series[name][at], base[name][start + at])) count = at;
  }
  return { ...listing, series: buildSeries((name) => series[name].subarray(count)), shared: [start, count] };
}

function unpack({ shared, ...listing }: Packed, base: Series | undefined): Listing {
  if (shared === undefined || base === undefined) return listing;
  const [start, count] = shared;
  const series = buildSeries((name) => {
    const column = new Float64Array(count + listing.series.day.length);
    column.set(base[name].subarray(start, start + count));
    column.set(listing.series[name], count);
    return column;
  });
  return { ...listing, series };
}

const against = (snapshot: Snapshot, base: Snapshot | undefined, change: typeof pack): Snapshot => ({
  ...snapshot,
  listings: new Map(
    [...snapshot.listings].map(([symbol, one]) => [symbol, change(one, base?.listings.get(symbol)?.series)]),
  ),
});

export function sqlSnapshots(db: Database): Snapshots {
  const cache = new LRUCache<string, Snapshot>({ maxSize: CACHE_BYTES });
  const remember = (hash: string, snapshot: Snapshot, { length }: Uint8Array): Snapshot => {
    cache.set(hash, snapshot, { size: Math.min(length, CACHE_BYTES / 4) });
    return snapshot;
  };

  async function read(hash: string): Promise<Snapshot> {
    const known = cache.get(hash);
    if (known !== undefined) return known;
    const row = await db.sql
      .selectFrom('blobs')
      .select(['content', 'base'])
      .where('hash', '=', hash)
      .executeTakeFirst();
    if (row === undefined) throw damaged(hash);
    const base = row.base ? await read(row.base) : undefined;
    const content = new Uint8Array(row.content);
    try {
      return row.base === null ? decodeSnapshot(content) : against(decodeSnapshot(inflateSync(content)), base, unpack);
    } catch {
      throw damaged(hash);
    }
  }

  async function get(hash: string): Promise<Snapshot> {
    const snapshot = await read(hash);
    if (cache.has(hash)) return snapshot;
    const bytes = encodeSnapshot(snapshot);
    if (sha256(bytes) !== hash) throw damaged(hash);
    return remember(hash, snapshot, bytes);
  }

  async function putPacked(snapshot: Snapshot, hash: string, mayBuildOn = true): Promise<void> {
    // Runs on about as many symbols of one market follow one another.
    const key = `snapshots:${digestOf([snapshot.benchmark, Math.round(Math.log2(snapshot.listings.size))])}`;
    const last = mayBuildOn ? await access(db.sql).get<{ hash: string; depth: number }>(key) : null;
    const base = last && last.depth < LONGEST_CHAIN ? await get(last.hash).catch(() => undefined) : undefined;
    const content = await promisify(deflate)(encodeSnapshot(against(snapshot, base, pack)), { level: 1 });
    const isStored = await db.write(async (tx, seq) => {
      const stamp = async (known: string): Promise<boolean> =>
        Boolean(
          (await tx.updateTable('blobs').set({ put_seq: seq }).where('hash', '=', known).executeTakeFirst())
            .numUpdatedRows,
        );
      if (await stamp(hash)) return true;
      // A prune may have taken the base since it was read.
      if (base && last && !(await stamp(last.hash))) return false;
      await putBlob(tx, seq, content, hash, (base && last?.hash) ?? '');
      await access(tx).set(key, { hash, depth: base && last ? last.depth + 1 : 0 });
      return true;
    });
    if (!isStored) await putPacked(snapshot, hash, false);
  }

  return {
    async put(snapshot): Promise<string> {
      const bytes = encodeSnapshot(snapshot);
      const hash = sha256(bytes);
      if (bytes.length >= PACKED_FROM_BYTES) await putPacked(snapshot, hash);
      else await db.write((tx, seq) => putBlob(tx, seq, bytes, hash));
      remember(hash, snapshot, bytes);
      return hash;
    },
    get,
  };
}
