import { dateOf, dayOf, type IsoDate } from '../dates.js';

export interface Bar {
  date: IsoDate;
  open: number;
  high: number;
  low: number;
  close: number;
  volume: number;
}

export const COLUMNS = ['day', 'open', 'high', 'low', 'close', 'volume'] as const;
export type Column = (typeof COLUMNS)[number];

/** Daily bars by column, oldest first. `day` counts days since 1970. Until the gate cleans it, a cell may be NaN. */
export type Series = Readonly<Record<Column, Float64Array>>;

export function buildSeries(column: (name: Column) => Float64Array): Series {
  return {
    day: column('day'),
    open: column('open'),
    high: column('high'),
    low: column('low'),
    close: column('close'),
    volume: column('volume'),
  };
}

export const seriesOf = (bars: readonly Bar[]): Series =>
  buildSeries((name) => Float64Array.from(bars, (bar) => (name === 'day' ? dayOf(bar.date) : bar[name])));

/** A cell; a negative index counts from the end, and one out of range gives NaN. */
export const cell = (values: Float64Array, index: number): number =>
  values[index < 0 ? values.length + index : index] ?? Number.NaN;

export function barAt(series: Series, index: number): Bar | undefined {
  const day = cell(series.day, index);
  if (Number.isNaN(day)) return undefined;
  const read = (name: Column): number => cell(series[name], index);
  const [open, high, low, close] = [read('open'), read('high'), read('low'), read('close')];
  return { date: dateOf(day), open, high, low, close, volume: read('volume') };
}

export const barsOf = (series: Series): Bar[] =>
  Array.from(series.day, (_day, index) => barAt(series, index) ?? []).flat();

/** How many bars are dated `date` or earlier. */
export function countThrough(series: Series, date: IsoDate): number {
  const day = dayOf(date);
  let [low, high] = [0, series.day.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (cell(series.day, middle) <= day) low = middle + 1;
    else high = middle;
  }
  return low;
}

export function barOn(series: Series, date: IsoDate): Bar | undefined {
  const count = countThrough(series, date);
  const bar = count === 0 ? undefined : barAt(series, count - 1);
  return bar?.date === date ? bar : undefined;
}

/** A copy, so that the rest of the series cannot be reached from it. */
export const sliceSeries = (series: Series, start: number, end: number): Series =>
  buildSeries((name) => series[name].slice(start, end));
