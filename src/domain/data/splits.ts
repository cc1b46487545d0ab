import { dayOf, type IsoDate } from '../dates.js';
import { factorBetween, splitLike } from './jumps.js';
import { type Row, usableRows } from './rows.js';
import { type Bar, countThrough, type Series } from './series.js';
import type { Dividend, Split } from './types.js';

/** At `rows[index]` one old share becomes `ratio` new ones; null where the bar only looks like a split. */
interface BasisChange {
  index: number;
  ratio: number | null;
}

/** Whether a 1-for-1 row says that the move after `afterDay`, up to `day`, is real. */
export const isDeclaredReal = (splits: readonly Split[], afterDay: number, day: number): boolean =>
  splits.some(({ date, from, to }) => from === to && dayOf(date) > afterDay && dayOf(date) <= day);

/**
 * Where prices change basis. Unless its source says which, a listed split counts where it makes the overnight move
 * smaller. Otherwise the prices already include it, and it is no change.
 */
export function basisChanges(rows: readonly Row[], splits: readonly Split[]): BasisChange[] {
  const declared = splits.map(({ date, from, to, inPrices }) => ({ day: dayOf(date), ratio: to / from, inPrices }));
  const changes: BasisChange[] = [];
  let settledDay = rows[0]?.day ?? 0;
  for (let index = 1; index < rows.length; index++) {
    const [before, row] = [rows[index - 1], rows[index]];
    // A split dated within a halt shows only when the carried close gives way.
    if (before === undefined || row === undefined || (row.halted && row.close === before.close)) continue;
    const ratios: number[] = [];
    let stated: boolean | undefined;
    for (const split of declared) {
      if (split.day <= settledDay || split.day > row.day) continue;
      stated ??= split.inPrices;
      // The same split may be listed twice, as by a vendor and a person.
      if (!ratios.includes(split.ratio)) ratios.push(split.ratio);
    }
    settledDay = row.day;
    const ratio = ratios.reduce((product, one) => product * one, 1);
    const isInPrices = stated ?? factorBetween(before.close / ratio, row.open) >= factorBetween(before.close, row.open);
    if (!isInPrices) changes.push({ index, ratio });
    else if (!ratios.includes(1) && splitLike(before.close, row)) changes.push({ index, ratio: null });
  }
  return changes;
}

/** Whether the raw prices change basis on `date` by a listed split. */
export function splitsOn({ series, splits }: { series: Series; splits: Split[] }, date: IsoDate): boolean {
  if (splits.length === 0) return false;
  const last = (size?: number): Row[] =>
    usableRows(series, countThrough(series, date), { traded: true, isClosed: () => false }, new Map(), size);
  // Earlier rows matter only when the one before is dropped or halted.
  const pair = last(2);
  const rows = pair.length === 2 && !pair[0]?.halted ? pair : last();
  const latest = basisChanges(rows, splits).findLast(({ ratio }) => ratio !== null);
  return latest !== undefined && rows[latest.index]?.day === dayOf(date);
}

/** As many as a vendor's 32-bit floats hold. */
const PRICE_DIGITS = 7;

/** How many shares one share of `day` has become through the later splits. */
const sharesSince = (day: IsoDate, splits: Split[]): number =>
  splits.reduce((product, { date, from, to }) => product * (date > day ? to / from : 1), 1);

/** Does to dividends what `rescaled` does to their bars. */
export const dividendsRescaled = (
  dividends: Dividend[],
  splits: Split[],
  wanted: 'as-quoted' | 'adjusted',
): Dividend[] =>
  dividends.map((dividend) => {
    const factor = sharesSince(dividend.date, splits) ** (wanted === 'as-quoted' ? 1 : -1);
    return { ...dividend, amount: Number((dividend.amount * factor).toPrecision(PRICE_DIGITS)) };
  });

/** Takes the splits out of adjusted bars, or puts them into bars as they were quoted. */
export const rescaled = (bars: Bar[], splits: Split[], wanted: 'as-quoted' | 'adjusted'): Bar[] =>
  bars.map((bar) => {
    const ratio = sharesSince(bar.date, splits);
    if (ratio === 1) return bar;
    const factor = wanted === 'as-quoted' ? ratio : 1 / ratio;
    const price = (value: number): number => Number((value * factor).toPrecision(PRICE_DIGITS));
    const [open, high, low, close] = [price(bar.open), price(bar.high), price(bar.low), price(bar.close)];
    return { date: bar.date, open, high, low, close, volume: Math.round(bar.volume / factor) };
  });
