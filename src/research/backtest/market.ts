// The data of a backtest, read once. Nodes see it only through the gate's snapshot, which ends at their day.
import type { AppContext } from '../../app/context.js';
import type { dataNeeds } from '../../app/strategies/rebalance.js';
import { type Config, isLiveData } from '../../domain/config.js';
import { arrivingIn } from '../../domain/data/actions.js';
import type { Filing } from '../../domain/data/filings.js';
import type { Catalog, Headline, History, Rate } from '../../domain/data/types.js';
import { bareInstrument, isMember, referencesOf } from '../../domain/data/types.js';
import type { IsoDate } from '../../domain/dates.js';
import { marketOf } from '../../domain/markets/index.js';
import { newsWindow } from '../../domain/strategies/analysis/news.js';
import { weightsStrategyOf } from '../../domain/strategies/config.js';
import type { DayRange, MarketSource } from '../../ports/data.js';
import type { Ports } from '../../ports/index.js';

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

/** Every headline that the days of a range can read. */
export function newsOver(source: MarketSource, config: Config, symbols: string[], range: DayRange): ReturnType<News> {
  const market = marketOf(config);
  const { fromMs } = newsWindow(config, market, market.calendar.closeMs(range.from));
  return source.news(symbols, fromMs, market.calendar.closeMs(range.to));
}

async function frozenNews(source: MarketSource, config: Config, symbols: string[], range: DayRange): Promise<News> {
  // A vendor caps the headlines of one request, so it is asked day by day, as trading asks it.
  if (isLiveData(config)) return (...question) => source.news(...question);
  const { headlines, warnings } = await newsOver(source, config, symbols, range);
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

/** A source that answers each question once. Only a vendor's bars depend on the range that is asked for. */
function remembering(source: MarketSource, isLive: boolean): MarketSource {
  const answers = new Map<string, Promise<unknown>>();
  const ask = <T>(question: unknown[], read: () => Promise<T>): Promise<T> =>
    once(answers, JSON.stringify(question), read) as Promise<T>;
  const bars = new Map<string, Map<string, History>>();
  return {
    catalog: () => ask(['catalog'], () => source.catalog()),
    has: (symbol, range) => source.has(symbol, range),
    async histories(symbols, range): Promise<Map<string, History>> {
      const known = once(bars, isLive ? JSON.stringify(range ?? null) : '', () => new Map());
      const unread = symbols.filter((symbol) => !known.has(symbol));
      if (unread.length > 0) for (const entry of await source.histories(unread, range)) known.set(...entry);
      return new Map(symbols.map((symbol) => [symbol, known.get(symbol) ?? UNREAD]));
    },
    news: (...question) => ask(['news', question], () => source.news(...question)),
    filings: (symbol) => ask<Filing[]>(['filings', symbol], () => source.filings(symbol)),
    earnings: (symbol) => ask(['earnings', symbol], async () => (await source.earnings?.(symbol)) ?? []),
    rates: (range) => ask(['rates', range], async () => (await source.rates?.(range)) ?? []),
  };
}

/** An app whose data stays as it was first read, so that all passes and trials of one command see the same. */
export function readingOnce(app: AppContext): AppContext {
  const sources = new Map<string, MarketSource>();
  const sourceFor: Ports['sourceFor'] = (config) =>
    once(sources, JSON.stringify([config.market, config.data, config.benchmark, config.broker.live]), () =>
      remembering(app.ports.sourceFor(config), isLiveData(config)),
    );
  return { ...app, ports: { ...app.ports, sourceFor }, sandbox: () => ({ ...app.sandbox(), sourceFor }) };
}

const UNREAD: History = { error: 'It is not in this backtest.' };

export interface FrozenMarket {
  /** For the nodes. */
  source: MarketSource;
  histories: ReadonlyMap<string, History>;
  rates: Rate[];
  latest: IsoDate;
}

export function marketFrom(
  catalog: Catalog,
  histories: ReadonlyMap<string, History>,
  rates: Rate[],
  rest: Pick<MarketSource, 'news' | 'filings' | 'earnings'>,
): FrozenMarket {
  const source: MarketSource = {
    catalog: async () => catalog,
    has: async (symbol) => 'series' in (histories.get(symbol) ?? UNREAD),
    async histories(symbols): Promise<Map<string, History>> {
      const found = new Map<string, History>();
      for (const symbol of symbols) found.set(symbol, histories.get(symbol) ?? UNREAD);
      return found;
    },
    news: rest.news,
    filings: rest.filings,
    earnings: rest.earnings,
    rates: async () => rates,
  };
  return { source, histories, rates, latest: catalog.latest };
}

/** `range` begins and ends on trading days; `only` replaces the source's universe. */
export async function freezeMarket(
  given: MarketSource,
  config: Config,
  range: DayRange,
  only: string[] | undefined,
  { named, extra, from }: ReturnType<typeof dataNeeds>,
): Promise<FrozenMarket> {
  const source = remembering(given, isLiveData(config));
  const offered = await source.catalog();
  const known = new Map(offered.universe.map((stock) => [stock.symbol, stock]));
  const universe = only?.map((symbol) => known.get(symbol) ?? bareInstrument(symbol));
  const catalog: Catalog = { ...offered, universe: universe ?? offered.universe };
  const members = catalog.universe.flatMap(({ symbol }) =>
    isMember(catalog.membership?.get(symbol), range.from, range.to) ? [symbol] : [],
  );
  const chosen = named.length > 0 ? named : members;
  const stocks = [...new Set([...chosen, ...extra, ...config.watchlist])];

  const own = await source.histories([...stocks, ...referencesOf(catalog)], { ...range, from });
  const arriving = await source.histories(arrivingIn(own.values()), range);
  // Headlines are most of a data folder, and most strategies read none.
  const news = readsNews(config) ? await frozenNews(source, config, stocks, range) : source.news;
  const rates = (await source.rates?.(range)) ?? [];
  return marketFrom(catalog, new Map([...arriving, ...own]), rates, { ...source, news });
}

export const readsNews = ({ strategy }: Config): boolean => weightsStrategyOf({ strategy })?.review !== 'off';
