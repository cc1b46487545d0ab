import { dateOf } from '../dates.js';
import { plural } from '../text.js';
import { COLUMNS, type Column, cell, type Series } from './series.js';

/** What a flag counts, and what it says about it. */
const KINDS = {
  closedDay: ['bar', 'on a closed day dropped'],
  repeated: ['date', 'repeated with equal rows'],
  conflicting: ['date', 'repeated with conflicting rows'],
  badCell: ['bar', 'with an empty, zero or negative cell dropped'],
  badRange: ['bar', 'with prices far outside the high and low dropped'],
  widened: ['bar', 'with the high or low widened to hold the open and close'],
  halted: ['day', 'halted'],
  missing: ['trading day', 'missing'],
  largeMove: ['move', 'of 25% or more'],
  rebased: ['split', 'applied to earlier bars'],
  undone: ['implausible price', 'that the next one undid left out'],
} as const;

type Defect = keyof typeof KINDS;
export type Defects = Map<Defect, { count: number; latestDay: number }>;

/** Call in order of day for each kind. */
export function record(defects: Defects, kind: Defect, day: number, count = 1): void {
  defects.set(kind, { count: count + (defects.get(kind)?.count ?? 0), latestDay: day });
}

export const describeDefects = (defects: Defects): string[] =>
  Array.from(defects, ([kind, { count, latestDay }]) => {
    const [noun, what] = KINDS[kind];
    return `${plural(count, noun)} ${what}, latest ${dateOf(latestDay)}`;
  });

/** Enough for a 200-day average and a year's momentum. */
export const WINDOW_BARS = 320;

/** How far outside its range a bar's price may lie, as a share of the close, and count as rounding. */
const ROUNDING_EXCESS = 0.005;

const LARGE_MOVE = 0.25;

export type Row = Record<Column, number> & { halted: boolean };

interface RowRules {
  /** Only what is traded needs a volume or can be halted. An index has no volume. */
  traded: boolean;
  isClosed(day: number): boolean;
}

const isPositive = (value: number): boolean => value > 0 && value < Number.POSITIVE_INFINITY;

export function isLargeMove(previousClose: number, open: number, close: number): boolean {
  const large = previousClose * LARGE_MOVE;
  return Math.abs(close - previousClose) >= large || Math.abs(open - previousClose) >= large;
}

/** Mends a row where it can, and names what was wrong with it. */
function mend(row: Row, traded: boolean): Defect | undefined {
  const { open, high, low, close, volume } = row;
  if (!isPositive(close)) return 'badCell';
  if (traded && volume === 0 && open === high && high === low && (low === 0 || low === close)) {
    row.open = row.high = row.low = close;
    row.halted = true;
    return 'halted';
  }
  if (!isPositive(open) || !isPositive(high) || !isPositive(low)) return 'badCell';
  if (!isPositive(volume)) {
    if (traded) return 'badCell';
    row.volume = 0;
  }
  row.high = Math.max(open, high, low, close);
  row.low = Math.min(open, high, low, close);
  const excess = Math.max(row.high - high, low - row.low);
  if (excess === 0) return undefined;
  return excess <= close * ROUNDING_EXCESS ? 'widened' : 'badRange';
}

/** Where the last `size` distinct dates before `end` begin. */
function windowStart({ day }: Series, end: number, size: number): number {
  let start = end;
  for (let dates = 0; start > 0; start--) {
    if ((start === end || day[start - 1] !== day[start]) && ++dates > size) break;
  }
  return start;
}

function allEqual(series: Series, start: number, end: number): boolean {
  return COLUMNS.every((name) => new Set(series[name].subarray(start, end)).size === 1);
}

/** The usable rows of the window that ends before row `end`, one a date, with every fault put in `defects`. */
export function usableRows(series: Series, end: number, rules: RowRules, defects: Defects, size = WINDOW_BARS): Row[] {
  const rows: Row[] = [];
  for (let index = windowStart(series, end, size), next = index + 1; index < end; index = next++) {
    const day = cell(series.day, index);
    while (next < end && series.day[next] === day) next++;
    if (rules.isClosed(day)) {
      record(defects, 'closedDay', day, next - index);
      continue;
    }
    if (next - index > 1) {
      const equal = allEqual(series, index, next);
      record(defects, equal ? 'repeated' : 'conflicting', day);
      if (!equal) continue;
    }
    const row: Row = {
      day,
      open: cell(series.open, index),
      high: cell(series.high, index),
      low: cell(series.low, index),
      close: cell(series.close, index),
      volume: cell(series.volume, index),
      halted: false,
    };
    const defect = mend(row, rules.traded);
    if (defect !== undefined) record(defects, defect, day);
    if (defect !== 'badCell' && defect !== 'badRange') rows.push(row);
  }
  return rows;
}
