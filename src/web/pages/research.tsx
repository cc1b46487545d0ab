import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import type { Page as Paged } from '../../app/runs/inspect.js';
import type { Strategies } from '../../app/strategies/list.js';
import type { ReportJson } from '../../report/json.js';
import type { Job } from '../../research/backtest/saved.js';
import { goTo, withQuery } from '../address.js';
import { change, refresh, useResource } from '../api.js';
import { moment, percent, plural, ratio } from '../format.js';
import { forScreen } from '../messages.js';
import { NewBacktest } from '../research/form.js';
import { ReportSection } from '../ui/blocks.js';
import { Form } from '../ui/form.js';
import { Badge, Empty, Loaded, Notice, Page, Panel, Table, type TableColumn } from '../ui/parts.js';
import { TrialForm } from './strategies.js';

const PROGRESS_MS = 1000;

/** A backtest writes no events, so its progress is polled. */
function Progress({ id, progress, request }: Job): VNode {
  useEffect(() => {
    const timer = setInterval(refresh, PROGRESS_MS);
    return () => clearInterval(timer);
  }, []);
  const done = progress ? `${request.vary ? 'trial' : 'day'} ${progress.done} of ${progress.total}` : 'starting';
  const stop = (): Promise<Job> => change(`/backtests/${id}/cancel`);
  return <Form least="operator" buttons={{ Stop: '' }} beside={<Badge tone="live">{done}</Badge>} onSubmit={stop} />;
}

function Subject(job: Job): VNode {
  const { id, request, summary, status, by, startedAt } = job;
  const asked = [request.version, ...(request.set ?? []), ...(request.vary ?? []), request.symbols?.join(' ')];
  const tested = summary?.tested ?? (asked.filter(Boolean).join(', ') || 'the config file');
  const fault = job.error ?? summary?.fault;
  const about = [
    request.name && tested,
    summary?.strategyVersion && `version ${summary.strategyVersion}`,
    summary?.invented && 'invented market',
    `${moment(startedAt)}, by ${by}`,
  ];
  return (
    <div class="stack tight">
      <span>
        {summary ? <a href={`#/backtests/${id}`}>{request.name ?? tested}</a> : (request.name ?? tested)}{' '}
        {summary?.sweep && (
          <Badge tone={summary.sweep.skill ? 'good' : 'warn'}>
            best of {summary.sweep.trials}, {summary.sweep.skill ? 'shows skill' : 'may be luck'}
          </Badge>
        )}
        {fault && <Badge tone="bad">failed</Badge>}
      </span>
      <small>{about.filter(Boolean).join(' · ')}</small>
      {fault && <small class="bad">{forScreen(fault)}</small>}
      {status === 'running' && <Progress {...job} />}
    </div>
  );
}

/** A result that a fault makes void shows no figures. */
const figure = (name: string, text: (summary: NonNullable<Job['summary']>) => string): TableColumn<Job> => [
  name,
  ({ summary }) => summary && !summary.fault && text(summary),
  'number',
];

function Results({ items }: Paged<Job>): VNode {
  const [picked, pick] = useState<string[]>([]);
  const box = ({ id, summary }: Job): VNode | null =>
    summary && !summary.sweep ? (
      <input
        type="checkbox"
        aria-label={`Compare ${id}`}
        checked={picked.includes(id)}
        onChange={() => pick(picked.includes(id) ? picked.filter((one) => one !== id) : [...picked, id])}
      />
    ) : null;
  const compare = (
    <button
      type="button"
      disabled={picked.length < 2}
      onClick={() => goTo(withQuery('#/backtests/compare', { ids: picked.join(',') }))}
    >
      Compare {picked.length > 1 && plural(picked.length, 'result')}
    </button>
  );
  return (
    <Panel title="Results" aside={items.length > 1 && compare}>
      {items.length === 0 ? (
        <Empty title="No backtests yet">Those from the terminal and from here are all kept.</Empty>
      ) : (
        <Table
          rows={items}
          columns={[
            ['Tested', (job) => <Subject {...job} />, 'prose'],
            ['Days', ({ summary }) => summary && `${summary.from} to ${summary.to}`, 'number'],
            figure('Return', ({ strategy }) => percent(strategy.totalReturn)),
            figure('Benchmark', ({ benchmark }) => percent(benchmark?.totalReturn ?? null)),
            figure('Sharpe', ({ strategy }) => ratio(strategy.sharpe)),
            figure('Drawdown', ({ strategy }) => percent(strategy.maxDrawdown)),
            ['Compare', box, 'number'],
          ]}
        />
      )}
    </Panel>
  );
}

export const ResearchPage = (): VNode => (
  <Page title="Research" about="The same pipeline over history, in a sandbox. It touches no account.">
    <Loaded from={useResource<Strategies>('/strategies', { once: true })}>
      {(found) => <NewBacktest {...found} />}
    </Loaded>
    <Loaded from={useResource<Paged<Job>>('/backtests?limit=500')}>{(jobs) => <Results {...jobs} />}</Loaded>
  </Page>
);

function TryIt({ id }: { id: string }): VNode | null {
  const summary = useResource<Job>(`/backtests/${id}`, { once: true }).data?.summary;
  if (!summary || summary.sweep || summary.fault) return null;
  const keep = async (): Promise<string> => (await change<{ version: string }>(`/backtests/${id}/version`)).version;
  return <TrialForm title="Try these settings on the account" versionOf={keep} />;
}

/** The report of one backtest or sweep, or with `ids` the comparison of several. */
export function ResultPage({ id, ids }: { id: string; ids?: string }): VNode {
  const path = ids ? withQuery('/comparison', { ids }) : `/backtests/${id}/report`;
  const report = useResource<ReportJson>(path, { once: true });
  return (
    <Page title={report.data?.title ?? 'Result'} about={report.data?.byline.join(' · ')}>
      <Loaded from={report}>
        {({ notices, sections, footer }) => (
          <>
            {notices.map((notice) => (
              <Notice key={notice} tone="warn">
                {notice}
              </Notice>
            ))}
            {sections.map((section) => (
              <ReportSection key={section.title} {...section} />
            ))}
            {!ids && <TryIt id={id} />}
            <small>{footer}</small>
          </>
        )}
      </Loaded>
    </Page>
  );
}
