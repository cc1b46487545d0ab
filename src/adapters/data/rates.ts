import type { Rate } from '../../domain/data/types.js';
import type { IsoDate } from '../../domain/dates.js';
import type { DayRange } from '../../ports/data.js';

export const rateOf = (date: IsoDate, percent: number): Rate => ({
  date,
  rate: Number((percent / 100).toPrecision(12)),
});

/** The rates within a range, after the last one before it. */
export function ratesFor(rates: Rate[], { from, to }: DayRange): Rate[] {
  const start = rates.findLastIndex(({ date }) => date < from);
  return rates.slice(Math.max(0, start)).filter(({ date }) => date <= to);
}
