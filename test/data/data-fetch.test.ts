import { existsSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { type FetchRequest, fetchData, fetchTerms } from '../../src/app/data/fetch.js';
import { configSchema } from '../../src/domain/config.js';
import { FIGURES, type Filing } from '../../src/domain/data/filings.js';
import { dataFolder } from '../../src/integrations/live-data/data-folder.js';
import { at, liveApp, quietBars, yahooWith } from '../support/live.js';
import { historyOf } from '../support/market.js';
import { scratch } from '../support/scratch.js';

const BARS = quietBars();
const SPLIT = { date: '2025-03-03', from: 1, to: 4 };

async function rig() {
  const yahoo = await yahooWith({ AAPL: BARS, ACME: BARS, SPY: BARS, XLK: BARS, VIX: BARS });
  const { app, cwd, clock, ports } = await liveApp({ data: { baseUrl: yahoo.url } });
  const path = join(cwd, 'market');
  const fetch = async (symbols: string[], more: Partial<FetchRequest> = {}) =>
    fetchData(app, await fetchTerms(app, { symbols, ...more }), dataFolder(path, 'us'), () => undefined);
  const files = ports.sourceFor(configSchema.parse({ data: { source: 'files', path } }));
  return { yahoo, clock, path, fetch, files, read: (name: string) => readFileSync(join(path, name), 'utf8') };
}

test('the folder reads back as it was fetched, and a second fetch adds to it', async () => {
  const { yahoo, clock, fetch, files, read } = await rig();
  const story = (text: string, time: string) => ({ text, publisher: 'Wire', publishedMs: at(time) });
  yahoo.splits.set('AAPL', [SPLIT]);
  yahoo.names.set('ACME', '=SUM(1,2) "Café"');
  yahoo.news.set('AAPL', [story('First', '06-10 09:00')]);
  const { failed } = await fetch(['AAPL', 'NOPE']);
  expect(failed).toContainEqual({ symbol: 'NOPE', reason: expect.stringContaining('not known') });
  expect(read('bars/AAPL.csv')).toMatch(
    /^date,open,high,low,close,volume,origin,price_basis\n2023-06-12,100,.*,2000000,yahoo,split-adjusted\n/,
  );

  clock.ms = at('06-11 17:00');
  yahoo.news.set('ACME', [story('Second', '06-11 09:00')]);
  for (const _ of [1, 2]) await fetch(['ACME']);
  expect(await files.catalog()).toMatchObject({
    universe: [{ symbol: 'AAPL', sector: 'Technology' }, { name: `'=SUM(1,2) "Café"` }],
    sectorFunds: [{ symbol: 'XLK' }],
    volatilityIndex: 'VIX',
    latest: '2025-06-11',
  });
  expect(await historyOf(files, 'AAPL')).toMatchObject({ splits: [SPLIT] });
  const { headlines } = await files.news(['AAPL', 'ACME'], 0, clock.ms);
  expect(headlines).toMatchObject([{ text: 'First', origin: 'yahoo' }, { text: 'Second' }]);
});

test('a folder that ends before a split has the prices of then', async () => {
  const { yahoo, fetch, read } = await rig();
  yahoo.splits.set('AAPL', [SPLIT]);
  await fetch(['AAPL'], { from: '2025-02-28', to: '2025-03-01' });
  expect(read('bars/AAPL.csv')).toMatch(/^date.*\n2025-02-28,400,.*\n$/);
});

test('a file that was edited stays, and is named', async () => {
  const { clock, path, fetch, read } = await rig();
  await fetch(['AAPL']);
  for (const name of ['bars/AAPL.csv', 'universe.csv']) writeFileSync(join(path, name), 'mine');
  clock.ms = at('06-11 17:00');
  expect((await fetch(['AAPL'])).leftAlone).toEqual(['bars/AAPL.csv', 'universe.csv']);
  expect([read('bars/AAPL.csv'), read('universe.csv')]).toEqual(['mine', 'mine']);
  expect(read('bars/SPY.csv')).toContain('2025-06-11');
  expect(() => dataFolder(path, 'krx')).toThrow('holds us data');
  expect(() => dataFolder(scratch({ 'AAPL.csv': 'mine' }), 'us')).toThrow('would hide');
});

test('with the vendor down, or a bad date, nothing is written', async () => {
  const { yahoo, path, fetch } = await rig();
  yahoo.down = () => true;
  await expect(fetch([])).rejects.toThrow(/Nothing was written.*HTTP 503/);
  await expect(fetch([], { to: '10/06/2025' })).rejects.toThrow('YYYY-MM-DD');
  await expect(fetch([], { from: '2025-07-01' })).rejects.toThrow('earlier date');
  expect(existsSync(path)).toBe(false);
});

test('reports read back with their figures and the time from which they were known', async () => {
  const { path, fetch, files } = await rig();
  await fetch(['AAPL']);
  const figures = Object.fromEntries(FIGURES.map((figure, index) => [figure, index === 1 ? null : 1e9 * (index - 3)]));
  const dates = { endDate: '2025-03-29', filedOn: '2025-05-02', knownMs: at('05-03 00:00') };
  // A share count is believed only where another report agrees with it.
  const both = (['quarter', 'year'] as const).map((period) => ({ period, ...dates, ...figures }) as Filing);
  const filings = new Map([['AAPL', both.reverse()]]);
  dataFolder(path, 'us').putTables({
    universe: [],
    sectorFunds: [],
    splits: new Map(),
    dividends: new Map(),
    rates: [],
    headlines: [],
    filings,
    earnings: new Map([['AAPL', [{ date: '2025-07-31', announced: '2025-05-02' }]]]),
  });
  expect(await files.filings('AAPL')).toEqual(filings.get('AAPL'));
  expect(await files.earnings?.('AAPL')).toEqual([
    { date: '2025-07-31', knownMs: expect.closeTo(at('05-03 00:00'), -1) },
  ]);
});
