// What a company's shares cost against its reports. A price and a share count are only ever multiplied on one day's basis.
import { dayOf, type IsoDate } from '../dates.js';
import { type Filing, filingsKnownAt, quartersOf, quartersTo } from './filings.js';
import { factorBetween } from './jumps.js';
import { cell, countThrough } from './series.js';
import type { PriceHistory, Split } from './types.js';

/** No buyback or issue changes a count by more from one report to the next, short of a merger. */
const AGREEMENT = 1.2;

/** A report that is filed after a split counts the new shares, whenever its period ended. */
const sharesOn = ({ shares, filedOn }: Filing, splits: Split[], date: IsoDate): number =>
  splits.reduce(
    (count, { date: on, from, to }) => (on > filedOn && on <= date ? (count * to) / from : count),
    shares ?? 0,
  );

/**
 * Without the share counts that the listed splits do not reconcile with the latest. A count that differs from both
 * its neighbours is a vendor's slip. Where the counts step to a new level, a split is missing from the list.
 */
export function withSoundShares(filings: Filing[], splits: Split[]): Filing[] {
  const counted = filings
    .filter(({ shares }) => (shares ?? 0) > 0)
    .sort((a, b) => b.knownMs - a.knownMs || b.endDate.localeCompare(a.endDate));
  const agrees = (a: Filing | undefined, b: Filing | undefined): boolean =>
    a !== undefined &&
    b !== undefined &&
    factorBetween(sharesOn(a, splits, '9999'), sharesOn(b, splits, '9999')) <= AGREEMENT;
  const sound = counted.slice(0, 1);
  for (const [at, filing] of counted.entries()) {
    if (at === 0) continue;
    if (agrees(filing, sound.at(-1))) sound.push(filing);
    else if (!agrees(counted[at + 1], sound.at(-1))) break;
  }
  return filings.map((filing) => (sound.length > 1 && sound.includes(filing) ? filing : { ...filing, shares: null }));
}

/** The last close up to `date` as it was quoted then. NaN when there is none. */
function quotedClose({ series, restated = [] }: PriceHistory, date: IsoDate): number {
  const count = countThrough(series, date);
  if (count === 0 || dayOf(date) - cell(series.day, count - 1) > 10) return Number.NaN;
  const day = cell(series.day, count - 1);
  return cell(series.close, count - 1) * (restated.find(({ until }) => dayOf(until) > day)?.factor ?? 1);
}

/** A multiple is null where its divisor is unknown, or not above zero. */
export interface Multiples {
  marketValue: number;
  earnings: number | null;
  sales: number | null;
  book: number | null;
  /** The last four quarters, or else the latest year or the latest quarter times four. */
  basis: 'four quarters' | 'fiscal year' | 'latest quarter, annualised';
}

/** A report older than this says little of today's company. */
const STALE_DAYS = 460;
/** A value under this share of sales and of equity comes from another class's share count, or another unit. */
const LEAST_PLAUSIBLE = 0.02;

function yearOf(known: Filing[], latest: Filing): [Filing[], Multiples['basis']] {
  const quarters = quartersTo(latest.endDate, quartersOf(known));
  if (quarters.length === 4) return [quarters, 'four quarters'];
  const year = known.find(({ period, endDate }) => period === 'year' && dayOf(latest.endDate) - dayOf(endDate) < 365);
  return year ? [[year], 'fiscal year'] : [Array(4).fill(latest), 'latest quarter, annualised'];
}

function mayHideSplit({ series, splits, knowsSplits }: PriceHistory, since: IsoDate, date: IsoDate): boolean {
  if (knowsSplits || splits.some((split) => split.date > since && split.date <= date)) return false;
  const closes = series.close.subarray(Math.max(countThrough(series, since) - 1, 0), countThrough(series, date));
  return closes.some((close, at) => at > 0 && factorBetween(close, cell(closes, at - 1)) > 1.45);
}

/** At the close of `date`, from the reports known by `knownMs`; or else why there are none. */
export function multiplesOn(
  history: PriceHistory,
  filings: Filing[],
  date: IsoDate,
  knownMs: number,
): Multiples | string {
  const splits = history.splits.filter((split) => split.date <= date);
  const known = withSoundShares(filingsKnownAt(filings, knownMs), splits);
  const [latest] = known;
  if (latest === undefined || dayOf(date) - dayOf(latest.endDate) > STALE_DAYS) return 'there is no recent report';
  const counted = known.find(({ shares, endDate }) => shares !== null && dayOf(date) - dayOf(endDate) <= STALE_DAYS);
  if (counted === undefined || mayHideSplit(history, counted.filedOn, date))
    return 'the reports give no share count that can be matched to the prices';
  const marketValue = quotedClose(history, date) * sharesOn(counted, splits, date);
  const [reports, basis] = yearOf(known, latest);
  const total = (figure: 'revenue' | 'netIncome'): number =>
    reports.reduce((sum, one) => sum + (one[figure] ?? Number.NaN), 0);
  const over = (amount: number | null): number | null => (amount !== null && amount > 0 ? marketValue / amount : null);
  const [earnings, sales, book] = [over(total('netIncome')), over(total('revenue')), over(latest.equity)];
  if (!(marketValue > 0) || Math.max(sales ?? 0, book ?? 0) < LEAST_PLAUSIBLE)
    return 'the share count does not fit the price';
  return { marketValue, earnings, sales, book, basis };
}
