import type { Ratio } from '../data/actions.js';
import { isJump, isUndone, splitLike } from '../data/jumps.js';
import type { Row } from '../data/rows.js';
import { dateOf, type IsoDate } from '../dates.js';
import { type Money, priceOf } from '../money.js';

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
