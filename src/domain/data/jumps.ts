import type { Ratio } from './actions.js';

/** A close this many times the last plausible one, or the reverse, may be a fault until the next open confirms it. */
const JUMP_FACTOR = 1.8;
/** An open within this factor of the last plausible close undoes the jump between them. */
const UNDONE_FACTOR = 1.25;
/** How far a price may be from a whole multiple and still look like a split. */
const SPLIT_TOLERANCE = 0.02;
/** Below this a price doubles or halves by a tick or two, in dollars and in won alike. */
const PENNY_PRICE = 1;

export const factorBetween = (a: number, b: number): number => (a > b ? a / b : b / a);

export const isJump = (plausibleClose: number, close: number): boolean =>
  factorBetween(plausibleClose, close) >= JUMP_FACTOR;

/** Whether the next open shows `close` to have been a fault in the data. All three are on one split basis. */
export const isUndone = (plausibleClose: number, close: number, nextOpen: number): boolean =>
  isJump(plausibleClose, close) && factorBetween(plausibleClose, nextOpen) <= UNDONE_FACTOR;

/** The split that a bar looks like: its open and close are both n or 1/n times the last plausible close. */
export function splitLike(plausibleClose: number, { open, close }: { open: number; close: number }): Ratio | null {
  const times = Math.round(factorBetween(plausibleClose, close));
  if (times < 2 || Math.min(plausibleClose, close) < PENNY_PRICE) return null;
  const ratio = close < plausibleClose ? { from: 1, to: times } : { from: times, to: 1 };
  const expected = (plausibleClose * ratio.from) / ratio.to;
  return [open, close].every((price) => Math.abs(price / expected - 1) <= SPLIT_TOLERANCE) ? ratio : null;
}
