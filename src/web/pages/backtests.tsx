import type { VNode } from 'preact';
import { useEffect } from 'preact/hooks';
import type { Job } from '../../desk/backtests/shelf.js';
import type { Page as Paged } from '../../desk/page.js';
import type { Backtest } from '../../domain/backtest.js';
import { change, refresh } from '../api.js';
import { moment, percent, ratio } from '../format.js';
import { useResource } from '../resource.js';
import { Field, Form, listIn, type Values } from '../ui/form.js';
import { Badge, Empty, Loaded, Page, Panel } from '../ui/parts.js';
import { Table } from '../ui/table.js';
import { BacktestResult } from './backtest-result.js';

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

const Shelf = (): VNode => (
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

export const BacktestsPage = ({ id }: { id?: string }): VNode => (id ? <One id={id} /> : <Shelf />);
