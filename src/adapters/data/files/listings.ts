import type { Catalog, Instrument, Split } from '../../../domain/data/types.js';
import { dateOf } from '../../../domain/dates.js';
import { InputError } from '../../../domain/errors.js';
import type { Market } from '../../../domain/market/types.js';
import type { Reading, ReadSettings } from '../../../ports/files.js';
import { readDays } from '../tables/days.js';
import { tidy } from '../tables/decode.js';
import { isNull, readNumbers } from '../tables/numbers.js';
import { columnOf, type Table, tableReader } from '../tables/table.js';
import { symbolInFile } from './symbols.js';

const universeTable = tableReader<'symbol' | 'name' | 'sector'>({
  required: ['symbol'],
  optional: ['name', 'sector'],
  needsNoHeader: (cells) => cells.length === 1 && /^[A-Z\d][A-Z\d./-]*$/.test(cells[0] ?? ''),
});
const fundsTable = tableReader<'symbol' | 'sector'>({ required: ['symbol', 'sector'], optional: [] });
const splitsTable = tableReader<'symbol' | 'execution_date' | 'split_from' | 'split_to'>({
  required: ['symbol', 'execution_date', 'split_from', 'split_to'],
  optional: [],
  aliases: { execution_date: ['date'] },
});

export function readSymbols(table: Table<'symbol'>, market: Market): string[] {
  const problem = `is not a symbol on the ${market.id} market. Correct the row, or check --market.`;
  return columnOf(table, 'symbol').map(
    (text, row) => symbolInFile(text, market) ?? table.refuse(row, 'symbol', problem),
  );
}

const readLabels = (cells: string[]): (string | null)[] =>
  cells.map((text) => (isNull(text) ? null : tidy(text).replace(/ +/g, ' ')));

/** A row that is repeated exactly counts once; two rows that disagree are refused. */
function distinct<Entry>(table: Table<'symbol'>, entries: Entry[], keyOf: (entry: Entry) => string): Entry[] {
  const seen = new Map<string, Entry>();
  for (const [row, entry] of entries.entries()) {
    if (JSON.stringify(seen.get(keyOf(entry)) ?? entry) !== JSON.stringify(entry)) {
      table.refuse(row, 'symbol', 'has an earlier row that says something else. Keep one of the two.');
    }
    seen.set(keyOf(entry), entry);
  }
  return [...seen.values()];
}

export function readUniverse(
  bytes: Buffer,
  file: string,
  market: Market,
): { instruments: Instrument[]; reading: Reading } {
  const table = universeTable(bytes, file, { market });
  const [names, sectors] = [readLabels(columnOf(table, 'name')), readLabels(columnOf(table, 'sector'))];
  const entries = readSymbols(table, market).map((symbol, row) => ({
    symbol,
    name: names[row] ?? symbol,
    sector: sectors[row] ?? null,
  }));
  if (entries.length === 0) throw new InputError(`${file} lists no symbol. Add some, or remove it to use every file.`);
  return { instruments: distinct(table, entries, (entry) => entry.symbol), reading: table.reading };
}

export function readSectorFunds(bytes: Buffer, file: string, market: Market): Catalog['sectorFunds'] {
  const table = fundsTable(bytes, file, { market });
  const sectors = readLabels(columnOf(table, 'sector'));
  const entries = readSymbols(table, market).map((symbol, row) => ({
    symbol,
    sector: sectors[row] ?? table.refuse(row, 'sector', 'names no sector. Write it as universe.csv does.'),
  }));
  return distinct(table, entries, (entry) => entry.symbol);
}

/** Each symbol's splits, oldest first. */
export function readSplits(
  bytes: Buffer,
  file: string,
  market: Market,
  settings: ReadSettings = {},
): Map<string, Split[]> {
  const table = splitsTable(bytes, file, settings);
  const days = readDays(table, 'execution_date');
  const numbers = readNumbers(table, ['split_from', 'split_to']);
  const shares = (name: 'split_from' | 'split_to'): number[] =>
    numbers(name).map((value, row) =>
      value > 0 ? value : table.refuse(row, name, 'is not above zero. A two-for-one split is from 1 to 2.'),
    );
  const [from, to] = [shares('split_from'), shares('split_to')];
  const entries = readSymbols(table, market).map((symbol, row) => ({
    symbol,
    date: dateOf(days[row] ?? Number.NaN),
    from: from[row] ?? Number.NaN,
    to: to[row] ?? Number.NaN,
  }));

  const splits = new Map<string, Split[]>();
  const byDate = distinct(table, entries, (entry) => entry.symbol + entry.date).sort((a, b) =>
    a.date.localeCompare(b.date),
  );
  for (const { symbol, ...split } of byDate) splits.set(symbol, [...(splits.get(symbol) ?? []), split]);
  return splits;
}
