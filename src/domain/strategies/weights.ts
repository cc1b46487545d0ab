// Asks a strategy for its weights, on the days that its calendar says.
import { barsOf, countThrough, type Series, sliceSeries } from '../data/series.js';
import type { Snapshot } from '../data/types.js';
import { dayOf, type IsoDate } from '../dates.js';
import { toSymbol } from '../markets/symbol.js';
import type { Calendar, MarketId } from '../markets/types.js';
import type { Strategy, StrategyInput } from '../plugins/api.js';
import { quoted } from '../text.js';
import { allocation, momentum, trend } from './built-in.js';
import { MOST_HISTORY, namedIn, type StrategySettings, WEIGHT_SLACK } from './config.js';

/** A user's code may answer anything, whatever its types say. */
export interface AnyStrategy extends Pick<Strategy, 'name' | 'params'> {
  history(params: Record<string, unknown>): unknown;
  weights(input: StrategyInput<Record<string, unknown>>): unknown;
}

const USUAL_HISTORY = 253;

export const asAnyStrategy = <Params>(strategy: Strategy<Params>): AnyStrategy => ({
  name: strategy.name,
  params: strategy.params as Record<string, unknown> | undefined,
  history: (params) =>
    typeof strategy.history === 'function' ? strategy.history(params as Params) : (strategy.history ?? USUAL_HISTORY),
  weights: (input) => strategy.weights(input as StrategyInput<Params>),
});

export const BUILT_IN: Record<string, AnyStrategy> = {
  allocation: asAnyStrategy(allocation),
  momentum: asAnyStrategy(momentum),
  trend: asAnyStrategy(trend),
};

/** A strategy with its settings applied. */
export interface Prepared {
  strategy: AnyStrategy;
  params: Record<string, unknown>;
  history: number;
  /** Empty when it chooses from the universe. */
  named: string[];
  rest: string | null;
  market: MarketId;
}

function symbolOf(text: string, market: MarketId): string {
  const symbol = toSymbol(text, market);
  if (symbol === undefined) throw new Error(`${quoted(text)} is not a symbol on the ${market} market`);
  return symbol;
}

/** Throws what is wrong with the strategy. */
export function prepare(strategy: AnyStrategy, settings: StrategySettings, market: MarketId): Prepared {
  const params = { ...strategy.params, ...settings.params };
  const history = strategy.history(structuredClone(params));
  if (typeof history !== 'number' || !Number.isInteger(history) || history < 1 || history > MOST_HISTORY)
    throw new Error(
      `its history is ${quoted(String(history))}, and must be a whole number of bars up to ${MOST_HISTORY}`,
    );
  const named = [...new Set(namedIn(params).map((text) => symbolOf(text, market)))];
  return { strategy, params, history, named, market, rest: settings.rest && symbolOf(settings.rest, market) };
}

function checked(answer: unknown, { market, rest }: Prepared, snapshot: Snapshot): Record<string, number> {
  if (answer instanceof Promise) answer.catch(() => undefined);
  if (typeof answer !== 'object' || answer === null || !/Object/.test(Object.prototype.toString.call(answer)))
    throw new Error('it must return an object of weights by symbol, such as { SPY: 0.6 }, and no promise');
  const weights: Record<string, number> = {};
  for (const [text, weight] of Object.entries(answer)) {
    if (typeof weight !== 'number' || !(weight >= 0))
      throw new Error(`the weight of ${quoted(text)} is ${quoted(String(weight))}, and must be a number from 0 to 1`);
    const symbol = symbolOf(text, market);
    if (weight > 0 && !snapshot.listings.has(symbol)) throw notLoaded(symbol);
    if (weight > 0) weights[symbol] = (weights[symbol] ?? 0) + weight;
  }
  const total = Object.values(weights).reduce((sum, weight) => sum + weight, 0);
  if (total > 1 + WEIGHT_SLACK) throw new Error(`its weights add up to ${Number(total.toFixed(6))}, which is over 1`);
  if (rest !== null && total < 1 - WEIGHT_SLACK) weights[rest] = (weights[rest] ?? 0) + 1 - total;
  return weights;
}

const notLoaded = (symbol: string): Error =>
  new Error(`${symbol} is not in the universe; list the symbols that it uses in strategy.params.symbols`);

/** The weights at the close of `date`, which may lie before the snapshot's. Throws what is wrong with the strategy. */
export function weightsOn(
  prepared: Prepared,
  snapshot: Snapshot,
  { date, universe, portfolio }: Pick<StrategyInput<unknown>, 'date' | 'portfolio'> & { universe: string[] },
): Record<string, number> {
  const { strategy, params, history, market } = prepared;
  const hasHistory = (symbol: string): boolean => {
    const listing = snapshot.listings.get(symbol);
    return listing?.excluded === null && countThrough(listing.series, date) >= history;
  };
  const windowOf = (text: string): [series: Series, start: number, end: number] => {
    const symbol = snapshot.listings.has(text) ? text : symbolOf(text, market);
    const { series } = snapshot.listings.get(symbol) ?? {};
    if (series === undefined) throw notLoaded(symbol);
    const end = countThrough(series, date);
    // A short list would make a comparison with NaN, and so a wrong choice with no word.
    if (end < history) throw new Error(`${symbol} has ${end} bars up to ${date}, and its history asks for ${history}`);
    return [series, end - history, end];
  };
  function closes(symbol: string): number[] {
    const [{ close }, start] = windowOf(symbol);
    // A loop is ten times as fast as Array.from, and every symbol is read at every rebalance.
    const prices = new Array<number>(history);
    for (let at = 0; at < history; at++) prices[at] = close[start + at] ?? Number.NaN;
    return prices;
  }
  const answer = strategy.weights({
    date,
    symbols: universe.filter(hasHistory),
    closes,
    bars: (symbol) => barsOf(sliceSeries(...windowOf(symbol))),
    params: structuredClone(params),
    portfolio,
  });
  return checked(answer, prepared, snapshot);
}

type Period = NonNullable<StrategySettings['rebalance']>;

const PERIOD_OF: Record<Period, (date: IsoDate) => string | number> = {
  daily: (date) => date,
  // Day 0 was a Thursday.
  weekly: (date) => Math.floor((dayOf(date) + 3) / 7),
  monthly: (date) => date.slice(0, 7),
  quarterly: (date) => `${date.slice(0, 4)} ${Math.ceil(Number(date.slice(5, 7)) / 3)}`,
  yearly: (date) => date.slice(0, 4),
};

export const periodOf = (settings: StrategySettings | undefined): Period =>
  settings?.rebalance ?? (settings === undefined || settings.use === 'team' ? 'daily' : 'monthly');

export const endsPeriod = (calendar: Calendar, date: IsoDate, period: Period): boolean =>
  period === 'daily' || PERIOD_OF[period](calendar.next(date)) !== PERIOD_OF[period](date);

/** The first trading day after `date` that ends a period. */
export function nextRebalance(calendar: Calendar, date: IsoDate, period: Period): IsoDate {
  let day = calendar.next(date);
  while (!endsPeriod(calendar, day, period)) day = calendar.next(day);
  return day;
}
