import fc from 'fast-check';
import iconv from 'iconv-lite';
import { expect, test } from 'vitest';
import { barAt } from '../../../src/domain/data/series.js';
import { InputError } from '../../../src/domain/errors.js';
import { marketOf } from '../../../src/domain/markets/index.js';
import { readBars } from '../../../src/integrations/files/bars.js';
import { readSplits, readUniverse } from '../../../src/integrations/files/listings.js';
import { readNews } from '../../../src/integrations/files/news.js';

const HEADER = 'date,open,high,low,close,volume';
const [FIRST, SECOND] = ['2025-01-10,10.5,12,10,11.25,1000', '2025-01-13,11,13,11,12.5,2000'];
const PLAIN = `${HEADER}\n${FIRST}\n${SECOND}\n`;
const SEMICOLONS = HEADER.replaceAll(',', ';');

const headed = (header: string) => PLAIN.replace(HEADER, header);
const dated = (...dates: string[]) => [HEADER, ...dates.map((date) => `"${date}",1,1,1,1,1`)].join('\n');

function read(content: string | Buffer, settings = {}) {
  const [{ series }] = readBars(Buffer.from(content), 'A.csv', settings).bars;
  return Array.from(series.day, (_, index) => barAt(series, index));
}

test.each<[string, string | Buffer]>([
  ['plain text', PLAIN],
  ['a byte-order mark and CRLF', `\ufeff${PLAIN.replaceAll('\n', '\r\n')}`],
  ['UTF-16 and tabs', iconv.encode(PLAIN.replaceAll(',', '\t'), 'utf16le', { addBOM: true })],
  ['big-endian UTF-16 with no mark', iconv.encode(PLAIN, 'utf16be')],
  ['a CP949 title', iconv.encode(`일별 시세\n\n${PLAIN}`, 'cp949')],
  ['semicolons and decimal commas', PLAIN.replaceAll(',', ';').replaceAll('.', ',')],
  ['the newest row first and blank rows', `${HEADER}\n${SECOND}\n,,,,,\n\n${FIRST}`],
  ['a repeated header', `${HEADER}\n${FIRST}\n${HEADER}\n${SECOND}`],
  ['trailing separators', `${HEADER}\n${FIRST},\n${SECOND},`],
  ['quoted thousands', PLAIN.replace('1000', '"1,000"')],
  ['a proved day-first order', PLAIN.replace('2025-01-10', '10/01/2025').replace('2025-01-13', '13/01/2025')],
  ['a proved month-first order', PLAIN.replace('2025-01-10', '1/10/2025').replace('2025-01-13', '1/13/2025')],
  ['a Western code page', iconv.encode(`Owner’s file\n${PLAIN}`, 'win1252')],
  ['Japanese in Shift JIS', iconv.encode(headed('日付,始値,高値,安値,終値,出来高'), 'shift_jis')],
  ['Chinese in GBK', iconv.encode(headed('日期,开盘价(元),最高价(元),最低价(元),收盘价(元),成交量'), 'gbk')],
  ['Polish in Windows-1250', iconv.encode(headed('Data,Otwarcie,Najwyższy,Najniższy,Zamknięcie,Wolumen'), 'win1250')],
  ['a close called Price', headed('Date,Open,High,Low,Price,Vol.')],
  ['a date column called Price', headed('Price,Open,High,Low,Close,Volume\nTicker,A,A,A,A,A\nDate,,,,,')],
  ['an unnamed date column', headed(',Open,High,Low,Close,Volume')],
  ['the ticker in each heading', headed('Index,A.Open,A.High,A.Low,A.Close,A.Volume')],
  ['volume in thousands', headed("date,open,high,low,close,Volume ('000)").replace(/000$/gm, '')],
  ['groups above and units below', headed(`,Prices,,,,Trade\n${HEADER}\n,USD,USD,USD,USD,shares`)],
  ['comments and a footer', `# it's "mine\n${HEADER}\n${FIRST}\n# "gap\n${SECOND}\nTotal,,,,,3000\nSource: a, b`],
  ['a declared separator', `sep=^\n${PLAIN.replaceAll(',', '^')}`],
  ['cells written as formulas', PLAIN.replace(/2025-01-1\d/g, '="$&"')],
  ['an equal row repeated', `${PLAIN}${FIRST}`],
  ['midnight with a zone', PLAIN.replace(/-1\d/g, '$& 00:00:00+09:00')],
  [
    'other columns in another order and case',
    'Adj Close,CLOSE,Volume,Date,Low,High,Open\n1,11.25,1000,20250110,10,12,10.5\n2,12.5,2000,20250113,11,13,11',
  ],
])('a file with %s gives the same bars', (_, content) => {
  expect(read(content)).toEqual([
    { date: '2025-01-10', open: 10.5, high: 12, low: 10, close: 11.25, volume: 1000 },
    { date: '2025-01-13', open: 11, high: 13, low: 11, close: 12.5, volume: 2000 },
  ]);
});

test.each([
  ['2025-03-14', ['14 Mar 2025', 'March 14th, 2025', 'Fri, 14-Mar-25', '14. März 2025', '14 de marzo de 2025']],
  [
    '2025-03-14',
    ['2025년 3월 14일 (금)', '2025年3月14日', '2025. 3. 14.', '2025- 03- 14', '２０２５/３/１４', '14032025'],
  ],
  ['2025-03-14', ['45730', '45730.5', '20250314.0', '20250314 160000', '3/14/2025 4:00 PM']],
  // Midnight in UTC, New York and Seoul, and then the New York open and evening.
  ['2025-03-14', ['1741910400', '1741924800000', '2025-03-13T15:00:00Z', '1741959000', '2025-03-15T00:30:00Z']],
])('%s is read from %j', (date, spellings) => {
  const market = marketOf({ market: 'us', closures: [] });
  expect(spellings.map((text) => read(dated(text), { market })[0]?.date)).toEqual(spellings.map(() => date));
});

test('a two-digit year is at the end that keeps the rows close together', () => {
  const dates = (...texts: string[]) => read(dated(...texts)).map((bar) => bar?.date);
  expect(dates('15/01/24', '16/01/24')).toEqual(['2024-01-15', '2024-01-16']);
  expect(dates('24/01/15', '24/01/16')).toEqual(['2024-01-15', '2024-01-16']);
});

test.each<[string, number]>([
  ['$1,234.50', 1234.5],
  ['1.234,5 €', 1234.5],
  ['1\u202f234,5', 1234.5],
  ["1'234.5", 1234.5],
  ['1,23,456.5', 123_456.5],
  ['79,600원', 79_600],
  ['(12.5)', -12.5],
  ['\u221212.5', -12.5],
  ['24.82M', 24_820_000],
  ['1,5K', 1500],
  ['3.2만', 32_000],
  ['1.35E+08', 135_000_000],
  ['#DIV/0!', Number.NaN],
])('%s is %d', (text, value) => {
  expect(read(`${SEMICOLONS}\n2025-01-10;1;1;1;${text};1`)[0]?.close).toBe(value);
});

test('a setting settles what a file leaves open, and not what it proves', () => {
  const settings = { dateOrder: 'dmy', decimal: 'comma' };
  const bar = (date: string, close: string) => read(`${SEMICOLONS}\n${date};1;1;1;${close};1`, settings)[0];
  expect(bar('02/01/2025', '1.234')).toMatchObject({ date: '2025-01-02', close: 1234 });
  expect(bar('02/13/2025', '1.23')).toMatchObject({ date: '2025-02-13', close: 1.23 });
});

test.each([
  ['refuse', [11.25, 12.5, 12]],
  ['first', [11.25, 12.5]],
  ['last', [11.25, 12]],
])('with duplicates set to %s, rows that disagree give the closes %j', (duplicates, closes) => {
  expect(read(`${PLAIN}${SECOND.replace('12.5', '12')}`, { duplicates }).map((bar) => bar?.close)).toEqual(closes);
});

test.each([
  [
    'fields over tickers',
    'Price,Open,Open,High,High,Low,Low,Close,Close\nTicker,A,B,A,B,A,B,A,B\nDate,,,,,,,,',
    '1,5,3,7,1,5,2,6',
  ],
  ['merged tickers over fields', ',A,,,,B,,,\nDate,Open,High,Low,Close,Open,High,Low,Close', '1,3,1,2,5,7,5,6'],
  ['a symbol column', 'date,open,high,low,close,ticker', '1,3,1,2,a.us\n2025-01-10,5,7,5,6,B'],
])('%s gives each symbol its own bars', (_, header, row) => {
  const { bars } = readBars(Buffer.from(`${header}\n2025-01-10,${row}`), 'both.csv');
  expect(bars.map(({ symbol, series }) => [symbol, series.open[0], series.high[0], series.close[0]])).toEqual([
    ['A', 1, 3, 2],
    ['B', 5, 7, 6],
  ]);
});

test('null cells and conflicting dates are left for the gate', () => {
  const bars = read(`${PLAIN}2025-01-13,null,,NaN,N/A,\n`);
  expect(bars.map((bar) => bar?.date)).toEqual(['2025-01-10', '2025-01-13', '2025-01-13']);
  expect(bars[2]).toMatchObject({ open: Number.NaN, high: Number.NaN, close: Number.NaN, volume: Number.NaN });
});

test.each<[string, string | Buffer, string]>([
  ['an unproved day order', `${HEADER}\n02/01/2025,1,1,1,1,1`, 'line 2: date "02/01/2025" could be day-first'],
  ['mixed day orders', `${HEADER}\n13/01/2025,1,1,1,1,1\n01/14/2025,1,1,1,1,1`, 'line 3: date "01/14/2025"'],
  ['a date that does not exist', `${HEADER}\n2025-02-30,1,1,1,1,1`, 'line 2: date "2025-02-30"'],
  ['a year at either end', dated('24/01/15'), 'could have its year first or last'],
  ['intraday rows', dated('2025-01-10 09:30', '2025-01-10 09:35'), 'these are intraday bars'],
  ['a time column of intraday rows', `time,${HEADER}\n09:30,${FIRST}\n09:35,${FIRST}`, 'these are intraday bars'],
  ['a note among the rows', `${HEADER}\n${FIRST}\nhalted\n${SECOND}`, 'line 3: "halted" has 1 cell'],
  ['a mistyped last date', PLAIN.replace('2025-01-13', 'Jnu 13 2025'), 'line 3: date'],
  ['no header and too few rows to tell', `${FIRST}\n${SECOND}`, 'do not show which column is the open'],
  ['no header and a bad first row', `x${FIRST}\n${SECOND}`, 'line 1: the row looks like a bar'],
  ['a web page', '<!DOCTYPE html><table><tr><td>date', 'is a web page, not a table'],
  ['too many lines', `${HEADER}${'\n'.repeat(5_000_001)}`, 'over the limit of 5,000,000 lines'],
  ['too many cells', `${HEADER}\n${','.repeat(50_000_000)}`, 'over the limit of 50,000,000 cells'],
  ['an unproved point', `${SEMICOLONS}\n2025-01-10;1.234;1;1;1;1`, 'line 2: open "1.234" could hold'],
  ['an unproved comma', `${HEADER}\n2025-01-10,1,1,1,"1,234",1`, 'line 2: close "1,234" could hold'],
  ['two decimal marks', `${SEMICOLONS}\n2025-01-10;1,5;1;1;1.5;1`, 'line 2: close "1.5" is not a number'],
  ['a hexadecimal number', `Title\n\n${HEADER}\n\n"2025-01-10",1,1,1,0x10,1`, 'line 5: close "0x10"'],
  ['a row cut short', `${PLAIN}2025-01-14,11,13,11,1`, 'line 4: "2025-01-14,11,13,11,1" has 5 cells'],
  ['unquoted thousands', PLAIN.replace('2000', '2,000'), 'line 3:'],
  ['an open quotation mark', PLAIN.replace('12.5', '"12.5'), 'line 3: a quotation mark'],
  ['only an adjusted close', PLAIN.replace('close', 'adj_close'), 'has no column named close'],
  ['two closes', `${HEADER},Close\n${FIRST},1`, 'two columns stand for close'],
  [
    'UTF-8 that is damaged',
    Buffer.concat([Buffer.from('시세\n'), Buffer.of(0xe9), Buffer.from(`\n${PLAIN}`)]),
    'line 2: the text is damaged',
  ],
  ['a workbook', Buffer.from('PK\x03\x04\x00\x00'), 'save the sheet as CSV'],
  ['no rows', HEADER, 'has a header but no bars'],
  ['nothing', '', 'A.csv is empty'],
])('a file with %s is refused', (_, content, message) => {
  expect(() => read(content)).toThrow(message);
});

test('a plain decimal is read to the last bit', () => {
  fc.assert(
    fc.property(fc.stringMatching(/^\d{1,10}\.\d{1,10}$/), (text) => {
      expect(read(`${HEADER}\n2025-01-10,1,1,1,${text},1`)[0]?.close).toBe(Number(text));
    }),
    { numRuns: 1000 },
  );
});

test('whatever the bytes, a reader returns or refuses in one line', () => {
  const market = marketOf({ market: 'krx', closures: [] });
  const samples = [
    PLAIN,
    'Price,Open,High,Low,Close\nTicker,A,A,A,A\nDate,,,,\n13 Jan 25 4:00 PM,$1,2K,(3),4\n',
    Array.from({ length: 6 }, (_, n) => `17419${n}0400;${n + 10};${n + 12};${n + 9};${n + 11}`).join('\n'),
    'date,symbol,headline\n13/01/25,5930,Up\n',
    'symbol,name,sector\n5930,"가, 나",전자\n',
    'symbol,execution_date,split_from,split_to\n005930,2018-05-04,1,50\n',
    '{"published_at":"2025-01-10 09:00","symbol":5930,"headline":"가"}\n',
  ];
  const readers = [
    (bytes) => readBars(bytes, 'A.csv', { market }),
    (bytes) => readNews(bytes, 'A.jsonl', market),
    ...[readUniverse, readSplits, readNews].map((reader) => (bytes) => reader(bytes, 'A.csv', market)),
  ];
  const scrap = fc.oneof(
    fc.constantFrom(...'",;\t\n\r.-/0 e|#:(', '1e999', 'null'),
    fc.string({ unit: 'binary', maxLength: 3 }),
  );
  const edits = fc.array(fc.tuple(fc.nat(100), fc.nat(3), scrap), { maxLength: 4 });
  const damaged = fc
    .tuple(fc.constantFrom(...samples), edits)
    .map(([sample, list]) =>
      list.reduce((text, [at, cut, put]) => text.slice(0, at) + put + text.slice(at + cut), sample),
    );
  fc.assert(
    fc.property(fc.oneof({ arbitrary: damaged, weight: 5 }, fc.uint8Array()), (content) => {
      for (const reader of readers) {
        try {
          reader(Buffer.from(content));
        } catch (error) {
          expect(error).toBeInstanceOf(InputError);
          expect((error as Error).message).toMatch(/^A\.(csv|jsonl)[^\n]+$/);
        }
      }
    }),
    { numRuns: 1500 },
  );
});
