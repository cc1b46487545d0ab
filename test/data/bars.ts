import { configSchema } from '../../src/domain/config.js';
import { freezeSnapshot, type GateResult } from '../../src/domain/data/gate.js';
import { type Bar, seriesOf } from '../../src/domain/data/series.js';
import type { Catalog, History, Split } from '../../src/domain/data/types.js';
import { marketOf } from '../../src/domain/markets/index.js';

export const AS_OF = '2025-05-15';
const DATES = marketOf({ market: 'us', closures: [] }).calendar.between('2023-01-01', AS_OF);

export const steadyBars = (count = 100): Bar[] =>
  DATES.slice(-count).map((date) => ({ date, open: 100, high: 102, low: 98, close: 101, volume: 1000 }));

export const edit = (bars: Bar[], date: string, change: Partial<Bar>): Bar[] =>
  bars.map((bar) => (bar.date === date ? { ...bar, ...change } : bar));

/** The bars as an unadjusted source shows them when one share becomes `ratio` on `date`. */
export const splitAt = (bars: Bar[], date: string, ratio: number): Bar[] =>
  bars.map((bar) => {
    if (bar.date >= date) return bar;
    const { open, high, low, close, volume } = bar;
    return {
      ...bar,
      open: open * ratio,
      high: high * ratio,
      low: low * ratio,
      close: close * ratio,
      volume: volume / ratio,
    };
  });

export const historyOf = (bars: Bar[], splits: Split[] = []) => ({
  series: seriesOf(bars.toSorted((a, b) => a.date.localeCompare(b.date))),
  splits,
});

interface Options {
  asOf?: string;
  market?: 'us' | 'krx';
  catalog?: Partial<Catalog>;
  stocks?: string[];
  judged?: string[];
  maxExcluded?: number;
}

/** Runs the gate. Every history that the catalog does not name is a stock, and is judged. */
export function freeze(histories: Record<string, History>, options: Options = {}): GateResult {
  const { asOf = AS_OF, market, maxExcluded } = options;
  const config = configSchema.parse({ market, data: { maxExcluded } });
  const catalog = {
    universe: [],
    benchmark: null,
    volatilityIndex: null,
    sectorFunds: [],
    latest: asOf,
    ...options.catalog,
  };
  const watched = [catalog.benchmark, catalog.volatilityIndex, ...catalog.sectorFunds.map(({ symbol }) => symbol)];
  const stocks = options.stocks ?? Object.keys(histories).filter((symbol) => !watched.includes(symbol));
  return freezeSnapshot({
    config,
    market: marketOf(config),
    asOf,
    decisionMs: 1,
    catalog,
    stocks: stocks.map((symbol) => ({ symbol, name: symbol, sector: null })),
    judged: new Set(options.judged ?? stocks),
    histories: new Map(Object.entries(histories)),
  });
}

export const flagsOf = ({ flags }: GateResult, symbol: string): string[] =>
  flags.filter((flag) => flag.symbol === symbol).map(({ reason }) => reason);
