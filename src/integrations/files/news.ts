import { basename, parse } from 'node:path';
import type { Headline } from '../../domain/data/types.js';
import { DAY_MS } from '../../domain/dates.js';
import { InputError } from '../../domain/errors.js';
import { clockOf } from '../../domain/markets/calendar.js';
import type { Market } from '../../domain/markets/types.js';
import { memoize } from '../../domain/memoize.js';
import { plural, quoted } from '../../domain/text.js';
import { jsonIn } from '../../platform/json.js';
import type { Reading, ReadSettings } from '../../ports/data.js';
import { symbolInFile, symbolInName } from './symbols.js';
import { momentsIn } from './tables/days.js';
import { decode, tidy } from './tables/decode.js';
import { checkLines, refusal } from './tables/grid.js';
import { matcherFor } from './tables/headings.js';
import { type Moment, readMoment } from './tables/moment.js';
import { someRow, type Table, tableReader } from './tables/table.js';

const LAYOUT = {
  required: ['published_at', 'headline'],
  optional: ['symbol', 'source', 'origin', 'time', 'summary'],
  aliases: { summary: ['요약', '>', 'description', 'snippet', 'abstract'] },
} as const;
type NewsColumn = (typeof LAYOUT)['required' | 'optional'][number];

interface NewsRows {
  table: Table<NewsColumn>;
  /** The lines that are not JSON objects. */
  broken: { line: number; text: string }[];
}

type Entry = Record<string, unknown>;

const readDelimited = tableReader<NewsColumn>(LAYOUT);
const match = matcherFor<NewsColumn>(LAYOUT);
const SUMMARY_MAX = 500;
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
const newsRows = (bytes: Buffer, file: string, settings: ReadSettings): NewsRows =>
  /\.(jsonl?|ndjson)$/i.test(file)
    ? jsonRows(bytes, file, settings)
    : { table: readDelimited(bytes, file, settings), broken: [] };

/** When something so dated could first be known, or NaN. A date with no time is known when that day has ended. */
export function knownAt(moment: Moment | undefined, { timeZone }: Market): number {
  if (moment === undefined) return Number.NaN;
  const wallMs = moment.day * DAY_MS + (moment.timeMs ?? DAY_MS);
  return moment.offsetMs === null ? clockOf(timeZone).toInstant(wallMs) : wallMs - moment.offsetMs;
}

/** For a time that stands alone, where no other row can prove the order of day and month. */
export const newsTimeReader =
  (market: Market) =>
  (text: string): number =>
    knownAt(/^\d\d?[-/.]\d/.test(text.trim()) ? undefined : readMoment(text.trim(), 'ymd'), market);

export interface NewsFile {
  bySymbol: Map<string, Headline[]>;
  skippedRows: number;
  reading: Reading;
}

const FAULTS = {
  json: 'not a JSON object. Write one object on each line.',
  time: 'no readable published_at. Write it as 2025-05-15T13:30:00Z or 2025-05-15.',
  symbol: 'no symbol of this market. Give each row one symbol.',
  headline: 'no headline. Give each row its text under "headline".',
};
type Fault = keyof typeof FAULTS;

/** Reads by row when a headline was first known, or NaN. */
function timesIn(table: Table<NewsColumn>, market: Market): (row: number) => number {
  const [dateAt, clockAt] = [table.cells('published_at'), table.cells('time')];
  const momentAt = momentsIn(table, 'published_at', (row) => {
    const [date, clock] = [dateAt(row), clockAt(row)];
    return /^\d\d?:\d\d/.test(clock) && !date.includes(':') ? `${date} ${clock}` : date;
  });
  // A spreadsheet adds midnight to bare dates, which would make each headline known a day early.
  const areDates = !someRow(table, (row) => {
    const moment = momentAt(row);
    return moment !== undefined && (Boolean(moment.timeMs) || moment.offsetMs !== null);
  });
  return (row) => {
    const moment = momentAt(row);
    return knownAt(moment && areDates ? { ...moment, timeMs: null } : moment, market);
  };
}

/** A row that cannot be read is left out, with one warning for each kind of fault. */
export function readNews(bytes: Buffer, file: string, market: Market, settings: ReadSettings = {}): NewsFile {
  const { table, broken } = newsRows(bytes, file, settings);
  const faults = new Map<Fault, { line: number; value: string; count: number }>();
  const leaveOut = (kind: Fault, line: number, value = ''): void => {
    const first = faults.get(kind) ?? { line, value, count: 0 };
    faults.set(kind, { ...first, count: first.count + 1 });
  };
  const [dateAt, symbolAt, textAt] = [table.cells('published_at'), table.cells('symbol'), table.cells('headline')];
  const [sourceAt, originAt, ownOrigin] = [table.cells('source'), table.cells('origin'), parse(file).name];
  const [timeAt, summaryAt] = [timesIn(table, market), table.cells('summary')];
  // With no column for it, the name gives the symbol, as in ACME_news.csv.
  const name = basename(file).replace(/[\s_.-]*(news|headlines?|뉴스)[\s_-]*/i, '');
  const named = 'symbol' in table.reading.columns || name.startsWith('.') ? undefined : symbolInName(name, market);
  const symbolOf = memoize((cell: string) => named ?? symbolInFile(cell, market));

  const bySymbol = new Map<string, Headline[]>();
  for (let row = 0; row < table.size; row++) {
    const [publishedMs, symbol, text] = [timeAt(row), symbolOf(symbolAt(row)), tidy(textAt(row))];
    if (Number.isNaN(publishedMs)) leaveOut('time', table.line(row), dateAt(row));
    else if (symbol === undefined) leaveOut('symbol', table.line(row), symbolAt(row));
    else if (text === '') leaveOut('headline', table.line(row));
    else {
      const [source, origin] = [tidy(sourceAt(row)) || null, tidy(originAt(row)) || ownOrigin];
      if (!bySymbol.has(symbol)) bySymbol.set(symbol, []);
      const summary = tidy(summaryAt(row).slice(0, SUMMARY_MAX));
      bySymbol.get(symbol)?.push({ symbol, text, source, origin, publishedMs, ...(summary && { summary }) });
    }
  }
  for (const { line, text } of broken) leaveOut('json', line, text);

  let skippedRows = 0;
  for (const [kind, { line, value, count }] of faults) {
    const shown = value === '' ? '' : ` (${quoted(value)})`;
    table.reading.warnings.push(`${plural(count, 'row')} left out, first at line ${line}${shown}: ${FAULTS[kind]}`);
    skippedRows += count;
  }
  return { bySymbol, skippedRows, reading: table.reading };
}
