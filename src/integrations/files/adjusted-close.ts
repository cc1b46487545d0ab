import { factorBetween } from '../../domain/data/jumps.js';
import { cell, type Series } from '../../domain/data/series.js';
import type { Dividend, Split } from '../../domain/data/types.js';
import { dateOf, dayOf } from '../../domain/dates.js';

/** Vendors work in 32-bit floats, and their factors wander by about a tenth of this. */
const FACTOR_NOISE = 1e-5;
/** A factor that leaves its level for no more rows than this, and comes back, is a fault in those rows. */
const GLITCH_ROWS = 3;
/** A step beyond this is believed only if the close shows it too. Otherwise two downloads were joined there. */
const LARGE_STEP = 1.1;
/** An unlisted split is told from a large dividend by its plain ratio, of which 5-for-4 is the smallest. */
const SMALLEST_PLAIN = 1.24;
/** Below this ratio, a day's ordinary move can pass for a split or hide one. */
export const SMALL_SPLIT = 1.3;

/** Rows over which the adjusted close is one multiple of the close, which lies between `low` and `high`. */
interface Level {
  first: number;
  last: number;
  low: number;
  high: number;
}

/** From the row `before` to the row `at`, the adjusted close gains `factor` more than the close. */
interface Step {
  before: number;
  at: number;
  factor: number;
}

/** Whether a price is a whole number of units, but for what a 32-bit float or six decimals add. */
export const isMultiple = (price: number, unit: number): boolean =>
  Math.abs(price - Math.round(price / unit) * unit) <= price * 1.2e-7 + 6e-7;

/** The whole numbers with the smallest terms whose ratio is near enough: 7.00000700001 is from 1 to 7. */
export function ratioOf(factor: number, tolerance = 2e-4, largestTerm = 10_000): Pick<Split, 'from' | 'to'> | null {
  const larger = Math.max(factor, 1 / factor);
  for (let few = 1; few <= largestTerm; few++) {
    const many = Math.round(larger * few);
    if (Math.abs(many / few / larger - 1) > tolerance) continue;
    return factor < 1 ? { from: many, to: few } : { from: few, to: many };
  }
  return null;
}

/** Half of the last decimal place that a column was rounded to. */
function roundingOf(prices: Float64Array, coarsest: number): number {
  let unit = coarsest;
  for (const price of prices) while (price > 0 && unit > 1e-6 && !isMultiple(price, unit)) unit /= 10;
  return unit / 2;
}

const middleOf = ({ low, high }: Level): number => (low + high) / 2;

/** Each row narrows the range that the factor can lie in, so rounding never adds up to a step. */
function levelsOf(close: Float64Array, adjusted: Float64Array, coarsest: number): Level[] {
  const [closeError, adjustedError] = [roundingOf(close, coarsest), roundingOf(adjusted, coarsest)];
  const levels: Level[] = [];
  for (let row = 0; row < close.length; row++) {
    const [price, total] = [cell(close, row), cell(adjusted, row)];
    if (!(price > 0 && total > 0)) continue;
    const error = closeError / price + adjustedError / total + FACTOR_NOISE;
    const [low, high] = [(total / price) * (1 - error), (total / price) * (1 + error)];
    const holds = (level: Level | undefined): level is Level => !!level && low <= level.high && high >= level.low;
    const earlier = levels.at(-2);
    if (!holds(levels.at(-1)) && holds(earlier) && row - earlier.last <= GLITCH_ROWS + 1) levels.pop();
    const level = levels.at(-1);
    if (!holds(level)) levels.push({ first: row, last: row, low, high });
    else [level.last, level.low, level.high] = [row, Math.max(low, level.low), Math.min(high, level.high)];
  }
  return levels;
}

function unlistedSplit(factor: number): Pick<Split, 'from' | 'to'> | null {
  if (factor < 1 / LARGE_STEP) return ratioOf(factor, 0.02);
  if (factor < SMALLEST_PLAIN) return null;
  // A dividend of the same day may hide in the step of a whole ratio.
  return ratioOf(factor, 1e-3, 4) ?? (factor > 1.9 ? ratioOf(factor, 0.02, 1) : null);
}

export interface Adjustments {
  /** The listed ones, with what the adjusted close shows of them, and those that only it shows. */
  splits: Split[];
  dividends: Dividend[];
}

/**
 * What an adjusted close shows beside the close, or null where it only copies it. `coarsest` is the most that the
 * market's prices are ever rounded to.
 */
export function adjustmentsIn(
  { day, close }: Series,
  adjusted: Float64Array,
  listed: Adjustments,
  coarsest: number,
): Adjustments | null {
  const levels = levelsOf(close, adjusted, coarsest);
  if (levels.every(({ low, high }) => low <= 1 && high >= 1)) return null;
  const steps = levels.flatMap((level, index): Step[] => {
    const prior = levels[index - 1];
    return prior ? [{ before: prior.last, at: level.first, factor: middleOf(level) / middleOf(prior) }] : [];
  });

  const [dividends, shown]: [Dividend[], Split[]] = [[], []];
  for (const { before, at, factor } of steps) {
    const date = dateOf(cell(day, at));
    const isHere = (event: { date: string }): boolean => event.date <= date && dayOf(event.date) > cell(day, before);
    const moveOf = (prices: Float64Array): number => factorBetween(cell(prices, before), cell(prices, at));
    const paid = listed.dividends.filter(isHere).reduce((sum, { amount }) => sum + amount, 0);
    const unpaid = factor / (1 + paid / cell(close, at));
    const here = listed.splits.filter(isHere);
    let ratio = here.reduce((product, { from, to }) => (product * to) / from, 1);
    if (factorBetween(unpaid, ratio) < factorBetween(unpaid, 1)) shown.push(...here);
    else {
      if (factorBetween(factor, 1) > LARGE_STEP && moveOf(adjusted) > moveOf(close)) continue;
      const split = here.length === 0 ? unlistedSplit(unpaid) : null;
      if (split !== null) shown.push({ date, ...split });
      ratio = split === null ? 1 : split.to / split.from;
    }
    // Vendors scale the earlier prices by one less the dividend over the close before it.
    const share = 1 - ratio / factor;
    const amount = Number(((share * cell(close, before)) / ratio).toPrecision(6));
    if (share > (ratio === 1 ? 0 : 1e-3)) dividends.push({ date, amount });
  }
  const others = listed.splits.filter((split) => !shown.includes(split)).map(adjustedFor);
  return { dividends, splits: [...shown.map((split) => ({ ...split, inPrices: false })), ...others] };
}

/** A split that the source says is in its prices. Vendors miss some, so a large one is still judged by its jump. */
export const adjustedFor = (split: Split): Split =>
  split.from !== split.to && factorBetween(split.from, split.to) < SMALL_SPLIT ? { ...split, inPrices: true } : split;
