import { type Adjusted, adjust } from '../domain/data/adjust.js';
import type { Row } from '../domain/data/rows.js';
import { cell, type Series } from '../domain/data/series.js';
import type { Instrument, PriceHistory } from '../domain/data/types.js';

/** One symbol as the statistics see it: with hindsight, and adjusted for splits and dividends up to its last bar. */
export interface Prices extends Pick<Adjusted, 'undoneDays' | 'splitLikeJumps'>, Pick<Instrument, 'type'> {
  /** Every close up to the last day, those before the first included. */
  history: number[];
  /** For each day of the backtest, the place in `history` of the latest close; -1 before the first. */
  places: number[];
  /** For each day; NaN when it did not trade. */
  opens: number[];
  /** For each day, the latest close. Before its first bar, that bar's: a sum that waits to be invested. */
  closes: number[];
}

function pricedRows({ day, open, close, volume }: Series, lastDay: number): Row[] {
  const rows: Row[] = [];
  for (let at = 0; cell(day, at) <= lastDay; at++) {
    const last = cell(close, at);
    if (!(last > 0 && Number.isFinite(last))) continue;
    const halted = !(cell(open, at) > 0 && cell(volume, at) > 0);
    const first = cell(open, at) > 0 ? cell(open, at) : last;
    const [high, low] = [Math.max(first, last), Math.min(first, last)];
    if (rows.at(-1)?.day === day[at]) rows.pop();
    rows.push({ day: cell(day, at), open: first, high, low, close: last, volume: 0, halted });
  }
  return rows;
}

/** Undefined for a symbol with no bar on or between `days`, which count from 1970. */
export function pricesOn(days: number[], source: PriceHistory): Prices | undefined {
  const [firstDay = 0, lastDay = 0] = [days[0], days.at(-1)];
  const { rows, series, undoneDays, splitLikeJumps } = adjust(pricedRows(source.series, lastDay), source);
  if ((rows.at(-1)?.day ?? -1) < firstDay) return undefined;
  const history = Array.from(series.close);
  let place = -1;
  const places = days.map((day) => {
    while ((rows[place + 1]?.day ?? Number.POSITIVE_INFINITY) <= day) place++;
    return place;
  });
  const opens = places.map((at, day) => {
    const row = at < 0 ? undefined : rows[at];
    return row && row.day === days[day] && !row.halted ? cell(series.open, at) : Number.NaN;
  });
  return {
    history,
    places,
    opens,
    closes: places.map((at) => history[Math.max(at, 0)] ?? Number.NaN),
    undoneDays: undoneDays.filter((day) => day >= firstDay),
    splitLikeJumps: splitLikeJumps.filter(({ day }) => day > firstDay),
    type: source.type,
  };
}
