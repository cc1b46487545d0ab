import { existsSync, mkdirSync, readdirSync, readFileSync, statSync } from 'node:fs';
import { dirname, join } from 'node:path';
import * as z from 'zod';
import { FIGURES, type Filing } from '../../domain/data/filings.js';
import type { Headline, Rate } from '../../domain/data/types.js';
import { sha256 } from '../../domain/digest.js';
import { InputError, messageOf } from '../../domain/errors.js';
import type { MarketId } from '../../domain/markets/types.js';
import { type CsvRow, csvLine } from '../../domain/text.js';
import { writeWhole } from '../../platform/write-whole.js';
import type { DataFolder } from '../../ports/data.js';
import { COLUMNS as FIGURE_COLUMNS } from '../files/financials.js';

const RECORD = '.bullpen-fetch.json';
const recordSchema = z.object({ market: z.string(), files: z.record(z.string(), z.array(z.string())) });

function readRecord(file: string, market: MarketId): z.infer<typeof recordSchema> {
  if (!existsSync(file)) return { market, files: {} };
  try {
    return recordSchema.parse(JSON.parse(readFileSync(file, 'utf8')));
  } catch {
    throw new InputError(`${file} cannot be read, so nothing says which files may be replaced. Pass another --out.`);
  }
}

/** Gives a file's new text from its old. False, with nothing written, if the file is someone else's work. */
type Rewrite = (name: string, change: (text: string) => string) => boolean;

/** Writes in a folder, and keeps a record there of the hashes of what it wrote. */
function ownFiles(folder: string, market: MarketId): Rewrite {
  const record = readRecord(join(folder, RECORD), market);
  if (record.market !== market) {
    throw new InputError(`${folder} holds ${record.market} data, and the market is ${market}. Pass another --out.`);
  }
  return (name, change) => {
    const file = join(folder, name);
    try {
      const old = existsSync(file) ? readFileSync(file, 'utf8') : null;
      if (old !== null && !record.files[name]?.includes(sha256(old))) return false;
      const text = change(old ?? '');
      if (text === (old ?? '')) return true;
      // The record goes first and holds both hashes, so that the file is still ours wherever this is broken off.
      record.files[name] = [sha256(old ?? text), sha256(text)];
      mkdirSync(dirname(file), { recursive: true });
      writeWhole(join(folder, RECORD), JSON.stringify(record));
      writeWhole(file, text);
      return true;
    } catch (error) {
      throw new InputError(`${file} cannot be written (${messageOf(error)}). Pass --out with a writable folder.`);
    }
  };
}

const linesIn = (text: string): string[] => text.split('\n').filter(Boolean);
const textOf = (lines: string[]): string => lines.map((line) => `${line}\n`).join('');

/** Replaces the rows of the given symbols and keeps the others. A table that never had a row is not made. */
function withRows(old: string, header: string[], rows: Map<string, CsvRow[]>): string {
  const [oldHeader = '', ...lines] = linesIn(old);
  // A table that was written before its last columns existed gets empty cells for them.
  const padding = ','.repeat(Math.max(0, header.length + 1 - oldHeader.split(',').length));
  const kept = lines.filter((line) => !rows.has(line.slice(0, line.indexOf(',')))).map((line) => line + padding);
  const added = [...rows].flatMap(([symbol, own]) => own.map((row) => csvLine([symbol, ...row])));
  if (old === '' && added.length === 0) return '';
  const text = textOf([csvLine(['symbol', ...header]), ...[...kept, ...added].sort()]);
  // Without the mark, Excel takes Korean names for another encoding.
  return /\P{ASCII}/u.test(text) ? `\ufeff${text}` : text;
}

/** Replaces the rates of the given days and keeps the others. */
function withRates(old: string, rates: Rate[]): string {
  const added = rates.map(({ date, rate }) => `${date},${Number((rate * 100).toPrecision(12))}`);
  const byDate = new Map([...linesIn(old).slice(1), ...added].map((line) => [line.split(',')[0], line]));
  return textOf(['date,rate', ...[...byDate.values()].sort()]);
}

const filingRow = (filing: Filing): CsvRow => [
  filing.period === 'year' ? 'annual' : 'quarterly',
  filing.endDate,
  filing.filedOn,
  new Date(filing.knownMs).toISOString(),
  ...FIGURES.map((figure) => filing[figure]),
];

const newsLine = ({ publishedMs, symbol, text, source, origin, summary }: Headline): string =>
  JSON.stringify({
    published_at: new Date(publishedMs).toISOString(),
    symbol,
    headline: text,
    source,
    origin,
    summary,
  });

const rowsOf = <T>(bySymbol: Map<string, T[]>, row: (entry: T) => CsvRow): Map<string, CsvRow[]> =>
  new Map([...bySymbol].map(([symbol, entries]) => [symbol, entries.map(row)]));

function putTables(put: Rewrite, tables: Parameters<DataFolder['putTables']>[0]): void {
  const table = (name: string, header: string[], rows: Map<string, CsvRow[]>): void => {
    if (rows.size > 0) put(name, (old) => withRows(old, header, rows));
  };
  const { universe, sectorFunds, splits, dividends, rates, filings, earnings, headlines } = tables;
  const splitRows = rowsOf(splits, ({ date, from, to }) => [date, from, to]);
  const figures = FIGURES.map((figure) => FIGURE_COLUMNS[figure]);
  const reportHeader = ['timeframe', 'end_date', 'filing_date', 'acceptance_datetime', ...figures];
  const dividendRows = rowsOf(dividends, ({ date, amount }) => [date, amount]);
  const listed = new Map(universe.map(({ symbol, name, sector, type = 'stock' }) => [symbol, [[name, sector, type]]]));
  table('universe.csv', ['name', 'sector', 'type'], listed);
  table('sector_etfs.csv', ['sector'], new Map(sectorFunds.map(({ symbol, sector }) => [symbol, [[sector]]])));
  table('fundamentals/splits.csv', ['execution_date', 'split_from', 'split_to'], splitRows);
  table('fundamentals/dividends.csv', ['ex_dividend_date', 'cash_amount'], dividendRows);
  if (rates.length > 0) put('rates.csv', (old) => withRates(old, rates));
  table('fundamentals/financials.csv', reportHeader, rowsOf(filings, filingRow));
  table(
    'earnings.csv',
    ['earnings_date', 'announced'],
    rowsOf(earnings, ({ date, announced }) => [date, announced]),
  );
  if (headlines.length === 0) return;
  put('news-fetched.jsonl', (old) => textOf([...new Set([...linesIn(old), ...headlines.map(newsLine)])].sort()));
}

function checkPlace(path: string): void {
  if (!existsSync(path)) return;
  if (!statSync(path).isDirectory()) throw new InputError(`${path} is a file. Pass --out with a folder.`);
  const names = readdirSync(path);
  const own = names.find((name) => /\.csv$/i.test(name));
  if (own === undefined || names.includes('bars')) return;
  throw new InputError(`${path} holds files such as ${own}, which a new bars folder would hide. Pass another --out.`);
}

/** A folder as docs/data.md describes it. Nothing is made until something is put. */
export function dataFolder(path: string, market: MarketId): DataFolder {
  checkPlace(path);
  const rewrite = ownFiles(path, market);
  const leftAlone: string[] = [];
  const put: Rewrite = (name, change) => {
    const written = rewrite(name, change);
    if (!written) leftAlone.push(name);
    return written;
  };
  return {
    path,
    leftAlone,
    putBars({ symbol, bars, origin }): boolean {
      const rows = bars.map(({ date, open, high, low, close, volume }) => [
        date,
        open,
        high,
        low,
        close,
        volume,
        origin,
        'split-adjusted',
      ]);
      return put(`bars/${symbol}.csv`, () =>
        textOf(['date,open,high,low,close,volume,origin,price_basis', ...rows.map(csvLine)]),
      );
    },
    putTables: (tables) => putTables(put, tables),
  };
}
