// In a year whose holidays the calendar does not all know, the data shows them: no symbol has a bar that day.
import { dateOf, dayOf, type IsoDate } from '../dates.js';
import type { Calendar } from '../market/types.js';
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
      return day - before > LONGEST_BREAK_DAYS ? [] : calendar.daysBetween(before + 1, day - 1).map(dateOf);
    })
    .filter((date) => date >= first && date <= last && !calendar.isCertain(date));
}
