import { InputError } from '../../../domain/errors.js';
import { quoted } from '../../../domain/text.js';
import { decode } from './decode.js';
import { checkLines, type Grid, gridOf, refusal } from './grid.js';
import type { Layout, Matcher } from './headings.js';

/** A file's cells from its header on, or from its first row of values where it has none. */
export interface Sheet {
  file: string;
  encoding: string;
  delimiter: string;
  grid: Grid;
  /** The line of the grid's first row, counted from 1 as an editor shows it. */
  firstLine: number;
  /** Null when the file has no header. */
  header: string[] | null;
  /** The line before the header, which may group its columns. */
  above: string[];
}

/** How one kind of table is recognised. */
export interface Form<Name extends string> extends Layout<Name> {
  match: Matcher<Name>;
  /** The header to suggest, where the required columns alone would not do. */
  example?: string;
  /** Whether the cells are a row of values that need no header. */
  needsNoHeader?(cells: string[]): boolean;
}

interface Start {
  index: number;
  delimiter: string;
  found: string[];
}

// The comma is last because it also turns up inside the cells of the others.
const DELIMITERS = ['\t', ';', '|', ','];
const TITLE_LINES_MAX = 100;
const HEAD_CHARACTERS = 200_000;
const SURE_HEADINGS = 3;
const WEB_PAGE = /^\s*<(!doctype|html|head|body|table|meta|div|\?xml|!--)/i;

const headLines = (text: string): string[] => text.slice(0, HEAD_CHARACTERS).split('\n', TITLE_LINES_MAX);

/** Good enough to recognise a line. Cells that are used come from the grid. */
const roughCells = (line: string, delimiter: string): string[] =>
  line
    .replace(/"([^"]*)"/g, (_, inner: string) => inner.replaceAll(delimiter, '\0'))
    .split(delimiter)
    .map((cell) => cell.replaceAll('\0', delimiter).trim());

function* splittings(lines: string[]): Generator<{ index: number; delimiter: string; cells: string[] }> {
  const declared = /^"?sep=([^"\w])/i.exec(lines[0] ?? '')?.[1];
  for (const [index, line] of lines.entries()) {
    if (line.trim() === '' || (index === 0 && declared !== undefined)) continue;
    const present = [...(declared ?? ''), ...DELIMITERS].filter((delimiter) => line.includes(delimiter));
    for (const delimiter of present.length > 0 ? present : [declared ?? ',']) {
      yield { index, delimiter, cells: roughCells(line, delimiter) };
    }
  }
}

/** The line that names the most columns, and the delimiter under which it does. */
function likeliestHeader<Name extends string>(lines: string[], form: Form<Name>): Start | undefined {
  let best: Start | undefined;
  for (const { index, delimiter, cells } of splittings(lines)) {
    const found = [...form.match(cells).keys()];
    if (found.length > (best?.found.length ?? -1)) best = { index, delimiter, found };
    if (found.length >= SURE_HEADINGS && form.required.every((name) => found.includes(name))) {
      return { index, delimiter, found };
    }
  }
  return best;
}

function firstValues<Name extends string>(lines: string[], form: Form<Name>): Start | undefined {
  for (const { index, delimiter, cells } of splittings(lines)) {
    if (form.needsNoHeader?.(cells)) return { index, delimiter, found: [] };
  }
  return undefined;
}

/** Which of a form's columns the file's header names. */
export const headingsIn = <Name extends string>(bytes: Buffer, file: string, form: Form<Name>): string[] =>
  likeliestHeader(headLines(decode(bytes, file).text), form)?.found ?? [];

/** The one way in for delimited files. */
export function openSheet<Name extends string>(bytes: Buffer, file: string, form: Form<Name>): Sheet {
  const { text, encoding } = decode(bytes, file);
  checkLines(file, text);
  if (WEB_PAGE.test(text.slice(0, 1000))) {
    throw new InputError(
      `${file} is a web page, not a table. Download it again as CSV, or open it and save it as CSV.`,
    );
  }
  const lines = headLines(text);
  const wanted = `Use the header ${form.example ?? form.required.join(',')}`;
  const header = likeliestHeader(lines, form);
  if (header === undefined) throw new InputError(`${file} is empty. ${wanted} and add rows, or remove the file.`);

  const missing = form.required.filter((name) => !header.found.includes(name));
  // A header that names some of the columns is to be mended, not guessed around.
  const isAbsent = missing.length > 0 && form.required.length - missing.length < 2;
  const complete = missing.length === 0 ? header : undefined;
  const start = isAbsent ? firstValues(lines, form) : complete;
  if (start === undefined) {
    const problem = `${quoted(lines[header.index] ?? '')} has no column named ${missing.join(', ')}. ${wanted}.`;
    throw refusal(file, header.index + 1, problem);
  }
  const { index, delimiter } = start;
  const offset = lines.slice(0, index).reduce((sum, line) => sum + line.length + 1, 0);
  const grid = gridOf(text.slice(offset), delimiter, file, index + 1);
  const above = roughCells(lines[index - 1] ?? '', delimiter);
  return { file, encoding, delimiter, grid, firstLine: index + 1, header: isAbsent ? null : grid.cells(0), above };
}
