import { publishedBetween } from '../../../domain/data/headlines.js';
import type { Catalog, Headline, History } from '../../../domain/data/types.js';
import { InputError } from '../../../domain/errors.js';
import type { Market } from '../../../domain/market/types.js';
import { remembered } from '../../../domain/remembered.js';
import { quoted } from '../../../domain/text.js';
import type { MarketSource } from '../../../ports/data.js';
import { sampleFilings } from './filings.js';
import { sampleNames } from './names.js';
import { sampleHeadlines } from './news.js';
import { samplePrices } from './prices.js';
import { randomStream } from './random.js';

const FIRST = '2024-01-02';
const LAST = '2025-12-31';
// Well before the last bar, so that the default run has a next open to fill at and later days can be run.
const LATEST = '2025-06-30';

/** An invented market on the real calendar. The same seed always gives the same bars, headlines and reports. */
export function sampleSource(seed: number, market: Market, wantedBenchmark: string | null = null): MarketSource {
  const names = sampleNames(market.id);
  const dates = market.calendar.between(FIRST, LAST);
  const prices = samplePrices(seed, market, names, dates);
  const funds = new Set(names.sectorFunds.map(({ symbol }) => symbol));
  let closesMs: number[] | undefined;

  const headlinesOf = remembered((symbol: string): Headline[] => {
    const [stock, series] = [names.universe.find((each) => each.symbol === symbol), prices.get(symbol)];
    if (stock === undefined || series === undefined) return [];
    closesMs ??= dates.map((date) => market.calendar.closeMs(date));
    return sampleHeadlines(randomStream(seed, `${symbol} news`), market.id, stock, series, closesMs);
  });

  function historyOf(symbol: string): History {
    const series = prices.get(symbol);
    if (series !== undefined)
      return { series, splits: [], knowsSplits: true, ...(funds.has(symbol) && { type: 'etf' }) };
    return { error: `${symbol} is not in the invented sample market. Pass --data with a folder of real bars.` };
  }

  return {
    async catalog(): Promise<Catalog> {
      const benchmark = wantedBenchmark?.trim().toUpperCase() ?? names.benchmark;
      // A config that spells out the market's own benchmark still runs on the sample, against its stand-in.
      if (benchmark === market.benchmark) return { ...names, latest: LATEST };
      if (prices.has(benchmark)) return { ...names, benchmark, latest: LATEST };
      throw new InputError(
        `The benchmark ${quoted(benchmark)} is not in the invented sample market. ` +
          'Pass --data with a folder of real bars, or remove benchmark from the config.',
      );
    },
    has: async (symbol) => prices.has(symbol),
    histories: async (symbols) => new Map(symbols.map((symbol) => [symbol, historyOf(symbol)])),
    filings: async (symbol) =>
      names.universe.some((stock) => stock.symbol === symbol)
        ? sampleFilings(randomStream(seed, `${symbol} filings`), market)
        : [],
    news: async (symbols, fromMs, toMs) => ({
      headlines: publishedBetween([...new Set(symbols)].map(headlinesOf), fromMs, toMs),
      warnings: [],
    }),
  };
}
