import { monthsBefore } from '../../domain/dates.js';

/** From a chart's last day, the day that each period is measured from. */
export const PERIODS: Record<string, (last: string) => string> = {
  '1M': (last) => monthsBefore(last, 1),
  '3M': (last) => monthsBefore(last, 3),
  'This year': (last) => `${Number(last.slice(0, 4)) - 1}-12-31`,
  '1Y': (last) => monthsBefore(last, 12),
  All: () => '',
};

/** The place of the last date that is not inside the period, or else of the first. */
export function periodStart(dates: string[], period: string): number {
  const last = dates.at(-1);
  const from = (last && PERIODS[period]?.(last)) ?? '';
  return Math.max(
    0,
    dates.findLastIndex((date) => date <= from),
  );
}
