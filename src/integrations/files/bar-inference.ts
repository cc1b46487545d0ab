import type { ReadSettings } from '../../ports/data.js';
import type { Body } from './tables/body.js';
import { readDays } from './tables/days.js';
import { refusal } from './tables/grid.js';
import { isDate } from './tables/moment.js';
import { isNumber, readNumbers } from './tables/numbers.js';
import type { Sheet } from './tables/sheet.js';
import { type Table, tableOf } from './tables/table.js';

type Name = 'date' | 'time' | 'symbol' | 'open' | 'high' | 'low' | 'close' | 'volume';

interface Numbers {
  place: number;
  values: number[];
}

const SAMPLE_ROWS = 500;
const MOST_NUMBERS = 8;
const FEWEST_STEPS = 4;
/** Real files have the odd bar whose close lies outside its range. */
const NEARLY_ALL = 0.95;
/** On real bars the overnight gap is about half of the distance that the wrong order gives. */
const CLEAR_GAP = 0.8;
const TIME = /^\d\d?:\d\d(:\d\d)?$|^0{4,6}$/;

/** A written date is preferred to a number, which could be a row's index or a Korean code. */
function datePlace(cells: string[]): number {
  const written = cells.findIndex((cell) => isDate(cell) && (!isNumber(cell) || /^\d{8}$/.test(cell)));
  return written >= 0 && written < 3 ? written : cells.slice(0, 2).findIndex(isDate);
}

export function isBarRow(cells: string[]): boolean {
  const date = datePlace(cells);
  return date >= 0 && cells.slice(date + 1).filter(isNumber).length >= 4;
}

function nearlyAlways(columns: Numbers[], holds: (row: number[]) => boolean): boolean {
  const rows = (columns[0]?.values ?? []).map((_, row) => columns.map(({ values }) => values[row] ?? Number.NaN));
  const full = rows.filter((row) => row.every((value) => value > 0));
  return full.length > 0 && full.filter(holds).length >= full.length * NEARLY_ALL;
}

/** The high and the low bound the other two, and the open is the one that follows on from the last close. */
function priceOrder(four: Numbers[], days: number[]): Numbers[] | undefined {
  if (four.length < 4 || !nearlyAlways(four, (row) => Math.max(...row) < 2 * Math.min(...row))) return undefined;
  const bounding = (pick: (...values: number[]) => number): Numbers[] =>
    four.filter((_, index) => nearlyAlways(four, (row) => row[index] === pick(...row)));
  const bounds = [...bounding(Math.max), ...bounding(Math.min)];
  const [a, b, extra] = four.filter((column) => !bounds.includes(column));
  if (bounds.length !== 2 || a === undefined || b === undefined || extra !== undefined) return undefined;

  const rows = days.map((_, row) => row).sort((x, y) => (days[x] ?? 0) - (days[y] ?? 0));
  const gaps = (open: Numbers, close: Numbers): number =>
    rows.slice(1).reduce((sum, row, at) => {
      const gap = Math.abs(Math.log((open.values[row] ?? 0) / (close.values[rows[at] ?? 0] ?? 0)));
      return Number.isFinite(gap) ? sum + gap : sum;
    }, 0);
  if (rows.length <= FEWEST_STEPS) return undefined;
  if (gaps(a, b) < gaps(b, a) * CLEAR_GAP) return [a, ...bounds, b];
  return gaps(b, a) < gaps(a, b) * CLEAR_GAP ? [b, ...bounds, a] : undefined;
}

/** The first column of whole numbers that does not shadow the close, as an adjusted close does. */
const volumeAmong = (others: Numbers[], close: Numbers): Numbers | undefined =>
  others.find(
    (column) =>
      nearlyAlways([column], ([value]) => Number.isInteger(value)) &&
      !nearlyAlways([column, close], ([value = 0, price = 0]) => value <= price && value > price / 2),
  );

/** Works out the columns of a file with no header from its values, or refuses. */
export function inferColumns(sheet: Sheet, body: Body, settings: ReadSettings): Table<Name> {
  if (sheet.above.filter(isNumber).length >= 3) {
    const problem = 'the row looks like a bar, but its date or a price cannot be read. Correct it, or add a header.';
    throw refusal(sheet.file, sheet.firstLine - 1, problem);
  }
  const first = sheet.grid.cells(0);
  const date = datePlace(first);
  const places = new Map<Name, number>([['date', date]]);
  if (TIME.test(first[date + 1] ?? '')) places.set('time', date + 1);
  if (date > 0 && /^[A-Za-z^]|^\d{5}\w/.test(first[0] ?? '')) places.set('symbol', 0);
  const numeric = first
    .flatMap((cell, place) => (place > (places.get('time') ?? date) && isNumber(cell) ? [place] : []))
    .slice(0, MOST_NUMBERS);

  const symbolOf = (row: number): string => (places.has('symbol') ? sheet.grid.cell(row, 0) : '');
  const rows = body.rows.filter((row) => symbolOf(row) === symbolOf(0)).slice(0, SAMPLE_ROWS);
  const named = new Map<string, number>([...places, ...numeric.map((at) => [`column ${at + 1}`, at] as const)]);
  const sample = tableOf(sheet, { ...body, rows }, named, settings);
  const read = readNumbers(sample, [...named.keys()].slice(places.size));
  const columns = numeric.map((place) => ({ place, values: read(`column ${place + 1}`) }));
  const days = readDays(sample, 'date');

  // The volume may stand before or among the prices.
  const choices = [4, 0, 1, 2, 3].map((left) => columns.slice(0, 5).filter((_, index) => index !== left));
  const prices = choices.map((four) => priceOrder(four, days)).find(Boolean) ?? [];
  const [open, high, low, close] = prices;
  if (!open || !high || !low || !close) {
    const problem = 'there is no header, and the values do not show which column is the open, high, low and close.';
    throw refusal(sheet.file, sheet.firstLine, `${problem} Add a header such as date,open,high,low,close,volume.`);
  }
  const others = columns.filter((column) => !prices.includes(column));
  for (const [name, column] of Object.entries({ open, high, low, close, volume: volumeAmong(others, close) })) {
    if (column !== undefined) places.set(name as Name, column.place);
  }
  const table = tableOf(sheet, body, places, settings);
  const found = [...places].map(([name, place]) => `${name} in ${place + 1}`).join(', ');
  table.reading.warnings.push(`No header: the columns were told from their values (${found}). Add one to be sure.`);
  return table;
}
