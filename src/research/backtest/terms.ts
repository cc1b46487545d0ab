import { resolveAsOf } from '../../app/runs/opening.js';
import { dataNeeds, loadPrepared } from '../../app/strategies/rebalance.js';
import type { Backtest } from '../../domain/backtest.js';
import { type Config, placeOfData } from '../../domain/config.js';
import { closuresAmong, daysWithBars, spanOf } from '../../domain/data/closures.js';
import { outagesIn } from '../../domain/data/gate.js';
import { cell } from '../../domain/data/series.js';
import { type Catalog, type History, isMember, type Rate } from '../../domain/data/types.js';
import { dateOf, dayOf, type IsoDate, isIsoDate } from '../../domain/dates.js';
import { InputError, UnavailableError } from '../../domain/errors.js';
import { marketOf } from '../../domain/markets/index.js';
import { parseSymbol } from '../../domain/markets/symbol.js';
import { type Money, parseAmount } from '../../domain/money.js';
import { quoted, shorten } from '../../domain/text.js';
import type { DayRange } from '../../ports/data.js';
import type { Ports, Settings } from '../../ports/index.js';

export interface Request extends Partial<Backtest['answers']> {
  from?: string;
  to?: string;
  symbols?: string[];
  deposit?: string;
  name?: string;
  /** Each as `KEY=VALUE`. */
  set?: string[];
  /** A kept strategy version to test, in place of the config file's. */
  version?: string;
}

/** A request that has been checked against the data. `from` and `to` are trading days that it has. */
export interface Terms extends DayRange {
  settings: Settings;
  answers: Backtest['answers'];
  /** Set when the request narrows the universe. */
  symbols?: string[];
  stocks: string[];
  /** The fund that takes what is left. */
  extra: string[];
  /** A strategy's own, with their defaults. */
  params?: Record<string, unknown>;
  catalog: Catalog;
  /** Of the stocks and the benchmark. */
  histories: Map<string, History>;
  /** The interest on cash; empty when the source has none. */
  rates: Rate[];
  /** Paid in on the first trading day of each month after the first. */
  deposit?: Money;
  warnings: string[];
}

const DEFAULT_DAYS = 365;

const earlier = (a: IsoDate, b: IsoDate): IsoDate => dateOf(Math.min(dayOf(a), dayOf(b)));
const later = (a: IsoDate, b: IsoDate): IsoDate => dateOf(Math.max(dayOf(a), dayOf(b)));

function checkDates({ from, to }: Request): void {
  for (const [flag, date] of Object.entries({ '--from': from, '--to': to })) {
    if (date === undefined || isIsoDate(date)) continue;
    throw new InputError(`${flag} is ${quoted(date)}, which is not a date. Write it as YYYY-MM-DD.`);
  }
  if (from && to && from > to) throw new InputError(`--from ${from} is after --to ${to}. Swap them.`);
}

/** The first and last date on which any of the stocks has a bar. Each that was asked for by name must have some. */
function extentOf(stocks: string[], histories: Map<string, History>, named: boolean, config: Config): DayRange {
  const [outage] = outagesIn(histories.values());
  const isLost = (symbol: string): boolean => 'error' in (histories.get(symbol) ?? {});
  if (outage && (named ? stocks.some(isLost) : stocks.every(isLost))) throw new UnavailableError('no_bars', outage);
  const ends = stocks.flatMap((symbol) => {
    const history = histories.get(symbol);
    if (history && 'series' in history) return [cell(history.series.day, 0), cell(history.series.day, -1)];
    if (!named) return [];
    const cause = shorten(history?.error ?? '', 200);
    throw new InputError(
      `There are no bars for ${symbol} in ${placeOfData(config)}; take it out of --symbols or the strategy. ${cause}`,
    );
  });
  const days = ends.filter(Number.isFinite);
  if (days.length > 0) return { from: dateOf(Math.min(...days)), to: dateOf(Math.max(...days)) };
  const [cause = ''] = [...histories.values()].flatMap((history) => ('error' in history ? [history.error] : []));
  throw new InputError(`No stock in ${placeOfData(config)} has bars that can be read. ${shorten(cause, 300)}`);
}

export async function termsOf(ports: Ports, settings: Settings, request: Request): Promise<Terms> {
  checkDates(request);
  const { config } = settings;
  let { calendar } = marketOf(config);
  const deposit =
    request.deposit === undefined ? undefined : parseAmount(request.deposit, '--deposit', marketOf(config));
  const source = ports.sourceFor(config);
  const symbols = request.symbols && [...new Set(request.symbols.map((text) => parseSymbol(text, config.market)))];
  if (symbols?.length === 0) throw new InputError('--symbols names no symbol. Write it as AAPL,MSFT, or leave it out.');
  const [catalog, latest] = await Promise.all([source.catalog(), resolveAsOf(ports, config, undefined)]);
  const prepared = await loadPrepared(ports, settings);
  if (typeof prepared === 'string') throw new InputError(prepared);
  const named = prepared?.named.length
    ? [...prepared.named, ...(prepared.rest === null ? [] : [prepared.rest])]
    : undefined;
  if (named && symbols) throw new InputError('The strategy names its own symbols, so leave out --symbols.');

  const tradingDays = (first: IsoDate, last: IsoDate, known: string): DayRange => {
    const days = first <= last ? calendar.between(first, last) : [];
    const [from, to] = [days[0], days.slice(1).at(-1)];
    if (from !== undefined && to !== undefined) return { from, to };
    throw new InputError(
      `The range holds fewer than two trading days with data, which ${known}. Change --from or --to.`,
    );
  };
  const end = earlier(request.to ?? latest, latest);
  const wanted = tradingDays(request.from ?? dateOf(dayOf(end) - DEFAULT_DAYS), end, `ends on ${latest}`);
  const members = catalog.universe.flatMap(({ symbol }) =>
    isMember(catalog.membership?.get(symbol), wanted.from, wanted.to) ? [symbol] : [],
  );
  const stocks = symbols ?? named ?? [...new Set([...members, ...config.watchlist])];
  const needs = dataNeeds(prepared, config, wanted.from);
  const histories = await source.histories([...stocks, ...(catalog.benchmark ? [catalog.benchmark] : [])], wanted);
  const span = spanOf(wanted.from, wanted.to);
  const years = calendar.between(...span).map((date) => date.slice(0, 4));
  const isCertain = [...new Set(years)].every((year) => calendar.isCertain(`${year}-01-01`));
  const closures = [
    ...config.closures,
    ...(isCertain ? [] : closuresAmong(calendar, daysWithBars(histories.values()), span)),
  ];
  calendar = marketOf({ ...config, closures }).calendar;
  const data = extentOf(stocks, histories, (symbols ?? named) !== undefined, config);
  const known = `runs from ${data.from} to ${data.to}`;
  const { from, to } = tradingDays(later(wanted.from, data.from), earlier(wanted.to, data.to), known);

  const isCut = (request.from ?? from) <= calendar.previous(from) || (request.to ?? to) >= calendar.next(to);
  return {
    settings: { ...settings, config: { ...config, closures } },
    from,
    to,
    answers: { approvals: request.approvals ?? 'approve', halts: request.halts ?? 'resume' },
    symbols,
    stocks,
    extra: needs.extra,
    params: prepared?.params,
    catalog,
    histories,
    rates: (await source.rates?.({ from, to })) ?? [],
    deposit,
    warnings: [
      ...(isCut ? [`The range was cut to the data: ${from} to ${to}.`] : []),
      ...(catalog.warnings ?? []),
      ...outagesIn(histories.values()),
    ],
  };
}
