import { DateTime, FixedOffsetZone } from 'luxon';
import { DAY_MS, dateOf, dayOf, type IsoDate, isIsoDate, MINUTE_MS } from '../dates.js';
import { failInvariant, InputError } from '../errors.js';
import { remembered } from '../remembered.js';
import { quoted } from '../text.js';
import { clockOf } from './clock.js';
import type { Calendar } from './types.js';

/** Earlier years had other holidays and hours. */
export const FIRST_DATE: IsoDate = '2000-01-01';

export interface Schedule {
  name: string;
  timeZone: string;
  /** The `MM-DD` dates on which the exchange is known to be closed in a year. Weekends need not be listed. */
  holidays(year: number): string[];
  /** Whether `holidays` lists every closure of a year. */
  isComplete(year: number): boolean;
  /** Local `HH:MM` times of a trading day. */
  hours(date: IsoDate, isFirstOfYear: boolean): { open: string; close: string };
}

/** Sunday is 0 and Saturday is 6. Day 0 was a Thursday. */
export const weekdayOf = (day: number): number => (((day + 4) % 7) + 7) % 7;

const yearOf = (day: number): number => new Date(day * DAY_MS).getUTCFullYear();

/** When the zone's clocks show `time` on `day`. */
const instantOf = (timeZone: string, day: number, time: string): number =>
  clockOf(timeZone).toInstant(Date.parse(`${dateOf(day)}T${time}Z`));

function localClock(timeZone: string): Pick<Calendar, 'dateAt' | 'endOfDayMs' | 'timestamp'> {
  const endOfDayMs = remembered((date: IsoDate) => instantOf(timeZone, dayOf(date) + 1, '00:00'));
  const { offsetAt, toWall } = clockOf(timeZone);
  return {
    endOfDayMs,
    dateAt: (epochMs) => dateOf(Math.floor(toWall(epochMs) / DAY_MS)),
    timestamp(epochMs): string {
      const zone = FixedOffsetZone.instance(offsetAt(epochMs) / MINUTE_MS);
      return DateTime.fromMillis(epochMs, { zone }).toISO() ?? failInvariant(`${epochMs} is not an instant`);
    },
  };
}

/** A year's holidays are worked out when it is first asked about, so the calendar has no end and is quick to build. */
export function buildCalendar(schedule: Schedule, closures: readonly IsoDate[]): Calendar {
  const { name, timeZone } = schedule;
  const extra = new Set(closures.map(dayOf));
  const holidaysOf = remembered(
    (year: number) => new Set(schedule.holidays(year).map((date) => Date.parse(`${year}-${date}`) / DAY_MS)),
  );
  const isTradingDay = (day: number): boolean =>
    weekdayOf(day) % 6 !== 0 && !extra.has(day) && !holidaysOf(yearOf(day)).has(day);

  const covers = (date: IsoDate): boolean => date >= FIRST_DATE && isIsoDate(date);
  const coveredDay = (date: IsoDate): number => {
    if (covers(date)) return dayOf(date);
    throw new InputError(
      `The ${name} calendar covers dates from ${FIRST_DATE}, and ${quoted(date)} is not one. Use a date since then.`,
    );
  };
  const nearest = (start: number, step: 1 | -1): number => {
    let day = start + step;
    while (!isTradingDay(day)) day += step;
    return day;
  };
  const session = remembered((date: IsoDate) => {
    // The first covered day has a previous close too.
    const day = date === dateOf(nearest(dayOf(FIRST_DATE), -1)) ? dayOf(date) : coveredDay(date);
    if (!isTradingDay(day)) throw new InputError(`The ${name} is closed on ${date}. Use a trading day.`);
    const { open, close } = schedule.hours(date, yearOf(nearest(day, -1)) !== yearOf(day));
    return { openMs: instantOf(timeZone, day, open), closeMs: instantOf(timeZone, day, close) };
  });
  const daysBetween = (from: number, to: number): number[] => {
    const days: number[] = [];
    for (let day = Math.max(from, dayOf(FIRST_DATE)); day <= to; day++) if (isTradingDay(day)) days.push(day);
    return days;
  };

  return {
    ...localClock(timeZone),
    covers,
    isCertain: (date) => schedule.isComplete(Number(date.slice(0, 4))),
    isOpen: remembered((date: IsoDate) => isTradingDay(coveredDay(date))),
    next: remembered((date: IsoDate) => dateOf(nearest(coveredDay(date), 1))),
    previous: remembered((date: IsoDate) => dateOf(nearest(coveredDay(date), -1))),
    between: (from, to) => daysBetween(dayOf(from), dayOf(to)).map(dateOf),
    daysBetween,
    openMs: (date) => session(date).openMs,
    closeMs: (date) => session(date).closeMs,
  };
}
