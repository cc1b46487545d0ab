import type { Config } from '../../domain/config.js';
import type { Filing } from '../../domain/data/filings.js';
import { isCutShort, outagesIn } from '../../domain/data/gate.js';
import { barsOf } from '../../domain/data/series.js';
import { rescaled } from '../../domain/data/splits.js';
import type { History, Instrument } from '../../domain/data/types.js';
import { bareInstrument, referencesOf } from '../../domain/data/types.js';
import { DAY_MS, dateOf, dayOf, type IsoDate, isIsoDate } from '../../domain/dates.js';
import { BullpenError, InputError, messageOf } from '../../domain/errors.js';
import { marketOf } from '../../domain/markets/index.js';
import { isIndex, parseSymbol } from '../../domain/markets/symbol.js';
import type { Calendar } from '../../domain/markets/types.js';
import { quoted } from '../../domain/text.js';
import type { DataFolder, DayRange, Download, MarketSource } from '../../ports/data.js';
import type { AppContext } from '../context.js';
import { resolveAsOf } from '../runs/opening.js';

const DEFAULT_DAYS = 730;
/** Years of headlines for a whole universe are thousands of requests, so they are fetched only when `from` asks. */
const DEFAULT_NEWS_DAYS = 30;

export interface FetchRequest {
  symbols: string[];
  from?: string;
  to?: string;
}

export interface FetchTerms extends DayRange {
  config: Config;
  symbols: string[];
  newsFromMs: number;
}

export interface Fetched extends DayRange {
  path: string;
  market: Config['market'];
  written: { symbol: string; origin: string; bars: number }[];
  dividends: number;
  rates: number;
  headlines: number;
  reports: number;
  failed: { symbol: string; reason: string }[];
  leftAlone: string[];
  warnings: string[];
}

/** Checks a request, and asks no vendor. */
export async function fetchTerms(app: AppContext, request: FetchRequest): Promise<FetchTerms> {
  const { config } = app.settings({ symbols: request.symbols, live: true });
  const { calendar } = marketOf(config);
  const wrong = [request.from, request.to].find((date) => date !== undefined && !isIsoDate(date));
  if (wrong !== undefined) throw new InputError(`${quoted(wrong)} is not a date. Write it as YYYY-MM-DD.`);
  const latest = await resolveAsOf(app.ports, config, undefined);
  const end = request.to !== undefined && request.to < latest ? request.to : latest;
  const to = calendar.isOpen(end) ? end : calendar.previous(end);
  const from = request.from ?? dateOf(dayOf(to) - DEFAULT_DAYS);
  if (from > to) throw new InputError(`--from ${from} is after the last finished day, ${to}. Pass an earlier date.`);
  const symbols = [...new Set(request.symbols.map((text) => parseSymbol(text, config.market)))];
  const newsFromMs = Date.parse(request.from ?? to) - (request.from === undefined ? DEFAULT_NEWS_DAYS : 1) * DAY_MS;
  return { config, symbols, from, to, newsFromMs };
}

/** The bars of the range on the basis of its last day, or why there are none to write. */
function downloadOf(stock: Instrument, history: History, { from, to }: DayRange): Download | string {
  if ('error' in history) return history.error;
  if (isCutShort(history, to)) return `Its bars could not be brought up to ${to}.`;
  const { series, origin = '', name = stock.name, type } = history;
  const isWithin = ({ date }: { date: IsoDate }): boolean => date >= from && date <= to;
  const splits = history.splits.filter(isWithin);
  const whole = barsOf(series).filter((bar) => isWithin(bar) && bar.date !== history.openless);
  const bars = rescaled(whole, splits, 'adjusted');
  if (bars.length === 0) return `It has no bars from ${from} to ${to}.`;
  const dividends = history.dividends?.filter(isWithin);
  return { ...stock, name: stock.name === stock.symbol ? name : stock.name, type, bars, splits, dividends, origin };
}

function withoutDividends(written: Download[]): string[] {
  const silent = written.filter(({ symbol, dividends }) => dividends === undefined && !isIndex(symbol));
  return [...new Set(silent.map(({ origin }) => origin))].map(
    (origin) =>
      `${origin} lists no dividends for these keys, so returns on its bars leave them out. Fetch from yahoo to have them.`,
  );
}

async function reportsOf(
  source: MarketSource,
  symbols: string[],
  untilMs: number,
): Promise<{ filings: Map<string, Filing[]>; warnings: string[] }> {
  const filings = new Map<string, Filing[]>();
  const failures = new Map<string, string>();
  const read = async (symbol: string): Promise<void> => {
    const known = (await source.filings(symbol)).filter(({ knownMs }) => knownMs <= untilMs);
    if (known.length > 0) filings.set(symbol, known);
  };
  await Promise.all(symbols.map((symbol) => read(symbol).catch((error) => failures.set(symbol, messageOf(error)))));
  const [cause] = failures.values();
  return { filings, warnings: cause ? [`No reports for ${[...failures.keys()].join(', ')}. ${cause}`] : [] };
}

/** The dates that stand. One that was first seen after its release counts as known on that day. */
async function releasesOf(
  source: MarketSource,
  symbols: string[],
  calendar: Calendar,
): Promise<Parameters<DataFolder['putTables']>[0]['earnings']> {
  const found = await Promise.all(symbols.map((symbol) => source.earnings?.(symbol).catch(() => []) ?? []));
  const rows = found.map((own) =>
    own
      .filter(({ withdrawnMs }) => withdrawnMs === undefined)
      .map(({ date, knownMs }) => ({ date, announced: [date, calendar.dateAt(knownMs)].sort()[0] ?? date })),
  );
  return new Map(symbols.flatMap((symbol, at) => (rows[at]?.length ? [[symbol, rows[at]]] : [])));
}

/** Downloads the stocks, and the benchmark and funds that a run sets them against. Fails only if no stock came. */
export async function fetchData(
  { ports }: AppContext,
  { config, symbols, from, to, newsFromMs }: FetchTerms,
  folder: DataFolder,
  onProgress: (done: number, total: number) => void,
): Promise<Fetched> {
  const source = ports.sourceFor(config);
  const catalog = await source.catalog(symbols.length === 0 ? to : undefined);
  const instrument = (symbol: string): Instrument =>
    catalog.universe.find((stock) => stock.symbol === symbol) ?? bareInstrument(symbol);
  const stocks = symbols.length > 0 ? symbols : catalog.universe.map(({ symbol }) => symbol);
  const wanted = [...new Set([...stocks, ...referencesOf(catalog)])];

  let done = 0;
  const fetchOne = async (symbol: string): Promise<{ symbol: string; history: History; got: Download | string }> => {
    const history = (await source.histories([symbol], { from, to })).get(symbol) ?? { error: 'It has no bars.' };
    onProgress(++done, wanted.length + 1);
    return { symbol, history, got: downloadOf(instrument(symbol), history, { from, to }) };
  };
  const results = await Promise.all(wanted.map(fetchOne));
  const failed = results.flatMap(({ symbol, got }) => (typeof got === 'string' ? [{ symbol, reason: got }] : []));
  const downloads = results.flatMap(({ got }) => (typeof got === 'string' ? [] : [got]));
  const came = downloads.filter(({ symbol }) => stocks.includes(symbol));
  const outages = outagesIn(results.map(({ history }) => history));
  if (came.length === 0) {
    throw new BullpenError('nothing_fetched', `Nothing was written. ${outages[0] ?? failed[0]?.reason ?? ''}`);
  }

  const written = downloads.filter((download) => folder.putBars(download));
  const universe = came.filter(({ symbol }) => !isIndex(symbol));
  const names = universe.map(({ symbol }) => symbol);
  const { calendar } = marketOf(config);
  const untilMs = calendar.endOfDayMs(to === catalog.latest ? calendar.dateAt(ports.nowMs()) : to);
  const [rates = [], news, reports] = await Promise.all([
    source.rates?.({ from, to }),
    source.news(names, newsFromMs, untilMs),
    reportsOf(source, names, untilMs),
  ]);
  folder.putTables({
    universe,
    sectorFunds: catalog.sectorFunds.filter((fund) => downloads.some(({ symbol }) => symbol === fund.symbol)),
    splits: new Map(written.map(({ symbol, splits }) => [symbol, splits])),
    dividends: new Map(written.map(({ symbol, dividends = [] }) => [symbol, dividends])),
    rates,
    filings: reports.filings,
    earnings: await releasesOf(source, names, calendar),
    headlines: news.headlines,
  });
  onProgress(++done, wanted.length + 1);
  return {
    path: folder.path,
    market: config.market,
    from,
    to,
    written: written.map(({ symbol, origin, bars }) => ({ symbol, origin, bars: bars.length })),
    dividends: written.flatMap(({ dividends = [] }) => dividends).length,
    rates: rates.length,
    headlines: news.headlines.length,
    reports: [...reports.filings.values()].flat().length,
    failed,
    leftAlone: folder.leftAlone,
    warnings: [
      ...(catalog.warnings ?? []),
      ...outages,
      ...withoutDividends(written),
      ...news.warnings,
      ...reports.warnings,
    ],
  };
}
