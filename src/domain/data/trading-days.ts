import { dateOf, dayOf } from '../dates.js';
import type { Calendar } from '../market/types.js';
import { rememberedFor } from '../remembered.js';

/** A calendar in the day numbers that a series uses, so that checking a bar needs no date string. */
export interface TradingDays {
  /** Every covered trading day, in order. */
  days: Float64Array;
  /** How many of them fall on `day` or earlier. */
  through(day: number): number;
  /** False before the calendar starts: such bars cannot be judged, and still warm up indicators. */
  isClosed(day: number): boolean;
}

export const tradingDaysOf = rememberedFor((calendar: Calendar): TradingDays => {
  const days = Float64Array.from(calendar.between('0001-01-01', '9999-12-31'), dayOf);
  let first = days[0] ?? 0;
  while (calendar.covers(dateOf(first - 1))) first--;
  const counts = new Int32Array((days.at(-1) ?? 0) - first + 1);
  for (let offset = 0, count = 0; offset < counts.length; offset++) {
    if (days[count] === first + offset) count++;
    counts[offset] = count;
  }
  const through = (day: number): number => (day < first ? 0 : (counts[day - first] ?? days.length));
  return { days, through, isClosed: (day) => day >= first && through(day) === through(day - 1) };
});
