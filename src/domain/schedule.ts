import { DAY_MS, type IsoDate, MINUTE_MS } from './dates.js';
import { InputError } from './errors.js';
import type { Calendar } from './markets/types.js';
import { clockAt } from './orders/timing.js';
import { quoted } from './text.js';

export const DEFAULT_MOMENT = 'open-30m';

/** A person is told of a run that has not begun this long after its moment. */
export const LATE_MS: number = 15 * MINUTE_MS;

/** Keeps every moment on the date of its session, in both markets. */
const FURTHEST_MINUTES = 360;

export interface Moment {
  anchor: 'open' | 'close';
  minutes: number;
}

export function parseMoment(text: string): Moment {
  const [, anchor, sign, hours = '0', rest = '0'] =
    /^(open|close)(?:([+-])(?=\d)(?:(\d+)h)?(?:(\d+)m)?)?$/.exec(text.trim().toLowerCase()) ?? [];
  const minutes = Number(hours) * 60 + Number(rest);
  if ((anchor !== 'open' && anchor !== 'close') || minutes > FURTHEST_MINUTES) {
    throw new InputError(
      `${quoted(text)} is not a time for a schedule. Write open or close and up to 6 hours either way, such as open-30m or close+1h15m.`,
    );
  }
  return { anchor, minutes: sign === '-' ? 0 - minutes : minutes };
}

export const spellMoment = ({ anchor, minutes }: Moment): string =>
  minutes === 0 ? anchor : `${anchor}${minutes > 0 ? '+' : ''}${minutes}m`;

export function checkScheduleName(name: string): string {
  if (/^[A-Za-z0-9][\w.-]{0,47}$/.test(name)) return name;
  throw new InputError(
    `${quoted(name)} cannot name a schedule. Use up to 48 letters, digits, dots, dashes or underscores.`,
  );
}

export interface Firing {
  date: IsoDate;
  dueMs: number;
}

/** The firings after `fromMs`, up to and including `toMs`. */
export function firingsBetween(
  calendar: Calendar,
  { anchor, minutes }: Moment,
  fromMs: number,
  toMs: number,
): Firing[] {
  const dueOn = (date: IsoDate): number =>
    (anchor === 'open' ? calendar.openMs(date) : calendar.closeMs(date)) + minutes * MINUTE_MS;
  return calendar
    .between(calendar.dateAt(fromMs), calendar.dateAt(toMs))
    .map((date) => ({ date, dueMs: dueOn(date) }))
    .filter(({ dueMs }) => dueMs > fromMs && dueMs <= toMs);
}

/** The day that a firing decides on: the latest whose trading is over. */
export const asOfFiring = (calendar: Calendar, { dueMs }: Firing): IsoDate => clockAt(calendar, dueMs).previous;

/** A run is made up until the session that its orders are for has closed. */
export const lastCallMs = (calendar: Calendar, { dueMs }: Firing): number => clockAt(calendar, dueMs).closesAtMs;

/** Long enough to hold every kind of day. */
const SPAN_MS = 400 * DAY_MS;

/** Each local `HH:MM` on which the moment can fall: that of a usual day, a half day or a late opening. */
export function possibleTimes(calendar: Calendar, moment: Moment, nowMs: number): string[] {
  const firings = firingsBetween(calendar, moment, nowMs - SPAN_MS, nowMs + SPAN_MS);
  return [...new Set(firings.map(({ dueMs }) => calendar.timestamp(dueMs).slice(11, 16)))].sort();
}
