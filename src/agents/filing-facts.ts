import { type Filing, quartersOf, yearBefore } from '../domain/data/filings.js';
import { dayOf, type IsoDate } from '../domain/dates.js';
import { signedPercent } from '../domain/strategies/analysis/signal.js';
import { type Company, type EarningsView, type Multiple, median } from '../domain/team/company.js';
import { plural } from '../domain/text.js';

type Part = string | null;

const amount = (value: number): string =>
  value.toLocaleString('en-US', { notation: 'compact', maximumSignificantDigits: 4 });
const percent = (fraction: number): string => `${(fraction * 100).toFixed(1)}%`;
const times = (multiple: number): string => multiple.toFixed(2);

/** A ratio to nothing, or to a loss, means nothing. */
const ratio = (top: number | null, bottom: number | null): number | null =>
  top === null || bottom === null || bottom <= 0 ? null : top / bottom;

function sentence(parts: Part[]): Part {
  const text = parts.filter((part) => part !== null).join(', ');
  return text === '' ? null : `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;
}

/** Gives a writer of "name value (a year before: value)" for any measure of a report. */
const comparing =
  (filing: Filing, before: Filing | undefined) =>
  (name: string, measure: (filing: Filing) => number | null, format: (value: number) => string): Part => {
    const [now, then] = [measure(filing), before === undefined ? null : measure(before)];
    return now === null ? null : `${name} ${format(now)}${then === null ? '' : ` (${format(then)})`}`;
  };

function results(filing: Filing, before: Filing | undefined): Part[] {
  const grown = (name: string, figure: 'revenue' | 'netIncome'): Part => {
    const [now, then] = [filing[figure], before?.[figure] ?? null];
    if (now === null) return `${name} not reported`;
    if (then === null) return `${name} ${amount(now)}`;
    const growth = now > 0 && then > 0 ? signedPercent(now / then - 1) : `from ${amount(then)}`;
    return `${name} ${amount(now)} (${growth} on the year)`;
  };
  return [grown('revenue', 'revenue'), grown('net income', 'netIncome')];
}

const heading = ({ period, endDate, filedOn, seen }: Filing): string =>
  `${period} to ${endDate}, ${seen ? 'first seen' : 'filed'} ${filedOn}`;

/** Banks do not split their balance sheet by term, and vendors then repeat the totals. */
const currentRatio = ({ assets, currentAssets, currentLiabilities }: Filing): number | null =>
  currentAssets === assets ? null : ratio(currentAssets, currentLiabilities);

/** The latest report. `known` is already cut at the decision time, latest first. */
export function filingFacts(known: Filing[], asOf: IsoDate): string[] {
  const [latest] = known;
  if (latest === undefined) return [];
  const before = yearBefore(latest, known);
  const part = comparing(latest, before);
  const age = plural(dayOf(asOf) - dayOf(latest.filedOn), 'day');
  const brackets = before ? 'Brackets compare with the same period a year before.' : 'None is known for a year before.';
  return [
    `Latest report: ${heading(latest)}, ${age} ago. ${brackets}`,
    sentence(results(latest, before)),
    sentence([
      part('gross margin', (f) => ratio(f.grossProfit, f.revenue), percent),
      part('operating margin', (f) => ratio(f.operatingIncome, f.revenue), percent),
      part('net margin', (f) => ratio(f.netIncome, f.revenue), percent),
    ]),
    sentence([part('operating cash flow', (f) => f.operatingCashFlow, amount)]),
    sentence([
      part('equity', (f) => f.equity, amount),
      part('liabilities to assets', (f) => ratio(f.liabilities, f.assets), percent),
      part('long-term debt to equity', (f) => ratio(f.longTermDebt, f.equity), times),
      part('current ratio', currentRatio, times),
    ]),
  ].filter((line) => line !== null);
}

/** One line for each of the reports before the latest. */
export const earlierFilingFacts = (known: Filing[], count: number): string[] =>
  known.slice(1, 1 + count).flatMap((filing) => {
    const part = comparing(filing, undefined);
    const line = sentence([
      heading(filing),
      ...results(filing, yearBefore(filing, known)),
      part('operating margin', (f) => ratio(f.operatingIncome, f.revenue), percent),
      part('operating cash flow', (f) => f.operatingCashFlow, amount),
    ]);
    return line ?? [];
  });

const QUARTERS_SHOWN = 8;

/** One line, so that the trend can be read across. */
export function trendFacts(known: Filing[]): string[] {
  const all = quartersOf(known);
  const quarters = all.slice(0, QUARTERS_SHOWN).toReversed();
  const entries = quarters.map((quarter) => {
    const growth = ratio(quarter.revenue, yearBefore(quarter, all)?.revenue ?? null);
    const margin = ratio(quarter.netIncome, quarter.revenue);
    const revenue = quarter.revenue === null ? '?' : amount(quarter.revenue);
    return `${quarter.endDate} ${revenue} ${growth === null ? '?' : signedPercent(growth - 1)} ${margin === null ? '?' : percent(margin)}`;
  });
  return quarters.length < 2
    ? []
    : [`By quarter (end, revenue, its growth on the year, net margin): ${entries.join('; ')}.`];
}

const MULTIPLE_NAMES: Record<Multiple, string> = { earnings: 'P/E', sales: 'P/S', book: 'P/B' };
const FEWEST_PAST = 3;

export function valuationFacts({ multiples, past, peers }: Company): string[] {
  if (typeof multiples === 'string') return [`No valuation: ${multiples}.`];
  const each = (read: (key: Multiple) => number | null): string =>
    (['earnings', 'sales', 'book'] as const)
      .map((key) => `${MULTIPLE_NAMES[key]} ${read(key)?.toFixed(1) ?? 'none'}`)
      .join(', ');
  const typical = (some: Record<Multiple, number | null>[]): string =>
    each((key) => median(some.map((one) => one[key])));
  return [
    `Valuation (${multiples.basis}): ${each((key) => multiples[key])}.`,
    past.length >= FEWEST_PAST ? `Its own median since ${past.at(-1)?.date}: ${typical(past)}.` : null,
    peers.length > 0
      ? `Median of its sector's ${peers.map(({ symbol }) => symbol).join(', ')}: ${typical(peers)}.`
      : null,
  ].filter((line) => line !== null);
}

export function earningsFacts({ next, past }: EarningsView): string[] {
  const moves = past.map(({ date, move }) => `${date}${move === undefined ? '' : ` ${signedPercent(move)}`}`);
  const when =
    next?.tradingDays === 0 ? 'today, perhaps after this close' : `in ${plural(next?.tradingDays ?? 0, 'trading day')}`;
  return [
    next ? `Next earnings: ${next.date}, ${when}.` : 'No next earnings date is known.',
    ...(past.length > 0
      ? [`Past earnings, with the stock's move over that day and the next: ${moves.join(', ')}.`]
      : []),
  ];
}
