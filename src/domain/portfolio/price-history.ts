// What a source's own bars say happened to a holding. The gate's window will not do for that: it leaves out a symbol
// that is not fit to analyse, and its prices hide the splits and dividends that the books must see.
import type { CorporateAction, Ratio } from '../data/actions.js';
import { factorBetween, isJump, isUndone, splitLike } from '../data/jumps.js';
import type { Row } from '../data/rows.js';
import { cell, countThrough, type Series } from '../data/series.js';
import { basisChanges } from '../data/splits.js';
import type { Dividend, PriceHistory, Split } from '../data/types.js';
import { dateOf, dayOf, type IsoDate } from '../dates.js';
import { type Money, priceOf } from '../money.js';
import { compareText } from '../text.js';

/**
 * The closes of the two bars before `date`, as the source gave them on that day. When both have since changed by one
 * factor, the source has adjusted its history. One alone is a correction, and the last bar may still be revised.
 */
export interface PriceBasis {
  date: IsoDate;
  closes: [day: number, close: number][];
}

/** How far outside its high and low a close may lie and still be a price. */
const RANGE_TOLERANCE = 1.005;
/** An adjustment of history up to this factor is for a cash dividend, and a larger one for new shares. */
const LARGEST_CASH_ADJUSTMENT = 1.04;
/** How far a split may be from the adjustment that it explains, since a dividend may have come with it. */
const SPLIT_MATCH = 1.02;

/** A row whose close is a price, however its other cells look. One without volume is a halt. */
function pricedRow(series: Series, index: number): Row | undefined {
  const [day, close, open] = [cell(series.day, index), cell(series.close, index), cell(series.open, index)];
  const [high, low, volume] = [cell(series.high, index), cell(series.low, index), cell(series.volume, index)];
  if (!(close > 0 && Number.isFinite(close))) return undefined;
  if (low > 0 && high > 0 && (close > high * RANGE_TOLERANCE || close * RANGE_TOLERANCE < low)) return undefined;
  return { day, open: open > 0 ? open : close, high, low, close, volume, halted: volume === 0 };
}

/** The priced rows from `from` to `through`, after `earlier` more before them. A date with two closes has none. */
export function pricedRows(series: Series, from: IsoDate, through: IsoDate, earlier = 0): Row[] {
  const rows: Row[] = [];
  const firstDay = dayOf(from);
  for (let index = countThrough(series, through) - 1, more = earlier; index >= 0; index--) {
    const row = pricedRow(series, index);
    let agreed = true;
    for (; index > 0 && series.day[index - 1] === series.day[index]; index--) {
      agreed &&= series.close[index - 1] === series.close[index];
    }
    if (row === undefined || !agreed) continue;
    if (row.day < firstDay && more-- <= 0) break;
    rows.push(row);
  }
  return rows.reverse();
}

export function basisOn({ series }: PriceHistory, date: IsoDate): PriceBasis {
  const rows = pricedRows(series, date, date, 2).filter(({ day }) => day < dayOf(date));
  return { date, closes: rows.map(({ day, close }) => [day, close]) };
}

/** The listed splits after `since` that the prices are not adjusted for, each dated by the first bar that shows it. */
export function splitsShown({ series, splits }: PriceHistory, since: IsoDate, through: IsoDate): Split[] {
  // A split that is dated within a halt shows only when the halt ends.
  const listed = splits.filter(({ date }) => date <= through && dayOf(date) > dayOf(since) - 366);
  const first = listed.map(({ date }) => date).sort()[0];
  if (first === undefined) return [];
  const rows = pricedRows(series, first, through, 1);
  return basisChanges(rows, listed).flatMap(({ index, ratio }) => {
    const date = dateOf(rows[index]?.day ?? 0);
    if (ratio === null || date <= since) return [];
    const { from, to } = listed.find((split) => split.to / split.from === ratio) ?? { from: 1, to: ratio };
    return [{ date, from, to }];
  });
}

/** The ratio of the smallest whole numbers that is within `tolerance` of `factor`. */
function simplestRatio(factor: number, tolerance: number): Ratio {
  for (let from = 1; ; from++) {
    const to = Math.round(factor * from);
    if (factorBetween(to / from, factor) <= tolerance) return { from, to };
  }
}

/**
 * The action for which the source has adjusted its history since `basis`: one that it lists, or else whatever makes the
 * adjustment neither a profit nor a loss. One share of then is worth `factor` of today's.
 */
export function restatementOf(
  history: PriceHistory,
  basis: PriceBasis | undefined,
  terms: { symbol: string; date: IsoDate; cashDecimals: number },
): { action: CorporateAction; factor: number } | null {
  const [[firstDay, first] = [], [lastDay, last] = []] = basis?.closes ?? [];
  if (basis === undefined || !firstDay || !first || !lastDay || !last) return null;
  const rows = pricedRows(history.series, dateOf(firstDay), basis.date);
  const closeOn = (day: number): number => rows.find((row) => row.day === day)?.close ?? Number.NaN;
  const [factor, other] = [last / closeOn(lastDay), first / closeOn(firstDay)];
  const noise = 1.0002 + 10 ** -terms.cashDecimals / Math.min(last, closeOn(lastDay));
  if (!(factorBetween(factor, 1) > noise && factorBetween(factor, other) <= noise ** 2)) return null;

  const { symbol, date } = terms;
  if (factorBetween(factor, 1) <= LARGEST_CASH_ADJUSTMENT) {
    const amount = priceOf((rows.at(-1)?.close ?? 0) * (factor - 1)).toString();
    return factor < 1 ? null : { action: { symbol, date, kind: 'dividend', amount }, factor };
  }
  const matches = (wanted: number): Split | undefined =>
    history.splits.find(
      (split) => dayOf(split.date) > firstDay && factorBetween(split.to / split.from, wanted) <= SPLIT_MATCH,
    );
  // The source has gone back to unadjusted prices, which changes nobody's shares.
  if ((matches(1 / factor)?.date ?? date) <= basis.date && matches(1 / factor)) return null;
  const listed = matches(factor);
  const { from, to } = listed ?? simplestRatio(factor, noise);
  const kind = listed || factor < 1 || factor >= 1.5 ? 'split' : 'stock-dividend';
  return { action: { symbol, date, kind, from, to }, factor: to / from };
}

/** The actions after `since` that a source lists or a person has declared, and that the prices do not include. */
export function listedActions(
  history: PriceHistory,
  symbol: string,
  since: IsoDate,
  through: IsoDate,
): CorporateAction[] {
  const isDue = ({ date }: { date: IsoDate }): boolean => date > since && date <= through;
  const splits = splitsShown(history, since, through).map(
    (split): CorporateAction => ({ symbol, kind: 'split', ...split }),
  );
  const others = (history.actions ?? []).filter(isDue);
  // A source that cannot name a spin-off's shares lists their worth as a dividend.
  const isCash = ({ date }: Dividend): boolean => !others.some((one) => one.kind === 'spin-off' && one.date === date);
  const dividends = (history.dividends ?? [])
    .filter((dividend) => isDue(dividend) && isCash(dividend))
    .map((dividend): CorporateAction => ({ ...dividend, symbol, kind: 'dividend', amount: String(dividend.amount) }));
  return [...splits, ...dividends, ...others].sort((a, b) => compareText(a.date, b.date));
}

/** The priced rows from `from` on, and one before them, all in the shares of `through` and without later dividends. */
export function adjustedRows(history: PriceHistory, from: IsoDate, through: IsoDate): Row[] {
  const rows = pricedRows(history.series, from, through, 1);
  const first = rows[0];
  if (first === undefined || first.day === dayOf(through)) return rows;
  for (const action of listedActions(history, '', dateOf(first.day), through)) {
    for (const row of rows.filter(({ day }) => day < dayOf(action.date))) {
      const adjusted = (price: number): number => {
        if (action.kind === 'dividend') return Math.max(price - Number(action.amount), price / 100);
        return 'from' in action ? (price * action.from) / action.to : price;
      };
      [row.open, row.close] = [adjusted(row.open), adjusted(row.close)];
    }
  }
  return rows;
}

/** How long after its ex-date a split may first be seen in a broker's share count. */
const SEEN_WITHIN_DAYS = 10;

/** The day on which the prices fall most nearly by a split that was booked on `date`. */
export function dayOfSplit({ series }: PriceHistory, { date, from, to }: Split): IsoDate {
  const rows = pricedRows(series, dateOf(dayOf(date) - SEEN_WITHIN_DAYS), date, 1);
  const fits = rows.slice(1).flatMap((row, at) => {
    const close = rows[at]?.close ?? row.open;
    const misfit = factorBetween((close * from) / to, row.open);
    return misfit ** 2 < factorBetween(close, row.open) ? [{ day: row.day, misfit }] : [];
  });
  return dateOf(fits.sort((a, b) => a.misfit - b.misfit)[0]?.day ?? dayOf(date));
}

/** A close far from the last plausible one. The holding is valued at it all the same. */
export interface PriceJump {
  date: IsoDate;
  before: Money;
  close: Money;
  /** The split that it looks like, where the source says nothing of splits. Only a person can settle that. */
  split: Ratio | null;
}

export interface PriceWalk {
  /** The first jump that a person must explain, or else one on the last row. */
  jump: PriceJump | undefined;
  /** The highest close that nothing casts doubt on; 0 when there is none. */
  high: number;
  /** By day, the price that stands in for each close that the next open undid. */
  mended: Map<number, number>;
}

/** Follows a holding's rows from its last plausible price. `mayBeSplit` is asked about the date of a jump. */
export function walkPrices(start: number, rows: Row[], mayBeSplit: (date: IsoDate) => boolean): PriceWalk {
  const walk: PriceWalk = { jump: undefined, high: 0, mended: new Map() };
  let plausible = start;
  for (const [index, row] of rows.entries()) {
    const next = rows[index + 1];
    if (next !== undefined && isUndone(plausible, row.close, next.open)) {
      walk.mended.set(row.day, isJump(plausible, row.open) ? plausible : row.open);
      continue;
    }
    if (walk.jump === undefined && isJump(plausible, row.close)) {
      const date = dateOf(row.day);
      const split = mayBeSplit(date) ? splitLike(plausible, row) : null;
      const [before, close] = [priceOf(plausible).toString(), priceOf(row.close).toString()];
      if (split !== null || next === undefined) walk.jump = { date, before, close, split };
    }
    if (walk.jump === undefined) walk.high = Math.max(walk.high, row.close);
    plausible = row.close;
  }
  return walk;
}

/** Names the row of a jump that looks like a split, and the commands that settle it. */
export function questionOf(symbol: string, { date, before, close, split }: PriceJump): string {
  const declare = `bullpen declare ${symbol} --on ${date}`;
  return (
    `the row of ${date} takes ${symbol} from ${before} to ${close}, which looks like a split, and the data says nothing ` +
    `of splits; run "${declare} --split ${split?.to}:${split?.from}" if it was one, or "${declare} --real" if the move is real`
  );
}
