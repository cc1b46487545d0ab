import { readFileSync } from 'node:fs';
import { parse } from 'csv-parse/sync';
import { describe, expect, test } from 'vitest';
import { buildSeries, type Series } from '../../src/domain/data/series.js';
import {
  adx,
  atr,
  bollinger,
  ema,
  macd,
  rsi,
  sma,
  yearlyVolatility,
} from '../../src/domain/strategies/analysis/indicators.js';
import { hasSharedData, SHARED_DATA } from '../support/shared.js';
import { bars, path } from './fixtures.js';

function everyIndicator(series: Series) {
  const { close } = series;
  const [lines, bands] = [macd(close), bollinger(close)];
  return {
    rsi14: rsi(close),
    macd: lines?.line,
    macd_signal: lines?.signal,
    macd_hist: lines?.histogram,
    sma20: sma(close, 20),
    sma50: sma(close, 50),
    sma200: sma(close, 200),
    ema12: ema(close, 12),
    ema20: ema(close, 20),
    ema26: ema(close, 26),
    atr14: atr(series),
    bb_upper: bands?.upper,
    bb_middle: bands?.middle,
    bb_lower: bands?.lower,
    adx14: adx(series),
  };
}

const line = (length: number) => bars(Array.from({ length }, (_, i) => i + 1));

test('on a straight line each indicator takes its closed-form value', () => {
  const near = (value: number) => expect.closeTo(value, 9);
  expect(everyIndicator(line(100))).toMatchObject({
    rsi14: 100,
    macd: near(7),
    macd_hist: near(0),
    sma20: 90.5,
    sma200: undefined,
    ema12: near(94.5),
    atr14: near(1),
    bb_upper: near(90.5 + 2 * Math.sqrt(399 / 12)),
    adx14: near(100),
  });
});

test.each([
  ['rsi14', 15],
  ['atr14', 15],
  ['bb_upper', 20],
  ['ema26', 26],
  ['adx14', 28],
  ['macd', 34],
] as const)('%s is undefined until bar %i', (name, warm) => {
  expect(everyIndicator(line(warm - 1))[name]).toBeUndefined();
  expect(everyIndicator(line(warm))[name]).toBeGreaterThan(0);
});

test('a price that never moved is neither oversold nor trending', () => {
  expect(everyIndicator(bars(path(0, 0)))).toMatchObject({ rsi14: 50, adx14: 0, atr14: 0 });
});

test('daily moves of 1% are about 16% a year', () => {
  expect(yearlyVolatility(bars(path(0, 0.01)).close, 60)).toBeCloseTo(0.01 * Math.sqrt((252 * 60) / 59), 9);
});

describe.skipIf(!hasSharedData)('against TA-Lib', () => {
  const read = (file: string) =>
    parse<Record<string, string>>(readFileSync(`${SHARED_DATA}/${file}`), { columns: true });
  const cases = ['us/AAPL', 'us/GOOGL', 'us/AMZN', 'krx/005930'].flatMap((name) =>
    [Number.POSITIVE_INFINITY, 320].map((window) => [name, window] as const),
  );

  test.each(cases)('%s matches to 1e-6 on every day, from its last %d bars', (name, window) => {
    const [market, symbol] = name.split('/');
    const rows = read(`${market}/bars/${symbol}.csv`);
    const all = buildSeries((column) => Float64Array.from(rows, (row) => Number(row[column])));
    const reference = read(`reference/indicators/${symbol}.csv`);
    const misses = reference.flatMap((row, i) => {
      const known = buildSeries((column) => all[column].subarray(Math.max(0, i + 1 - window), i + 1));
      // A cut history seeds the averages elsewhere. The trace of that shows only where MACD is crossing zero.
      const slack = (key: string) => (i >= window && key.startsWith('macd') ? 1e-10 * Number(row.close) : 0);
      const matches = (key: string, value: number) =>
        Math.abs(value - Number(row[key])) <= Math.max(1e-6 * Math.abs(Number(row[key])), slack(key));
      return Object.entries(everyIndicator(known))
        .filter(([key, value]) => (row[key] === '' ? value !== undefined : !matches(key, Number(value))))
        .map(([key, value]) => `${row.date} ${key}: ${value} for ${row[key]}`);
    });
    expect(reference.length).toBeGreaterThan(1500);
    expect(misses).toEqual([]);
  });
});
