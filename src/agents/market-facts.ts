import { drawdowns } from '../domain/backtest.js';
import { cell, type Series } from '../domain/data/series.js';
import type { Snapshot } from '../domain/data/types.js';
import { formatPercent } from '../domain/money.js';
import { coMovement } from '../domain/strategies/analysis/co-movement.js';
import { adx, atr, bollinger, macd, rsi, sma, yearlyVolatility } from '../domain/strategies/analysis/indicators.js';
import { usableListing, usableStocks } from '../domain/strategies/analysis/scanner.js';
import { mean, signedPercent } from '../domain/strategies/analysis/signal.js';
import type { Company } from '../domain/team/company.js';
import type { Item } from './evidence.js';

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

/** Fewer stocks than this say nothing of the market's breadth. */
const BREADTH_FROM = 10;

function breadthOf(snapshot: Snapshot): string | false {
  const above = usableStocks(snapshot).flatMap(({ series: { close } }) => {
    const average = sma(close, 50);
    return average === undefined ? [] : [Number(cell(close, -1) > average)];
  });
  return (
    above.length >= BREADTH_FROM &&
    `Breadth: ${Math.round(100 * mean(above))}% of ${above.length} stocks are above their 50-day average.`
  );
}

export function marketFacts(snapshot: Snapshot, sector: string | null, rate: Company['rate']): Item[] {
  const fund = snapshot.sectorFunds.find((entry) => entry.sector === sector)?.symbol ?? null;
  const [benchmark, sectorFund, fear] = [snapshot.benchmark, fund, snapshot.volatilityIndex].map((symbol) =>
    usableListing(snapshot, symbol),
  );
  const level = (back: number): string => cell(fear?.series.close ?? new Float64Array(), -1 - back).toFixed(1);
  const realised = benchmark && yearlyVolatility(benchmark.series.close, 20);
  return [
    benchmark && `Market (${benchmark.symbol}): ${returns(benchmark.series)}.`,
    sectorFund && `Sector fund (${sectorFund.symbol}): ${returns(sectorFund.series)}.`,
    fear
      ? `Volatility index ${level(0)}; a day before ${level(1)}, a month before ${level(21)}.`
      : realised && `The market's 20-day volatility is ${formatPercent(realised)} a year.`,
    breadthOf(snapshot),
    rate && `Interest on cash ${(100 * rate.now).toFixed(2)}%; three months before ${(100 * rate.before).toFixed(2)}%.`,
  ].filter((line) => typeof line === 'string');
}

const TIES_SHOWN = 5;

/** A fund files no reports, so its prices must show its risk, and what it would add to the holdings. */
export function fundFacts(snapshot: Snapshot, symbol: string, held: string[]): Item[] {
  const series = usableListing(snapshot, symbol)?.series;
  if (series === undefined) return [];
  const year = series.close.subarray(-253);
  const days = Array.from(year.subarray(1), (close, at) => close / cell(year, at) - 1);
  const tieTo = (other: string | null): ReturnType<typeof coMovement> => {
    const listing = other === symbol ? undefined : usableListing(snapshot, other);
    return listing && coMovement(series, listing.series);
  };
  const market = tieTo(snapshot.benchmark);
  const ties = [...new Set(held)]
    .flatMap((other) => {
      const tie = tieTo(other);
      return tie ? [{ other, correlation: tie.correlation }] : [];
    })
    .sort((a, b) => b.correlation - a.correlation);
  const listed = ties.slice(0, TIES_SHOWN).map(({ other, correlation }) => `${other} ${correlation.toFixed(2)}`);
  return [
    `It is a fund. Over ${days.length} days: volatility ${formatPercent(yearlyVolatility(year, days.length) ?? 0)} a year, deepest fall ${signedPercent(Math.min(...drawdowns(year)))}, ` +
      `worst day ${signedPercent(Math.min(...days))}, best day ${signedPercent(Math.max(...days))}.`,
    market && `Against the market: beta ${market.beta.toFixed(2)}, correlation ${market.correlation.toFixed(2)}.`,
    ties.length > 0
      ? `Its correlation with our holdings: ${listed.join(', ')}.`
      : 'No other holding is known to compare it with.',
  ].filter((line) => typeof line === 'string');
}
