import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { type Bar, seriesOf } from '../../../src/domain/data/series.js';
import type { PriceHistory } from '../../../src/domain/data/types.js';
import { dayOf } from '../../../src/domain/dates.js';
import { marketOf } from '../../../src/domain/markets/index.js';
import { pricesOn } from '../../../src/research/backtest/prices.js';
import { historyOf } from '../../support/market.js';
import { hasSharedData, SHARED_DATA, sharedRows } from '../../support/shared.js';
import { sandbox, settingsOf } from './host-rig.js';

const { calendar } = marketOf({ market: 'us', closures: [] });

function growthOf(history: PriceHistory, from: string, to: string) {
  const { closes } = pricesOn(calendar.between(from, to).map(dayOf), history);
  return closes.at(-1) / closes[0];
}

test('buy-and-hold gives the same return on raw prices with their actions as on fully adjusted ones', () => {
  const dates = calendar.between('2025-01-02', '2025-03-31');
  const move = fc.integer({ min: -80, max: 80 }).map((thousandths) => 1 + thousandths / 1000);
  const anyDay = fc.record({
    overnight: move,
    session: move,
    split: fc.option(fc.constantFrom([1, 2], [2, 3], [1, 7], [10, 1], [3, 1]), { freq: 2 }),
    payout: fc.constantFrom(0, 0, 0, 0.004, 0.05),
  });
  const bar = (date: string, open: number, close: number): Bar => {
    return { date, open, close, high: Math.max(open, close), low: Math.min(open, close), volume: 1000 };
  };
  fc.assert(
    fc.property(fc.array(anyDay, { minLength: 1, maxLength: dates.length - 1 }), (days) => {
      const [raw, adjusted] = [[bar(dates[0], 100, 100)], [bar(dates[0], 100, 100)]];
      const [splits, dividends] = [[], []];
      // The holder's shares grow with each split, and with each dividend spent at that day's close.
      let [price, shares] = [100, 1];
      days.forEach(({ overnight, session, split, payout }, at) => {
        const [date, [from, to]] = [dates[at + 1], split ?? [1, 1]];
        const amount = ((price * from) / to) * payout;
        const open = ((price * from) / to - amount) * overnight;
        price = open * session;
        shares *= (to / from) * (1 + amount / price);
        if (split) splits.push({ date, from, to });
        if (amount > 0) dividends.push({ date, amount });
        raw.push(bar(date, open, price));
        adjusted.push(bar(date, open * shares, price * shares));
      });
      const growth = (history: PriceHistory) =>
        growthOf(history, dates[0], dates[days.length]) / ((price * shares) / 100);
      expect(growth({ series: seriesOf(raw), splits, dividends })).toBeCloseTo(1, 9);
      expect(growth({ series: seriesOf(adjusted), splits })).toBeCloseTo(1, 9);
    }),
    { seed: 12 },
  );
});

describe.skipIf(!hasSharedData)('buy-and-hold matches the adjusted close within 0.5%', () => {
  async function compare(folder: string, file: string, column: number, from: string, to: string) {
    const source = sandbox().sourceFor(
      settingsOf({ data: { source: 'files', path: join(SHARED_DATA, folder) } }).config,
    );
    const history = (await historyOf(source, file.replace(/.*\/|\.csv/g, ''))) as PriceHistory;
    const rows = sharedRows(`${folder}/${file}`).filter(([date]) => date >= from && date <= to);
    const [first, last] = [rows[0], rows.at(-1)];
    const wanted = Number(last[column]) / Number(first[column]);
    expect(Math.abs(growthOf(history, first[0], last[0]) / wanted - 1)).toBeLessThan(0.005);
  }

  test('for each fund from 2006 to 2025', async () => {
    const funds = sharedRows('us_funds/universe.csv').map(([symbol]) => symbol);
    expect(funds).toHaveLength(8);
    for (const symbol of funds) await compare('us_funds', `bars/${symbol}.csv`, 6, '2006-01-01', '2025-12-31');
  });

  test.each(['AAPL', 'HLT'])('for %s as quoted, from 2014 to 2020', (symbol) =>
    compare('us_raw', `${symbol}.csv`, 5, '2014-01-01', '2020-12-31'),
  );

  test('for AGG, which returned 21.6% from 2016 to 2025', async () => {
    const { config } = settingsOf({ data: { source: 'files', path: join(SHARED_DATA, 'us_funds') } });
    const history = (await historyOf(sandbox().sourceFor(config), 'AGG')) as PriceHistory;
    expect(growthOf(history, '2016-01-04', '2025-12-31')).toBeCloseTo(1.216, 2);
  });
});
