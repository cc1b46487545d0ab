import { styleText } from 'node:util';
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
