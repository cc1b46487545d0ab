// What a curve of values shows: its months, its worst falls and its rolling return.
import { dayOf, monthsBefore, TRADING_DAYS_A_YEAR } from '../domain/dates.js';
import { signedPercent } from '../domain/strategies/analysis/signal.js';
import { type Block, columnsOf, type HeatMap, type Lines, tableOf } from './document.js';

const MONTHS = ['Jan', 'Feb', 'Mar', 'Apr', 'May', 'Jun', 'Jul', 'Aug', 'Sep', 'Oct', 'Nov', 'Dec'];
/** The returns that take a heat map's strongest colour. */
const STRONG = { month: 0.08, year: 0.3 };

/** By month or by year. Each starts at the last close of the one before, so that they compound to the whole. */
export function returnsBy(length: 4 | 7, dates: string[], values: number[]): Map<string, number> {
  const returns = new Map<string, number>();
  let start = values[0] ?? 1;
  for (const [day, date] of dates.entries()) {
    if (day === 0 || dates[day + 1]?.startsWith(date.slice(0, length))) continue;
    const value = values[day] ?? start;
    returns.set(date.slice(0, length), value / start - 1);
    start = value;
  }
  return returns;
}

export function monthlyReturns(dates: string[], values: number[], other?: { name: string; values: number[] }): HeatMap {
  const [months, theirs] = [returnsBy(7, dates, values), other && returnsBy(4, dates, other.values)];
  const cell = (change: number | undefined, strong: number): HeatMap['rows'][number]['cells'][number] =>
    change === undefined ? null : { text: signedPercent(change), level: change / strong };
  return {
    kind: 'heat',
    label: 'Monthly returns',
    columns: ['Year', ...MONTHS, 'All', ...(other ? [other.name] : [])],
    rows: [...returnsBy(4, dates, values)].map(([year, total]) => ({
      name: year,
      cells: [
        ...MONTHS.map((_, month) => cell(months.get(`${year}-${String(month + 1).padStart(2, '0')}`), STRONG.month)),
        cell(total, STRONG.year),
        ...(theirs ? [cell(theirs.get(year), STRONG.year)] : []),
      ],
    })),
  };
}

interface Fall {
  peak: string;
  trough: string;
  recovered: string | null;
  depth: number;
}

/** Each fall from a peak until that peak is reached again, the deepest first. */
export function fallsOf(dates: string[], values: number[]): Fall[] {
  const falls: Fall[] = [];
  let [peak, open]: [number, Fall | undefined] = [0, undefined];
  for (const [day, date] of dates.entries()) {
    const depth = (values[day] ?? 1) / (values[peak] ?? 1) - 1;
    if (depth >= 0) {
      if (open) open.recovered = date;
      [peak, open] = [day, undefined];
    } else if (open === undefined) {
      open = { peak: dates[peak] ?? date, trough: date, recovered: null, depth };
      falls.push(open);
    } else if (depth < open.depth) Object.assign(open, { trough: date, depth });
  }
  return falls.sort((a, b) => a.depth - b.depth);
}

const FALLS_LISTED = 5;

export const worstFalls = (dates: string[], values: number[]): Block[] =>
  tableOf(
    columnsOf('Peak', 'Fall>', 'Trough', 'Recovered', 'Days under water>'),
    fallsOf(dates, values)
      .slice(0, FALLS_LISTED)
      .map(({ peak, depth, trough, recovered }) => {
        const days = dayOf(recovered ?? dates.at(-1) ?? peak) - dayOf(peak);
        return [peak, signedPercent(depth), trough, recovered ?? 'not yet', `${days}${recovered ? '' : '+'}`];
      }),
  );

/** Over a year where the curve has two, and else over three months. Undefined for a shorter curve. */
export function rollingReturns(dates: string[], curves: { name: string; values: number[] }[]): Lines | undefined {
  const months = dates.length >= 2 * TRADING_DAYS_A_YEAR ? 12 : 3;
  if (dates.length < (2 * TRADING_DAYS_A_YEAR * months) / 12) return undefined;
  // By the calendar, so that the figure on a year's last day is that year's return.
  let after = 0;
  const starts = dates.flatMap((date) => {
    const from = monthsBefore(date, months);
    while ((dates[after] ?? date) <= from) after++;
    return after === 0 ? [] : [after - 1];
  });
  const span = dates.length - starts.length;
  const series = curves.map(({ name, values }) => ({
    name,
    values: values.slice(span).map((value, day) => value / (values[starts[day] ?? 0] ?? value) - 1),
  }));
  return {
    kind: 'lines',
    label: `Return over the past ${months} months`,
    unit: 'percent',
    dates: dates.slice(span),
    series,
  };
}
