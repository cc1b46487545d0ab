import { InputError } from '../../domain/errors.js';
import type { ReadSettings } from '../../ports/data.js';
import { inferColumns, isBarRow } from './bar-inference.js';
import { type Body, bodyOf, isTotal } from './tables/body.js';
import { refusal } from './tables/grid.js';
import { matcherFor } from './tables/headings.js';
import { isDate } from './tables/moment.js';
import { isNumber } from './tables/numbers.js';
import { type Form, openSheet, type Sheet } from './tables/sheet.js';
import { onePlaceEach, type Table, tableOf } from './tables/table.js';

const PRICES = ['open', 'high', 'low', 'close'] as const;
const EXTRAS = ['volume', 'adj_close', 'dividends', 'splits'] as const;
const FIELDS = [...PRICES, ...EXTRAS] as const;
export type BarColumn = (typeof FIELDS)[number] | 'date' | 'time' | 'symbol' | 'origin' | 'price_basis';
type Matches = Map<BarColumn, number[]>;

/** The columns of one ticker where a header names tickers; otherwise all of the file, with no label. */
export interface Block {
  label: string;
  table: Table<BarColumn>;
  /** The ticker has one column, which stands for all four prices. */
  closesOnly?: boolean;
}

// The date is not required by name: an index column often has none.
const LAYOUT = { required: PRICES, optional: ['date', ...EXTRAS, 'time', 'symbol', 'origin', 'price_basis'] } as const;
const matchPlain = matcherFor<BarColumn>(LAYOUT);
const FIELD =
  '(?<field>[Oo]pen|[Hh]igh|[Ll]ow|[Cc]lose|[Vv]olume|[Aa]dj[._ ]?[Cc]lose|[Aa]djusted|[Dd]ividends|Stock Splits)';
const LABEL = '(?<label>[A-Z\\d^][A-Z\\d.-]{0,14})';
const JOINED = [
  new RegExp(`^${LABEL}[._ ]${FIELD}$`),
  new RegExp(`^(?:\\(')?${FIELD}(?:[._ ]|', ')${LABEL}(?:'\\))?$`),
];

/** Headings such as `AAPL.Open` and `Close_AAPL`, taken apart into two rows. */
function unjoined(cells: readonly string[]): { fields: string[]; labels: string[] } {
  const parts = cells.map((cell) => JOINED.map((pattern) => pattern.exec(cell)?.groups).find(Boolean));
  return { fields: cells.map((cell, at) => parts[at]?.field ?? cell), labels: parts.map((part) => part?.label ?? '') };
}

const TICKER = new RegExp(`^${LABEL}$`);

/** A date, and then one column for each ticker. `LOW` and `C` are tickers too, so it takes two longer headings to rule that out. */
function isClosesOnly([first = '', ...rest]: readonly string[]): boolean {
  if (rest.length === 0 || !rest.every((cell) => TICKER.test(cell) && !/^\d{1,5}(\.\d+)?$/.test(cell))) return false;
  const headings = matchPlain(rest.filter((cell) => cell.length > 1));
  const isPlain = PRICES.every((name) => matchPlain(rest).has(name)) || headings.has('close') || headings.size > 1;
  return !isPlain && matchPlain([first]).has('date');
}

const FORM: Form<BarColumn> = {
  ...LAYOUT,
  example: 'date,open,high,low,close,volume',
  match(cells): Matches {
    if (isClosesOnly(cells)) {
      const places = [...cells.keys()].slice(1);
      return new Map([['date', [0]], ...PRICES.map((name): [BarColumn, number[]] => [name, places])]);
    }
    const matches = matchPlain(cells);
    return matches.has('open') ? matches : matchPlain(unjoined(cells).fields);
  },
  needsNoHeader: isBarRow,
};

const namesTickers = (cells: string[]): boolean => matchPlain(cells.slice(0, 1)).has('symbol');
const isAside = (cells: string[]): boolean =>
  isTotal(cells) || namesTickers(cells) || !cells.some((cell) => isNumber(cell) || isDate(cell));

/** By its name in any row of the header, or else the first column that holds a date and is not a number of ours. */
function datePlaces({ grid, header, file, firstLine }: Sheet, { below, rows }: Body, matches: Matches): number[] {
  const named = [
    matches,
    ...below.filter((cells) => !namesTickers(cells)).map((cells) => matchPlain(cells.slice(0, 1))),
  ]
    .find((each) => each.has('date'))
    ?.get('date');
  if (named !== undefined) return named;
  const isIndex = (place: number): boolean => /^(|unnamed: 0|index)$/i.test(header?.[place] ?? '');
  const place = grid.cells(rows[0] ?? 0).findIndex((cell, at) => isDate(cell) && (isIndex(at) || !isNumber(cell)));
  if (place < 0) throw refusal(file, firstLine, 'no column is named date, and none holds dates. Add one.');
  return [place];
}

/** The ticker over each column, where the header gives them. A merged cell is written once, at its left end. */
function tickerRow({ header, above }: Sheet, { below }: Body, closes: number[]): string[] | undefined {
  const joined = matchPlain(header ?? []).has('open') ? [] : unjoined(header ?? []).labels;
  if (joined.some(Boolean)) return joined;
  return [...below, above]
    .filter((cells) => cells.length === header?.length && (closes.length > 1 || namesTickers(cells)))
    .map((cells) => {
      let last = '';
      return cells.map((cell) => (last = cell || last));
    })
    .find((labels) => new Set(closes.map((place) => labels[place])).size === closes.length);
}

/** Finds which columns hold what. Reads no more than the first row of data, unless there is no header. */
export function barBlocks(bytes: Buffer, file: string, settings: ReadSettings): Block[] {
  const sheet = openSheet(bytes, file, FORM);
  const body = bodyOf(sheet, isAside);
  if (body.rows.length === 0) throw new InputError(`${file} has a header but no bars. Fill it or remove it.`);
  if (sheet.header === null) return [{ label: '', table: inferColumns(sheet, body, settings) }];

  const matches = FORM.match(sheet.header);
  const dates = datePlaces(sheet, body, matches);
  for (const [name, places] of matches) {
    matches.set(
      name,
      places.filter((place) => !dates.includes(place)),
    );
  }
  matches.set('date', dates);
  const closes = matches.get('close') ?? [];
  const closesOnly = isClosesOnly(sheet.header);
  const tickers = closesOnly ? sheet.header : closes.length === 0 ? undefined : tickerRow(sheet, body, closes);
  return (tickers ? closes.map((place) => tickers[place] ?? '') : ['']).map((label) => {
    const own: Matches = new Map(matches);
    for (const name of tickers ? FIELDS : []) {
      own.set(name, matches.get(name)?.filter((place) => tickers?.[place] === label) ?? []);
    }
    return { label, closesOnly, table: tableOf(sheet, body, onePlaceEach(sheet, own, PRICES), settings) };
  });
}
