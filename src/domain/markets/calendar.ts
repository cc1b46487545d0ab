import { DateTime, FixedOffsetZone, IANAZone } from 'luxon';
import { DAY_MS, dateOf, dayOf, type IsoDate, isIsoDate, MINUTE_MS } from '../dates.js';
import { failInvariant, InputError } from '../errors.js';
import { memoize } from '../memoize.js';
import { type Decimal, dec, greatest } from '../money.js';
import { quoted } from '../text.js';
import type { Calendar } from './types.js';

/** Converts between instants and what a zone's clocks show, both as milliseconds since 1970. */
interface Clock {
  /** Milliseconds ahead of UTC. */
  offsetAt(instantMs: number): number;
  toWall(instantMs: number): number;
  toInstant(wallMs: number): number;
}

const WEEK_MS = 7 * DAY_MS;

export const clockOf = memoize((timeZone: string): Clock => {
  const zone = IANAZone.create(timeZone);
  const lookUp = memoize((ms: number) => zone.offset(ms) * MINUTE_MS);
  const atStartOf = memoize((week: number) => lookUp(week * WEEK_MS));
  // A look-up is slow, and a week that begins and ends on one offset has it throughout.
  const offsetAt = (ms: number): number => {
    const week = Math.floor(ms / WEEK_MS);
    const offset = atStartOf(week);
    return offset === atStartOf(week + 1) ? offset : lookUp(ms);
  };
  return {
    offsetAt,
    toWall: (instantMs) => instantMs + offsetAt(instantMs),
    toInstant(wallMs): number {
      const [before, after] = [offsetAt(wallMs - DAY_MS), offsetAt(wallMs + DAY_MS)];
      // The hour that repeats when clocks go back is read as its second passing, so that nothing is known early.
      return before === after || offsetAt(wallMs - after) === after ? wallMs - after : wallMs - before;
    },
  };
});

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

const yearOf = memoize((day: number): number => new Date(day * DAY_MS).getUTCFullYear());

/** When the zone's clocks show `time` on `day`. */
const instantOf = (timeZone: string, day: number, time: string): number =>
  clockOf(timeZone).toInstant(Date.parse(`${dateOf(day)}T${time}Z`));

function localClock(timeZone: string): Pick<Calendar, 'dateAt' | 'endOfDayMs' | 'timestamp'> {
  const endOfDayMs = memoize((date: IsoDate) => instantOf(timeZone, dayOf(date) + 1, '00:00'));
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
  const holidaysOf = memoize(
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
  const session = memoize((date: IsoDate) => {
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
    isOpen: memoize((date: IsoDate) => isTradingDay(coveredDay(date))),
    next: memoize((date: IsoDate) => dateOf(nearest(coveredDay(date), 1))),
    previous: memoize((date: IsoDate) => dateOf(nearest(coveredDay(date), -1))),
    between: (from, to) => daysBetween(dayOf(from), dayOf(to)).map(dateOf),
    daysBetween,
    openMs: (date) => session(date).openMs,
    closeMs: (date) => session(date).closeMs,
  };
}

/** A rule's first value, then each later value with the date from which it holds, oldest first. */
export interface Dated<T> {
  initial: T;
  changes: [from: IsoDate, value: T][];
}

export const inForce = <T>({ initial, changes }: Dated<T>, date: IsoDate): T =>
  changes.findLast(([from]) => from <= date)?.[1] ?? initial;

/** The tick of the lowest prices, then each larger tick with the price from which it holds. */
export interface Ticks {
  smallest: Decimal;
  steps: { from: Decimal; tick: Decimal }[];
}

export const ticksOf = (smallest: string, steps: [from: number, tick: string][]): Ticks => ({
  smallest: dec(smallest),
  steps: steps.map(([from, tick]) => ({ from: dec(from), tick: dec(tick) })),
});

export const tickAt = ({ smallest, steps }: Ticks, price: Decimal): Decimal =>
  steps.findLast(({ from }) => price.gte(from))?.tick ?? smallest;

/** Every step starts on a multiple of its own tick and of the one below, so rounding up to a step stays valid. */
export function roundToTick(ticks: Ticks, price: Decimal, direction: 'down' | 'up'): Decimal {
  const tick = tickAt(ticks, price);
  const below = price.minus(price.mod(tick));
  return greatest(direction === 'up' && below.lt(price) ? below.plus(tick) : below, ticks.smallest);
}

export const commissionOn = (value: Decimal, bps: number): Decimal => value.times(bps).times('0.0001');
