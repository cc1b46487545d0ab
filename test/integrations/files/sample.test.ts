import { describe, expect, test } from 'vitest';
import { type Bar, barAt } from '../../../src/domain/data/series.js';
import { marketOf } from '../../../src/domain/markets/index.js';
import { toSymbol } from '../../../src/domain/markets/symbol.js';
import { dec } from '../../../src/domain/money.js';
import { sampleSource } from '../../../src/integrations/sample/source.js';
import { historyOf } from '../../support/market.js';

describe.each([
  { id: 'us', stock: 'DEMO01', good: /rise|wins|raises|gains|beats|rallies/ },
  { id: 'krx', stock: '9Z0010', good: /상승|성공|상향|상회|반등/ },
] as const)('the $id sample', ({ id, stock, good }) => {
  const market = marketOf({ market: id, closures: [] });
  const source = sampleSource(1, market);

  async function barsOf(symbol: string | null) {
    const history = await historyOf(source, symbol ?? '');
    if ('error' in history) throw new Error(history.error);
    return Array.from(history.series.day, (_, index) => barAt(history.series, index) as Bar);
  }

  test('has 24 plainly invented stocks in six sectors', async () => {
    const { universe, sectorFunds, latest } = await source.catalog();
    expect(new Set(universe.map(({ symbol }) => toSymbol(symbol, id))).size).toBe(24);
    expect(new Set(universe.map(({ sector }) => sector)).size).toBe(6);
    expect(universe.filter(({ name }) => !name.endsWith('(invented)'))).toEqual([]);
    expect([sectorFunds.length, latest]).toEqual([id === 'us' ? 6 : 0, '2025-06-30']);
    expect(await source.has('AAPL')).toBe(false);
    expect(await historyOf(source, 'AAPL')).toEqual({ error: expect.stringContaining('--data') });
  });

  test('has a sound bar on every trading day', async () => {
    const { universe, sectorFunds, benchmark, volatilityIndex } = await source.catalog();
    for (const symbol of [benchmark, volatilityIndex, ...[...universe, ...sectorFunds].map((each) => each.symbol)]) {
      const bars = await barsOf(symbol);
      expect(bars.map((bar) => bar.date)).toEqual(market.calendar.between('2024-01-02', '2025-12-31'));
      const isSound = ({ open, high, low, close }: Bar) =>
        low > 0 && low <= Math.min(open, close) && high >= Math.max(open, close);
      expect(bars.filter((bar) => !isSound(bar))).toEqual([]);
    }
  });

  test('keeps stock prices on valid ticks and inside the band', async () => {
    for (const { symbol } of (await source.catalog()).universe) {
      const invalid = (await barsOf(symbol)).filter(({ date, open, high, low, close }, index, bars) => {
        const band = market.priceBand(dec(bars[index - 1]?.close ?? open), date);
        const offTick = [open, high, low, close].some((price) => !market.toTick(dec(price), date, 'down').eq(price));
        return offTick || band?.lower.gt(low) || band?.upper.lt(high);
      });
      expect(invalid).toEqual([]);
    }
  });

  test('depends on the seed alone', async () => {
    const again = sampleSource(1, market);
    await again.news((await again.catalog()).universe.map(({ symbol }) => symbol).reverse(), 0, Infinity);
    expect(await historyOf(again, stock)).toEqual(await historyOf(source, stock));
    expect(await again.news([stock], 0, Infinity)).toEqual(await source.news([stock], 0, Infinity));
    expect(await historyOf(sampleSource(2, market), stock)).not.toEqual(await historyOf(source, stock));
  });

  test("has headlines on most days, whose tone follows the day's move", async () => {
    const bars = await barsOf(stock);
    const rose = new Set(
      bars.filter((bar, index) => bar.close > (bars[index - 1]?.close ?? Infinity)).map((bar) => bar.date),
    );
    const { headlines } = await source.news([stock], 0, Infinity);
    const dates = (list: typeof headlines) => list.map((each) => market.calendar.dateAt(each.publishedMs));
    const goodDays = dates(headlines.filter(({ text }) => good.test(text)));
    expect(new Set(dates(headlines)).size).toBeGreaterThan(bars.length * 0.6);
    expect(goodDays.filter((date) => rose.has(date)).length).toBeGreaterThan(goodDays.length * 0.9);
    expect(headlines.filter((each) => each.origin !== 'sample' || !each.source?.startsWith('Invented '))).toEqual([]);
  });
});
