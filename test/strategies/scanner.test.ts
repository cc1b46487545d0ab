import { expect, test } from 'vitest';
import { configSchema } from '../../src/domain/config.js';
import { averageVolume, scanVolume } from '../../src/domain/strategies/analysis/scanner.js';
import { bars, listing, path, snapshotOf } from './fixtures.js';

const traded = (symbol: string, usual: number, today: number, excluded: string | null = null) =>
  listing(symbol, [], { excluded, series: bars(path(0, 0, 30), [...Array(29).fill(usual), today]) });
const snapshot = snapshotOf(
  traded('A', 1e6, 2e6),
  traded('B', 1e6, 3e6),
  traded('C', 1e6, 2e6),
  traded('THIN', 100, 900),
  traded('IDLE', 0, 0),
  traded('BAD', 1e6, 9e6, 'halted'),
);
const universe = [...snapshot.listings.keys()].reverse();
const scan = (held: string[], watchlist: string[]) =>
  scanVolume(snapshot, configSchema.parse({ scanner: { top: 2 } }), { universe, held, watchlist }).map(
    ({ symbol, why, relativeVolume }) => `${symbol} ${why} ${relativeVolume}`,
  );

test('the busiest liquid names come first, and a tie goes by symbol', () => {
  expect(scan([], [])).toEqual(['B volume 3', 'A volume 2']);
});

test('holdings and the watchlist join once each however thin, unless excluded or unknown', () => {
  expect(scan(['THIN', 'A', 'BAD'], ['THIN', 'IDLE', 'NONE', 'IDLE']).slice(2)).toEqual([
    'THIN held 9',
    'IDLE watchlist 0',
  ]);
});

test('average volume covers the last 20 bars, and is 0 with none', () => {
  expect(averageVolume(traded('A', 100, 300).series)).toBe(110);
  expect(averageVolume(bars([]))).toBe(0);
});
