import { join } from 'node:path';
import { expect, test } from 'vitest';
import { buildSeries } from '../../../src/domain/data/series.js';
import type { Snapshot } from '../../../src/domain/data/types.js';
import { openDatabase, openStore } from '../../../src/platform/store/index.js';
import { dropBlobs } from '../../../src/platform/store/prune/index.js';
import { scratch } from '../../support/scratch.js';

/** A window of 300 days that moves on by one. From day 5 the first symbol's past is adjusted. */
function snapshotOn(day: number): Snapshot {
  const listings = Array.from({ length: 20 }, (_, index) => {
    const value = (at: number) => (50 + Math.sin((day + at) * (index + 1))) * (index === 0 && day >= 5 ? 0.99 : 1);
    const series = buildSeries((name) =>
      Float64Array.from({ length: 300 }, (_, at) => (name === 'day' ? day + at : value(at) + name.charCodeAt(0))),
    );
    return {
      symbol: `S${index + 10}`,
      name: '',
      sector: null,
      role: 'stock' as const,
      splits: [],
      excluded: null,
      series,
    };
  });
  return {
    asOf: String(day),
    decisionMs: day,
    benchmark: null,
    volatilityIndex: null,
    sectorFunds: [],
    listings: new Map(listings.map((one) => [one.symbol, one])),
  };
}

test('each bar is stored about once, and a snapshot reads back whole after those that it builds on are released', async () => {
  const file = join(scratch(), 'store.db');
  const store = await openStore(file);
  const hashes = [];
  for (let day = 0; day < 10; day++) hashes.push(await store.snapshots.put(snapshotOn(day)));
  await store.close();

  const db = await openDatabase(file);
  const sizes = async () =>
    (await db.sql.selectFrom('blobs').select('content').execute()).map(({ content }) => content.byteLength);
  expect((await sizes()).reduce((a, b) => a + b)).toBeLessThan(20 * 300 * 48);
  const released = new Map(hashes.filter((_, day) => day !== 7).map((hash) => [hash, 'snapshots' as const]));
  await dropBlobs(db, released, { seq: 1e9, run_id: null }, {}, { removed: { snapshots: { count: 0, bytes: 0 } } });
  expect(await sizes()).toHaveLength(8);
  await db.sql.destroy();

  const again = await openStore(file);
  expect(await again.snapshots.get(hashes[7])).toEqual(snapshotOn(7));
  expect(await again.snapshots.get(await again.snapshots.put(snapshotOn(10)))).toEqual(snapshotOn(10));
  await again.close();
});
