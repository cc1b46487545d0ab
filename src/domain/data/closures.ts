// In a year whose holidays the calendar does not all know, the data shows them: no symbol has a bar that day.
import { dateOf, dayOf, type IsoDate } from '../dates.js';
import { FIRST_DATE } from '../markets/calendar.js';
import type { Calendar } from '../markets/types.js';
import { memoize, memoizeFor } from '../memoize.js';
import type { History } from './types.js';

/** The most days from one session to the next. Korea's longest holiday made it 11; more is a gap in the data. */
export const LONGEST_BREAK_DAYS = 12;
/** This many calendar days hold the bars that the gate checks. */
const LOOKBACK_DAYS = 500;

/** The dates that matter to decisions from `from` to `to`: their history, and the session after them. */
export const spanOf = (from: IsoDate, to: IsoDate): [IsoDate, IsoDate] => [
  dateOf(dayOf(from) - LOOKBACK_DAYS),
  dateOf(dayOf(to) + LONGEST_BREAK_DAYS),
];

/** The days on which any of the histories has a row, in order. */
export function daysWithBars(histories: Iterable<History>): number[] {
  const days = new Set<number>();
  for (const history of histories) if ('series' in history) for (const day of history.series.day) days.add(day);
  return [...days].sort((a, b) => a - b);
}

/** The days that the calendar only presumes to be open, between each of `sessions` and the next. */
export function closuresAmong(calendar: Calendar, sessions: number[], [first, last]: [IsoDate, IsoDate]): IsoDate[] {
  return sessions
    .flatMap((day, index) => {
      const before = sessions[index - 1] ?? day;
      return day - before === 1 || day - before > LONGEST_BREAK_DAYS
        ? []
        : calendar.daysBetween(before + 1, day - 1).map(dateOf);
    })
    .filter((date) => date >= first && date <= last && !calendar.isCertain(date));
}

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

const byDecade = memoizeFor((calendar: Calendar) => memoize((decade: string) => layOut(calendar, `${decade}9-12-31`)));

/** The trading days up to the end of the decade of `asOf`, so that the days of a backtest share them. */
export const tradingDaysOf = (calendar: Calendar, asOf: IsoDate): TradingDays => byDecade(calendar)(asOf.slice(0, 3));
