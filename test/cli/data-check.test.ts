import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { parse } from 'csv-parse/sync';
import { expect, test } from 'vitest';
import { workspace } from '../support/cli.js';
import { hasSharedData, SHARED_DATA } from '../support/shared.js';

const HEADER = 'date,open,high,low,close,volume';
const OPEN_ORDER = `${HEADER}\n02/01/2025,1,2,1,2,5\n03/01/2025,,,,,\n`;
const CONFLICT = `${HEADER}\n2025-01-02,1,2,1,2,5\n2025-01-02,1,2,1,1,5\n`;

test('a file that leaves the date order open is refused until a flag or the config settles it', async () => {
  const user = workspace({ 'acme.csv': OPEN_ORDER, 'other.yml': 'data: { dateOrder: mdy }' });
  expect(await user.run('data', 'check', 'acme.csv')).toMatchObject({
    status: 2,
    stderr: expect.stringMatching(/acme.csv line 2: .* Set data.dateOrder \(--date-order/),
  });
  expect(await user.json('data', 'check', 'acme.csv', '--date-order', 'dmy')).toMatchObject({
    ...{ symbol: 'ACME', rows: 1, skippedRows: 1, firstDate: '2025-01-02', lastDate: '2025-01-02', lastClose: 2 },
    ...{ encoding: 'utf-8', separator: ',', dateOrder: 'dmy', columns: { close: 'close' } },
    warnings: ['1 row with no close, first on 2025-01-03.'],
  });
  expect((await user.run('data', 'check', 'acme.csv', '--config', 'other.yml')).stdout).toContain('2025-02-01');
  expect(existsSync(user.home)).toBe(false);
});

test("a folder lists each symbol and each file's error, and goes on", async () => {
  const user = workspace({
    'm/A.csv': CONFLICT,
    'm/both.csv': `symbol,${HEADER}\n005930,2025-01-02,1,2,1,2,5\n660,2025-01-02,1,2,1,1,5`,
    'm/universe.csv': 'symbol\n005930',
    'm/news.jsonl': '{"cut',
  });
  const listed = await user.json('data', 'check', 'm');
  expect(listed.exit).toBe(2);
  expect(listed).toMatchObject([
    { symbol: 'A', error: expect.stringMatching(/lines 2 and 3 disagree on 2025-01-02.*data.duplicates/) },
    { symbol: '005930', lastClose: 2 },
    { symbol: '000660', lastClose: 1 },
    { kind: 'news', skippedRows: 1 },
  ]);
  expect(await user.run('data', 'check', 'm', '--duplicates', 'last')).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('3 files read, 0 refused.'),
  });
});

test('rows under a name that is no symbol get a warning', async () => {
  const rows = ['A', 'A.', '^VIX', '^KS11'].map((symbol) => `${symbol},2025-01-02,1,2,1,2,5`);
  const user = workspace({ 'prices.csv': [`symbol,${HEADER}`, ...rows].join('\n') });
  expect((await user.json('data', 'check', 'prices.csv')).warnings).toEqual([
    'A.: 1 row with no valid symbol, first on 2025-01-02.',
  ]);
});

test.skipIf(!hasSharedData)('ten real exports give their expected values', async () => {
  const folder = join(SHARED_DATA, 'exports');
  const listed = await workspace().json('data', 'check', folder);
  const expected = parse(readFileSync(join(folder, 'expected.csv')), { columns: true });
  expect(expected.map(({ file }) => listed.find((entry) => entry.file === join(folder, file)))).toMatchObject(
    expected.map((row) => ({
      ...{ rows: Number(row.rows), skippedRows: Number(row.null_rows), lastClose: Number(row.last_close) },
      ...{ firstDate: row.first_date, lastDate: row.last_date, encoding: row.encoding },
    })),
  );
});
