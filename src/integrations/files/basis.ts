import { factorBetween } from '../../domain/data/jumps.js';
import { cell, countThrough, type Series } from '../../domain/data/series.js';
import type { Dividend, PriceHistory, Split } from '../../domain/data/types.js';
import { dateOf, dayOf, daysApart, type IsoDate } from '../../domain/dates.js';
import type { MarketId } from '../../domain/markets/types.js';
import type { Basis, FileBars, ReadSettings } from '../../ports/data.js';
import { adjustedFor, adjustmentsIn, isMultiple } from './adjusted-close.js';

/** From `price` and `since` on, every quoted price is a multiple of `tick`. Files round to `rounding` at most. */
const GRIDS: Record<MarketId, { tick: number; price: number; since: number; rounding: number }> = {
  us: { tick: 0.01, price: 1, since: dayOf('2001-04-09'), rounding: 0.01 },
  krx: { tick: 5, price: 2000, since: 0, rounding: 1 },
};
const FEWEST_ROWS = 3;
const RECENT_ROWS = 20;
/** Real files have the odd close between two ticks, and an adjusted price lands on one by chance. */
const [ON_GRID, OFF_GRID] = [0.9, 0.5];
/** Two lists may date one event this many days apart. */
const SAME_EVENT_DAYS = 4;
/** A coarsely rounded adjusted close can show a small dividend this many days late. */
const LATE_DAYS = 20;

/** What a folder's tables list for one symbol. `splits` is undefined when there is no such table. */
export interface Listed {
  splits: Split[] | undefined;
  dividends: Dividend[];
}

type Dated = { date: IsoDate };
export type Actions = Required<Pick<PriceHistory, 'splits' | 'dividends' | 'knowsSplits' | 'restated'>> & {
  basis: Basis;
};

const byDate = (a: Dated, b: Dated): number => a.date.localeCompare(b.date);

function nearest<Event extends Dated>(events: Event[], { date }: Dated): Event | undefined {
  const apart = (event: Dated): number => daysApart(event.date, date);
  return events.find((event) => event.date === date) ?? events.find((event) => apart(event) <= SAME_EVENT_DAYS);
}

const union = <Event extends Dated>(first: Event[], second: Event[]): Event[] =>
  [...first, ...second.filter((event) => nearest(first, event) === undefined)].sort(byDate);

/** Whether the closes of the rows from `start` up to `end` are prices that could be quoted. Null when they do not say. */
function liesOnGrid({ day, close }: Series, start: number, end: number, market: MarketId): boolean | null {
  const { tick, price, since } = GRIDS[market];
  // Above a million ticks, a 32-bit float is too coarse to tell.
  const telling = close
    .subarray(start, end)
    .filter((each, row) => each >= price && each < tick * 1e6 && cell(day, start + row) >= since);
  if (telling.length < FEWEST_ROWS) return null;
  const share = (prices: Float64Array): number =>
    prices.filter((each) => isMultiple(each, tick)).length / prices.length;
  if (share(telling) >= ON_GRID) return true;
  // Prices that come back to the grid before the last dividend were adjusted for something else.
  return Math.max(share(telling), share(telling.subarray(-RECENT_ROWS))) < OFF_GRID ? false : null;
}

const rowOf = (series: Series, date: IsoDate): number => countThrough(series, dateOf(dayOf(date) - 1));

/** Whether the prices before a split were restated for it. Of a split after the last bar, only the grid can tell. */
function isInPrices(series: Series, { date, from, to, inPrices }: Split, market: MarketId): boolean {
  const row = rowOf(series, date);
  if (row === series.day.length) return liesOnGrid(series, Math.max(0, row - RECENT_ROWS), row, market) === false;
  if (inPrices !== undefined) return inPrices;
  const before = series.close.subarray(0, row).findLast((price) => price > 0);
  const after = series.open.subarray(row).find((price, at) => price > 0 && cell(series.volume, row + at) !== 0);
  return !before || !after || factorBetween(before, after) <= factorBetween((before * from) / to, after);
}

/** A table has the amounts as paid, unless the adjusted close shows that its maker restated them for splits. */
function onBarsBasis(table: Dividend[], splits: Split[], restated: Split[], derived: Dividend[]): Dividend[] {
  return table.map((dividend) => {
    const since = (some: Split[]): number =>
      some.reduce((product, { date, from, to }) => (date > dividend.date ? (product * to) / from : product), 1);
    const asPaid = dividend.amount / since(restated);
    const shown = nearest(derived, dividend)?.amount ?? asPaid;
    const other = asPaid * since(splits);
    return { ...dividend, amount: factorBetween(other, shown) < factorBetween(asPaid, shown) ? other : asPaid };
  });
}

function basisByGrid(series: Series, restated: Split[], last: Dividend, market: MarketId): Basis | null {
  const start = Math.max(0, ...restated.map(({ date }) => rowOf(series, date)));
  const isOn = liesOnGrid(series, start, rowOf(series, last.date), market);
  return isOn === null ? null : { dividends: isOn ? 'paid' : 'included', evidence: 'tick-grid' };
}

/** Undoes, from the last back, the splits and dividends that the prices were adjusted for. Amounts are as paid. */
function restatementsOf(series: Series, splits: Split[], dividends: Dividend[]): Actions['restated'] {
  let factor = 1;
  return [...splits, ...dividends]
    .sort((a, b) => byDate(b, a))
    .map((event) => {
      const before = cell(series.close, Math.max(rowOf(series, event.date) - 1, 0));
      factor = 'to' in event ? (factor * event.to) / event.from : factor + (event.amount / before || 0);
      return { until: event.date, factor };
    })
    .reverse();
}

/** A symbol's splits, and the dividends that its prices leave out. docs/data.md has the order of the evidence. */
export function actionsOf(
  { series, columns }: FileBars,
  listed: Listed,
  market: MarketId,
  setting: ReadSettings['dividends'],
): Actions {
  const { adjusted, stated } = columns;
  const knowsSplits = [adjusted, stated, columns.splits, listed.splits].some((each) => each !== undefined);
  const [firstDay, lastDay] = [cell(series.day, 0), cell(series.day, -1)];
  const table = listed.dividends.filter(({ date }) => dayOf(date) >= firstDay);
  const named = {
    splits: union(listed.splits ?? [], columns.splits ?? []),
    dividends: union(columns.dividends, table),
  };
  const shown = adjusted === undefined ? null : adjustmentsIn(series, adjusted, named, GRIDS[market].rounding);
  const splits = shown?.splits.sort(byDate) ?? (stated ? named.splits.map(adjustedFor) : named.splits);
  const derived = shown?.dividends ?? [];

  const last = named.dividends.findLast(({ date }) => dayOf(date) > firstDay && dayOf(date) <= lastDay);
  const restated = splits.filter((split) => split.from !== split.to && isInPrices(series, split, market));
  const fallback: Basis = { dividends: setting ?? 'unknown', evidence: setting ? 'setting' : null };
  let basis: Basis = { dividends: 'none', evidence: null };
  if (stated !== undefined) basis = { dividends: stated, evidence: 'stated' };
  else if (shown !== null) basis = { dividends: 'paid', evidence: 'adjusted-close' };
  else if (last !== undefined) basis = basisByGrid(series, restated, last, market) ?? fallback;
  // Nobody adjusts prices for dividends and leaves the splits out.
  if (basis.dividends === 'included') {
    const undone = restatementsOf(
      series,
      splits,
      table.filter(({ date }) => dayOf(date) <= lastDay),
    );
    return { splits: splits.map(adjustedFor), dividends: [], knowsSplits, basis, restated: undone };
  }
  const known = { splits, knowsSplits, basis, restated: restatementsOf(series, restated, []) };
  if (basis.dividends !== 'paid') return { ...known, dividends: [] };

  const inColumn = columns.dividends.map((dividend) => {
    const payDate = nearest(table, dividend)?.payDate;
    return payDate === undefined || payDate < dividend.date ? dividend : { ...dividend, payDate };
  });
  const own = union(inColumn, onBarsBasis(table, splits, restated, derived));
  // A list often covers fewer years than the bars do.
  const days = own.map(({ date }) => dayOf(date));
  const [from, to] = [Math.min(...days) - LATE_DAYS, Math.max(...days) + LATE_DAYS];
  const beyond = derived.filter(({ date }) => dayOf(date) < from || dayOf(date) > to);
  return { ...known, dividends: [...own, ...beyond].sort(byDate) };
}
