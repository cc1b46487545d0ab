import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Page as Paged } from '../../app/runs/inspect.js';
import type { Backtest, Excess } from '../../domain/backtest.js';
import { comparisonRows } from '../../report/backtest-blocks.js';
import type { Job } from '../../research/backtest/saved.js';
import { change, refresh, useResource } from '../api.js';
import { count, moment, money, percent, ratio, spaced } from '../format.js';
import { Chart, type Curve } from '../ui/chart.js';
import { Field, Form, listIn, type Values } from '../ui/form.js';
import { Badge, Empty, Invented, List, Loaded, Notice, Page, Panel, Stats, Table } from '../ui/parts.js';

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

function BacktestResult({ result }: { result: Backtest }): VNode {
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

const PROGRESS_MS = 1000;

const start = ({ from, to, symbols, deposit, models }: Values): Promise<Job> =>
  change('/backtests', { from, to, symbols: listIn(symbols), deposit, callModels: models === 'yes' });

/** A backtest writes no events, so its progress is polled. */
function Progress({ id, progress }: Job): VNode {
  useEffect(() => {
    const timer = setInterval(refresh, PROGRESS_MS);
    return () => clearInterval(timer);
  }, []);
  const days = <Badge tone="live">{progress ? `day ${progress.done} of ${progress.total}` : 'starting'}</Badge>;
  return (
    <Form least="operator" buttons={{ Stop: '' }} beside={days} onSubmit={() => change(`/backtests/${id}/cancel`)} />
  );
}

function subject(job: Job): VNode {
  if (job.status === 'running') return <Progress {...job} />;
  if (job.summary === null) return <span class="bad">{job.error}</span>;
  const { from, to, invented } = job.summary;
  return <a href={`#/backtests/${job.id}`}>{`${from} to ${to}${invented ? ', invented market' : ''}`}</a>;
}

const Jobs = ({ items }: Paged<Job>): VNode => (
  <div class="panel">
    {items.length === 0 ? (
      <Empty title="No backtests yet">Those started here or through the API are kept, with their results.</Empty>
    ) : (
      <Table
        rows={items}
        columns={[
          ['Backtest', subject],
          ['Started', ({ startedAt, by }) => `${moment(startedAt)}, by ${by}`],
          ['Return', ({ summary }) => summary && percent(summary.strategy.totalReturn), 'number'],
          ['Benchmark', ({ summary }) => summary?.benchmark && percent(summary.benchmark.totalReturn), 'number'],
          ['Sharpe', ({ summary }) => summary && ratio(summary.strategy.sharpe), 'number'],
          ['Drawdown', ({ summary }) => summary && percent(summary.strategy.maxDrawdown), 'number'],
        ]}
      />
    )}
  </div>
);

const StoredJobs = (): VNode => (
  <Page title="Backtests" about="The same pipeline over history, in a sandbox. It touches no account.">
    <Panel title="New backtest">
      <Form least="operator" buttons={{ 'Run the backtest': 'primary' }} onSubmit={start}>
        <div class="fields">
          <Field label="From" name="from" type="date" hint="Optional" />
          <Field label="To" name="to" type="date" hint="Optional" />
          <Field label="Symbols" name="symbols" hint="Empty: the whole universe" />
          <Field label="Monthly deposit" name="deposit" hint="Optional" />
          <Field
            label="If the config names a model"
            name="models"
            options={[
              ['no', 'Do not start'],
              ['yes', 'Call it for every day'],
            ]}
            hint='"bullpen backtest --estimate" gives the cost'
          />
        </div>
      </Form>
    </Panel>
    <Loaded from={useResource<Paged<Job>>('/backtests')}>{(jobs) => <Jobs {...jobs} />}</Loaded>
  </Page>
);

const One = ({ id }: { id: string }): VNode => (
  <Page title="Backtest" about={id}>
    <Loaded from={useResource<Backtest>(`/backtests/${id}/result`)}>
      {(result) => <BacktestResult result={result} />}
    </Loaded>
  </Page>
);

export const BacktestsPage = ({ id }: { id?: string }): VNode => (id ? <One id={id} /> : <StoredJobs />);
