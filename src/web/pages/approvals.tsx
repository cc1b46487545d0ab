import type { VNode } from 'preact';
import type { ApprovalRequest } from '../../app/runs/browse.js';
import type { Page as Paged } from '../../app/runs/inspect.js';
import { change, type Resource, runHref, useResource } from '../api.js';
import { count, exactPrice, moment, money, plural } from '../format.js';
import { Field, Form, type Values } from '../ui/form.js';
import { Badge, Empty, List, Loaded, Page, Panel, Table } from '../ui/parts.js';
import { RunLink, Trade } from '../ui/trading.js';

export const useInbox = (): Resource<Paged<ApprovalRequest>> => useResource('/approvals?limit=500');

function timeLeft(until: string): string {
  const minutes = Math.floor((Date.parse(until) - Date.now()) / 60_000);
  if (minutes < 1) return 'under a minute';
  return minutes < 120 ? plural(minutes, 'minute') : plural(Math.floor(minutes / 60), 'hour');
}

export function Request(request: ApprovalRequest): VNode {
  const { runId, digest, orders, reasons, market, currency, expiresAt, realMoney } = request;
  async function answer({ choice, reason }: Values): Promise<void> {
    const decision = choice === 'Approve and send' ? 'approve' : 'reject';
    await change(`/approvals/${encodeURIComponent(runId)}/${decision}`, { digest, reason });
    location.hash = runHref(runId);
  }
  const badges = (
    <div class="row">
      {request.invented && <Badge tone="warn">invented sample market</Badge>}
      <Badge tone={realMoney ? 'bad' : 'quiet'}>{realMoney ? 'real money' : 'paper money'}</Badge>
    </div>
  );
  const title = `Send ${plural(orders.length, 'order')}, ${money(request.value, market)} ${currency} at their limits?`;
  return (
    <Panel title={title} aside={badges} attention>
      <p class="quiet">
        <RunLink runId={runId} /> · account {request.account} · expires in {timeLeft(expiresAt)} ({moment(expiresAt)})
      </p>
      <div class="columns">
        <div class="stack">
          <h3>What would be sent</h3>
          <Table
            rows={orders}
            columns={[
              ['Order', (order) => <Trade {...order} />],
              ['Shares', ({ quantity }) => count(quantity), 'number'],
              ['Limit', ({ limitPrice }) => exactPrice(limitPrice, market), 'number'],
              ['Value', ({ value }) => money(value, market), 'number'],
            ]}
          />
          <small>
            Your answer covers only plan <code>{digest}</code>. A risk limit can still shrink an order, never grow it.
          </small>
        </div>
        <div class="stack">
          <h3>Why it asks</h3>
          <List items={reasons.map(({ message }) => message)} />
          <Form least="approver" buttons={{ 'Approve and send': 'primary', Reject: 'danger' }} onSubmit={answer}>
            <Field label="Note for the log (optional)" name="reason" type="area" />
          </Form>
        </div>
      </div>
    </Panel>
  );
}

export const ApprovalsPage = (): VNode => (
  <Page title="Approvals" about="Plans that wait for a person. One that nobody answers expires, and sends nothing.">
    <Loaded from={useInbox()}>
      {({ items }) =>
        items.length > 0 ? (
          // Oldest first, so that a new plan does not slide in under a finger.
          items.toReversed().map((request) => <Request key={request.digest} {...request} />)
        ) : (
          <div class="panel">
            <Empty title="Nothing waits for you">A plan appears here when a risk rule asks for a person.</Empty>
          </div>
        )
      }
    </Loaded>
  </Page>
);
