import { newsWindow } from '../domain/analysis/news.js';
import { type Config, isLiveData } from '../domain/config.js';
import { bareInstrument, referencesOf } from '../domain/data/catalog.js';
import type { Filing } from '../domain/data/filings.js';
import type { Catalog, Headline, History } from '../domain/data/types.js';
import { marketOf } from '../domain/market/index.js';
import type { DayRange, MarketSource } from '../ports/data.js';
import type { Ports } from '../ports/index.js';

function once<T>(kept: Map<string, T>, key: string, read: () => T): T {
  const value = kept.get(key) ?? read();
  kept.set(key, value);
  return value;
}

/** How many of the headlines, which are oldest first, were out by `ms`. */
function countBy(headlines: Headline[], ms: number): number {
  let [low, high] = [0, headlines.length];
  while (low < high) {
    const middle = (low + high) >>> 1;
    if ((headlines[middle]?.publishedMs ?? ms) <= ms) low = middle + 1;
    else high = middle;
  }
  return low;
}

type News = MarketSource['news'];

async function frozenNews(source: MarketSource, config: Config, symbols: string[], range: DayRange): Promise<News> {
  if (isLiveData(config)) {
    // A vendor caps the headlines of one request, so it is asked day by day, as trading asks it.
    const asked = new Map<string, ReturnType<News>>();
    return (...question) => once(asked, JSON.stringify(question), () => source.news(...question));
  }
  const market = marketOf(config);
  const { fromMs } = newsWindow(config, market, market.calendar.closeMs(range.from));
  const { headlines, warnings } = await source.news(symbols, fromMs, Number.POSITIVE_INFINITY);
  const bySymbol = new Map<string, Headline[]>();
  for (const headline of headlines) once(bySymbol, headline.symbol, () => []).push(headline);
  return async (wanted, afterMs, toMs) => ({
    headlines: wanted.flatMap((symbol) => {
      const all = bySymbol.get(symbol) ?? [];
      return all.slice(countBy(all, afterMs), countBy(all, toMs));
    }),
    warnings,
  });
}

/** The source as it is now, read once. `range` begins and ends on trading days; `only` replaces its universe. */
export async function freezeSource(
  source: MarketSource,
  config: Config,
  range: DayRange,
  only?: string[],
): Promise<MarketSource> {
  const offered = await source.catalog();
  const known = new Map(offered.universe.map((stock) => [stock.symbol, stock]));
  const universe = only?.map((symbol) => known.get(symbol) ?? bareInstrument(symbol));
  const catalog: Catalog = { ...offered, universe: universe ?? offered.universe };
  const stocks = [...new Set([...catalog.universe.map(({ symbol }) => symbol), ...config.watchlist])];

  const histories = await source.histories([...stocks, ...referencesOf(catalog)], range);
  const historyOf = (symbol: string): History => histories.get(symbol) ?? { error: 'It is not in this backtest.' };
  const rates = (await source.rates?.(range)) ?? [];
  const filings = new Map<string, Promise<Filing[]>>();
  return {
    catalog: async () => catalog,
    has: async (symbol) => 'series' in historyOf(symbol),
    histories: async (symbols) => new Map(symbols.map((symbol) => [symbol, historyOf(symbol)])),
    news: await frozenNews(source, config, stocks, range),
    filings: (symbol) => once(filings, symbol, () => source.filings(symbol)),
    rates: async () => rates,
  };
}

/** The nodes and the paper broker both read `source`, whatever a config names. */
export const reading = (ports: Ports, source: MarketSource): Ports => ({
  ...ports,
  sourceFor: () => source,
  brokerFor: (config, marketNowMs) => ports.brokerFor(config, marketNowMs, { source, store: ports.store }),
});
