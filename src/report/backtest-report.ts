import { type Backtest, drawdowns, timeWeighted } from '../domain/backtest.js';
import { formatPercent } from '../domain/money.js';
import { mean } from '../domain/strategies/analysis/signal.js';
import * as blocks from './backtest-blocks.js';
import { figures } from './backtest-blocks.js';
import { type Block, cash, columnsOf, filled, listOf, price, type ReportDocument, said, tableOf } from './document.js';
import { monthlyReturns, rollingReturns, worstFalls } from './performance.js';

export const SIMULATION_FOOTER =
  'Decided at each close and filled at the next open, net of costs. A simulation, and not investment advice.';

function curvesOf({ curve, benchmarkSymbol }: Backtest): { name: string; values: number[] }[] {
  const lines = [
    ['Strategy', 'equity'],
    [benchmarkSymbol ?? '', 'benchmark'],
    ['Without models', 'withoutModels'],
  ] as const;
  return lines
    .filter(([, key]) => curve[0]?.[key] !== null)
    .map(([name, key]) => ({ name, values: curve.map((day) => Number(day[key])) }));
}

/** More colours than this cannot be told apart. */
const SYMBOLS_DRAWN = 8;

function allocationChart({ allocation }: Backtest): Block[] {
  const totals = new Map<string, number>();
  for (const { weights } of allocation)
    for (const [symbol, weight] of Object.entries(weights)) totals.set(symbol, (totals.get(symbol) ?? 0) + weight);
  if (allocation.length < 2 || totals.size === 0) return [];
  const ranked = [...totals].sort(([, a], [, b]) => b - a).map(([symbol]) => symbol);
  const others = ranked.slice(SYMBOLS_DRAWN);
  const groups = [...ranked.slice(0, SYMBOLS_DRAWN).map((symbol) => [symbol]), ...(others.length > 0 ? [others] : [])];
  const series = groups.map((symbols) => ({
    name: symbols.length === 1 ? symbols.join() : `${symbols.length} others`,
    values: allocation.map(({ weights }) => symbols.reduce((total, symbol) => total + (weights[symbol] ?? 0), 0)),
  }));
  const dates = allocation.map(({ date }) => date);
  return [
    { kind: 'lines', label: 'Allocation', unit: 'percent', stacked: true, dates, series },
    ...said(["The share of equity at each month's last close. The rest is cash."], 'quiet'),
  ];
}

const profitTable = ({ profits, currency }: Backtest): Block[] =>
  tableOf(
    columnsOf('Symbol', 'Profit>', 'Realised>', 'Unrealised>', 'Dividends>'),
    profits.map(({ symbol, total, realised, unrealised, income }) => [
      symbol,
      { text: cash(total, currency), tone: Number(total) < 0 ? 'bad' : 'good' },
      ...[realised, unrealised, income].map((amount) => cash(amount, currency)),
    ]),
  );

const tradesTable = ({ trades, currency }: Backtest): Block[] =>
  tableOf(
    columnsOf('Date', 'Trade', 'Price>', 'Fees>', 'Rule', 'Reason…'),
    trades.map(({ date, side, quantity, symbol, price: paid, fees, rule, reason }) => [
      date,
      `${side} ${quantity} ${symbol}`,
      price(paid),
      cash(fees, currency),
      rule,
      reason,
    ]),
  );

/** A table with more rows than this is folded. */
const ROWS_SHOWN = 25;

export function backtestReport(result: Backtest): ReportDocument {
  const { curve, benchmarkSymbol, trades, profits } = result;
  const dates = curve.map(({ date }) => date);
  const worth = curvesOf(result);
  const growth = worth.map(({ name, values }) => ({
    name,
    values: timeWeighted(values.map((equity, day) => ({ equity, deposit: curve[day]?.deposit }))),
  }));
  const [ours, theirs] = [growth[0]?.values ?? [], benchmarkSymbol === null ? undefined : growth[1]];
  const until = curve.findLast(({ contaminated }) => contaminated)?.date;
  const shade = until === undefined ? undefined : { until, name: 'Contaminated' };
  const falls = growth.map(({ name, values }) => ({ name, values: drawdowns(values) }));
  const rolling = rollingReturns(dates, growth);
  const [own = [], other = []] = rolling?.series.map(({ values }) => values) ?? [];
  const ahead = formatPercent(mean(own.map((change, day) => Number((change ?? 0) > (other[day] ?? 0)))));
  const provenance =
    result.dataHash && `Result ${result.id}, strategy version ${result.strategyVersion}, data ${result.dataHash}.`;
  return {
    language: 'en',
    title: blocks.title(result),
    byline: blocks.scope(result),
    notices: result.invented ? blocks.cautions(result).slice(0, 1) : [],
    sections: filled([
      {
        title: 'Result',
        blocks: [
          ...said(blocks.faults(result), 'bad'),
          ...said([blocks.headline(result), ...blocks.verdicts(result)]),
          { kind: 'lines', label: `Equity, ${result.currency}`, unit: 'amount', dates, series: worth, shade },
          ...figures(blocks.comparisonTable(result)),
          ...listOf(blocks.activity(result)),
        ],
      },
      { title: 'Before you believe it', blocks: listOf(blocks.cautions(result).slice(result.invented ? 1 : 0)) },
      { title: 'Monthly returns', blocks: [monthlyReturns(dates, ours, theirs)] },
      {
        title: 'Drawdowns',
        blocks: [
          { kind: 'lines', label: 'Drawdown', unit: 'percent', dates, series: falls, shade },
          ...worstFalls(dates, ours),
        ],
      },
      {
        title: rolling?.label ?? '',
        blocks: rolling
          ? [rolling, ...said(theirs ? [`The strategy was ahead of ${theirs.name} on ${ahead} of these days.`] : [])]
          : [],
      },
      { title: 'Allocation', blocks: allocationChart(result) },
      {
        title: `Profit by symbol, ${result.currency}`,
        folded: profits.length > ROWS_SHOWN,
        blocks: profitTable(result),
      },
      { title: `Trades (${trades.length})`, folded: trades.length > ROWS_SHOWN, blocks: tradesTable(result) },
      { title: 'Agents', blocks: figures(blocks.agentsTable(result)) },
      {
        title: 'Buy and hold, by symbol',
        folded: result.symbols.length > ROWS_SHOWN,
        blocks: figures(blocks.metricsTable('Symbol', Object.entries(result.buyAndHold))),
      },
    ]),
    footer: `${SIMULATION_FOOTER} ${provenance}`.trim(),
  };
}
