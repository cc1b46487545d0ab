import { DAY_MS } from '../../../domain/dates.js';
import { clockOf } from '../../../domain/market/clock.js';
import type { Market } from '../../../domain/market/types.js';
import { type Moment, readMoment } from '../tables/moment.js';

/** When something so dated could first be known, or NaN. A date with no time is known when that day has ended. */
export function knownAt(moment: Moment | undefined, { timeZone }: Market): number {
  if (moment === undefined) return Number.NaN;
  const wallMs = moment.day * DAY_MS + (moment.timeMs ?? DAY_MS);
  return moment.offsetMs === null ? clockOf(timeZone).toInstant(wallMs) : wallMs - moment.offsetMs;
}

/** For a time that stands alone, where no other row can prove the order of day and month. */
export const newsTimeReader =
  (market: Market) =>
  (text: string): number =>
    knownAt(/^\d\d?[-/.]\d/.test(text.trim()) ? undefined : readMoment(text.trim(), 'ymd'), market);
