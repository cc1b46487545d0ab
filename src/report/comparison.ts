// Several backtests side by side.
import { type Backtest, timeWeighted } from '../domain/backtest.js';
import { InputError } from '../domain/errors.js';
import { valueText } from '../domain/sweep.js';
import { shorten } from '../domain/text.js';
import { faults, figures, metricsTable } from './backtest-blocks.js';
import { SIMULATION_FOOTER } from './backtest-report.js';
import { filled, type Lines, type ReportDocument, said, tableOf } from './document.js';

export interface Comparison {
  backtests: Pick<Backtest, 'id' | 'name' | 'from' | 'to' | 'strategy' | 'benchmark'>[];
  /** One value for each backtest; null where it has no such setting. */
  differences: { key: string; values: unknown[] }[];
  warnings: string[];
}

const MOST_COMPARED = 8;

function leaves(value: unknown, path: string): [string, unknown][] {
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return [[path, value]];
  return Object.entries(value).flatMap(([key, inner]) => leaves(inner, path ? `${path}.${key}` : key));
}

const labelOf = ({ id, name }: Pick<Backtest, 'id' | 'name'>): string => (name ? `${name} (${id})` : id);

export function compareBacktests(results: Backtest[]): Comparison {
  if (results.length < 2 || results.length > MOST_COMPARED)
    throw new InputError(`A comparison takes 2 to ${MOST_COMPARED} backtests. Choose that many.`);
  const facts = results.map(
    ({ settings, from, to, symbols, deposits, answers, strategyVersion, dataHash }) =>
      new Map(leaves({ ...settings, from, to, symbols, deposits, answers, strategyVersion, dataHash }, '')),
  );
  const differences = [...new Set(facts.flatMap((one) => [...one.keys()]))]
    .map((key) => ({ key, values: facts.map((one) => one.get(key) ?? null) }))
    .filter(({ values }) => new Set(values.map((value) => JSON.stringify(value))).size > 1);
  const differs = (...keys: string[]): boolean => differences.some(({ key }) => keys.includes(key));
  return {
    backtests: results.map(({ id, name, from, to, strategy, benchmark }) => ({
      id,
      name,
      from,
      to,
      strategy,
      benchmark,
    })),
    differences,
    warnings: [
      ...results.flatMap((result) => faults(result).map((fault) => `${labelOf(result)}: ${fault}`)),
      ...(differs('from', 'to') ? ['They cover different days, so their figures cannot be compared directly.'] : []),
      'The best of several tries looks good partly by chance. A sweep says by how much.',
    ],
  };
}

function growthChart(results: Backtest[]): Lines {
  const dates = [...new Set(results.flatMap(({ curve }) => curve.map(({ date }) => date)))].sort();
  const series = results.map((result) => {
    const values = timeWeighted(result.curve);
    const byDate = new Map(result.curve.map(({ date }, day) => [date, (values[day] ?? 0) / (values[0] ?? 1) - 1]));
    return { name: labelOf(result), values: dates.map((date) => byDate.get(date) ?? null) };
  });
  return { kind: 'lines', label: 'Total return', unit: 'percent', dates, series };
}

/** Of a list, its length and the items that the others do not all share. */
function shown(value: unknown, all: unknown[]): string {
  if (!Array.isArray(value) || value.length <= 4) return value === null ? 'none' : valueText(value);
  const own = value.filter((item) => !all.every((other) => Array.isArray(other) && other.includes(item)));
  return shorten(`${value.length}${own.length > 0 ? `, with ${own.join(' ')}` : ''}`, 40);
}

export function comparisonReport(
  { backtests, differences, warnings }: Comparison,
  results: Backtest[],
): ReportDocument {
  const rows = differences.map(({ key, values }) => [key, ...values.map((value) => shown(value, values))]);
  const [first] = results;
  const isOneMarket = new Set(results.map(({ benchmark }) => benchmark?.totalReturn)).size === 1;
  const lines = backtests.map((one): Parameters<typeof metricsTable>[1][number] => [labelOf(one), one.strategy]);
  if (first && isOneMarket) lines.push([first.benchmarkSymbol ?? '', first.benchmark]);
  const columns = ['Setting', ...backtests.map(labelOf)].map((name) => ({ name }));
  return {
    language: 'en',
    title: `${backtests.length} backtests compared`,
    byline: [],
    notices: warnings,
    sections: filled([
      {
        title: 'What differed',
        blocks: rows.length > 0 ? tableOf(columns, rows) : said(['Nothing that a result records.']),
      },
      { title: 'How they did', blocks: [...figures(metricsTable('Backtest', lines)), growthChart(results)] },
    ]),
    footer: SIMULATION_FOOTER,
  };
}
