import { buildSeries, COLUMNS, type Column } from '../../domain/data/series.js';
import { dateOf } from '../../domain/dates.js';
import { plainLine, plural } from '../../domain/text.js';
import type { ActionColumns, FileBars, Reading, ReadSettings } from '../../ports/data.js';
import { ratioOf } from './adjusted-close.js';
import { type BarColumn, type Block, barBlocks } from './bar-columns.js';
import { symbolAnywhere } from './symbols.js';
import { readDays } from './tables/days.js';
import { isNull, readNumbers } from './tables/numbers.js';
import { byRow, someRow, type Table } from './tables/table.js';

/** A symbol is null where the file names none, and stands as written where it is no symbol. */
export interface BarFile {
  reading: Reading;
  bars: FileBars[];
}

type Values = Record<Column, number[]>;

/** A vendor may repeat today's bar with a later time; only intraday data does so on this share of its rows. */
const INTRADAY_SHARE = 1 / 3;

const AMPLE_VOLUME = 1e9;
const CLOSES_ONLY =
  "It has closes alone. So a paper order fills at the next day's close, a stop sees no low, and no rule can check volume.";

/** Times that were saved in another zone than the exchange's put a fifth of the rows on a weekend. */
function shiftWarning({ symbol, series: { day } }: FileBars): string[] {
  const on = (weekday: number): number => day.reduce((count, one) => count + Number((one + 4) % 7 === weekday), 0);
  const [sundays, saturdays] = [on(0), on(6)];
  const isEarly = sundays > day.length / 10 && on(5) < sundays / 2;
  if (!isEarly && !(saturdays > day.length / 10 && on(1) < saturdays / 2)) return [];
  const shift = isEarly
    ? 'Sunday to Thursday, so they are dated a day early'
    : 'Tuesday to Saturday, so they are dated a day late';
  return [
    `The rows${symbol ? ` of ${symbol}` : ''} run from ${shift}, and cannot be traded on. Export them in the exchange's time zone.`,
  ];
}

function rowsBySymbol({ table, label }: Block): Map<string, number[]> {
  const cellAt = table.cells('symbol');
  const spell = (text: string): string => symbolAnywhere(text, table.settings.market) ?? plainLine(text);
  if (!someRow(table, (row) => cellAt(row) !== '')) return new Map([[spell(label), byRow(table, (row) => row)]]);
  // Several cells may spell one symbol, and spelling is too slow to do for each row.
  const [bySymbol, byCell] = [new Map<string, number[]>(), new Map<string, number[]>()];
  for (let row = 0; row < table.size; row++) {
    const cell = cellAt(row);
    let rows = byCell.get(cell);
    if (rows === undefined) {
      if (cell === '') table.refuse(row, 'symbol', 'is empty, though other rows name one. Fill it in.');
      rows = bySymbol.get(spell(cell)) ?? [];
      bySymbol.set(spell(cell), rows);
      byCell.set(cell, rows);
    }
    rows.push(row);
  }
  return bySymbol;
}

/** Takes rows in order of date, and leaves one for each date unless they conflict and no setting chooses. */
function settleRepeats(
  table: Table<BarColumn>,
  values: Values,
  rows: number[],
  stampOf: (row: number) => string,
): { kept: number[]; conflict: string | null } {
  const { duplicates = 'refuse' } = table.settings;
  const kept: number[] = [];
  const timed: number[] = [];
  let conflict: string | null = null;
  for (const row of rows) {
    const earlier = kept.at(-1);
    if (earlier === undefined || values.day[earlier] !== values.day[row]) {
      kept.push(row);
      continue;
    }
    if (stampOf(earlier) !== stampOf(row)) timed.push(row);
    if (duplicates === 'last') kept[kept.length - 1] = row;
    if (duplicates !== 'refuse' || COLUMNS.every((name) => Object.is(values[name][earlier], values[name][row])))
      continue;
    kept.push(row);
    conflict ??=
      `lines ${table.line(earlier)} and ${table.line(row)} disagree on ${dateOf(values.day[row] ?? 0)}. ` +
      'Keep one, or set data.duplicates (--duplicates in "data check") to first or last.';
  }
  if (timed.length > rows.length * INTRADAY_SHARE) {
    table.refuse(
      timed[0] ?? 0,
      'date',
      'is one of several times of one day: these are intraday bars. Export daily bars.',
    );
  }
  return { kept, conflict };
}

/** The values of the `price_basis` column, which `data fetch` writes. */
const STATED = new Map<string, ActionColumns['stated']>([
  ['split-adjusted', 'paid'],
  ['total-return', 'included'],
]);
const RATIO = /^(\d+(?:\.\d+)?) *(?:[:/]|-?for-?) *(\d+(?:\.\d+)?)$/i;

/** New shares for each old one, written as `2`, `2:1` or `2/1`. Vendors put 0, 1 or nothing on the other days. */
function splitFactors(table: Table<BarColumn>): number[] {
  const cellAt = table.cells('splits');
  return byRow(table, (row) => {
    const text = cellAt(row);
    const [, to, from = 1] = RATIO.exec(text) ?? [text, text.replace(',', '.')];
    const factor = isNull(text) ? 0 : Number(to) / Number(from);
    if (Number.isFinite(factor) && factor >= 0) return factor || 1;
    return table.refuse(row, 'splits', 'is not a split ratio. Write a two-for-one split as 2 or 2:1.');
  });
}

/** Gives the action columns of the rows that were kept for one symbol. */
function actionReader(
  table: Table<BarColumn>,
  day: number[],
  read: (name: BarColumn) => number[],
): (rows: number[]) => ActionColumns {
  const has = (name: BarColumn): boolean => name in table.reading.columns;
  const [adjusted, amounts] = (['adj_close', 'dividends'] as const).map((name) => (has(name) ? read(name) : undefined));
  const factors = has('splits') ? splitFactors(table) : undefined;
  const negative = amounts?.findIndex((amount) => amount < 0) ?? -1;
  if (negative >= 0) table.refuse(negative, 'dividends', 'is below zero. Write the cash that one share receives.');
  const dateAt = (row: number): string => dateOf(day[row] ?? 0);
  return (rows) => {
    // Rows that disagree on a date are both kept for the gate, and their event counts once.
    const where = (holds: (row: number) => boolean): number[] =>
      rows.filter(holds).filter((row, at, found) => day[row] !== day[found[at - 1] ?? -1]);
    const last = rows.at(-1) ?? 0;
    const basis = table.cells('price_basis')(last).toLowerCase();
    if (basis !== '' && !STATED.has(basis)) {
      table.refuse(last, 'price_basis', 'is not known. Write split-adjusted or total-return.');
    }
    const total = adjusted && Float64Array.from(rows, (row) => adjusted[row] ?? Number.NaN);
    return {
      adjusted: total?.some((price) => price > 0) ? total : undefined,
      stated: STATED.get(basis),
      dividends: where((row) => (amounts?.[row] ?? 0) > 0).map((row) => ({
        date: dateAt(row),
        amount: amounts?.[row] ?? 0,
      })),
      splits:
        factors &&
        where((row) => factors[row] !== 1).flatMap((row) => {
          const ratio = ratioOf(factors[row] ?? 1);
          return ratio === null || ratio.from === ratio.to ? [] : [{ date: dateAt(row), ...ratio }];
        }),
    };
  };
}

function readBlock(block: Block, isShared: boolean): FileBars[] {
  const { table } = block;
  const day = readDays(table, 'date');
  const read = readNumbers(table, ['open', 'high', 'low', 'close', 'volume', 'adj_close', 'dividends']);
  const columnsOf = actionReader(table, day, read);
  const [open, high, low, close] = [read('open'), read('high'), read('low'), read('close')];
  const values: Values = {
    day,
    open,
    high,
    low,
    close,
    volume: block.closesOnly ? close.map(() => AMPLE_VOLUME) : read('volume'),
  };
  const [originAt, dateAt, timeAt] = [table.cells('origin'), table.cells('date'), table.cells('time')];
  const stampOf = (row: number): string => `${dateAt(row)},${timeAt(row)}`;

  return [...rowsBySymbol(block)].map(([symbol, all]) => {
    // Beside other tickers, a ticker has empty cells on the days before it was listed.
    const rows = isShared ? all.filter((row) => !Number.isNaN(close[row])) : all;
    rows.sort((a, b) => (day[a] ?? 0) - (day[b] ?? 0));
    const { kept, conflict } = settleRepeats(table, values, rows, stampOf);
    const series = buildSeries((name) => {
      const [from, to] = [values[name], new Float64Array(kept.length)];
      for (let index = 0; index < to.length; index++) to[index] = from[kept[index] ?? 0] ?? Number.NaN;
      return to;
    });
    const origin = plainLine(originAt(kept.at(-1) ?? 0)) || 'files';
    const dropped = rows.length - kept.length;
    return { symbol: symbol || null, series, dropped, conflict, origin, columns: columnsOf(kept) };
  });
}

/** Daily bars, oldest first. Null cells and conflicting rows are kept: judging them as of a date is the gate's job. */
export function readBars(bytes: Buffer, file: string, settings: ReadSettings = {}): BarFile {
  const blocks = barBlocks(bytes, file, settings);
  const bars = blocks.flatMap((block) => readBlock(block, blocks.length > 1));
  const { reading } = (blocks as [Block])[0].table;
  const dropped = bars.reduce((sum, each) => sum + each.dropped, 0);
  if (dropped > 0) reading.warnings.push(`${plural(dropped, 'row')} left out for repeating a date.`);
  if (blocks[0]?.closesOnly) reading.warnings.push(CLOSES_ONLY);
  reading.warnings.push(...bars.flatMap(shiftWarning).slice(0, 1));
  return { reading, bars };
}

/** The symbols that a file's rows or header name, found without reading its dates or prices. */
export const symbolsNamed = (bytes: Buffer, file: string, settings: ReadSettings): string[] =>
  barBlocks(bytes, file, settings).flatMap((block) => [...rowsBySymbol(block).keys()].filter(Boolean));
