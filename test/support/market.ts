import { marketOf } from '../../src/domain/markets/index.js';
import type { MarketId } from '../../src/domain/markets/types.js';
import type { MarketSource } from '../../src/ports/data.js';

export interface Day {
  open?: number | string;
  high?: number | string;
  low?: number | string;
  close?: number | string;
  volume?: number | string;
}

export interface Path {
  /** The close on the first day. */
  start?: number;
  /** The daily change. Flat by default; about 0.003 is a trend that the analysts buy. */
  drift?: number;
  to?: string;
  /** Sets cells of single days; a numeric `close` carries on to the days after. Null leaves the day out. */
  days?: Record<string, Day | null>;
}

/** A bar file on the market's real calendar from 2024-09-02 to 2025-06-30. Each day opens at the previous close. */
export function barsCsv({ start = 100, drift = 0, to = '2025-06-30', days = {} }: Path = {}, market: MarketId = 'us') {
  const round = (value: number) => Number(value.toFixed(market === 'us' ? 2 : 0));
  const rows = ['date,open,high,low,close,volume'];
  let level = start;
  let previous = start;
  for (const [index, date] of marketOf({ market, closures: [] }).calendar.between('2024-09-02', to).entries()) {
    const set = days[date];
    if (set === null) continue;
    level = typeof set?.close === 'number' ? set.close : level * (1 + drift);
    const wobble = drift === 0 || typeof set?.close === 'number' ? 1 : 1 + 0.006 * Math.sin(index * 2);
    const [open, close] = [typeof set?.open === 'number' ? set.open : previous, round(level * wobble)];
    const [high, low] = [round(Math.max(open, close) * 1.002), round(Math.min(open, close) * 0.998)];
    const bar = { open, high, low, close, volume: 2_000_000, ...set };
    rows.push([date, bar.open, bar.high, bar.low, bar.close, bar.volume].join(','));
    previous = close;
  }
  return `${rows.join('\n')}\n`;
}

/** The files of a data folder under `market/`, with a flat benchmark unless given, and each stock in its own sector. */
export function marketFiles(paths: Record<string, Path>, market: MarketId = 'us') {
  const benchmark = market === 'us' ? 'SPY' : 'KOSPI';
  const stocks = Object.keys(paths).filter((symbol) => symbol !== benchmark && symbol !== 'VIX');
  const all = Object.entries({ [benchmark]: { start: 2000 }, ...paths });
  return {
    'market/universe.csv': `symbol,name,sector\n${stocks.map((s) => `${s},${s} Inc.,Sector ${s}`).join('\n')}\n`,
    ...Object.fromEntries(all.map(([symbol, path]) => [`market/bars/${symbol}.csv`, barsCsv(path, market)])),
  };
}

export const historyOf = async (source: MarketSource, symbol: string) =>
  (await source.histories([symbol])).get(symbol) ?? { error: 'left out' };
