import { CsvError, parse } from 'csv-parse/sync';
import { InputError } from '../../../domain/errors.js';

/** Ten years of 600 symbols in one file are 1.5 million lines and about 80 MB. */
const LIMITS = { MB: 256, lines: 5_000_000, cells: 50_000_000 } as const;

export function checkLimit(file: string, unit: keyof typeof LIMITS, count: number): void {
  if (count <= LIMITS[unit]) return;
  throw new InputError(
    `${file} is over the limit of ${LIMITS[unit].toLocaleString('en-US')} ${unit}. Split it into several files.`,
  );
}

/** Stops counting as soon as the limit is passed. */
export function checkLines(file: string, text: string): void {
  let lines = 0;
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) checkLimit(file, 'lines', ++lines);
}

/** Cells as places in one text, so that a large file costs four bytes a cell. Row `n` starts on the text's line `n`. */
export interface Grid {
  size: number;
  width(row: number): number;
  /** Trimmed; empty beyond the row's end. */
  cell(row: number, column: number): string;
  cells(row: number): string[];
}

export const refusal = (file: string, line: number, problem: string): InputError =>
  new InputError(`${file} line ${line}: ${problem}`);

/** Decoded text never holds this. */
const BETWEEN_CELLS = '\0';
const NEWLINE = '\n'.charCodeAt(0);
/** How an export keeps a spreadsheet from dropping leading zeros. */
const TEXT_FORMULA = /^="(.*)"$/;

/** The lines without their quoting, up to the first faulty one. A cell's line breaks move to the end of its row. */
function unquote(text: string, delimiter: string, relaxed: boolean): { lines: string[]; complete: boolean } {
  const lines: string[] = [];
  try {
    parse(text, {
      delimiter,
      record_delimiter: '\n',
      relax_column_count: true,
      relax_quotes: relaxed,
      trim: !relaxed,
      ltrim: true,
      on_record: (cells: string[]) => {
        const row = cells.map((cell) => cell.replace(TEXT_FORMULA, '$1')).join(BETWEEN_CELLS);
        const parts = row.split('\n');
        // Among stray quotation marks, a cell of several lines may have swallowed the next rows.
        if (relaxed && parts.length > 1) throw new CsvError('CSV_QUOTE_NOT_CLOSED', 'open quotation mark');
        lines.push(parts.join(' '));
        for (let extra = 1; extra < parts.length; extra++) lines.push('');
        return null;
      },
    });
  } catch (error) {
    if (!(error instanceof CsvError)) throw error;
    return { lines, complete: false };
  }
  return { lines, complete: true };
}

function withoutQuotes(text: string, delimiter: string, file: string, firstLine: number): string {
  const strict = unquote(text, delimiter, false);
  const { lines, complete } = strict.complete ? strict : unquote(text, delimiter, true);
  if (complete) return lines.join('\n');
  throw refusal(
    file,
    firstLine + Math.max(lines.length, strict.lines.length),
    'a quotation mark is left open or misplaced. Quote the whole cell, and double any inside it.',
  );
}

/** Where each cell starts, and which cell starts each row; both end with one entry past the last. */
function boundaries(text: string, delimiter: string, file: string): { starts: Int32Array; firstCells: number[] } {
  const between = delimiter.charCodeAt(0);
  const firstCells = [0];
  let starts = new Int32Array(1024);
  let count = 1;
  for (let index = 0; index <= text.length; index++) {
    const code = index < text.length ? text.charCodeAt(index) : NEWLINE;
    if (code !== between && code !== NEWLINE) continue;
    if (code === NEWLINE || count === starts.length) checkLimit(file, 'cells', count);
    if (count === starts.length) {
      const grown = new Int32Array(count * 2);
      grown.set(starts);
      starts = grown;
    }
    if (code === NEWLINE) firstCells.push(count);
    starts[count++] = index + 1;
  }
  return { starts, firstCells };
}

/** Without quotation marks a plain split is exact, and many times faster than a parser. */
export function gridOf(written: string, delimiter: string, file: string, firstLine: number): Grid {
  const isQuoted = written.includes('"');
  const text = isQuoted ? withoutQuotes(written, delimiter, file, firstLine) : written;
  const { starts, firstCells } = boundaries(text, isQuoted ? BETWEEN_CELLS : delimiter, file);
  const width = (row: number): number => (firstCells[row + 1] ?? 0) - (firstCells[row] ?? 0);
  const cell = (row: number, column: number): string => {
    const index = (firstCells[row] ?? 0) + column;
    return column < width(row) ? text.slice(starts[index], (starts[index + 1] ?? 0) - 1).trim() : '';
  };
  return {
    size: firstCells.length - 1,
    width,
    cell,
    cells: (row) => Array.from({ length: width(row) }, (_, column) => cell(row, column)),
  };
}
