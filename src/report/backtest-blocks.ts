import type { Backtest, Estimate, Excess, Metrics, Tested } from '../domain/backtest.js';
import { formatMoney, formatPercent } from '../domain/money.js';
import { signed, signedPercent } from '../domain/strategies/analysis/signal.js';
import { type CsvRow, csvLine, plural, shorten } from '../domain/text.js';
import { type Block, cash, count, tableOf } from './document.js';

// The words and tables of a backtest, shared by the terminal and the page.

/** The first column names a row, and the others are figures. */
export interface Figures {
  headings: string[];
  rows: string[][];
}

export const figures = ({ headings, rows }: Figures): Block[] =>
  tableOf(
    headings.map((name, at) => (at === 0 ? { name } : { name, kind: 'number' })),
    rows,
  );

const NONE = '-';
const share = (fraction: number | null): string => (fraction === null ? NONE : formatPercent(fraction));
export const ratio = (value: number | null, decimals = 2): string =>
  value === null ? NONE : signed(value, decimals).replace('+', '');

export const metricsTable = (first: string, lines: [string, Metrics | null | undefined][]): Figures => ({
  headings: [first, 'Return', 'Yearly', 'Volatility', 'Sharpe', 'Sortino', 'Drawdown'],
  rows: lines.flatMap(([name, metrics]) => {
    if (!metrics) return [];
    const { totalReturn, annualReturn, volatility, sharpe, sortino, maxDrawdown } = metrics;
    const returns = [signedPercent(totalReturn), signedPercent(annualReturn)];
    return [[name, ...returns, share(volatility), ratio(sharpe), ratio(sortino), signedPercent(maxDrawdown)]];
  }),
});

/** The strategy and what it is measured against, by name. Null for one that this backtest does not have. */
const comparisonRows = ({
  strategy,
  benchmark,
  benchmarkSymbol,
  baselines,
  models,
}: Backtest): [string, Metrics | null][] => [
  ['Strategy', strategy],
  ['After the cutoff', models?.contaminatedDays ? models.afterCutoff : null],
  ['Without models', baselines.withoutModels],
  [benchmarkSymbol ?? '', benchmark],
  ['Hold every stock', baselines.equalWeight],
  ['MACD rule', baselines.macd],
  ['20/50-day rule', baselines.movingAverage],
];

export const comparisonTable = (result: Backtest): Figures => metricsTable('', comparisonRows(result));

export const yearsTable = ({ years, benchmarkSymbol }: Backtest): Figures => ({
  headings: ['Year', 'Strategy', 'Drawdown', ...(benchmarkSymbol === null ? [] : [benchmarkSymbol, 'Drawdown'])],
  rows: years.map(({ year, strategy, benchmark }) => [
    String(year),
    ...[strategy, benchmark].flatMap((each) =>
      each ? [signedPercent(each.totalReturn), signedPercent(each.maxDrawdown)] : [],
    ),
  ]),
});

export const agentsTable = ({ agents, horizonDays }: Backtest): Figures => ({
  headings: [`Agent, ${plural(horizonDays, 'day')} ahead`, 'Views', 'Hit rate', 'Always up', 'IC'],
  rows: agents.map(({ agent, views, hitRate, alwaysUpRate, informationCoefficient }) => [
    agent,
    count(views),
    share(hitRate),
    share(alwaysUpRate),
    ratio(informationCoefficient, 3),
  ]),
});

export const title = ({ name, from, to }: Backtest): string => `${name ?? 'Backtest'}, ${from} to ${to}`;

/** A few words that tell one result from another. */
export function whatWasTested({ settings, changes, symbols }: Tested): string {
  const { strategy, models } = settings as { strategy?: { use: string }; models?: { roles: { judge: string } } };
  const parts = [
    strategy?.use,
    models?.roles.judge,
    ...changes
      .filter((one) => one !== `strategy.use=${strategy?.use}`)
      .map((one) => one.replace(/^strategy\.(params\.)?/, '')),
    symbols.length > 3 ? plural(symbols.length, 'symbol') : symbols.join(' '),
  ];
  return shorten(parts.filter(Boolean).join(', '), 200);
}

export const scope = (result: Backtest): string[] => [
  result.invented ? `${result.market}, invented` : result.market,
  whatWasTested(result),
  plural(result.days, 'day'),
];

/** The answer, in one sentence. */
export function headline({ strategy, benchmark, benchmarkSymbol }: Backtest): string {
  const told = ({ annualReturn, maxDrawdown }: Metrics): string =>
    `${signedPercent(annualReturn)} a year with a worst fall of ${formatPercent(Math.abs(maxDrawdown))}`;
  return `The strategy made ${told(strategy)}${benchmark ? `; ${benchmarkSymbol} made ${told(benchmark)}` : ''}.`;
}

function roundTripLine({ roundTrips }: Backtest): string | null {
  if (roundTrips === null) return null;
  const { count: ended, winRate, meanWin, meanLoss, medianDays } = roundTrips;
  const means = [
    meanWin !== null && `${signedPercent(meanWin)} for a win`,
    meanLoss !== null && `${signedPercent(meanLoss)} for a loss`,
  ];
  return `Win rate ${formatPercent(winRate)} of ${plural(ended, 'closed holding')}, on average ${means.filter(Boolean).join(' and ')}. The median was held ${plural(medianDays, 'day')}.`;
}

const VERDICTS: Record<Excess['verdict'], string> = {
  ahead: 'It was ahead by more than noise.',
  behind: 'It was behind by more than noise.',
  noise: 'That is no more than noise.',
};

export function verdicts({ excess, benchmarkSymbol }: Backtest): string[] {
  if (excess.length === 0 && benchmarkSymbol !== null) return ['Too few days to tell the excess return from noise.'];
  return excess.map(({ against, annual, low, high, verdict }) => {
    const other = against === 'benchmark' ? benchmarkSymbol : 'the pipeline without models';
    return `Excess return over ${other}: ${signedPercent(annual)} a year (95% interval ${signedPercent(low)} to ${signedPercent(high)}). ${VERDICTS[verdict]}`;
  });
}

const costing = (cost: string | null): string =>
  cost === null ? 'cost unknown, since a model has no price or gave no token count' : `cost ${formatMoney(cost, 4)}`;

export function estimateLine({ calls, inputTokens, outputTokens, cost, symbolDays, days }: Estimate): string {
  if (calls === 0) return 'No model would be called.';
  const tokens = `${count(inputTokens)} tokens in and ${count(outputTokens)} out`;
  const basis = `That is every role on ${count(symbolDays)} symbol-days in ${plural(days, 'day')}`;
  return `Estimate: ${count(calls)} model calls, ${tokens}, ${costing(cost)}. ${basis}; cached answers are free.`;
}

export function activity(result: Backtest): string[] {
  const { strategy, income, deposits, moneyWeightedReturn, currency, counts, answers, models, lookahead } = result;
  const { trades, turnover, exposure, costs } = strategy;
  const money = (amount: string): string => cash(amount, currency);
  return [
    `${plural(trades, 'trade')}, turnover ${turnover.toFixed(1)} times a year, ${formatPercent(exposure)} invested on average.`,
    `Costs ${money(costs.total)} ${currency}: ${money(costs.fees)} in fees and tax, ${money(costs.slippage)} in slippage.`,
    `${plural(counts.approvalsAsked, 'approval')} asked (answer: ${answers.approvals}), ${plural(counts.halts, 'halt')} (answer: ${answers.halts}).`,
    `Income ${money(income)} ${currency} in dividends and interest.`,
    roundTripLine(result),
    Number(deposits) > 0
      ? `Deposits ${money(deposits)} ${currency}. The returns above are time-weighted; the money-weighted return is ${moneyWeightedReturn === null ? 'unknown' : `${signedPercent(moneyWeightedReturn)} a year`}.`
      : null,
    models &&
      `Models${models.masked ? ', masked' : ''}: ${plural(models.calls, 'call')} made (${models.failedCalls} failed), ${models.cached} cached, ${costing(models.unpricedCalls === 0 ? models.cost : null)}.`,
    lookahead &&
      `Look-ahead check: ${plural(lookahead.differences.length, 'difference')} on ${plural(lookahead.days.length, 'day')} rerun without later data.`,
  ].filter((line) => line !== null);
}

/** What makes the figures void, as against the warnings that only qualify them. */
export const faults = ({ lookahead, models, warnings }: Backtest): string[] => [
  ...(lookahead?.differences.slice(0, 5).map((difference) => `LOOK-AHEAD: ${difference}`) ?? []),
  ...(models?.failedDays ? warnings.slice(0, 1) : []),
];

export const cautions = (result: Backtest): string[] =>
  result.warnings.filter((warning) => !faults(result).includes(warning));

export const csv = (rows: CsvRow[]): string => rows.map((row) => `${csvLine(row)}\n`).join('');

export const daysCsv = ({ curve }: Backtest): string =>
  csv([
    ['date', 'equity', 'cash', 'benchmark', 'without_models', 'contaminated', 'deposit'],
    ...curve.map((day) => [
      day.date,
      day.equity,
      day.cash,
      day.benchmark,
      day.withoutModels,
      String(day.contaminated ?? 'unknown'),
      day.deposit ?? '0',
    ]),
  ]);

export const tradesCsv = ({ trades }: Backtest): string =>
  csv([
    ['date', 'symbol', 'side', 'quantity', 'price', 'fees', 'purpose', 'rule', 'reason'],
    ...trades.map((trade) => [
      trade.date,
      trade.symbol,
      trade.side,
      trade.quantity,
      trade.price,
      trade.fees,
      trade.purpose,
      trade.rule,
      trade.reason,
    ]),
  ]);
