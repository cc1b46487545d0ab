import { join } from 'node:path';
import { expect, onTestFinished, test, vi } from 'vitest';
import { fetchData, fetchTerms } from '../../src/app/data/fetch.js';
import { declareAction } from '../../src/app/portfolio/books.js';
import { configSchema } from '../../src/domain/config.js';
import type { PriceHistory, Split } from '../../src/domain/data/types.js';
import { dayOf } from '../../src/domain/dates.js';
import { equityOf } from '../../src/domain/portfolio/account.js';
import { dataFolder } from '../../src/integrations/live-data/data-folder.js';
import { pricesOn } from '../../src/research/backtest/prices.js';
import { at, liveApp, quietBars, yahooWith } from '../support/live.js';
import { historyOf } from '../support/market.js';
import { fakeAlpacaData } from '../support/vendors/alpaca.js';
import { serveVendor } from '../support/vendors/fake.js';
import { fakeKisData } from '../support/vendors/kis.js';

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

const IDLE = { vote: { buyAbove: 1, sellBelow: -1, rebalanceBand: 1 }, broker: { slippageBps: 0 } };

/** A paper account on Yahoo that has ordered 90 ACME for the open of 10 June. */
async function ordered() {
  const yahoo = await yahooWith({ ACME: flat(100, 100), KID: flat(20, 20), SPY: flat(500, 500) });
  const t = await liveApp(
    { data: { source: 'yahoo', baseUrl: yahoo.url, universe: ['ACME'] }, ...IDLE },
    at('06-09 17:00'),
  );
  await t.run({ kind: 'order', order: { side: 'buy', symbol: 'ACME', quantity: 90 } });
  async function runAt(time: string) {
    t.clock.ms = at(time);
    await t.run({ kind: 'run' });
    return (await t.ports.store.ledger.accounts())[0];
  }
  const change = (date: string, bar: object) =>
    yahoo.bars.set(
      'ACME',
      yahoo.bars.get('ACME').map((one) => (one.date === date ? { ...one, ...bar } : one)),
    );
  return { ...t, yahoo, runAt, change };
}

test.each([
  ['before', 90],
  ['after', undefined],
])("a spin-off that is declared %s Yahoo's is booked counts once", async (when, shares) => {
  const { yahoo, app, runAt } = await ordered();
  await runAt('06-10 17:00');
  yahoo.bars.set('ACME', flat(79.81, 79.81));
  yahoo.splits.set('ACME', [split(DAY, 1000, 1253)]);
  if (when === 'after') await runAt('06-13 17:00');
  await declareAction(
    app,
    { kind: 'spin-off', symbol: 'ACME', date: DAY, into: { symbol: 'KID', from: 1, to: 1 } },
    'ann',
  );
  const account = await runAt('06-16 17:00');
  expect([account.positions.KID?.quantity, equityOf(account).toNumber()]).toEqual([
    shares,
    expect.closeTo(100_000, -2),
  ]);
});

test("a paper order waits for the real open while Yahoo's row is null", async () => {
  const { yahoo, runAt, change } = await ordered();
  change('2025-06-10', { open: 99 });
  yahoo.late.add('ACME');
  expect((await runAt('06-10 17:00')).positions).toEqual({});
  yahoo.late.clear();
  expect((await runAt('06-11 17:00')).positions.ACME.cost).toBe('8910');
});

test("a paper stop that a null row's quote has touched sells at the next open", async () => {
  const { yahoo, runAt, change } = await ordered();
  await runAt('06-10 17:00');
  change('2025-06-11', { open: 80, low: 80 });
  change(DAY, { open: 99.5 });
  yahoo.late.add('ACME');
  expect((await runAt('06-11 17:00')).positions.ACME.quantity).toBe(90);
  yahoo.late.clear();
  expect(Number((await runAt('06-12 17:00')).realised)).toBeCloseTo(-45, 0);
});

test.each([
  { source: 'alpaca', market: 'us', symbol: 'ACME', open: fakeAlpacaData },
  { source: 'kis', market: 'krx', symbol: '005930', open: (nowMs) => fakeKisData({ nowMs }) },
] as const)("$source's bars come with its dividends and splits", async ({ source, market, symbol, open }) => {
  const nowMs = at('06-20 17:00');
  const fake = open(() => nowMs);
  const server = await serveVendor(fake);
  onTestFinished(server.close);
  for (const [name, value] of Object.entries(fake.env)) vi.stubEnv(name, value);
  onTestFinished(() => void vi.unstubAllEnvs());
  const priced = (bar, price) => ({ ...bar, open: price, high: price, low: price, close: price });
  fake.bars.set(
    symbol,
    quietBars(100, market, '2025-05-01').map((bar) => priced(bar, bar.date < DAY ? 5000 : 4500)),
  );
  fake.announce({ kind: 'dividend', symbol, date: DAY, amount: '600' });
  fake.announce({ kind: 'dividend', symbol, date: DAY, amount: '400' });
  fake.announce({ kind: 'split', symbol, date: '2025-06-17', from: 1, to: 2 });
  const { ports } = await liveApp({}, nowMs);
  const config = configSchema.parse({ market, data: { source, baseUrl: server.url }, broker: { live: true } });
  const history = (await historyOf(ports.sourceFor(config), symbol)) as PriceHistory;
  expect(history).toMatchObject({ dividends: [{ date: DAY, amount: 1000 }], notes: [] });
  const { closes } = pricesOn(['2025-06-10', '2025-06-19'].map(dayOf), history);
  expect(closes[1] / closes[0]).toBeCloseTo(1, 9);
});
