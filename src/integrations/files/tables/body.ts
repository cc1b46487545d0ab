import { plural, quoted } from '../../../domain/text.js';
import { refusal } from './grid.js';
import type { Sheet } from './sheet.js';

export interface Body {
  /** The grid's rows that hold data. */
  rows: number[];
  /** The rows between the header and the data, such as tickers or units. */
  below: string[][];
  warnings: string[];
}

const COMMENT = /^(#|\/\/|```)/;
const TOTAL = /^((grand )?totals?|totale|summe|gesamt|razem|합계|총계|合計|合计):?$/i;

export const isTotal = (cells: string[]): boolean => TOTAL.test(cells.find((cell) => cell !== '') ?? '');

/** A sentence alone on its row, in a table of several columns. */
export function isNote(cells: string[]): boolean {
  const filled = cells.filter((cell) => cell !== '');
  return filled.length === 1 && /\p{L}[ :]|: /u.test(filled[0] ?? '');
}

function isFiller({ grid, header }: Sheet, row: number): boolean {
  const first = grid.cell(row, 0);
  if (first === '' || first === '\x1a') {
    let column = 1;
    while (column < grid.width(row) && grid.cell(row, column) === '') column++;
    if (column >= grid.width(row)) return true;
  }
  // A full row that starts with #N/A or "#1 seller" is data.
  if (COMMENT.test(first)) return /^(#|\/\/) /.test(first) || grid.cells(row).slice(1).join('') === '';
  // Files that were joined end to end repeat their header.
  return first === header?.[0] && header.every((heading, column) => grid.cell(row, column) === heading);
}

/** A row of another width has lost or gained a cell, and nothing tells which. */
function checkWidths({ grid, header, file, firstLine, delimiter }: Sheet, rows: number[]): void {
  const model = header ?? grid.cells(0);
  const odd = rows.find((row) => grid.width(row) !== model.length);
  if (odd === undefined) return;
  const named = model.findLastIndex((text) => text !== '') + 1;
  const width = grid.width(odd);
  const onlyTrailingDelimiters =
    width >= named &&
    rows.every((row) => grid.width(row) === width && grid.cells(row).slice(model.length).join('') === '');
  if (onlyTrailingDelimiters) return;
  throw refusal(
    file,
    firstLine + odd,
    `${quoted(grid.cells(odd).join(delimiter))} has ${plural(width, 'cell')} and the ` +
      `${header ? 'header' : 'first row'} has ${model.length}. ` +
      'Complete or remove the row, and put quotation marks around a cell that holds the separator.',
  );
}

/** Tells the data from what surrounds it. An odd row in the middle of the data is never passed over. */
export function bodyOf(sheet: Sheet, isAside: (cells: string[]) => boolean): Body {
  const { grid } = sheet;
  const filled: number[] = [];
  for (let row = sheet.header ? 1 : 0; row < grid.size; row++) if (!isFiller(sheet, row)) filled.push(row);
  const isData = (row: number): boolean => !isAside(grid.cells(row));
  const start = filled.findIndex(isData);
  const end = start < 0 ? 0 : filled.findLastIndex(isData) + 1;
  const rows = filled.slice(Math.max(start, 0), end);
  checkWidths(sheet, rows);

  const footer = filled[end];
  const left = `${plural(filled.length - end, 'row')} below the data left out`;
  return {
    rows,
    below: filled.slice(0, Math.max(start, 0)).map(grid.cells),
    warnings:
      footer === undefined
        ? []
        : [`${left}, from line ${sheet.firstLine + footer}: ${quoted(grid.cells(footer).join(sheet.delimiter))}.`],
  };
}
