import type { VNode } from 'preact';
import type { RunView } from '../../domain/runs/view.js';
import type { ReportJson } from '../../report/json.js';
import { change, useResource } from '../api.js';
import { plural } from '../format.js';
import { Checkpoints } from '../run/checkpoints.js';
import { Dag, isLive } from '../run/dag.js';
import { ForkForm, Forks } from '../run/fork.js';
import { Report } from '../run/report.js';
import { Form } from '../ui/form.js';
import { Invented, Loaded, Notice, Page } from '../ui/parts.js';
import { KINDS, StateBadge } from '../ui/trading.js';
import { Request, useInbox } from './approvals.js';

interface RunProps {
  run: RunView & { temporalUrl: string | null };
  path: string;
}

function Controls({ run, path }: RunProps): VNode {
  const hasOpenOrders = run.orders.some(({ status }) => ['sent', 'working', 'unknown'].includes(status));
  async function cancel(): Promise<void> {
    if (confirm('End this run and cancel its open orders?')) await change(`${path}/cancel`);
  }
  return (
    <>
      <StateBadge state={run.outcome ?? run.status} />
      {run.temporalUrl && (
        <a class="button" href={run.temporalUrl} target="_blank" rel="noreferrer">
          Open in Temporal
        </a>
      )}
      {run.pausedBefore && (
        <Form least="operator" buttons={{ Continue: 'primary' }} onSubmit={() => change(`${path}/continue`)} />
      )}
      {(isLive(run) || hasOpenOrders) && <Form least="operator" buttons={{ 'Cancel the run': '' }} onSubmit={cancel} />}
    </>
  );
}

function Waiting({ runId }: { runId: string }): VNode {
  return (
    <Loaded from={useInbox()}>
      {({ items }) => items.filter((one) => one.runId === runId).map((one) => <Request key={one.digest} {...one} />)}
    </Loaded>
  );
}

function Run({ run, path }: RunProps): VNode {
  const { runId, kind, forkOf, usage } = run;
  const report = useResource<ReportJson>(`${path}/report`);
  const asking = run.status === 'awaiting_human' ? run.approval?.digest : undefined;
  const hasNodes = kind !== 'flatten' && kind !== 'reconcile' && kind !== 'guard';
  const hasSteps = !run.pruned?.includes('checkpoints');
  const about = `${runId} · ${run.role ?? 'strategy'} ${run.strategyVersion} · ${plural(usage.calls, 'model call')}`;
  return (
    <Page title={`${KINDS[kind]}, ${run.asOf}`} about={about} aside={<Controls run={run} path={path} />}>
      <Invented when={run.invented} />
      {forkOf && <Forks path={path} />}
      {run.orders.map(
        ({ key, symbol, note, needsPerson }) =>
          note && <Notice key={key} tone={needsPerson ? 'bad' : 'live'}>{`${symbol}: ${note}`}</Notice>,
      )}
      {hasNodes && hasSteps && <Dag run={run} />}
      {asking && <Waiting runId={runId} />}
      <Loaded from={report}>{(found) => <Report report={found} asking={asking} hasCost={usage.calls > 0} />}</Loaded>
      {hasSteps && <Checkpoints path={path} />}
      {hasNodes && !run.pruned && <ForkForm path={path} />}
      {hasNodes && !forkOf && <Forks path={path} />}
      <small>{report.data?.footer}</small>
    </Page>
  );
}

export function RunPage({ id }: { id: string }): VNode {
  const path = `/runs/${id}`;
  const run = useResource<RunProps['run']>(path);
  const body = <Loaded from={run}>{(found) => <Run run={found} path={path} />}</Loaded>;
  return run.data ? body : <Page title="Run">{body}</Page>;
}
