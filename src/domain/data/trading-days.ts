import { dayOf, type IsoDate } from '../dates.js';
import { FIRST_DATE } from '../market/calendar.js';
import type { Calendar } from '../market/types.js';
import { remembered, rememberedFor } from '../remembered.js';

/** A calendar in the day numbers that a series uses, so that checking a bar needs no date string. */
export interface TradingDays {
  /** Every covered trading day up to some time after the day asked about, in order. */
  days: Float64Array;
  /** How many of them fall on `day` or earlier. */
  through(day: number): number;
  /** False before the calendar starts: such bars cannot be judged, and still warm up indicators. */
  isClosed(day: number): boolean;
}

function layOut(calendar: Calendar, last: IsoDate): TradingDays {
  const first = dayOf(FIRST_DATE);
  const days = Float64Array.from(calendar.daysBetween(first, dayOf(last)));
  const counts = new Int32Array((days.at(-1) ?? 0) - first + 1);
  for (let offset = 0, count = 0; offset < counts.length; offset++) {
    if (days[count] === first + offset) count++;
    counts[offset] = count;
  }
  const through = (day: number): number => (day < first ? 0 : (counts[day - first] ?? days.length));
  return { days, through, isClosed: (day) => day >= first && through(day) === through(day - 1) };
}

const byDecade = rememberedFor((calendar: Calendar) =>
  remembered((decade: string) => layOut(calendar, `${decade}9-12-31`)),
);

/** The trading days up to the end of the decade of `asOf`, so that the days of a backtest share them. */
export const tradingDaysOf = (calendar: Calendar, asOf: IsoDate): TradingDays => byDecade(calendar)(asOf.slice(0, 3));
