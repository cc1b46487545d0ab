import { DateTime, FixedOffsetZone } from 'luxon';
import { DAY_MS, dateOf, dayOf, type IsoDate, MINUTE_MS } from '../dates.js';
import { failInvariant, InputError } from '../errors.js';
import { remembered } from '../remembered.js';
import { quoted } from '../text.js';
import { clockOf } from './clock.js';
import type { Calendar } from './types.js';

/** The `MM-DD` dates of each year, separated by spaces. */
export type DatesByYear = Record<number, string>;

export const datesIn = (table: DatesByYear): Set<IsoDate> =>
  new Set(Object.entries(table).flatMap(([year, dates]) => dates.split(' ').map((date) => `${year}-${date}`)));

export interface Schedule {
  name: string;
  timeZone: string;
  /** Closed weekdays. The years listed are the years covered. */
  holidays: DatesByYear;
  /** Local `HH:MM` times of a trading day. */
  hours(date: IsoDate, isFirstOfYear: boolean): { open: string; close: string };
}

/** How many trading days come before a date, and how many up to and including it. */
interface Place {
  before: number;
  through: number;
}

function layOut(first: IsoDate, last: IsoDate, closed: Set<IsoDate>): { days: IsoDate[]; places: Map<IsoDate, Place> } {
  const days: IsoDate[] = [];
  const places = new Map<IsoDate, Place>();
  for (let day = dayOf(first), end = dayOf(last); day <= end; day++) {
    const date = dateOf(day);
    const before = days.length;
    const isWeekday = (day + 3) % 7 < 5; // Day 0 was a Thursday.
    if (isWeekday && !closed.has(date)) days.push(date);
    places.set(date, { before, through: days.length });
  }
  return { days, places };
}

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

export function buildCalendar(schedule: Schedule, closures: readonly IsoDate[]): Calendar {
  const years = Object.keys(schedule.holidays);
  const [first, last] = [`${years[0]}-01-01`, `${years.at(-1)}-12-31`];
  const { days, places } = layOut(first, last, new Set([...datesIn(schedule.holidays), ...closures]));

  const { timeZone } = schedule;
  const refuse = (what: string): never => {
    throw new InputError(
      `The ${schedule.name} calendar covers ${first} to ${last}, and ${what} is outside it. ` +
        'Use a date in that range, or update Bullpen for later years.',
    );
  };
  const place = (date: IsoDate): Place => places.get(date) ?? refuse(quoted(date));
  const session = remembered((date: IsoDate) => {
    const { before, through } = place(date);
    if (before === through) throw new InputError(`The ${schedule.name} is closed on ${date}. Use a trading day.`);
    const isFirstOfYear = days[before - 1]?.slice(0, 4) !== date.slice(0, 4);
    const { open, close } = schedule.hours(date, isFirstOfYear);
    return { openMs: instantOf(timeZone, dayOf(date), open), closeMs: instantOf(timeZone, dayOf(date), close) };
  });

  return {
    ...localClock(timeZone),
    covers: (date) => places.has(date),
    isOpen: (date) => place(date).through > place(date).before,
    next: (date) => days[place(date).through] ?? refuse(`the trading day after ${date}`),
    previous: (date) => days[place(date).before - 1] ?? refuse(`the trading day before ${date}`),
    between: (from, to) =>
      from > last || to < first
        ? []
        : days.slice(from < first ? 0 : place(from).before, to > last ? days.length : place(to).through),
    openMs: (date) => session(date).openMs,
    closeMs: (date) => session(date).closeMs,
  };
}
