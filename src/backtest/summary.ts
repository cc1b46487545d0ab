import { mean } from '../domain/analysis/signal.js';
import type { Backtest, Metrics } from '../domain/backtest.js';
import { isInvented } from '../domain/config.js';
import { barOn } from '../domain/data/series.js';
import { dayOf, type IsoDate, TRADING_DAYS_A_YEAR } from '../domain/dates.js';
import { marketOf } from '../domain/market/index.js';
import { dec, priceOf, sum, ZERO } from '../domain/money.js';
import { averageRule, evenly, follow, macdRule, type Rule } from './baselines.js';
import { excessOver } from './bootstrap.js';
import { isContaminated } from './contamination.js';
import { metricsOf } from './metrics.js';
import { type Prices, pricesOn } from './prices.js';
import { skillsOf } from './skill.js';
import type { Terms } from './terms.js';
import type { Trace } from './trace.js';
import { warningsOf } from './warnings.js';

const equityOf = ({ days }: Trace): number[] => days.map(({ equity }) => Number(equity));
const growthOf = ({ closes }: Prices): number[] => closes.map((close) => close / (closes[0] ?? close));

function strategyOf(trace: Trace, { histories, settings }: Terms): Backtest['strategy'] {
  const { days, trades } = trace;
  const equity = equityOf(trace);
  const slipped = trades.map(({ symbol, date, price, quantity }) => {
    const history = histories.get(symbol);
    const bar = history && 'series' in history ? barOn(history.series, date) : undefined;
    return bar ? priceOf(bar.open).minus(price).abs().times(quantity) : ZERO;
  });
  const slippage = sum(slipped).round(marketOf(settings.config).cashDecimals);
  const fees = sum(trades.map((trade) => dec(trade.fees)));
  const traded = trades.reduce((total, { price, quantity }) => total + Number(price) * quantity, 0);
  return {
    ...metricsOf(equity),
    turnover: (traded / mean(equity)) * (TRADING_DAYS_A_YEAR / (days.length - 1)),
    exposure: mean(days.map((day) => 1 - Number(day.cash) / Number(day.equity))),
    trades: trades.length,
    costs: { fees: fees.toString(), slippage: slippage.toString(), total: fees.plus(slippage).toString() },
  };
}

/** A year starts at the last close of the one before, so that the years compound to the whole. */
function yearsOf(dates: IsoDate[], equity: number[], benchmark: number[] | null): Backtest['years'] {
  const years = dates.map((date) => Number(date.slice(0, 4)));
  return [...new Set(years.slice(1))].map((year) => {
    const within = (values: number[]): Metrics =>
      metricsOf(values.slice(Math.max(years.indexOf(year) - 1, 0), years.lastIndexOf(year) + 1));
    return { year, strategy: within(equity), benchmark: benchmark && within(benchmark) };
  });
}

function pricesOf(symbols: string[], { histories }: Terms, dates: IsoDate[]): Map<string, Prices> {
  const days = dates.map(dayOf);
  return new Map(
    symbols.flatMap((symbol) => {
      const history = histories.get(symbol);
      const prices = history && 'series' in history ? pricesOn(days, history) : undefined;
      return prices ? [[symbol, prices] as const] : [];
    }),
  );
}

/** The figures of a pass. `plain` is the same pass without models, when this one had some. */
export function summarise(terms: Terms, trace: Trace, plain: Trace | null): Omit<Backtest, 'models' | 'lookahead'> {
  const { config } = terms.settings;
  const market = marketOf(config);
  const dates = trace.days.map(({ date }) => date);
  const prices = pricesOf(terms.stocks, terms, dates);
  const stocks = [...prices.values()];
  const [index] = pricesOf(terms.catalog.benchmark === null ? [] : [terms.catalog.benchmark], terms, dates);
  const equity = equityOf(trace);
  const benchmark = index ? growthOf(index[1]) : null;
  const withoutModels = plain && equityOf(plain);
  const ruled = (rule: Rule): Metrics => metricsOf(evenly(stocks.map((stock) => follow(rule, stock, dates, config))));
  const held = ({ closes, places }: Prices): Metrics => metricsOf(closes.slice(places.lastIndexOf(-1) + 1));
  return {
    market: market.id,
    currency: market.currency,
    invented: isInvented(config),
    from: terms.from,
    to: terms.to,
    days: dates.length,
    answers: terms.answers,
    counts: trace.counts,
    strategy: strategyOf(trace, terms),
    benchmarkSymbol: index?.[0] ?? null,
    benchmark: benchmark && metricsOf(benchmark),
    buyAndHold: Object.fromEntries([...prices].map(([symbol, stock]) => [symbol, held(stock)])),
    baselines: {
      equalWeight: metricsOf(evenly(stocks.map(growthOf))),
      macd: ruled(macdRule),
      movingAverage: ruled(averageRule),
      withoutModels: withoutModels && metricsOf(withoutModels),
    },
    excess: [...excessOver('benchmark', equity, benchmark), ...excessOver('withoutModels', equity, withoutModels)],
    horizonDays: config.memory.horizonDays,
    agents: skillsOf(trace.views, prices, config.memory.horizonDays),
    years: yearsOf(dates, equity, benchmark),
    curve: trace.days.map((day, at) => ({
      ...day,
      benchmark: benchmark && ((benchmark[at] ?? 0) * (equity[0] ?? 0)).toFixed(market.cashDecimals),
      withoutModels: plain?.days[at]?.equity ?? null,
      contaminated: isContaminated(day.date, config.models),
    })),
    trades: trace.trades,
    warnings: warningsOf(terms, trace, prices, index),
  };
}
