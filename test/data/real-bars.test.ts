import { readdirSync } from 'node:fs';
import { beforeAll, describe, expect, test } from 'vitest';
import type { History } from '../../src/domain/data/types.js';
import { marketOf } from '../../src/domain/markets/index.js';
import { hasSharedData, SHARED_DATA, sharedRows } from '../support/shared.js';
import { flagsOf, freeze, historyOf } from './bars.js';

function load(market: string): Record<string, History> {
  const declared = sharedRows('us/fundamentals/splits.csv');
  const entries = readdirSync(`${SHARED_DATA}/${market}/bars`).map((file) => {
    const symbol = file.replace('.csv', '');
    const bars = sharedRows(`${market}/bars/${file}`).map(([date = '', ...cells]) => {
      const at = (index: number) => Number.parseFloat(cells[index] ?? '');
      return { date, open: at(0), high: at(1), low: at(2), close: at(3), volume: at(4) };
    });
    const splits = declared
      .filter(([name]) => name === symbol)
      .map(([, date = '', from, to]) => ({ date, from: Number(from), to: Number(to) }));
    return [symbol, historyOf(bars, splits)];
  });
  return Object.fromEntries(entries);
}

describe.skipIf(!hasSharedData)('real bars', () => {
  const histories = { us: {}, krx: {} };
  const catalogs = { us: { benchmark: 'SPY', volatilityIndex: 'VIX' }, krx: { benchmark: 'KOSPI' } };
  const run = (market: 'us' | 'krx', asOf: string) =>
    freeze(histories[market], { market, asOf, catalog: catalogs[market] });
  beforeAll(() => {
    Object.assign(histories, { us: load('us'), krx: load('krx') });
  });

  test.each([
    ['us', 'GS', '2026-03-12', /widened.*2026-03-12/],
    ['us', 'SLB', '2026-03-12', /widened.*2026-03-12/],
    ['us', 'VIX', '2022-05-31', /^1 bar on a closed day.*2022-05-30/],
    ['us', 'NFLX', '2022-04-20', /move.*2022-04-20/],
    ['us', 'PLTR', '2024-02-06', /move.*2024-02-06/],
    ['us', 'ORCL', '2025-09-10', /move.*2025-09-10/],
    ['krx', '035720', '2021-04-15', /^3 days halted.*2021-04-14/],
    ['krx', '017670', '2021-11-29', /^24 days halted.*2021-11-26/],
    ['krx', '012450', '2024-09-27', /^18 days halted.*2024-09-26/],
    ['krx', '207940', '2025-11-24', /^17 days halted.*2025-11-21/],
  ] as const)('%s %s is flagged and usable on %s', (market, symbol, asOf, flag) => {
    const result = run(market, asOf);
    expect(flagsOf(result, symbol)).toContainEqual(expect.stringMatching(flag));
    expect([result.snapshot.listings.get(symbol)?.excluded, result.errors]).toEqual([null, []]);
  });

  test.each([
    ['035720', '2021-04-13'],
    ['017670', '2021-11-26'],
    ['012450', '2024-08-29'],
    ['207940', '2025-11-03'],
  ])('%s is excluded while halted on %s', (symbol, asOf) => {
    const { excluded, errors } = run('krx', asOf);
    expect(excluded).toContainEqual({ symbol, reason: `Trading is halted on ${asOf}.` });
    expect(errors).toEqual([]);
  });

  test.each([
    ['us', ['GS', 'SLB']],
    ['krx', ['003490', '006400', '012450', '017670', '034020', '035720', '068270', '096770']],
  ] as const)('no %s date ends a run or changes a basis, and every rounding fault is found', (market, rounded) => {
    const days = marketOf({ market, closures: [] }).calendar.between('2020-04-01', '2026-03-12');
    const results = days.filter((_, index) => (days.length - 1 - index) % 25 === 0).map((asOf) => run(market, asOf));
    const flagged = (pattern: RegExp) =>
      new Set(
        results.flatMap(({ flags }) => flags.filter(({ reason }) => pattern.test(reason)).map(({ symbol }) => symbol)),
      );
    expect(results.flatMap(({ errors }) => errors)).toEqual([]);
    expect(flagged(/widened/)).toEqual(new Set(rounded));
    expect(flagged(/split|missing|cell|far outside/)).toEqual(new Set());
  });
});
