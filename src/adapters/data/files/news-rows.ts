import { InputError } from '../../../domain/errors.js';
import { quoted } from '../../../domain/text.js';
import type { ReadSettings } from '../../../ports/files.js';
import { jsonIn } from '../../json.js';
import { decode } from '../tables/decode.js';
import { refusal } from '../tables/grid.js';
import { matcherFor } from '../tables/headings.js';
import { checkLines } from '../tables/limits.js';
import { type Table, tableReader } from '../tables/table.js';

const LAYOUT = { required: ['published_at', 'headline'], optional: ['symbol', 'source', 'origin', 'time'] } as const;
export type NewsColumn = (typeof LAYOUT)[keyof typeof LAYOUT][number];

interface NewsRows {
  table: Table<NewsColumn>;
  /** The lines that are not JSON objects. */
  broken: { line: number; text: string }[];
}

type Entry = Record<string, unknown>;

const readDelimited = tableReader<NewsColumn>(LAYOUT);
const match = matcherFor<NewsColumn>(LAYOUT);
const NO_DATA = /^(\/\/|#|```|[[\]]?$)/;

const isEntry = (value: unknown): value is Entry =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** One at a time, so that each is garbage before the next is cut. */
function* linesOf(text: string): Generator<string> {
  for (const [line] of text.matchAll(/[^\n]*\n?/g)) yield line;
}

/** One object a line, or one array of them, whose items are then counted as lines. */
function entriesIn(text: string): { entries: Entry[]; lines: number[]; broken: NewsRows['broken'] } {
  const whole = text.trimStart().startsWith('[') ? jsonIn(text) : undefined;
  const found: ReturnType<typeof entriesIn> = { entries: [], lines: [], broken: [] };
  const items = Array.isArray(whole) ? whole.map((item) => JSON.stringify(item)) : linesOf(text);
  let number = 0;
  for (const item of items) {
    number++;
    const line = item.trim();
    if (NO_DATA.test(line)) continue;
    // The second try allows a comma before or after the closing brace.
    const value = line.startsWith('{') ? (jsonIn(line) ?? jsonIn(line.replace(/,?\s?},?$/, '}'))) : undefined;
    if (isEntry(value)) {
      found.entries.push(value);
      found.lines.push(number);
    } else found.broken.push({ line: number, text: line });
  }
  return found;
}

function textOf(value: unknown): string {
  if (typeof value === 'string') return value.trim();
  return typeof value === 'number' ? String(value) : '';
}

function jsonRows(bytes: Buffer, file: string, settings: ReadSettings): NewsRows {
  const { text, encoding } = decode(bytes, file);
  checkLines(file, text);
  const { entries, lines, broken } = entriesIn(text);
  if (entries.length + broken.length === 0) throw new InputError(`${file} is empty. Fill it or remove it.`);
  const seen = new Set<string>();
  for (const entry of entries) for (const key in entry) seen.add(key);
  const keys = [...seen];
  const keysOf = new Map([...match(keys)].map(([name, places]) => [name, places.map((place) => keys[place] ?? '')]));
  const columns = Object.fromEntries([...keysOf].map(([name, spellings]) => [name, spellings.join(', ')]));
  const cells = (name: NewsColumn): ((row: number) => string) => {
    const [key, ...others] = keysOf.get(name) ?? [];
    return (row) => {
      const entry = entries[row] ?? {};
      return key === undefined ? '' : textOf(entry[key] ?? others.map((other) => entry[other]).find(Boolean));
    };
  };
  const line = (row: number): number => lines[row] ?? 0;
  const table: Table<NewsColumn> = {
    settings,
    reading: { encoding, separator: null, columns, dateOrder: null, decimal: null, warnings: [] },
    size: entries.length,
    cells,
    line,
    refuse(row, name, problem): never {
      throw refusal(file, line(row), `${name} ${quoted(cells(name)(row))} ${problem}`);
    },
  };
  return { table, broken };
}

/** News as one table, from JSON or from delimited text. */
export const newsRows = (bytes: Buffer, file: string, settings: ReadSettings): NewsRows =>
  /\.(jsonl?|ndjson)$/i.test(file)
    ? jsonRows(bytes, file, settings)
    : { table: readDelimited(bytes, file, settings), broken: [] };
