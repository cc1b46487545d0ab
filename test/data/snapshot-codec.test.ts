import { expect, test } from 'vitest';
import { decodeSnapshot, encodeSnapshot } from '../../src/domain/data/snapshot-codec.js';
import { freeze, historyOf, splitAt, steadyBars } from './bars.js';

const { snapshot } = freeze(
  {
    SPY: historyOf(steadyBars()),
    ACME: historyOf(splitAt(steadyBars(70), '2025-05-06', 3), [{ date: '2025-05-06', from: 1, to: 3 }]),
    GONE: { error: '파일이 없습니다' },
  },
  { catalog: { benchmark: 'SPY' } },
);
const bytes = encodeSnapshot(snapshot);

test.each([0, 1, 2, 3, 4, 5, 6, 7])('a snapshot is read back from a buffer at offset %i, as a copy', (offset) => {
  const stored = Buffer.concat([Buffer.alloc(offset), bytes]).subarray(offset);
  const decoded = decodeSnapshot(stored);
  stored.fill(0);
  expect(decoded).toEqual(snapshot);
});

test('equal snapshots give equal bytes, whatever their order', () => {
  expect(encodeSnapshot(decodeSnapshot(bytes))).toEqual(bytes);
  expect(encodeSnapshot({ ...snapshot, listings: new Map([...snapshot.listings].reverse()) })).toEqual(bytes);
});

test('another format or a cut snapshot is refused', () => {
  expect(() => decodeSnapshot(bytes.with(0, 9))).toThrow('format 9');
  for (const length of [3, 20, bytes.length - 8]) {
    expect(() => decodeSnapshot(bytes.subarray(0, length))).toThrow('cannot be read');
  }
});
