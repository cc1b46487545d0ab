import { join } from 'node:path';
import { expect, test } from 'vitest';
import { fetchData, fetchTerms } from '../../src/app/data/fetch.js';
import { configSchema } from '../../src/domain/config.js';
import type { PriceHistory, Split } from '../../src/domain/data/types.js';
import { dayOf } from '../../src/domain/dates.js';
import { equityOf } from '../../src/domain/portfolio/account.js';
import { dataFolder } from '../../src/integrations/live-data/data-folder.js';
import { pricesOn } from '../../src/research/backtest/prices.js';
import { at, liveApp, quietBars, yahooWith } from '../support/live.js';
import { historyOf } from '../support/market.js';

const DAY = '2025-06-12';
const flat = (before: number, after: number) =>
  quietBars().map((bar) => {
    const price = bar.date < DAY ? before : after;
    return { ...bar, open: price, high: price * 1.01, low: price * 0.99, close: price };
  });
const split = (date: string, from = 1, to = 2): Split => ({ date, from, to });

test.each<[string, [number, number], Split[], number, number]>([
  ['a split that it has adjusted for', [50, 50], [split(DAY)], 0, 180],
  ['a split that it has not adjusted for', [100, 50], [split(DAY)], 0, 180],
  ['one split on two dates', [50, 50], [split('2025-06-11'), split(DAY)], 0, 180],
  ['a spin-off as a split', [79.81, 79.81], [split(DAY, 1000, 1253)], 0, 90],
  ['a dividend', [100, 85], [], 15, 90],
])('when Yahoo lists %s, a holding neither gains nor loses', async (_what, prices, splits, dividend, quantity) => {
  const yahoo = await yahooWith({ ACME: flat(100, 100), SPY: flat(500, 500), IRX: flat(4, 4) });
  const data = { source: 'yahoo', baseUrl: yahoo.url, universe: ['ACME'] };
  const vote = { buyAbove: 1, sellBelow: -1, rebalanceBand: 1 };
  const { app, cwd, clock, ports, run } = await liveApp({ data, vote, broker: { slippageBps: 0 } }, at('06-09 17:00'));
  await run({ kind: 'order', order: { side: 'buy', symbol: 'ACME', quantity: 90 } });
  clock.ms = at('06-10 17:00');
  await run({ kind: 'run' });

  yahoo.bars.set('ACME', flat(...prices));
  yahoo.splits.set('ACME', splits);
  if (dividend > 0) yahoo.dividends.set('ACME', [{ date: DAY, amount: dividend }]);
  clock.ms = at('06-13 17:00');
  expect(await run({ kind: 'run' })).toMatchObject({ alerts: [], orders: [] });
  const [account] = await ports.store.ledger.accounts();
  expect([account.positions.ACME.quantity, equityOf(account).toNumber()]).toEqual([
    quantity,
    expect.closeTo(100_000, -0.5),
  ]);

  const path = join(cwd, 'market');
  await fetchData(app, await fetchTerms(app, { symbols: ['ACME'] }), dataFolder(path, 'us'), () => undefined);
  for (const config of [app.settings().config, configSchema.parse({ data: { source: 'files', path } })]) {
    const source = ports.sourceFor(config);
    const { closes } = pricesOn(
      ['2025-06-10', '2025-06-13'].map(dayOf),
      (await historyOf(source, 'ACME')) as PriceHistory,
    );
    expect(closes[1] / closes[0]).toBeCloseTo(1, 3);
    expect((await source.rates({ from: DAY, to: DAY })).at(-1).rate).toBe(0.04);
  }
});
