import type { VNode } from 'preact';
import type { ApprovalRequest } from '../../app/runs/browse.js';
import type { Page as Paged } from '../../app/runs/inspect.js';
import { goTo, runHref } from '../address.js';
import { change, messageOf, type Resource, useResource } from '../api.js';
import { count, exactPrice, moment, money, plural, sentence } from '../format.js';
import { forScreen } from '../messages.js';
import { Field, Form, type Values } from '../ui/form.js';
import { Badge, Empty, List, Loaded, Notice, Page, Panel, Table } from '../ui/parts.js';
import { Reasons, RunLink, Trade } from '../ui/trading.js';

export const useInbox = (): Resource<Paged<ApprovalRequest>> => useResource('/approvals?limit=500');

const BOUND = { buy: 'at most', sell: 'at least' };

function timeLeft(until: string): string {
  const minutes = Math.floor((Date.parse(until) - Date.now()) / 60_000);
  if (minutes < 1) return 'under a minute';
  return minutes < 120 ? plural(minutes, 'minute') : plural(Math.floor(minutes / 60), 'hour');
}

/** The plan leaves the inbox once it has an answer, so what became of this one is told on its run's page. */
async function answer({ runId, digest }: ApprovalRequest, { choice, reason }: Values): Promise<void> {
  const decision = choice === 'Approve and send' ? 'approve' : 'reject';
  try {
    await change(`/approvals/${encodeURIComponent(runId)}/${decision}`, { digest, reason });
    goTo(runHref(runId));
  } catch (error) {
    const { cause } = error as Error;
    if (cause === 'no_worker') return goTo(runHref(runId));
    if (cause !== 'conflict') throw error;
    const [why] = forScreen(messageOf(error)).split(/(?<=\.) (?=See |")/);
    goTo(runHref(runId), `Your answer, to ${decision}, did not count. ${why}`);
  }
}

const Sent = ({ decision, by }: NonNullable<ApprovalRequest['sent']>): VNode => (
  <Notice tone="live">
    {decision === 'approve' ? 'Approved' : 'Rejected'} by {by}. That answer stands, and takes effect once a worker takes
    it up.
  </Notice>
);

export function Request(request: ApprovalRequest): VNode {
  const { runId, digest, orders, reasons, market, currency, expiresAt, realMoney, sent } = request;
  const badges = (
    <div class="row">
      {request.invented && <Badge tone="warn">invented sample market</Badge>}
      <Badge tone={realMoney ? 'bad' : 'quiet'}>{realMoney ? 'real money' : 'paper money'}</Badge>
    </div>
  );
  const sums = [
    Number(request.sales) > 0 && `sell for at least ${money(request.sales, market)} ${currency}`,
    Number(request.buys) > 0 && `buy for at most ${money(request.buys, market)} ${currency}`,
  ];
  return (
    <Panel title={`${plural(orders.length, 'order')}: ${sums.filter(Boolean).join(', and ')}`} aside={badges} attention>
      <p class="quiet">
        <RunLink runId={runId} /> · account {request.account} · expires in {timeLeft(expiresAt)} ({moment(expiresAt)})
      </p>
      <Table
        rows={orders}
        most={orders.length}
        columns={[
          ['Order', (order) => <Trade {...order} />],
          ['Shares', ({ quantity }) => count(quantity), 'number'],
          ['Last price', ({ referencePrice }) => money(referencePrice, market), 'number'],
          ['Limit', ({ side, limitPrice }) => `${BOUND[side]} ${exactPrice(limitPrice, market)}`, 'number'],
          ['Value at the limit', ({ value }) => money(value, market), 'number'],
          ['Why', ({ why }) => <Reasons messages={[why]} />, 'prose'],
        ]}
      />
      <div class="columns">
        <div class="stack">
          <h3>Why it asks</h3>
          <List items={reasons.map(({ message }) => sentence(message))} />
          <small>
            Your answer covers only plan <code>{digest}</code>. A risk limit can still shrink an order, never grow it.
          </small>
        </div>
        {sent ? (
          <Sent {...sent} />
        ) : (
          <Form
            least="approver"
            buttons={{ 'Approve and send': 'primary', Reject: 'danger' }}
            onSubmit={(values) => answer(request, values)}
          >
            <Field label="Note for the log (optional)" name="reason" type="area" />
          </Form>
        )}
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
