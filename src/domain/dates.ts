import { memoize } from './memoize.js';

/** A calendar date as `YYYY-MM-DD`, in the market's own time zone. Such strings sort as dates do. */
export type IsoDate = string;

export const MINUTE_MS = 60_000;
export const HOUR_MS = 3_600_000;
export const DAY_MS = 86_400_000;
/** By convention, in both markets. */
export const TRADING_DAYS_A_YEAR = 252;

/** Days since 1970-01-01, the form in which a series keeps its dates. */
export const dayOf = memoize((date: IsoDate): number => Date.parse(date) / DAY_MS);
export const dateOf = memoize((day: number): IsoDate => new Date(day * DAY_MS).toISOString().slice(0, 10));

export const daysApart = (a: IsoDate, b: IsoDate): number => Math.abs(dayOf(a) - dayOf(b));

export function isIsoDate(text: string): boolean {
  return /^\d{4}-\d{2}-\d{2}$/.test(text) && Number.isFinite(dayOf(text)) && dateOf(dayOf(text)) === text;
}

/** The same day of an earlier month, or that month's last if it is shorter. */
export function monthsBefore(date: IsoDate, months: number): IsoDate {
  const [year = 0, month = 1, day = 1] = date.split('-').map(Number);
  return dateOf(Math.min(Date.UTC(year, month - 1 - months, day), Date.UTC(year, month - months, 0)) / DAY_MS);
}
