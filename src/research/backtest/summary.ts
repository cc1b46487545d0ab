import { type Backtest, type Metrics, type Tested, timeWeighted } from '../../domain/backtest.js';
import { isInvented } from '../../domain/config.js';
import { barOn } from '../../domain/data/series.js';
import { dayOf, type IsoDate, TRADING_DAYS_A_YEAR } from '../../domain/dates.js';
import { marketOf } from '../../domain/markets/index.js';
import { dec, priceOf, sum, ZERO } from '../../domain/money.js';
import { profitsBySymbol, roundTripsOf } from '../../domain/portfolio/profits.js';
import { moneyWeightedReturn } from '../../domain/portfolio/returns.js';
import { mean } from '../../domain/strategies/analysis/signal.js';
import { cashReturnsOn, excessOver, metricsOf, skillsOf } from './metrics.js';
import { averageRule, evenly, follow, macdRule, type Prices, pricesOn, type Rule } from './prices.js';
import type { Terms } from './terms.js';
import type { Trace } from './trace.js';
import { isContaminated, membersOf, warningsOf } from './warnings.js';

const growthOf = ({ closes }: Prices): number[] => closes.map((close) => close / (closes[0] ?? close));

export function tradingOf(trace: Trace, { histories, settings }: Terms): Omit<Backtest['strategy'], keyof Metrics> {
  const { days, trades } = trace;
  const equity = days.map((day) => Number(day.equity));
  const slipped = trades.map(({ symbol, date, price, quantity, purpose }) => {
    // A stop fills during the day, so its fall from the open is no cost of trading.
    const { slippageBps } = settings.config.broker;
    if (purpose === 'stop')
      return dec(price)
        .times(quantity)
        .times(slippageBps)
        .div(10_000 - slippageBps);
    const history = histories.get(symbol);
    const bar = history && 'series' in history ? barOn(history.series, date) : undefined;
    return bar ? priceOf(bar.open).minus(price).abs().times(quantity) : ZERO;
  });
  const slippage = sum(slipped).round(marketOf(settings.config).cashDecimals);
  const fees = sum(trades.map((trade) => dec(trade.fees)));
  const traded = trades.reduce((total, { price, quantity }) => total + Number(price) * quantity, 0);
  return {
    turnover: (traded / mean(equity)) * (TRADING_DAYS_A_YEAR / (days.length - 1)),
    exposure: mean(days.map((day) => Number(day.invested) / Number(day.equity))),
    trades: trades.length,
    costs: { fees: fees.toString(), slippage: slippage.toString(), total: fees.plus(slippage).toString() },
  };
}

function moneyWeightedOf({ days }: Trace): number | null {
  const flows = days.map(({ date, equity, deposit = 0 }, at) => ({
    date,
    amount: Number(at === 0 ? equity : deposit),
  }));
  const last = days.at(-1);
  return last ? moneyWeightedReturn(flows, { date: last.date, amount: Number(last.equity) }) : null;
}

/** What the opening cash and each deposit would be worth, had they bought into `growth` at their day's close. */
function worthOf(growth: number[], { days }: Trace): number[] {
  let units = 0;
  return days.map(({ equity, deposit = 0 }, at) => {
    const price = growth[at] ?? Number.NaN;
    units += Number(at === 0 ? equity : deposit) / price;
    return units * price;
  });
}

/** A year starts at the last close of the one before, so that the years compound to the whole. */
function yearsOf(
  dates: IsoDate[],
  equity: number[],
  benchmark: number[] | null,
  cashReturns: number[],
): Backtest['years'] {
  const years = dates.map((date) => Number(date.slice(0, 4)));
  return [...new Set(years.slice(1))].map((year) => {
    const [first, last] = [Math.max(years.indexOf(year) - 1, 0), years.lastIndexOf(year)];
    const within = (values: number[]): Metrics =>
      metricsOf(values.slice(first, last + 1), cashReturns.slice(first, last));
    return { year, strategy: within(equity), benchmark: benchmark && within(benchmark) };
  });
}

function pricesOf(symbols: string[], { histories, catalog }: Terms, dates: IsoDate[]): Map<string, Prices> {
  const types = new Map(catalog.universe.map(({ symbol, type }) => [symbol, type]));
  const days = dates.map(dayOf);
  return new Map(
    symbols.flatMap((symbol) => {
      const history = histories.get(symbol);
      const prices = history && 'series' in history ? pricesOn(days, history) : undefined;
      return prices ? [[symbol, { ...prices, type: types.get(symbol) ?? prices.type }] as const] : [];
    }),
  );
}

/** The benchmark's growth on each date. Where the data has none, that of an equal sum in each stock. */
export function yardstickOf(terms: Terms, dates: IsoDate[]): { symbol: string | null; growth: number[] } {
  const [index] = pricesOf(terms.catalog.benchmark === null ? [] : [terms.catalog.benchmark], terms, dates);
  if (index) return { symbol: index[0], growth: growthOf(index[1]) };
  return { symbol: null, growth: evenly([...pricesOf(terms.stocks, terms, dates).values()].map(growthOf)) };
}

/** The figures of a pass. `plain` is the same pass without models, when this one had some. */
export function summarise(
  terms: Terms,
  trace: Trace,
  plain: Trace | null,
): Omit<Backtest, 'id' | keyof Tested | 'models' | 'lookahead'> {
  const { config } = terms.settings;
  const market = marketOf(config);
  const dates = trace.days.map(({ date }) => date);
  const prices = pricesOf(terms.stocks, terms, dates);
  const stocks = [...prices.values()];
  const [index] = pricesOf(terms.catalog.benchmark === null ? [] : [terms.catalog.benchmark], terms, dates);
  const cashReturns = cashReturnsOn(dates, terms.rates);
  const measured = (values: number[]): Metrics => metricsOf(values, cashReturns);
  const equity = timeWeighted(trace.days);
  const benchmark = index ? growthOf(index[1]) : null;
  const withoutModels = plain && timeWeighted(plain.days);
  const benchmarkWorth = benchmark && worthOf(benchmark, trace);
  const ruled = (rule: Rule): Metrics =>
    measured(evenly(stocks.map((stock) => follow(rule, stock, dates, config, cashReturns))));
  const held = ({ closes, places }: Prices): Metrics => measured(closes.slice(places.lastIndexOf(-1) + 1));
  return {
    market: market.id,
    currency: market.currency,
    invented: isInvented(config),
    from: terms.from,
    to: terms.to,
    days: dates.length,
    answers: terms.answers,
    counts: trace.counts,
    strategy: { ...measured(equity), ...tradingOf(trace, terms) },
    income: trace.account.income,
    allocation: trace.allocation,
    profits: profitsBySymbol(trace.records, trace.account.positions, market.cashDecimals),
    roundTrips: roundTripsOf(trace.records, trace.account.positions),
    members: membersOf(terms),
    deposits: sum(trace.days.map(({ deposit = 0 }) => dec(deposit))).toString(),
    moneyWeightedReturn: moneyWeightedOf(trace),
    benchmarkSymbol: index?.[0] ?? null,
    benchmark: benchmark && measured(benchmark),
    buyAndHold: Object.fromEntries([...prices].map(([symbol, stock]) => [symbol, held(stock)])),
    baselines: {
      equalWeight: measured(evenly(stocks.map(growthOf))),
      macd: ruled(macdRule),
      movingAverage: ruled(averageRule),
      withoutModels: withoutModels && measured(withoutModels),
    },
    excess: [...excessOver('benchmark', equity, benchmark), ...excessOver('withoutModels', equity, withoutModels)],
    horizonDays: config.memory.horizonDays,
    agents: skillsOf(trace.views, prices, config.memory.horizonDays),
    years: yearsOf(dates, equity, benchmark, cashReturns),
    curve: trace.days.map(({ invested: _invested, ...day }, at) => ({
      ...day,
      benchmark: benchmarkWorth?.[at]?.toFixed(market.cashDecimals) ?? null,
      withoutModels: plain?.days[at]?.equity ?? null,
      contaminated: isContaminated(day.date, config.models),
    })),
    trades: trace.trades,
    rebalances: trace.rebalances,
    limits: Object.entries(trace.limits).map(([rule, { times }]) => ({ rule, times })),
    warnings: warningsOf(terms, trace, prices, index),
  };
}
