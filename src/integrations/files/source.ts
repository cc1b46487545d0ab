import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { setImmediate as breathe } from 'node:timers/promises';
import type { Earnings } from '../../domain/data/filings.js';
import { cell } from '../../domain/data/series.js';
import type { Catalog, Dividend, History, Instrument, Rate, Split } from '../../domain/data/types.js';
import { bareInstrument, publishedBetween, referencesOf } from '../../domain/data/types.js';
import { withSoundShares } from '../../domain/data/valuation.js';
import { dateOf, type IsoDate } from '../../domain/dates.js';
import { InputError, orRefusal } from '../../domain/errors.js';
import { isIndex, toSymbol } from '../../domain/markets/symbol.js';
import type { Market } from '../../domain/markets/types.js';
import { quoted } from '../../domain/text.js';
import type { MarketSource } from '../../ports/data.js';
import { type FileBars, type ReadSettings, UNKNOWN_BASIS } from '../../ports/data.js';
import { parseCompanyFacts } from '../edgar/company-facts.js';
import { ratesFor } from '../vendors/vendor.js';
import { type BarIndex, barIndexer } from './bar-index.js';
import { readBars } from './bars.js';
import { type Actions, actionsOf } from './basis.js';
import { fileCache } from './file-cache.js';
import { readEarnings, readFinancials } from './financials.js';
import { type Folder, scanFolder } from './folder.js';
import { readDividends, readRates, readSectorFunds, readSplits, readUniverse } from './listings.js';
import { readNews } from './news.js';
import { symbolInFile, VOLATILITY_INDEX } from './symbols.js';
import { decodeText } from './tables/decode.js';

/** Parsing holds the thread, so heartbeats get their turn after this many symbols. */
const SYMBOLS_AT_A_STRETCH = 25;

function lastCloseDate(histories: History[]): IsoDate | undefined {
  const days = histories.flatMap((history) => {
    if ('error' in history) return [];
    const index = history.series.close.findLastIndex(Number.isFinite);
    return index < 0 ? [] : [cell(history.series.day, index)];
  });
  return days.length === 0 ? undefined : dateOf(days.reduce((a, b) => Math.max(a, b)));
}

function latestAmong(path: string, histories: History[]): IsoDate {
  const latest = lastCloseDate(histories);
  if (latest !== undefined) return latest;
  const [cause = 'Add a SYMBOL.csv with prices.'] = histories.flatMap((each) => ('error' in each ? [each.error] : []));
  throw new InputError(`No stock in ${path} has a readable close. ${cause}`);
}

function barReader(
  market: Market,
  settings: ReadSettings,
  tables: {
    splitsIn(file: string, symbol: string): Map<string, Split[]>;
    dividendsIn(file: string, symbol: string): Map<string, Dividend[]>;
    fundsOf(folder: Folder): Set<string>;
  },
): {
  indexOf(folder: Folder): BarIndex;
  read(folder: Folder, index: BarIndex, symbols: string[]): Promise<Map<string, History>>;
} {
  const barsIn = fileCache((bytes, file) => readBars(bytes, file, settings));

  const worked = new WeakMap<FileBars, { splits: unknown; dividends: unknown; actions: Actions }>();

  /** Worked out again only when the bar file or one of the two tables has changed. */
  function actionsFor(folder: Folder, own: FileBars, symbol: string): Actions {
    const splits = folder.splits === undefined ? undefined : tables.splitsIn(folder.splits, symbol);
    const dividends = folder.dividends === undefined ? undefined : tables.dividendsIn(folder.dividends, symbol);
    const kept = worked.get(own);
    if (kept !== undefined && kept.splits === splits && kept.dividends === dividends) return kept.actions;
    const listed = { splits: splits && (splits.get(symbol) ?? []), dividends: dividends?.get(symbol) ?? [] };
    const actions = actionsOf(own, listed, market.id, settings.dividends);
    worked.set(own, { splits, dividends, actions });
    return actions;
  }

  function historyOf(folder: Folder, index: BarIndex, symbol: string): History {
    const entry = index.get(symbol);
    if (entry === undefined) return { error: `${symbol} has no bars. Add ${join(folder.barsPath, `${symbol}.csv`)}.` };
    if ('error' in entry) return entry;
    const { reading, bars } = barsIn(entry.file);
    const own = bars[entry.nth];
    if (own === undefined) return { error: `${entry.file} changed while it was read. Try again.` };
    const others = bars.filter((each) => each.symbol !== null && !index.has(each.symbol) && each !== own);
    const notes = reading.warnings.map((warning) => `${entry.file}: ${warning}`);
    if (others.length > 0) notes.push(`${entry.file} also holds ${others[0]?.symbol}. Rename it to use every symbol.`);
    const { basis, ...actions } = actionsFor(folder, own, symbol);
    if (basis.dividends === 'unknown') return { error: `${entry.file}: ${UNKNOWN_BASIS}` };
    return { series: own.series, ...actions, origin: own.origin, ...(notes.length > 0 && { notes }) };
  }

  return {
    indexOf: barIndexer({ ...settings, market }, barsIn),
    async read(folder, index, symbols): Promise<Map<string, History>> {
      const histories = new Map<string, History>();
      const funds = tables.fundsOf(folder);
      for (const symbol of symbols) {
        const history = orRefusal(() => historyOf(folder, index, symbol));
        if ('series' in history && funds.has(symbol)) history.type = 'etf';
        histories.set(symbol, history instanceof InputError ? { error: history.message } : history);
        if (histories.size % SYMBOLS_AT_A_STRETCH === 0) await breathe();
      }
      return histories;
    },
  };
}

/** A table's events. Where another symbol's row spoils it, a holding still gets its own, so that its stop is checked. */
const orOwnRows =
  <T>(whole: (file: string) => Map<string, T[]>, read: (bytes: Buffer, file: string) => Map<string, T[]>) =>
  (file: string, symbol: string): Map<string, T[]> => {
    const all = orRefusal(() => whole(file));
    if (!(all instanceof InputError)) return all;
    const [header = '', ...lines] = decodeText(readFileSync(file), file).split('\n');
    const name = new RegExp(`(^|[^A-Z0-9])A?0*${symbol.replace(/^0+/, '').replace(/\W/g, '.')}([^A-Z0-9]|$)`, 'i');
    const own = lines.filter((line) => name.test(line));
    return own.length === 0 ? new Map() : read(Buffer.from([header, ...own].join('\n')), file);
  };

/** A folder of bar files, or one file, as docs/data.md describes. Every call sees the files as they are then. */
export function filesSource(
  path: string,
  market: Market,
  given: ReadSettings = {},
  wantedBenchmark: string | null = null,
): MarketSource {
  const settings = { ...given, market };
  const splitsIn = fileCache((bytes, file) => readSplits(bytes, file, market, settings).bySymbol);
  const dividendsIn = fileCache((bytes, file) => readDividends(bytes, file, market, settings).bySymbol);
  const ratesIn = fileCache((bytes, file) => readRates(bytes, file, settings).rates);
  const bars = barReader(market, settings, {
    splitsIn: orOwnRows(splitsIn, (bytes, file) => readSplits(bytes, file, market, settings).bySymbol),
    dividendsIn: orOwnRows(dividendsIn, (bytes, file) => readDividends(bytes, file, market, settings).bySymbol),
    fundsOf,
  });
  const universeIn = fileCache((bytes, file) => readUniverse(bytes, file, market));
  const fundsIn = fileCache((bytes, file) => readSectorFunds(bytes, file, market));
  const financialsIn = fileCache((bytes, file) => readFinancials(bytes, file, market, settings));
  const earningsIn = fileCache((bytes, file) => readEarnings(bytes, file, market, settings).bySymbol);
  const factsIn = fileCache((bytes, file) => parseCompanyFacts(decodeText(bytes, file), file, market.calendar));
  const newsIn = fileCache((bytes, file) => readNews(bytes, file, market, settings));

  /** A table that cannot be read is the catalog's to refuse, so that holdings can still be priced. */
  function fundsOf({ universe, sectorFunds }: Folder): Set<string> {
    const lists = [
      orRefusal(() =>
        universe === undefined ? [] : universeIn(universe).instruments.filter(({ type }) => type === 'etf'),
      ),
      orRefusal(() => (sectorFunds === undefined ? [] : fundsIn(sectorFunds))),
    ];
    const listed = lists.flatMap((list) => (list instanceof InputError ? [] : list.map(({ symbol }) => symbol)));
    return new Set(isIndex(market.benchmark) ? listed : [...listed, market.benchmark]);
  }

  function benchmarkIn(folder: Folder, index: BarIndex): string | null {
    if (wantedBenchmark === null) return index.has(market.benchmark) ? market.benchmark : null;
    const symbol = symbolInFile(wantedBenchmark, market);
    if (symbol !== undefined && index.has(symbol)) return symbol;
    throw new InputError(
      `The benchmark ${quoted(wantedBenchmark)} has no bars in ${folder.barsPath}. ` +
        'Add its file, or change benchmark in the config.',
    );
  }

  async function catalog(): Promise<Catalog> {
    const folder = scanFolder(path);
    const index = bars.indexOf(folder);
    // A bad table of splits or dividends stops a run from buying.
    if (folder.splits !== undefined) splitsIn(folder.splits);
    if (folder.dividends !== undefined) dividendsIn(folder.dividends);
    const sectorFunds = folder.sectorFunds === undefined ? [] : fundsIn(folder.sectorFunds);
    const benchmark = benchmarkIn(folder, index);
    const volatilityIndex = index.has(VOLATILITY_INDEX) ? VOLATILITY_INDEX : null;

    const lookedAt = referencesOf({ benchmark, volatilityIndex, sectorFunds });
    const isTradable = (symbol: string): boolean =>
      symbol !== VOLATILITY_INDEX && toSymbol(symbol, market.id) !== undefined;
    const stocks = [...index.keys()].filter((symbol) => !lookedAt.includes(symbol) && !isIndex(symbol));
    const funds = fundsOf(folder);
    const listed = folder.universe === undefined ? undefined : universeIn(folder.universe);
    const { membership } = listed ?? {};
    // Few people have prices for every past member of an index, so a missing file is no fault there.
    const named =
      listed?.instruments.filter(({ symbol }) => isTradable(symbol) && (!membership || index.has(symbol))) ??
      stocks.map(bareInstrument);
    const universe = named.map((each): Instrument => (funds.has(each.symbol) ? { ...each, type: 'etf' } : each));

    const read = async (symbols: string[]): Promise<History[]> => [
      ...(await bars.read(folder, index, symbols)).values(),
    ];
    const leading = benchmark === null ? [] : [benchmark];
    const latest =
      lastCloseDate(await read(leading)) ??
      latestAmong(path, await read([...universe.map(({ symbol }) => symbol), ...leading]));
    const notes = listed?.reading.warnings ?? [];
    const warnings = [
      ...notes.filter((note) => note.includes('left out')).map((note) => `${folder.universe}: ${note}`),
      ...folder.unused.map((file) => `${file} is not used, since another table is of its kind. Keep one.`),
    ];
    const optional = { ...(membership && { membership }), ...(warnings.length > 0 && { warnings }) };
    return { universe, benchmark, volatilityIndex, sectorFunds, latest, ...optional };
  }

  return {
    catalog,
    has: async (symbol) => bars.indexOf(scanFolder(path)).has(symbol),
    async histories(symbols): Promise<Map<string, History>> {
      const folder = scanFolder(path);
      return bars.read(folder, bars.indexOf(folder), symbols);
    },
    async rates(range): Promise<Rate[]> {
      const { rates } = scanFolder(path);
      return rates === undefined ? [] : ratesFor(ratesIn(rates), range);
    },
    async filings(symbol): ReturnType<MarketSource['filings']> {
      const folder = scanFolder(path);
      const [facts, { financials }] = [folder.companyFacts(symbol), folder];
      const all = facts ? factsIn(facts) : (financials && financialsIn(financials).get(symbol)) || [];
      const history = all.length > 0 && (await bars.read(folder, bars.indexOf(folder), [symbol])).get(symbol);
      // Prices may be adjusted for a later split that no table lists, and only the later counts show it.
      return history && 'series' in history ? withSoundShares(all, history.splits) : all;
    },
    async earnings(symbol): Promise<Earnings[]> {
      const { earnings } = scanFolder(path);
      return earnings === undefined ? [] : (earningsIn(earnings).get(symbol) ?? []);
    },
    async news(symbols, fromMs, toMs): ReturnType<MarketSource['news']> {
      const files = scanFolder(path).news.map((file) => {
        const news = orRefusal(() => newsIn(file));
        if (news instanceof InputError) return { lists: [], warnings: [news.message] };
        const lists = [...new Set(symbols)].map((symbol) => news.bySymbol.get(symbol) ?? []);
        return { lists, warnings: news.reading.warnings.map((warning) => `${file}: ${warning}`) };
      });
      const lists = files.flatMap((file) => file.lists);
      return { headlines: publishedBetween(lists, fromMs, toMs), warnings: files.flatMap((file) => file.warnings) };
    },
  };
}
