import type { ComponentChildren, VNode } from 'preact';
import type { Activity } from '../../app/portfolio/activity.js';
import type { Portfolio } from '../../app/portfolio/view.js';
import type { StopView } from '../../domain/portfolio/attention.js';
import type { OrderView, RunView } from '../../domain/runs/view.js';
import { runHref } from '../address.js';
import { useResource } from '../api.js';
import { count, exactPrice, money, sentence, signedMoney, spaced, titled } from '../format.js';
import { Badge, Invented, Table, type Tone } from './parts.js';
import { Mentions, SymbolLink } from './symbols.js';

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
    <StateBadge state={side} /> <SymbolLink symbol={symbol} />
  </>
);

/** A figure with its sign, coloured by that sign. */
export const Signed = ({ text }: { text: string }): VNode => (
  <span class={{ '+': 'good', '-': 'bad' }[text.charAt(0)]}>{text}</span>
);

export const Profit = ({ amount, market }: { amount: string | null; market?: string }): VNode => (
  <Signed text={signedMoney(amount, market)} />
);

export const Reasons = ({ messages }: { messages: string[] }): VNode | null =>
  messages.length === 0 ? null : <Mentions text={messages.map(sentence).join(' ')} />;

function what({ kind, what, status, symbol }: Activity): VNode {
  const words = kind === 'order' ? `${what} order` : kind === 'fill' ? (what === 'buy' ? 'bought' : 'sold') : what;
  return (
    <>
      {titled(words)} {symbol && <SymbolLink symbol={symbol} />} {status && <StateBadge state={status} />}
    </>
  );
}

export const ActivityTable = ({
  lines,
  market,
  most,
}: {
  lines: Activity[];
  market?: string;
  most?: number;
}): VNode => (
  <Table
    rows={lines}
    most={most}
    columns={[
      ['What', what],
      [
        'Day',
        ({ date, runId }) => (runId ? <DayLink date={date} runId={runId} /> : <span class="nowrap">{date}</span>),
      ],
      ['Shares', ({ quantity }) => quantity !== null && count(quantity), 'number'],
      ['Price', ({ kind, price, what }) => price && priceLabel(kind, what) + money(price, market), 'number'],
      ['Cash', ({ amount }) => amount && signedMoney(amount, market), 'number'],
      ['Why', ({ why }) => why.length > 0 && <Reasons messages={why} />, 'prose'],
    ]}
  />
);

const priceLabel = (kind: Activity['kind'], what: string): string =>
  kind !== 'order' ? '' : what === 'stop' ? 'stop ' : 'limit ';

export const DayLink = ({ date, runId }: { date: string; runId: string }): VNode => (
  <a class="nowrap" href={runHref(runId)} title={`Run ${runId}`}>
    {date}
  </a>
);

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

/** Waits for the account, so that no amount is drawn before its currency is known. One that cannot be read is left out. */
export function WithAccount({ children }: { children: (portfolio?: Portfolio) => ComponentChildren }): VNode {
  const { data, error } = useResource<Portfolio>('/portfolio');
  return (
    <>
      <Invented when={data?.invented ?? false} />
      {(data ?? error) !== undefined && children(data)}
    </>
  );
}

const STOPS: Record<StopView['kind'], [Tone, string]> = {
  resting: ['good', 'resting'],
  guard: ['live', 'by the guard'],
  close: ['quiet', 'at the close'],
  none: ['bad', 'not standing'],
};

export const Stop = ({ stop, market }: { stop: StopView; market?: string }): VNode => (
  <>
    {money(stop.price, market)} <Badge tone={STOPS[stop.kind][0]}>{STOPS[stop.kind][1]}</Badge>
  </>
);
