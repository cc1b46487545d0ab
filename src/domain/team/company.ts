// What is known of a company beside its recent prices and headlines. A run keeps it, for its roles and its memo.
import type { Filing } from '../data/filings.js';
import { cell, countThrough, type Series } from '../data/series.js';
import type { Multiples } from '../data/valuation.js';
import { dateOf, dayOf, type IsoDate } from '../dates.js';
import type { Calendar } from '../markets/types.js';

export interface Company {
  /** The latest period first. */
  filings: Filing[];
  /** Why the reports could not be read, when that is why there are none. */
  fault?: string;
  /** Or else why there are none. */
  multiples: Multiples | string;
  /** Its own at each earlier quarter's distance, the latest first. */
  past: (Multiples & { date: IsoDate })[];
  peers: (Multiples & { symbol: string })[];
  /** The interest on cash, and what it was three months before. */
  rate: { now: number; before: number } | null;
  /** Of a holding: why it was bought, and the returns since. */
  thesis?: { date: IsoDate; text: string; wouldChange?: string; stockReturn?: number; benchmarkReturn?: number };
}

export type Multiple = 'earnings' | 'sales' | 'book';

export function median(values: (number | null)[]): number | null {
  const sorted = values.filter((value) => value !== null).sort((a, b) => a - b);
  const [low, high] = [sorted[(sorted.length - 1) >> 1], sorted[sorted.length >> 1]];
  return low === undefined || high === undefined ? null : (low + high) / 2;
}

export interface EarningsView {
  next: { date: IsoDate; tradingDays: number } | undefined;
  /** The latest first. */
  past: { date: IsoDate; move: number | undefined }[];
}

const REACTIONS_SHOWN = 4;

/** A release has no time of day, so its move runs from the close before its day to the close after. */
export function earningsView(dates: IsoDate[], series: Series, asOf: IsoDate, calendar: Calendar): EarningsView {
  const next = dates.find((date) => date >= asOf);
  const moveAround = (date: IsoDate): number | undefined => {
    const [before, after] = [countThrough(series, dateOf(dayOf(date) - 1)), countThrough(series, date)];
    return (before > 0 && cell(series.close, after) / cell(series.close, before - 1) - 1) || undefined;
  };
  return {
    next: next === undefined ? undefined : { date: next, tradingDays: calendar.between(asOf, next).length - 1 },
    past: dates
      .filter((date) => date < asOf)
      .slice(-REACTIONS_SHOWN)
      .reverse()
      .map((date) => ({ date, move: moveAround(date) })),
  };
}
