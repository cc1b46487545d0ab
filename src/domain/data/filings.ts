import { dayOf, type IsoDate } from '../dates.js';

/** Per-share figures are left out, since vendors mix their split bases. `shares` is the diluted count, as filed. */
export const FIGURES = [
  'revenue',
  'grossProfit',
  'operatingIncome',
  'netIncome',
  'operatingCashFlow',
  'assets',
  'liabilities',
  'equity',
  'currentAssets',
  'currentLiabilities',
  'longTermDebt',
  'shares',
] as const;
export type Figure = (typeof FIGURES)[number];

/** One quarterly or annual report, in the market's currency. A figure that it lacks is null. */
export interface Filing extends Record<Figure, number | null> {
  period: 'quarter' | 'year';
  endDate: IsoDate;
  /** When it could first have been read, and the market's date then. */
  knownMs: number;
  filedOn: IsoDate;
  /** Its source gives no filing date, so it is dated by when Bullpen first saw it. */
  seen?: true;
}

/** The reports known at an instant, latest period first. A restatement replaces its original once it is known. */
export function filingsKnownAt(filings: Filing[], decisionMs: number): Filing[] {
  const known = filings.filter(({ knownMs }) => knownMs <= decisionMs).sort((a, b) => a.knownMs - b.knownMs);
  const byPeriod = new Map(known.map((filing) => [filing.period + filing.endDate, filing]));
  return [...byPeriod.values()].sort((a, b) => b.endDate.localeCompare(a.endDate) || a.period.localeCompare(b.period));
}

/** Fiscal years of 52 or 53 weeks end on another date each year. */
const SLACK_DAYS = 14;

export const yearBefore = ({ period, endDate }: Filing, known: Filing[]): Filing | undefined =>
  known.find((other) => other.period === period && Math.abs(dayOf(endDate) - dayOf(other.endDate) - 365) <= SLACK_DAYS);

const FLOWS = ['revenue', 'grossProfit', 'operatingIncome', 'netIncome', 'operatingCashFlow'] as const;

/** The quarters that end in the year up to `endDate`. */
export const quartersTo = (endDate: IsoDate, known: Filing[]): Filing[] =>
  known.filter((one) => {
    const age = dayOf(endDate) - dayOf(one.endDate);
    return one.period === 'quarter' && age >= 0 && age < 365 - 2 * SLACK_DAYS;
  });

/** The known quarters, the latest first. A fourth that was reported only within its year is the year less the rest. */
export function quartersOf(known: Filing[]): Filing[] {
  const fourths = known.flatMap((year): Filing[] => {
    const others = quartersTo(year.endDate, known);
    if (year.period !== 'year' || others.length !== 3 || others.some(({ endDate }) => endDate === year.endDate))
      return [];
    const rest = FLOWS.map((figure) => {
      const parts = [year, ...others].map((one) => one[figure]);
      return [figure, parts.includes(null) ? null : parts.reduce((left, part) => (left ?? 0) - (part ?? 0))];
    });
    return [{ ...year, ...Object.fromEntries(rest), period: 'quarter' }];
  });
  return [...known.filter(({ period }) => period === 'quarter'), ...fourths].sort((a, b) =>
    b.endDate.localeCompare(a.endDate),
  );
}

/** The day of an earnings release, and the time in which that day was expected. */
export interface Earnings {
  date: IsoDate;
  knownMs: number;
  /** When the date was moved. */
  withdrawnMs?: number;
}

/** Oldest first. */
export const earningsKnownAt = (all: Earnings[], ms: number): IsoDate[] =>
  [
    ...new Set(
      all.filter(({ knownMs, withdrawnMs = Infinity }) => knownMs <= ms && ms < withdrawnMs).map(({ date }) => date),
    ),
  ].sort();
