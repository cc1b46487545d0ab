import type { VNode } from 'preact';
import type { Backtest, Excess } from '../../domain/backtest.js';
import { comparisonRows } from '../../report/backtest-rows.js';
import { count, money, percent, ratio, spaced } from '../format.js';
import { Chart, type Curve } from '../ui/chart.js';
import { Invented, List, Notice, Panel, Stats } from '../ui/parts.js';
import { Table } from '../ui/table.js';

const VERDICTS: Record<Excess['verdict'], string> = {
  ahead: 'ahead',
  behind: 'behind',
  noise: 'not distinguishable from noise',
};

function curvesOf({ curve, benchmarkSymbol }: Backtest): Curve[] {
  const of = (key: 'equity' | 'benchmark' | 'withoutModels'): number[] =>
    curve.map((day) => Number(day[key] ?? Number.NaN));
  const curves: Curve[] = [
    { name: 'Strategy', tone: 'lead', values: of('equity') },
    { name: benchmarkSymbol ?? '', tone: 'live', values: of('benchmark') },
    { name: 'Without models', tone: 'warn', values: of('withoutModels') },
  ];
  return curves.filter(({ values }) => values.some(Number.isFinite));
}

function Comparison(result: Backtest): VNode {
  return (
    <Panel title="Against the alternatives">
      <Table
        rows={comparisonRows(result).flatMap(([name, metrics]) => (metrics ? [{ name, ...metrics }] : []))}
        columns={[
          ['Portfolio', ({ name }) => name],
          ['Return', ({ totalReturn }) => percent(totalReturn), 'number'],
          ['Volatility', ({ volatility }) => percent(volatility), 'number'],
          ['Sharpe', ({ sharpe }) => ratio(sharpe), 'number'],
          ['Drawdown', ({ maxDrawdown }) => percent(maxDrawdown), 'number'],
        ]}
      />
      {result.excess.map(({ against, annual, low, high, verdict }) => (
        <p key={against}>
          Against {against === 'benchmark' ? result.benchmarkSymbol : 'the pipeline without models'}: {percent(annual)}{' '}
          a year (95% interval {percent(low)} to {percent(high)}), <strong>{VERDICTS[verdict]}</strong>.
        </p>
      ))}
    </Panel>
  );
}

export function BacktestResult({ result }: { result: Backtest }): VNode {
  const { from, to, strategy, curve, currency, market, agents, horizonDays, warnings } = result;
  return (
    <>
      <Invented when={result.invented} />
      <Panel title={`${from} to ${to}`} aside={<small>A simulation, net of costs. Not investment advice.</small>}>
        <Stats
          items={{
            Return: percent(strategy.totalReturn),
            ...(Number(result.deposits) > 0 && {
              [`Deposits, ${currency}`]: money(result.deposits, market),
              'Money-weighted, a year': percent(result.moneyWeightedReturn),
            }),
            'Deepest drawdown': percent(strategy.maxDrawdown),
            Sharpe: ratio(strategy.sharpe),
            'In stocks': percent(strategy.exposure),
            Trades: count(strategy.trades),
            [`Income, ${currency}`]: money(result.income, market),
            [`Costs, ${currency}`]: money(strategy.costs.total, market),
          }}
        />
        <Chart label="Equity" dates={curve.map(({ date }) => date)} curves={curvesOf(result)} />
        {warnings.length > 0 && (
          <Notice tone="warn">
            <List items={warnings} />
          </Notice>
        )}
      </Panel>
      <div class="columns">
        <Comparison {...result} />
        <Panel title={`Each agent's skill, ${horizonDays} days ahead`}>
          <Table
            rows={agents}
            columns={[
              ['Agent', ({ agent }) => spaced(agent)],
              ['Views', ({ views }) => count(views), 'number'],
              ['Hit rate', ({ hitRate }) => percent(hitRate), 'number'],
              ['Always up', ({ alwaysUpRate }) => percent(alwaysUpRate), 'number'],
              ['IC', ({ informationCoefficient }) => ratio(informationCoefficient), 'number'],
            ]}
          />
        </Panel>
      </div>
    </>
  );
}
