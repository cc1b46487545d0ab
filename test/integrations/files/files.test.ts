import { rmSync, truncateSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import iconv from 'iconv-lite';
import { describe, expect, test } from 'vitest';
import { dateOf, dayOf } from '../../../src/domain/dates.js';
import { InputError } from '../../../src/domain/errors.js';
import { marketOf } from '../../../src/domain/markets/index.js';
import { newsTimeReader } from '../../../src/integrations/files/news.js';
import { filesSource } from '../../../src/integrations/files/source.js';
import { historyOf } from '../../support/market.js';
import { scratch } from '../../support/scratch.js';
import { hasSharedData, SHARED_DATA } from '../../support/shared.js';

const us = marketOf({ market: 'us', closures: [] });
const krx = marketOf({ market: 'krx', closures: [] });
const bars = (date = '2025-01-10', close = '10') => `date,open,high,low,close,volume\n${date},10,10,10,${close},5\n`;
const row = (published_at: unknown, symbol: unknown = 'A') => JSON.stringify({ published_at, symbol, headline: 'Up' });
const SPLITS = 'symbol,execution_date,split_from,split_to\n';

describe('the catalog', () => {
  test('without universe.csv holds every file but the benchmark, VIX and the funds', async () => {
    const folder = scratch({
      'brk.b.CSV': bars('2025-01-15'),
      'SPY.csv': `${bars()}2025-01-13,,,,,\n`,
      'VIX.csv': bars(),
      'XLK.csv': bars(),
      '._A.csv': '',
      'sector_etfs.csv': 'symbol,sector\nXLK,Tech\n',
    });
    expect(await filesSource(folder, us).catalog()).toEqual({
      universe: [{ symbol: 'BRK-B', name: 'BRK-B', sector: null }],
      benchmark: 'SPY',
      volatilityIndex: 'VIX',
      sectorFunds: [{ symbol: 'XLK', sector: 'Tech' }],
      latest: '2025-01-10',
    });
  });

  test('without a benchmark is dated by the latest stock', async () => {
    const folder = scratch({
      'A.csv': bars(),
      'B.csv': bars('2025-01-13'),
      'C.csv': '',
      'VIX.csv': bars('2025-01-20'),
    });
    expect(await filesSource(folder, us).catalog()).toMatchObject({ benchmark: null, latest: '2025-01-13' });
  });

  test('pads Korean codes that a spreadsheet shortened', async () => {
    const folder = scratch({
      'bars/005930.csv': bars(),
      'bars/000660.csv': bars(),
      'universe.csv': iconv.encode('symbol,name,sector\n5930,가나전자,\n', 'cp949'),
      'news.jsonl': row('2025-01-10 09:00', 5930),
    });
    const source = filesSource(folder, krx);
    expect((await source.catalog()).universe).toEqual([{ symbol: '005930', name: '가나전자', sector: null }]);
    expect([await source.has('000660'), await source.has('000270')]).toEqual([true, false]);
    expect((await source.news(['005930'], 0, Infinity)).headlines).toEqual([
      { symbol: '005930', text: 'Up', source: null, origin: 'news', publishedMs: Date.parse('2025-01-10T00:00Z') },
    ]);
  });

  test.each<[string, Record<string, string>, string, string]>([
    ['a missing folder', {}, 'gone', 'does not exist. Point --data'],
    ['an empty folder', {}, '', 'holds no bar files'],
    ['only a workbook', { 'A.xlsx': 'PK\x03\x04' }, '', 'save the sheet as CSV'],
    ['the other market', { '005930.csv': bars(), 'KOSPI.csv': bars() }, '', 'Pass --market krx'],
    ['only unreadable bars', { 'A.csv': bars('soon') }, '', 'A.csv line 2'],
    ['a universe at odds with itself', { 'A.csv': bars(), 'universe.csv': 'symbol,sector\nA,x\nA,y' }, '', 'line 3'],
    ['a quote that swallows a row', { 'A.csv': bars(), 'universe.csv': 'symbol,name\nA,"a\nB,"b"' }, '', 'line 2'],
    ['a split to no shares', { 'A.csv': bars(), 'fundamentals/splits.csv': `${SPLITS}A,2025-01-10,1,0` }, '', '"0"'],
  ])('refuses %s', async (_, files, path, message) => {
    const catalog = filesSource(join(scratch(files), path), us).catalog();
    await expect(catalog).rejects.toThrow(InputError);
    await expect(catalog).rejects.toThrow(message);
  });
});

describe('history', () => {
  test('a bad, doubled, misnamed or missing file is an error for that symbol alone', async () => {
    const files = { 'A.csv': bars(), 'B.csv': bars('2025-01-10', 'x'), 'C-B.csv': bars(), 'C.B.csv': bars() };
    const source = filesSource(scratch({ ...files, 'my stock picks 2.0.csv': bars() }), us);
    const symbols = [...(await source.catalog()).universe.map(({ symbol }) => symbol), 'E'];
    expect([...(await source.histories(symbols)).values()]).toMatchObject([
      { series: { close: Float64Array.of(10) } },
      { error: expect.stringContaining('B.csv line 2: close "x" is not a number. Write') },
      { error: expect.stringContaining('second file for C-B') },
      { error: expect.stringContaining('Rename it') },
      { error: expect.stringContaining('E has no bars') },
    ]);
  });

  test.each([
    [us, { 'brk-b.us.txt': 'BRK-B', 'amzn_us_d.csv': 'AMZN', 'NASDAQ_AAPL, 1D.csv': 'AAPL', '^VIX.tsv': 'VIX' }],
    [
      krx,
      { '005930.KS.csv': '005930', 'KR7000660001.csv': '000660', 'naver_035720.csv': '035720', '^KS11.csv': 'KOSPI' },
    ],
  ])('is found under the names that vendors give, case %#', async (market, names) => {
    const files = Object.keys(names).map((name, index) => [name, bars('2025-01-10', `${index + 1}`)]);
    const source = filesSource(scratch({ ...Object.fromEntries(files), 'README.txt': 'Prices' }), market);
    expect([...(await source.histories(Object.values(names))).values()]).toMatchObject(
      [1, 2, 3, 4].map((close) => ({ series: { close: Float64Array.of(close) }, origin: 'files' })),
    );
    expect((await source.catalog()).universe).toHaveLength(3);
  });

  test('of several symbols comes from one file, named alone or in its folder', async () => {
    const rows = ['A', 'SPY', 'BRK/B'].map((symbol, index) => `${symbol},2025-01-10,1,3,1,${index + 1},yahoo`);
    const folder = scratch({ 'prices.csv': ['ticker,date,open,high,low,close,origin', ...rows].join('\n') });
    for (const source of [filesSource(folder, us), filesSource(join(folder, 'prices.csv'), us)]) {
      expect(await source.catalog()).toMatchObject({
        universe: [{ symbol: 'A' }, { symbol: 'BRK-B' }],
        benchmark: 'SPY',
      });
      expect(await historyOf(source, 'BRK-B')).toMatchObject({
        series: { close: Float64Array.of(3) },
        origin: 'yahoo',
      });
    }
  });

  test('a file over the size limit is refused by its size alone', async () => {
    const folder = scratch({ 'A.csv': bars() });
    truncateSync(join(folder, 'A.csv'), 2 ** 33); // Sparse, and more than a buffer can hold.
    expect(await historyOf(filesSource(folder, us), 'A')).toEqual({
      error: expect.stringContaining('limit of 256 MB'),
    });
  });

  test('carries the splits of its symbol, oldest first', async () => {
    const splits = `${SPLITS}A,2024-06-03,1,4\nB,2022-01-03,1,2\nA,2020-06-01,10,1\n`;
    const source = filesSource(scratch({ 'A.csv': bars(), 'fundamentals/splits.csv': splits }), us);
    expect(await historyOf(source, 'A')).toHaveProperty('splits', [
      { date: '2020-06-01', from: 10, to: 1 },
      { date: '2024-06-03', from: 1, to: 4 },
    ]);
  });

  test('parses a file once, and sees it changed, added or removed', async () => {
    const folder = scratch({ 'A.csv': bars(), 'B.csv': bars() });
    const source = filesSource(folder, us);
    const seriesOf = (symbol: string) => historyOf(source, symbol).then((each) => 'series' in each && each.series);
    expect(await seriesOf('A')).toBe(await seriesOf('A'));
    writeFileSync(join(folder, 'A.csv'), bars('2025-01-13', '10.5'));
    writeFileSync(join(folder, 'C.csv'), bars());
    rmSync(join(folder, 'B.csv'));
    expect(await seriesOf('A')).toMatchObject({ close: Float64Array.of(10.5) });
    expect(await source.catalog()).toMatchObject({
      universe: [{ symbol: 'A' }, { symbol: 'C' }],
      latest: '2025-01-13',
    });
  });
});

describe('news', () => {
  test.each([
    ['2025-01-10T12:00:00.250Z', '2025-01-10T12:00:00.250Z'],
    ['2025-01-10T12:00:00+09:00', '2025-01-10T03:00Z'],
    ['2025-01-10 12:00-0330', '2025-01-10T15:30Z'],
    ['2025-01-10 12:00', '2025-01-10T17:00Z'],
    ['2025-03-09 01:30', '2025-03-09T06:30Z'],
    ['2025-03-09 03:30', '2025-03-09T07:30Z'],
    ['2025-11-02 01:30', '2025-11-02T06:30Z'],
  ])('%s in New York is known at %s', (text, instant) => {
    expect(newsTimeReader(us)(text)).toBe(Date.parse(instant));
  });

  test.each([us, krx])('a date with no time is known when the day has ended in $timeZone', (market) => {
    const dates = Array.from({ length: 366 }, (_, index) => dateOf(dayOf('2024-01-01') + index));
    expect(dates.map(newsTimeReader(market))).toEqual(dates.map((date) => market.calendar.endOfDayMs(date)));
  });

  test('the window leaves out its start and takes in its end, across files', async () => {
    const at = (hour: number) => `2025-01-10T${hour}:00:00Z`;
    const source = filesSource(
      scratch({
        'A.csv': bars(),
        'news.jsonl': [row(at(10)), row(at(12)), row(at(13)), row(at(11), 'B')].join('\n'),
        'news_more.jsonl': row(at(11)),
      }),
      us,
    );
    const { headlines } = await source.news(['A'], Date.parse(at(10)), Date.parse(at(12)));
    expect(headlines.map((each) => each.publishedMs)).toEqual([Date.parse(at(11)), Date.parse(at(12))]);
  });

  test.each([
    ['news.csv', 'Datum;Uhrzeit;Ticker;Titel\n13.01.2025;09:30;A;"Up" again', '2025-01-13T14:30Z'],
    ['news.tsv', 'date\tsymbol\theadline\n2025-01-13 00:00:00\tA\t"""Up"" again"', '2025-01-14T05:00Z'],
    [
      'news.json',
      JSON.stringify([{ Ticker: 'a', title: '"Up" again', datetime: 1736778600 }], null, 1),
      '2025-01-13T14:30Z',
    ],
  ])('%s is read as a table', async (name, content, known) => {
    const source = filesSource(scratch({ 'A.csv': bars(), [name]: content }), us);
    expect(await source.news(['A'], 0, Infinity)).toMatchObject({
      headlines: [{ text: '"Up" again', publishedMs: Date.parse(known) }],
      warnings: [],
    });
  });

  test('undated and broken rows are counted and never returned', async () => {
    const lines = [row('2025-01-10'), row(undefined), row('2025-02-30'), '{"cut'];
    const source = filesSource(scratch({ 'A.csv': bars(), 'news.jsonl': lines.join('\n') }), us);
    expect(await source.news(['A'], -Infinity, Infinity)).toMatchObject({
      headlines: [{ text: 'Up' }],
      warnings: [
        expect.stringContaining('2 rows left out, first at line 2: no readable published_at'),
        expect.stringContaining('1 row left out, first at line 4'),
      ],
    });
  });
});

describe.skipIf(!hasSharedData)('real data', () => {
  test.each([
    { market: us, stocks: 60, latest: '2026-03-12', days: 1556, rows: 42_684 },
    { market: krx, stocks: 30, latest: '2026-03-20', days: 1525, rows: 339 },
  ])('every file of $market.id is read', async ({ market, stocks, latest, days, rows }) => {
    const source = filesSource(join(SHARED_DATA, market.id), market);
    const catalog = await source.catalog();
    expect([catalog.universe.length, catalog.latest]).toEqual([stocks, latest]);
    const symbols = [...catalog.universe, ...catalog.sectorFunds].map(({ symbol }) => symbol).concat(market.benchmark);
    for (const symbol of symbols) expect(await historyOf(source, symbol)).toHaveProperty('series');
    expect(await historyOf(source, market.benchmark)).toHaveProperty('series.day.length', days);
    const { headlines, warnings } = await source.news(symbols, 0, Infinity);
    expect([headlines.length, warnings]).toEqual([rows, []]);
  });
});
