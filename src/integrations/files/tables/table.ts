import { quoted } from '../../../domain/text.js';
import type { Reading, ReadSettings } from '../../../ports/data.js';
import { type Body, bodyOf, isNote, isTotal } from './body.js';
import { refusal } from './grid.js';
import { type Layout, matcherFor } from './headings.js';
import { type Form, openSheet, type Sheet } from './sheet.js';

export interface Table<Name extends string> {
  settings: ReadSettings;
  /** Filled in as the columns are read. */
  reading: Reading;
  size: number;
  /** Reads a column's trimmed cells by row; all are empty for an optional column that the file lacks. */
  cells(name: Name): (row: number) => string;
  line(row: number): number;
  /** Throws an `InputError` that names the file, the line and the cell, followed by `problem`. */
  refuse(row: number, name: Name, problem: string): never;
}

export function byRow<Value>({ size }: Pick<Table<string>, 'size'>, read: (row: number) => Value): Value[] {
  const values = new Array<Value>(size);
  for (let row = 0; row < size; row++) values[row] = read(row);
  return values;
}

export function someRow({ size }: Pick<Table<string>, 'size'>, holds: (row: number) => boolean): boolean {
  for (let row = 0; row < size; row++) if (holds(row)) return true;
  return false;
}

/** Cells as strings take several times their size in the file, so the readers of bars and news keep none. */
export const columnOf = <Name extends string>(table: Table<Name>, name: Name): string[] =>
  byRow(table, table.cells(name));

export function tableOf<Name extends string>(
  sheet: Sheet,
  { rows, warnings }: Body,
  places: ReadonlyMap<Name, number>,
  settings: ReadSettings,
): Table<Name> {
  const { grid, header, encoding, delimiter: separator } = sheet;
  const columns = Object.fromEntries([...places].map(([name, at]) => [name, header?.[at] || `column ${at + 1}`]));
  const line = (row: number): number => sheet.firstLine + (rows[row] ?? 0);
  const cells = (name: Name): ((row: number) => string) => {
    const place = places.get(name);
    return (row) => (place === undefined ? '' : grid.cell(rows[row] ?? 0, place));
  };
  return {
    settings,
    reading: { encoding, separator, columns, dateOrder: null, decimal: null, warnings: [...warnings] },
    line,
    size: rows.length,
    cells,
    refuse(row, name, problem): never {
      throw refusal(sheet.file, line(row), `${name} ${quoted(cells(name)(row))} ${problem}`);
    },
  };
}

/** One place for each column; a tie between two is refused. */
export function onePlaceEach<Name extends string>(
  { file, firstLine }: Sheet,
  matches: ReadonlyMap<Name, number[]>,
  required: readonly Name[],
): Map<Name, number> {
  const places = new Map<Name, number>();
  for (const [name, [place, second]] of matches) {
    if (second !== undefined) throw refusal(file, firstLine, `two columns stand for ${name}. Remove or rename one.`);
    if (place !== undefined) places.set(name, place);
  }
  const missing = required.find((name) => !places.has(name));
  if (missing !== undefined) throw refusal(file, firstLine, `no column is named ${missing}. Add one.`);
  return places;
}

/** A reader for one kind of table. With `needsNoHeader`, a bare list is taken as the first required column. */
export function tableReader<Name extends string>(
  layout: Layout<Name> & Pick<Form<Name>, 'needsNoHeader'>,
): (bytes: Buffer, file: string, settings: ReadSettings) => Table<Name> {
  const form: Form<Name> = { ...layout, match: matcherFor(layout) };
  return (bytes, file, settings) => {
    const sheet = openSheet(bytes, file, form);
    const matches = form.match(sheet.header ?? layout.required.slice(0, 1));
    const isWide = (sheet.header?.length ?? 0) > 1;
    const body = bodyOf(sheet, (cells) => isTotal(cells) || (isWide && isNote(cells)));
    const table = tableOf(sheet, body, onePlaceEach(sheet, matches, layout.required), settings);
    if (sheet.header === null) table.reading.warnings.push(`No header: each line is read as a ${layout.required[0]}.`);
    return table;
  };
}
