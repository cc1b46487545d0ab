import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { sliceSeries } from '../../src/domain/data/series.js';
import type { Listing } from '../../src/domain/data/types.js';
import { quantSignals } from '../../src/domain/strategies/analysis/quant.js';
import { regimeOf } from '../../src/domain/strategies/analysis/regime.js';
import { sectorSignals } from '../../src/domain/strategies/analysis/sector.js';
import { regimeSchema, signalSchema } from '../../src/domain/strategies/analysis/types.js';
import { bars, config, listing, path, scanOf, snapshotOf } from './fixtures.js';

const spy = (closes = path(0)) => listing('SPY', closes, { role: 'benchmark' });
const vix = (...closes: number[]) => listing('VIX', closes, { role: 'volatility' });

describe('the quant analyst', () => {
  const quant = (closes: number[]) => quantSignals(snapshotOf(listing('A', closes)), scanOf('A'))[0];

  test('follows a steady trend either way', () => {
    expect(quant(path(0.003))?.signal).toBeGreaterThan(0.4);
    expect(quant(path(-0.003))?.signal).toBeLessThan(-0.4);
  });

  test('tempers a sudden drop in a trendless market', () => {
    const signal = quant([...Array.from({ length: 260 }, (_, i) => 100 + 2 * Math.sin(i)), 96]);
    expect(signal?.features.adx_14).toBeLessThan(20);
    expect(signal?.features.mean_reversion).toBeGreaterThanOrEqual(0.5);
    expect(signal?.signal).toBeGreaterThan(((signal?.features.trend ?? 0) + (signal?.features.momentum ?? 0)) / 3);
  });

  test('leaves out the 200-day average until it is warm, and is less sure without it', () => {
    const [young, old] = [quant(path(0.003, 0.002, 199)), quant(path(0.003, 0.002, 200))];
    expect(young?.features).not.toHaveProperty('sma_200');
    expect(old?.features).toHaveProperty('sma_200');
    expect(young?.confidence).toBeLessThan(old?.confidence ?? 0);
  });

  test('abstains, with the cause, on a short history or a frozen price', () => {
    expect(quant(path(0.003, 0.002, 49))).toMatchObject({ abstained: true, reason: expect.stringContaining('49') });
    expect(quant(path(0, 0))).toMatchObject({ abstained: true, reason: expect.stringContaining('not moved') });
  });
});

describe('the sector analyst', () => {
  const sector = (...listings: Listing[]) => sectorSignals(snapshotOf(...listings), scanOf('A'), config).signals[0];
  const tech = (symbol: string, drift: number) => listing(symbol, path(drift), { sector: 'Tech' });
  const fund = listing('XLK', path(0.002), { role: 'sector_fund', sector: 'Tech' });

  test('reads the sector fund before the members', () => {
    const signal = sector(tech('A', -0.002), tech('B', -0.002), fund, spy());
    expect(signal?.signal).toBeGreaterThan(0.5);
    expect(signal?.reason).toMatch(/^Tech \(XLK\).*SPY/);
  });

  test('reads the members where there is no fund', () => {
    expect(sector(tech('A', 0.001), tech('B', -0.005), spy())?.signal).toBeLessThan(-0.3);
  });

  test('judges a symbol without peers alone, at lower confidence, and says so', () => {
    const alone = sector(tech('A', 0.002), spy());
    expect(alone?.reason).toContain('judged alone');
    expect(alone?.signal).toBeGreaterThan(0.3);
    expect(alone?.confidence).toBeLessThan(sector(tech('A', 0.002), tech('B', 0.002), spy())?.confidence ?? 0);
  });

  test('compares with the average stock where there is no benchmark, and abstains with nothing to compare', () => {
    expect(sector(tech('A', 0.001), listing('B', path(0.005)))?.signal).toBeLessThan(0);
    expect(sector(tech('A', 0.001), tech('B', 0.005))?.abstained).toBe(true);
  });

  test('halves its signal at a VIX of 40', () => {
    const at = (level: number) => sector(tech('A', 0), fund, spy(), vix(level, level))?.signal ?? 0;
    expect(at(40) / at(18)).toBeCloseTo(0.5, 3);
  });
});

describe('the regime', () => {
  const regime = (...listings: Listing[]) => regimeOf(snapshotOf(...listings), config);

  test.each([
    [12, 'calm'],
    [18, 'normal'],
    [30, 'stressed'],
  ])('at a VIX of %i is %s', (level, label) => {
    expect(regime(spy(), vix(level, level))).toEqual({ label, volatility: level / 100, basis: 'index', breaks: [] });
  });

  test('falls back to the benchmark, then to the stocks, then to nothing', () => {
    const stale = { ...vix(), series: sliceSeries(bars([10, 20, 20]), 0, 2) };
    expect(regime(spy(path(0, 0.02)), stale)).toMatchObject({ label: 'stressed', basis: 'realised', breaks: [] });
    expect(regime(listing('A', path(0, 0.02)))).toEqual(regime(spy(path(0, 0.02))));
    expect(regime()).toBeNull();
  });

  test('breaks on a VIX spike and on a large move, but not on a falling VIX', () => {
    expect(regime(spy([...path(0), 96]), vix(16, 20))?.breaks).toEqual([
      'VIX rose 25.0% in a day, to 20.0; the trigger is 25.0%.',
      'SPY closed -4.0% from the previous close; the trigger is 3.0%.',
    ]);
    expect(regime(spy(), vix(40, 20))?.breaks).toEqual([]);
  });

  test('breaks on a gap that closes during the day', () => {
    const gapped = spy();
    gapped.series.open.fill(95, -1);
    expect(regime(gapped)?.breaks).toEqual([expect.stringContaining('SPY opened -5.2%')]);
  });
});

test('any clean prices give finite signals within range', () => {
  const price = fc.oneof(fc.constant(100), fc.double({ min: 0.01, max: 1e6, noNaN: true }));
  const closes = fc.array(price, { maxLength: 220, size: 'max' });
  fc.assert(
    fc.property(closes, closes, fc.boolean(), (a, b, isBenchmark) => {
      const snapshot = snapshotOf(listing('A', a), listing('B', b, { role: isBenchmark ? 'benchmark' : 'stock' }));
      const scan = scanOf('A', 'B', 'MISSING');
      const { signals, regime } = sectorSignals(snapshot, scan, config);
      const all = [...signals, ...quantSignals(snapshot, scan)];
      expect(signalSchema.array().length(6).parse(all)).toEqual(JSON.parse(JSON.stringify(all)));
      expect(regimeSchema.nullable().parse(regime)).toEqual(regime);
      expect(JSON.stringify([all, regime])).not.toMatch(/NaN|Infinity/);
    }),
  );
});
