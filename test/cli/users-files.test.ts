import { utils, write } from '@e965/xlsx';
import { expect, test } from 'vitest';
import { workspace } from '../support/cli.js';
import { barsCsv, marketFiles } from '../support/market.js';

const RISING = { drift: 0.003 };
const rowsOf = (csv: string) =>
  csv
    .trim()
    .split('\n')
    .slice(1)
    .map((line) => line.split(','));
const check = (name: string, content: string | Uint8Array) =>
  workspace({ [name]: content }).json('data', 'check', name);
const backtest = (files: Record<string, string>, data = 'market') =>
  workspace(files).json('backtest', '--data', data, '--from', '2025-05-01', '--to', '2025-06-30');

test('AT&T among the tickers of a download is no date column', async () => {
  const fields = ['Close', 'High', 'Low', 'Open', 'Volume'];
  const lines = [
    `Price,${fields.flatMap((field) => [field, field])}`,
    `Ticker${',AAPL,T'.repeat(5)}`,
    `Date${','.repeat(10)}`,
  ];
  const { symbols } = await check('two.csv', [...lines, `2025-01-02${',9,20'.repeat(5)}`].join('\n'));
  expect(symbols).toMatchObject([
    { symbol: 'AAPL', lastClose: 9 },
    { symbol: 'T', lastClose: 20 },
  ]);
});

test("a screener's preferred shares are left out of the universe with one warning", async () => {
  const files = marketFiles({ ACME: RISING, SLOW: {} });
  files['market/universe.csv'] = 'Symbol,Name\nACME,Acme\nACME^B,Acme B\nSLOW,Slow\n';
  const { warnings, trades } = await backtest(files);
  expect(warnings.filter((text) => text.includes('ACME^B'))).toEqual([
    expect.stringContaining('1 row left out, first at line 3'),
  ]);
  expect(trades).not.toHaveLength(0);
});

test('one column of closes for each symbol trades at the next close, and says what it cannot check', async () => {
  const [up, flat] = [rowsOf(barsCsv(RISING)), rowsOf(barsCsv())];
  const lines = up.map(([date, , , , close], row) => [date, close, flat[row][4], flat[row][4], flat[row][4]]);
  const text = ['Date,AAA,LOW,SPY,C', ...lines].join('\n');
  expect((await check('closes.csv', text)).symbols.map(({ symbol }) => symbol)).toEqual(['AAA', 'LOW', 'SPY', 'C']);
  const { warnings, trades } = await backtest({ 'closes.csv': text }, 'closes.csv');
  expect(warnings).toContainEqual(expect.stringMatching(/next day's close.*volume/));
  expect(trades[0]).toMatchObject({ symbol: 'AAA', side: 'buy' });
});

test('headings, not names, say what a file is', async () => {
  const news = 'headline,source,datetime\nAcme wins,Wire,2024-12-16 09:10:00\nAcme grows,Wire,2024-12-17 10:00:00\n';
  expect(await check('index-list.csv', 'code,name\n900010,One\n900020,Two\n')).toMatchObject({
    kind: 'universe',
    rows: 2,
  });
  expect(await check('NEWS.csv', barsCsv())).toMatchObject({ kind: 'bars', symbol: 'NEWS' });
  const user = workspace({ ...marketFiles({ ACME: {} }), 'market/ACME_news.csv': news });
  expect(await user.json('data', 'check', 'market/ACME_news.csv')).toMatchObject({ kind: 'news', rows: 2 });
  const { stderr } = await user.run('analyze', 'ACME', '--data', 'market', '--as-of', '2024-12-17');
  expect(stderr).toContain('2 headlines');
});

test('rows dated a day early, and a word in a cell, are named by the check and by the backtest', async () => {
  const dayBefore = (date: string) => `${new Date(Date.parse(date) - 86_400_000).toISOString().slice(0, 10)} 21:00:00`;
  const files = marketFiles({
    EARLY: RISING,
    WORD: { days: { '2024-09-04': { close: 'halted' } } },
    SLOW: {},
    B: {},
    C: {},
  });
  files['market/bars/EARLY.csv'] = barsCsv(RISING).replace(/^\d[\d-]+/gm, dayBefore);
  const shifted = expect.stringContaining('dated a day early');
  expect((await check('EARLY.csv', files['market/bars/EARLY.csv'])).warnings).toEqual([shifted]);
  const { warnings } = await backtest(files);
  expect(warnings).toContainEqual(shifted);
  expect(warnings).toContainEqual(expect.stringMatching(/WORD\.csv line 3: close "halted"/));
});

test.each(['xlsx', 'xls'] as const)('an .%s reads as the same rows do in text', async (bookType) => {
  const rows = [
    ['일자', '종가', '대비', '시가', '고가', '저가', '거래량'],
    ['2025/01/03', 54_400, 1000, 52_800, 55_100, 52_800, 19_318_046],
    [new Date('2025-01-02T00:00:00Z'), 53_400, null, 52_700, 53_600, 52_300, 16_630_538],
  ];
  const book = utils.book_new(utils.aoa_to_sheet(rows, { UTC: true }));
  expect(await check(`005930.${bookType}`, write(book, { type: 'buffer', bookType }))).toMatchObject({
    ...{ symbol: '005930', rows: 2, firstDate: '2025-01-02', lastDate: '2025-01-03', lastClose: 54_400, warnings: [] },
  });
});
