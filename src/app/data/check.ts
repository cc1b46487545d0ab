import * as z from 'zod';
import { type Bar, barsOf } from '../../domain/data/series.js';
import { dayOf } from '../../domain/dates.js';
import { InputError } from '../../domain/errors.js';
import { marketOfSymbol, toIndex } from '../../domain/markets/symbol.js';
import { plural } from '../../domain/text.js';
import { type CheckedBars, type DataFiles, type FileContent, UNKNOWN_BASIS } from '../../ports/data.js';

const figures = {
  symbol: z.string().nullable(),
  rows: z.int(),
  skippedRows: z.int(),
  firstDate: z.iso.date().nullable(),
  lastDate: z.iso.date().nullable(),
  lastClose: z.number().nullable(),
  /** Null for a file that holds no bars, and for the totals of one that holds several symbols. */
  basis: z
    .object({
      dividends: z.enum(['paid', 'included', 'none', 'unknown']),
      evidence: z.enum(['stated', 'adjusted-close', 'tick-grid', 'setting']).nullable(),
    })
    .nullable(),
  /** Those from the first row to the last, listed or shown by the adjusted close. */
  splits: z.array(z.object({ date: z.iso.date(), from: z.number(), to: z.number() })),
  /** How many a holder is paid over those rows. None when the prices include them. */
  dividends: z.int(),
  warnings: z.array(z.string()),
};
const figuresSchema = z.object(figures);
const fileCheckSchema = z.object({
  file: z.string(),
  ...figures,
  kind: z.enum(['bars', 'universe', 'news', 'splits', 'dividends', 'rates', 'earnings']),
  encoding: z.string(),
  separator: z.string().nullable(),
  columns: z.record(z.string(), z.string()),
  dateOrder: z.enum(['ymd', 'dmy', 'mdy']).nullable(),
  decimal: z.enum(['point', 'comma']).nullable(),
  /** Only for one file that holds several. */
  symbols: z.array(figuresSchema).optional(),
});
const refusedSchema = z.object({ file: z.string(), symbol: z.string().nullable(), error: z.string() });
export const dataCheckSchema = z.union([fileCheckSchema, z.array(z.union([fileCheckSchema, refusedSchema]))]);

type Figures = z.infer<typeof figuresSchema>;
export type FileCheck = z.infer<typeof fileCheckSchema>;
export type FolderEntry = FileCheck | z.infer<typeof refusedSchema>;

const NO_PRICES = {
  symbol: null,
  skippedRows: 0,
  firstDate: null,
  lastDate: null,
  lastClose: null,
  basis: null,
  splits: [],
  dividends: 0,
  warnings: [],
};
const WEEK_DAYS = 7;

const isPriced = ({ open, high, low, close }: Bar): boolean => Math.min(open, high, low, close) > 0;

const isSymbol = (text: string): boolean => Boolean(marketOfSymbol(text) ?? toIndex(text));

function figuresOf({ symbol, series, dropped, basis, splits, dividends }: CheckedBars): Figures {
  const all = barsOf(series);
  const bars = all.filter(({ close }) => !Number.isNaN(close));
  const count = (found: Bar[], what: string): string[] =>
    found.length === 0 ? [] : [`${plural(found.length, 'row')} ${what}, first on ${found[0]?.date}.`];
  const priced = bars.filter(isPriced);
  const unpriced = bars.filter((bar) => !isPriced(bar));
  const outside = priced.filter(
    (bar) => Math.max(bar.open, bar.close) > bar.high || Math.min(bar.open, bar.close) < bar.low,
  );
  const closeless = all.filter(({ close }) => Number.isNaN(close));
  const volumeless = bars.filter(({ volume }) => !(volume >= 0));
  const longSteps = bars.filter((bar, at) => dayOf(bar.date) - dayOf(bars[at - 1]?.date ?? bar.date) >= WEEK_DAYS);
  const isWithin = ({ date }: { date: string }): boolean =>
    date > (bars[0]?.date ?? '') && date <= (bars.at(-1)?.date ?? '');
  return {
    symbol,
    rows: bars.length,
    skippedRows: closeless.length + dropped,
    firstDate: bars[0]?.date ?? null,
    lastDate: bars.at(-1)?.date ?? null,
    lastClose: bars.at(-1)?.close ?? null,
    basis,
    splits: splits
      .filter((split) => isWithin(split) && split.from !== split.to)
      .map(({ date, from, to }) => ({ date, from, to })),
    dividends: dividends.filter(isWithin).length,
    warnings: [
      ...(basis.dividends === 'unknown' ? [UNKNOWN_BASIS] : []),
      ...(symbol === null || isSymbol(symbol) ? [] : count(all, 'with no valid symbol')),
      ...count(closeless, 'with no close'),
      ...count(unpriced, 'with an empty, zero or negative price'),
      ...count(outside, 'with the open or close outside the high and low'),
      ...(volumeless.length > 0 && volumeless.length === bars.length
        ? ['No volumes. An index needs none, but a stock without them is not traded.']
        : count(volumeless, 'with an empty or negative volume')),
      ...(longSteps.length > bars.length / 2 ? ['Most rows are a week or more apart. Runs need daily bars.'] : []),
    ],
  };
}

function checksOf(file: string, content: FileContent): FileCheck[] {
  const { warnings, ...reading } = content.reading;
  const whole = (each: Figures): FileCheck => ({
    file,
    ...each,
    warnings: [...warnings, ...each.warnings],
    kind: content.kind,
    ...reading,
  });
  if (content.kind === 'news') return [whole({ ...NO_PRICES, rows: content.rows, skippedRows: content.skippedRows })];
  if (content.kind !== 'bars') return [whole({ ...NO_PRICES, rows: content.rows })];
  const conflict = content.bars.find((each) => each.conflict !== null)?.conflict;
  if (conflict) throw new InputError(`${file} ${conflict}`);
  return content.bars.map((bars) => whole(figuresOf(bars)));
}

function checkFile(files: DataFiles, file: string): FileCheck {
  const checks = checksOf(file, files.read(file));
  const dates = checks.flatMap(({ firstDate, lastDate }) => [firstDate ?? [], lastDate ?? []].flat()).sort();
  const [first] = checks as [FileCheck];
  if (checks.length === 1) return first;
  return {
    ...first,
    symbol: null,
    rows: checks.reduce((sum, { rows }) => sum + rows, 0),
    skippedRows: checks.reduce((sum, { skippedRows }) => sum + skippedRows, 0),
    firstDate: dates[0] ?? null,
    lastDate: dates.at(-1) ?? null,
    lastClose: null,
    basis: null,
    splits: [],
    dividends: checks.reduce((sum, { dividends }) => sum + dividends, 0),
    warnings: checks.flatMap(({ symbol, warnings }) => warnings.map((warning) => `${symbol}: ${warning}`)),
    symbols: checks.map((check) => figuresSchema.parse(check)),
  };
}

/**
 * How a file is read, or each file of a folder, with no regard to any calendar. A folder's list has one entry for each
 * symbol, and one for any other file only when something is wrong with it.
 */
export function checkData(files: DataFiles, path: string): FileCheck | FolderEntry[] {
  const listed = files.list(path);
  if (listed === null) return checkFile(files, path);
  const owners = new Map<string | null, string>();
  return listed.flatMap(({ file, symbol, holdsBars }): FolderEntry[] => {
    try {
      const checks = checksOf(file, files.read(file));
      for (const { symbol: own, warnings } of holdsBars ? checks : []) {
        if (own === null) warnings.push('No symbol is evident, so a run cannot use it. Rename it to SYMBOL.csv.');
        else if (owners.has(own))
          warnings.push(`${owners.get(own)} holds ${own} too, so a run uses neither. Keep one.`);
        owners.set(own, file);
      }
      return checks.filter(({ warnings }) => holdsBars || warnings.length > 0);
    } catch (error) {
      if (!(error instanceof InputError)) throw error;
      return [{ file, symbol, error: error.message }];
    }
  });
}
