// Yahoo means to adjust its bars once for each split that it lists. At times it has not done so yet, or lists one
// split on two dates, so the bars decide.
import { factorBetween } from '../../domain/data/jumps.js';
import type { Bar } from '../../domain/data/series.js';
import { dividendsRescaled, rescaled } from '../../domain/data/splits.js';
import type { Split } from '../../domain/data/types.js';
import { dayOf } from '../../domain/dates.js';
import type { VendorBars } from './vendor.js';

/** Equal ratios this close together are one split, listed by its record or pay date as well as its ex-date. */
const SAME_SPLIT_DAYS = 45;
/** An ordinary overnight move can pass for a smaller ratio than this. */
const SMALLEST_VISIBLE = 1.1;

const inverse = ({ date, from, to }: Split): Split => ({ date, from: to, to: from });

/** Whether the prices jump by the split's ratio on its date, or on the first day of trading after it. */
function jumpsAt(bars: Bar[], { date, from, to }: Split): boolean {
  const before = bars.findLast((bar) => bar.date < date);
  const after = bars.find((bar) => bar.date >= date && (bar.volume > 0 || bar.close !== before?.close));
  if (before === undefined || after === undefined || factorBetween(from, to) < SMALLEST_VISIBLE) return false;
  return factorBetween((before.close * from) / to, after.open) ** 2 < factorBetween(before.close, after.open);
}

const isSame = (a: Split, b: Split): boolean =>
  factorBetween(a.to / a.from, b.to / b.from) < 1.001 && Math.abs(dayOf(a.date) - dayOf(b.date)) <= SAME_SPLIT_DAYS;

/** Each split listed once, and the bars and dividends adjusted for it once. */
export function adjustedOnce(chart: VendorBars): VendorBars {
  const { bars, dividends } = chart;
  const missed = chart.splits.filter((split) => jumpsAt(bars, split));
  // Two dates of one halt show the same jump.
  const sharesJump = (a: Split, b: Split): boolean =>
    isSame(a, b) && !bars.some(({ date, volume }) => date >= a.date && date < b.date && volume > 0);
  const unadjusted = missed.filter((split, at) => !missed.slice(0, at).some((earlier) => sharesJump(earlier, split)));
  const splits = [...unadjusted];
  for (const split of chart.splits) if (!splits.some((kept) => isSame(kept, split))) splits.push(split);
  const repeated = chart.splits.filter((split) =>
    chart.splits.some((other) => other !== split && isSame(other, split)),
  );
  const adjustedTwice = repeated.map(inverse).filter((split) => jumpsAt(bars, split));
  const corrections = [...unadjusted, ...adjustedTwice];
  return {
    ...chart,
    bars: rescaled(bars, corrections, 'adjusted'),
    splits: chart.splits.filter((split) => splits.includes(split)),
    dividends: dividendsRescaled(dividends, corrections, 'adjusted'),
  };
}
