import { type Filing, yearBefore } from '../domain/data/filings.js';
import { dayOf, type IsoDate } from '../domain/dates.js';
import { signedPercent } from '../domain/strategies/analysis/signal.js';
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

const heading = ({ period, endDate, filedOn }: Filing): string => `${period} to ${endDate}, filed ${filedOn}`;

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
