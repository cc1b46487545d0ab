import { styleText } from 'node:util';
import Table from 'cli-table3';
import stringWidth from 'string-width';
import wrapAnsi from 'wrap-ansi';
import { plainLine } from '../domain/text.js';
import { withPastableCommands } from './invocation.js';

export type Tone = 'bold' | 'dim' | 'green' | 'red' | 'yellow';

/** Text for one stream. Whatever came from outside passes through here, and so cannot steer the terminal. */
export interface Pen {
  (text: string, tone?: Tone): string;
  /** Unlimited in a pipe, where a script wants each row on one line. */
  width: number;
}

const NARROWEST = 60;

export function penFor(stream: NodeJS.WriteStream): Pen {
  const coloured = stream.isTTY && stream.hasColors();
  const write = (text: string, tone?: Tone): string => {
    const plain = plainLine(withPastableCommands(text));
    return coloured && tone && plain !== '' ? styleText(tone, plain, { validateStream: false }) : plain;
  };
  const width = stream.isTTY ? Math.max(stream.columns || 80, NARROWEST) : Number.POSITIVE_INFINITY;
  return Object.assign(write, { width });
}

/** A private-use character, which stands for a space that must not break. */
const GLUE = '\ue000';

/** Breaks a line between words, but never inside quotes, so that a suggested command can be copied whole. */
export function wrap(line: string, width: number): string[] {
  const glued = line.replace(/"[^"]*"/g, (quote) => quote.replaceAll(' ', GLUE));
  return wrapAnsi(glued, width).replaceAll(GLUE, ' ').split('\n');
}

/** Sentences, each on lines of its own that fit the terminal. Empty ones are left out. */
export const prose = (pen: Pen, sentences: (string | false | null | undefined)[], tone?: Tone): string[] =>
  sentences.flatMap((sentence) => (sentence ? wrap(pen(sentence, tone), pen.width) : []));

/** Paragraphs with a blank line between them; empty ones are left out. */
export const paragraphs = (...parts: (string | string[] | false | null | undefined)[]): string =>
  parts
    .map((part) => (Array.isArray(part) ? part.join('\n') : part))
    .filter(Boolean)
    .join('\n\n');

/** One line of progress or advice. It goes to standard error, so that standard output can be piped. */
export function note(text: string, tone?: Tone): void {
  process.stderr.write(`${penFor(process.stderr)(text, tone)}\n`);
}

/** `JSON.stringify` leaves these as they are, and a terminal obeys some of them. */
const UNESCAPED_CONTROLS = /[\u007f-\u009f\u2028-\u202e\u2066-\u2069]/g;

export function printJson(value: unknown, indent = 2): void {
  const escaped = (character: string): string => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
  process.stdout.write(`${JSON.stringify(value, null, indent).replace(UNESCAPED_CONTROLS, escaped)}\n`);
}

/** Gives a text, or its lines. */
type Render = (pen: Pen) => string | string[];

export function printText(render: Render): void {
  process.stdout.write(`${paragraphs(render(penFor(process.stdout)))}\n`);
}

/** A command's result: JSON and nothing else with `--json`, or else text for a person. */
export function print(json: boolean | undefined, value: unknown, render: Render): void {
  if (json) printJson(value);
  else printText(render);
}

/** Asks a question of yes or no. Without a terminal the answer is no. */
export async function confirm(question: string): Promise<boolean> {
  if (!process.stdin.isTTY || !process.stderr.isTTY) return false;
  const lines = (await import('node:readline/promises')).createInterface({
    input: process.stdin,
    output: process.stderr,
  });
  const typed = await lines.question(`${question} [y/N] `).catch(() => '');
  lines.close();
  return /^y(es)?$/i.test(typed.trim());
}

export type Cell = string | [text: string, tone: Tone | undefined];

const BORDERS = ['top', 'top-mid', 'top-left', 'top-right', 'bottom', 'bottom-mid', 'bottom-left', 'bottom-right'];
const RULES = ['left', 'left-mid', 'mid', 'mid-mid', 'right', 'right-mid', 'middle'];
const NO_LINES = Object.fromEntries([...BORDERS, ...RULES].map((name) => [name, '']));
const NARROWEST_COLUMN = 40;
const INDENT = '  ';

/** One line a row, all of the same width. */
function align(headings: string[], rows: string[][]): string[] {
  const grid = new Table({
    chars: NO_LINES,
    style: { 'padding-left': 0, 'padding-right': 2, head: [], border: [], compact: true },
    colAligns: headings.map((heading) => (heading.endsWith('>') ? 'right' : 'left')),
  });
  for (const row of rows) grid.push(row);
  return grid.toString().split('\n');
}

/**
 * Columns without lines. A heading that ends in `>` aligns right. The last column is for free text: it wraps, or
 * moves below its row where the terminal leaves it too little room.
 */
export function table(pen: Pen, headings: string[], rows: Cell[][]): string {
  const names = headings.map((heading) => pen(heading.replace(/>$/, ''), 'dim'));
  const body = rows.map((row) => row.map((cell) => (Array.isArray(cell) ? pen(...cell) : pen(cell))));
  const cells = names.some((name) => name !== '') ? [names, ...body] : body;
  const starts = align(
    headings,
    cells.map((row) => row.slice(0, -1)),
  );
  const used = stringWidth(starts[0] ?? '');
  const room = pen.width - used;
  const beside = room >= NARROWEST_COLUMN || cells.every((row) => stringWidth(row.at(-1) ?? '') <= room);

  const lines = cells.flatMap((row, index) => {
    const [start, text] = [starts[index] ?? '', row.at(-1) ?? ''];
    if (text === '' || (row === names && !beside)) return [start];
    if (beside) return wrap(text, room).map((line, nth) => (nth === 0 ? start : ' '.repeat(used)) + line);
    return [start, ...wrap(text, pen.width - INDENT.length).map((line) => INDENT + line)];
  });
  return lines.map((line) => line.trimEnd()).join('\n');
}

const BAR_WIDTH = 30;
const CLEAR_LINE = '\r\u001b[K';

let shown = '';

function draw(text: string): void {
  if (process.stderr.isTTY && text !== shown) process.stderr.write(CLEAR_LINE + text);
  shown = text;
}

/** Redraws one line of standard error, and only on a terminal. */
export function drawBar(done: number, total: number, label: string): void {
  draw(`[${'#'.repeat(Math.floor((BAR_WIDTH * done) / total)).padEnd(BAR_WIDTH, '-')}] ${label}`);
}

export const clearBar = (): void => draw('');
