import { cell, type Series } from '../domain/data/series.js';
import type { Snapshot } from '../domain/data/types.js';
import { formatPercent } from '../domain/money.js';
import { adx, atr, bollinger, macd, rsi, sma, yearlyVolatility } from '../domain/strategies/analysis/indicators.js';
import { usableListing } from '../domain/strategies/analysis/scanner.js';
import { mean, signedPercent } from '../domain/strategies/analysis/signal.js';
import type { NewsItem } from '../domain/strategies/analysis/types.js';
import { type Item, label } from './evidence.js';

export const figure = (value: number): string => value.toFixed(Math.abs(value) >= 1000 ? 0 : 2);

const SPANS = [
  ['1 day', 1],
  ['5 days', 5],
  ['1 month', 21],
  ['3 months', 63],
  ['1 year', 252],
] as const;

function returns({ close }: Series): string {
  const known = SPANS.filter(([, bars]) => close.length > bars);
  return known
    .map(([name, bars]) => `${name} ${signedPercent(cell(close, -1) / cell(close, -1 - bars) - 1)}`)
    .join(', ');
}

/** The two lines that every role gets, so that any of them can tell what the price has already done. */
export function priceFacts(series: Series): Item[] {
  const { close, volume } = series;
  const usual = mean([...volume.subarray(-21, -1)]);
  return [
    `Close ${figure(cell(close, -1))}. Change: ${returns(series)}.`,
    `Volume ${(usual > 0 ? cell(volume, -1) / usual : 0).toFixed(1)} times its 20-day average.`,
  ];
}

export function technicalFacts(series: Series): Item[] {
  const { close } = series;
  const last = cell(close, -1);
  const averages = [20, 50, 200].flatMap((days) => {
    const average = sma(close, days);
    return average === undefined ? [] : [`${days}-day ${figure(average)} (close ${signedPercent(last / average - 1)})`];
  });
  const year = close.subarray(-252);
  const [low, high] = [Math.min(...year), Math.max(...year)];
  const [lines, before, bands] = [macd(close), macd(close.subarray(0, -5)), bollinger(close)];
  const [strength, trend, range, volatility] = [rsi(close), adx(series), atr(series), yearlyVolatility(close, 20)];
  return [
    `Moving averages: ${averages.join(', ')}.`,
    `Closes of the last ${year.length} days: ${figure(low)} to ${figure(high)}; now ${signedPercent(last / high - 1)} from the high.`,
    strength !== undefined && trend !== undefined && `RSI(14) ${strength.toFixed(0)}. ADX(14) ${trend.toFixed(0)}.`,
    lines &&
      before &&
      `MACD ${figure(lines.line)}, signal ${figure(lines.signal)}, histogram ${figure(lines.histogram)} (5 days ago ${figure(before.histogram)}).`,
    bands && `Bollinger bands ${figure(bands.lower)} to ${figure(bands.upper)}.`,
    range !== undefined &&
      volatility !== undefined &&
      `ATR(14) ${formatPercent(range / last)} of the price; 20-day volatility ${formatPercent(volatility)} a year.`,
  ].filter((line) => typeof line === 'string');
}

export function marketFacts(snapshot: Snapshot, sector: string | null): Item[] {
  const fund = snapshot.sectorFunds.find((entry) => entry.sector === sector)?.symbol ?? null;
  const [benchmark, sectorFund, fear] = [snapshot.benchmark, fund, snapshot.volatilityIndex].map((symbol) =>
    usableListing(snapshot, symbol),
  );
  return [
    benchmark && `Market (${benchmark.symbol}): ${returns(benchmark.series)}.`,
    sectorFund && `Sector fund (${sectorFund.symbol}): ${returns(sectorFund.series)}.`,
    fear &&
      `Volatility index ${cell(fear.series.close, -1).toFixed(1)}; a day before ${cell(fear.series.close, -2).toFixed(1)}.`,
  ].filter((line) => typeof line === 'string');
}

/** The publisher's name is outside text too, so it stands inside the quote. */
export const headlineFacts = (news: NewsItem[]): Item[] =>
  news
    .toSorted((a, b) => Date.parse(b.publishedAt) - Date.parse(a.publishedAt))
    .map(({ publishedAt, credibility, source, headline }) => ({
      fact: `${publishedAt.slice(5, 16).replace('T', ' ')}, credibility ${credibility.toFixed(1)}:`,
      quote: source === null ? headline : `${label(source)}: ${headline}`,
    }));
