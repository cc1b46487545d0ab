import type { VNode } from 'preact';
import type { Portfolio } from '../../app/portfolio/view.js';
import type { OrderView, RunView } from '../../domain/runs/view.js';
import { runHref, useResource } from '../api.js';
import { count, exactPrice, money, spaced } from '../format.js';
import { Badge, Invented, Table, type Tone } from './parts.js';

type State = RunView['status'] | NonNullable<RunView['outcome']> | OrderView['status'] | OrderView['side'];

const TONES: Partial<Record<State, Tone>> = {
  running: 'live',
  awaiting_tool: 'live',
  sent: 'live',
  working: 'live',
  awaiting_human: 'warn',
  expired: 'warn',
  denied: 'warn',
  executed: 'good',
  filled: 'good',
  buy: 'good',
  sell: 'bad',
  failed: 'bad',
  rejected: 'bad',
  bad_data: 'bad',
  halted: 'bad',
  unknown: 'bad',
};

export const StateBadge = ({ state }: { state: State }): VNode => (
  <Badge tone={TONES[state] ?? 'quiet'}>{state === 'awaiting_human' ? 'needs a person' : spaced(state)}</Badge>
);

export const RunLink = ({ runId }: { runId: string }): VNode => <a href={runHref(runId)}>{runId}</a>;

export const Trade = ({ side, symbol }: Pick<OrderView, 'side' | 'symbol'>): VNode => (
  <>
    <StateBadge state={side} /> <strong>{symbol}</strong>
  </>
);

export function Profit({ amount, market }: { amount: string | null; market?: string }): VNode {
  const sign = Math.sign(Number(amount));
  return <span class={['bad', '', 'good'][sign + 1]}>{`${sign > 0 ? '+' : ''}${money(amount, market)}`}</span>;
}

export const Orders = ({ orders, market }: { orders: OrderView[]; market?: string }): VNode => (
  <Table
    rows={orders}
    columns={[
      ['Order', (order) => <Trade {...order} />],
      ['Status', ({ status }) => <StateBadge state={status} />],
      ['Day', ({ session }) => session],
      ['Filled', (order) => `${count(order.filledQuantity)} of ${count(order.quantity)}`, 'number'],
      ['Limit', ({ limitPrice }) => exactPrice(limitPrice, market), 'number'],
      ['Price', ({ averagePrice }) => money(averagePrice, market), 'number'],
      ['Fees', ({ fees }) => money(fees, market), 'number'],
      ['Note', ({ note, reasons }) => [note, ...reasons.map(({ message }) => message)].join(' ').trim()],
    ]}
  />
);

export const StartLink = (): VNode => (
  <a class="button primary" href="#/start">
    Start a run
  </a>
);

export const KINDS: Record<RunView['kind'], string> = {
  run: 'Trading run',
  analyze: 'Analysis',
  order: 'Manual order',
  fork: 'Fork',
  flatten: 'Flattening',
  reconcile: 'Reconciliation',
  guard: 'Guard',
};

/** For a page whose own data does not say which market it is about. */
export const InventedAccount = (): VNode => (
  <Invented when={useResource<Portfolio>('/portfolio').data?.invented ?? false} />
);
