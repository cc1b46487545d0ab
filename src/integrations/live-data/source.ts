import type { Config } from '../../domain/config.js';
import type { Earnings, Filing } from '../../domain/data/filings.js';
import { isCutShort } from '../../domain/data/gate.js';
import type { Catalog, Headline, History, Instrument, Rate } from '../../domain/data/types.js';
import { dateOf, dayOf, type IsoDate, MINUTE_MS } from '../../domain/dates.js';
import { UnavailableError } from '../../domain/errors.js';
import { isIndex, parseSymbol, toIndex } from '../../domain/markets/symbol.js';
import type { Market } from '../../domain/markets/types.js';
import { clockAt } from '../../domain/orders/timing.js';
import type { DayRange, MarketSource } from '../../ports/data.js';
import { ratesFor, type Story } from '../vendors/vendor.js';
import type { KeptBars, Need } from './bar-cache.js';
import { earningsOf, filingsOf, sectorOf, type Today } from './companies.js';
import type { Feed } from './feed.js';
import { cachedRates, historyOf, OFFLINE_CURE } from './history.js';
import { defaultUniverse, referencesOf } from './universe.js';

/** For one symbol at one vendor. Those that it has not shown for longest are dropped first. */
const STORIES_KEPT = 2000;

interface KeptNews {
  stories: (Story & { seenMs: number })[];
  /** The window that the last request settled. */
  fromMs: number;
  toMs: number;
}

interface Window {
  fromMs: number;
  toMs: number;
  /** It ends on an earlier day than the latest. */
  isPast: boolean;
}

const keyOf = ({ text, publishedMs }: Story): string => `${publishedMs} ${text}`;

function merged(kept: KeptNews | null, shown: Story[], nowMs: number): KeptNews['stories'] {
  const stories = new Map(kept?.stories.map((story) => [keyOf(story), story]));
  for (const story of shown) {
    const seenMs = stories.get(keyOf(story))?.seenMs ?? nowMs;
    stories.delete(keyOf(story));
    stories.set(keyOf(story), { ...story, seenMs });
  }
  return [...stories.values()].slice(-Math.max(STORIES_KEPT, shown.length));
}

async function storiesOf(
  feed: Feed,
  stock: Instrument,
  { fromMs, toMs, isPast }: Window,
  nowMs: () => number,
): Promise<{ kept: KeptNews | null; failure?: string }> {
  const { vendor } = feed;
  const kept = await feed.recall<KeptNews>('news', stock.symbol);
  const isSettled = kept !== null && kept.fromMs <= fromMs && kept.toMs >= toMs;
  if (isSettled || (isPast && !vendor.keepsNews)) return { kept };
  const askedMs = nowMs();
  const answer = await feed.ask('news', stock.symbol, async () => (await vendor.news?.(stock, fromMs, toMs)) ?? []);
  if ('failure' in answer) return { kept, ...answer };
  const settled = vendor.keepsNews ? { fromMs, toMs: Math.min(toMs, askedMs) } : { fromMs: 0, toMs: askedMs };
  const change = (now: KeptNews | null): KeptNews => ({ stories: merged(now, answer.value, nowMs()), ...settled });
  return { kept: await feed.keep('news', stock.symbol, change) };
}

/** One vendor's headlines in a window. An undated one is known from when it was first seen. */
async function newsFrom(
  feed: Feed,
  stocks: Instrument[],
  window: Window,
  nowMs: () => number,
): Promise<{ headlines: Headline[]; warnings: string[] }> {
  const { name: origin, keepsNews } = feed.vendor;
  const found = await Promise.all(
    stocks.map(async (stock) => ({ symbol: stock.symbol, ...(await storiesOf(feed, stock, window, nowMs)) })),
  );
  const headlines = found
    .flatMap(({ symbol, kept }) =>
      (kept?.stories ?? []).map(({ text, summary, publisher, publishedMs, seenMs }): Headline => {
        return {
          symbol,
          text,
          source: publisher,
          origin,
          publishedMs: publishedMs ?? seenMs,
          ...(summary && { summary }),
        };
      }),
    )
    .filter(({ publishedMs }) => publishedMs > window.fromMs && publishedMs <= window.toMs);

  const failed = found.filter(({ failure }) => failure !== undefined);
  const which = failed.length > 1 ? `${failed.length} symbols` : failed[0]?.symbol;
  const warnings = failed[0] ? [`${origin} gave no new headlines for ${which}. ${failed[0].failure}`] : [];
  if (window.isPast && !keepsNews && stocks.length > 0) {
    warnings.push(`${origin} has no history of headlines, so a past date gets only those that were cached.`);
  }
  return { headlines, warnings };
}

/** Free feeds run up to 20 minutes late, and the closing auction reaches them last. */
const SETTLING_MS = 30 * MINUTE_MS;
/** Calendar days that hold the bars of a snapshot, in either market. */
const LOOKBACK_DAYS = 500;

type Ranking = { ranked: Instrument[]; warnings: string[] };

class LiveSource implements MarketSource {
  private readonly builtIn: Map<string, Instrument>;

  constructor(
    private readonly feeds: Feed[],
    private readonly data: Config['data'],
    private readonly market: Market,
    private readonly nowMs: () => number,
    private readonly benchmark: string | null,
  ) {
    this.builtIn = new Map(defaultUniverse(market.id).map((stock) => [stock.symbol, stock]));
  }

  async catalog(asOf?: IsoDate): Promise<Catalog> {
    const { id } = this.market;
    const wanted = this.benchmark ?? this.market.benchmark;
    const benchmark = toIndex(wanted) ?? parseSymbol(wanted, id);
    const listed = (this.data.universe ?? [...this.builtIn.keys()]).map((symbol) => ({ symbol, name: symbol }));
    const { ranked, warnings } = await this.mostActive(asOf);
    const universe = new Map(
      [...listed, ...ranked].map((stock) => [
        stock.symbol,
        this.builtIn.get(stock.symbol) ?? { sector: null, ...stock },
      ]),
    );
    return { universe: [...universe.values()], benchmark, ...referencesOf(id), latest: this.latest(), warnings };
  }

  async has(symbol: string, range?: DayRange): Promise<boolean> {
    const need = this.need(range);
    const history = await historyOf(this.offering('bars'), symbol, need, this.market.id);
    if (!isCutShort(history, need.to)) return 'series' in history;
    const [cause] = Object.values(history.failures ?? {});
    throw new UnavailableError('source_down', `No bars could be downloaded for ${symbol}. ${cause} ${OFFLINE_CURE}`);
  }

  async histories(symbols: string[], range?: DayRange): Promise<Map<string, History>> {
    const [feeds, need] = [this.offering('bars'), this.need(range)];
    const [profiles] = this.offering('sector');
    const read = async (symbol: string): Promise<[string, History]> => {
      const history = await historyOf(feeds, symbol, need, this.market.id);
      if (!profiles || 'error' in history || history.type || this.builtIn.has(symbol) || isIndex(symbol))
        return [symbol, history];
      const sector = await sectorOf(profiles, symbol, range?.from ?? need.latest, need.latest);
      return [symbol, sector === undefined ? history : { ...history, sector }];
    };
    return new Map(await Promise.all([...new Set(symbols)].map(read)));
  }

  async rates(range: DayRange): Promise<Rate[]> {
    for (const feed of this.offering('rates')) {
      const rates = ratesFor(await cachedRates(feed, this.need(range)), range);
      if (rates.length > 0) return rates;
    }
    return [];
  }

  async news(symbols: string[], fromMs: number, toMs: number): ReturnType<MarketSource['news']> {
    const { calendar } = this.market;
    const window = { fromMs, toMs, isPast: toMs <= calendar.closeMs(calendar.previous(this.latest())) };
    const stocks = await Promise.all([...new Set(symbols)].map((symbol) => this.instrument(symbol)));
    const found = await Promise.all(this.offering('news').map((feed) => newsFrom(feed, stocks, window, this.nowMs)));
    return {
      headlines: found.flatMap(({ headlines }) => headlines).sort((a, b) => a.publishedMs - b.publishedMs),
      warnings: found.flatMap(({ warnings }) => warnings),
    };
  }

  filings(symbol: string): Promise<Filing[]> {
    return filingsOf(this.offering('filings'), symbol, this.today());
  }

  async earnings(symbol: string): Promise<Earnings[]> {
    const [feed] = this.offering('earningsDate');
    return feed === undefined ? [] : earningsOf(feed, symbol, this.today());
  }

  private today(): Today {
    return { nowMs: this.nowMs(), date: this.market.calendar.dateAt(this.nowMs()) };
  }

  private offering(topic: keyof Feed['vendor']): Feed[] {
    return this.feeds.filter(({ vendor }) => vendor[topic] !== undefined);
  }

  private latest(): IsoDate {
    return clockAt(this.market.calendar, this.nowMs() - SETTLING_MS).previous;
  }

  private need(range: DayRange | undefined): Need {
    const { calendar } = this.market;
    const [latest, nowMs] = [this.latest(), this.nowMs()];
    const finished = (date?: IsoDate): IsoDate => (date === undefined || date > latest ? latest : date);
    const from = dateOf(dayOf(finished(range?.from)) - LOOKBACK_DAYS);
    return { from, to: finished(range?.to), latest, today: calendar.dateAt(nowMs), nowMs };
  }

  /** A feed may search by name, which for a stock outside the built-in list came with its bars. */
  private async instrument(symbol: string): Promise<Instrument> {
    const known = this.builtIn.get(symbol);
    if (known !== undefined) return known;
    const kept = await Promise.all(this.offering('bars').map((feed) => feed.recall<KeptBars>('bars', symbol)));
    return { symbol, name: kept.find((each) => each?.name)?.name ?? symbol, sector: null };
  }

  private async mostActive(asOf: IsoDate | undefined): Promise<Ranking> {
    const count = this.data.mostActive;
    if (count === 0 || asOf === undefined) return { ranked: [], warnings: [] };
    const leftOut = (cause: string): Ranking => ({
      ranked: [],
      warnings: [`The most traded names were left out. ${cause}`],
    });
    if (asOf < this.latest()) return leftOut('There is no ranking for a past date.');
    let failure: string | undefined;
    for (const feed of this.offering('mostActive')) {
      const answer = await feed.ask('ranking', '', async () => (await feed.vendor.mostActive?.(count)) ?? []);
      if ('value' in answer) return { ranked: answer.value, warnings: [] };
      failure ??= answer.failure;
    }
    return leftOut(failure ?? 'No source ranks them. Add alpaca or kis to data.also.');
  }
}

/** Vendors behind a cache, in order of preference. docs/data.md has the rules. */
export const liveSource = (
  feeds: Feed[],
  data: Config['data'],
  market: Market,
  nowMs: () => number,
  benchmark: string | null = null,
): MarketSource => new LiveSource(feeds, data, market, nowMs, benchmark);
