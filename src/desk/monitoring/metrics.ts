import { dec, sum } from '../../domain/money.js';
import { isFinal, statusSchema } from '../../domain/run/checkpoint.js';
import { NODE_TARGETS_MS } from '../../domain/run/nodes.js';
import type { Store } from '../../ports/store.js';
import type { Desk } from '../desk.js';
import { type Labels, type Tally, tallyOf } from './tally.js';

interface Sample {
  name: string;
  labels: Labels;
  value: string;
}

export interface Metric {
  name: string;
  type: 'counter' | 'gauge' | 'histogram';
  help: string;
  samples: Sample[];
}

const COUNTERS = {
  model_calls_total: 'Model calls that have ended, by how.',
  model_tokens_total: 'Tokens, as the providers counted them.',
  model_spend_total: "What model calls cost, in the currency of the models' configured prices.",
  model_calls_unpriced_total: 'Model calls that the spend leaves out, since their price or their usage is unknown.',
  orders_total: 'Orders that have reached each outcome. One that was unknown counts again when it is settled.',
  runs_ended_total: 'Runs that have ended.',
  kills_total: 'Times that the kill switch was tripped.',
  halts_total: 'Times that a loss or drawdown limit halted an account.',
};

const samplesOf = ({ sums }: Tally, name: string): Sample[] =>
  Object.entries(sums[name] ?? {}).map(([labels, value]) => ({ name, labels: JSON.parse(labels) as Labels, value }));

const gauge = (name: string, help: string, values: [Labels, number | boolean][]): Metric => ({
  name,
  type: 'gauge',
  help,
  samples: values.map(([labels, value]) => ({ name, labels, value: String(Number(value)) })),
});

const MOST_RUNS = 100_000;

async function present(store: Store, tally: Tally): Promise<Metric[]> {
  const open = await store.runs.list({ limit: MOST_RUNS, unfinished: true });
  const ended = samplesOf(tally, 'runs_ended_total');
  const runs = statusSchema.options.map((status): [Labels, number] => [
    { status },
    isFinal(status)
      ? sum(ended.filter(({ labels }) => labels.status === status).map(({ value }) => dec(value))).toNumber()
      : open.filter((run) => run.status === status).length,
  ]);
  const orders = await store.ledger.orders({ unended: true });
  const accounts = await store.ledger.accounts();
  return [
    gauge('runs', 'Runs by their status now.', runs),
    gauge('orders_open', 'Orders that have not ended, without resting stops.', [
      [{}, orders.filter(({ purpose }) => purpose !== 'stop').length],
    ]),
    gauge('orders_unknown', 'Orders that may or may not be at the broker.', [
      [{}, orders.filter(({ status }) => status === 'unknown').length],
    ]),
    gauge('kill_switch', '1 while the kill switch is on.', [[{}, (await store.kill.get()) !== null]]),
    gauge(
      'account_halted',
      '1 while the account is halted.',
      accounts.map(({ id, halt }) => [{ account: id }, halt !== null]),
    ),
  ];
}

/** Computed from the store, so they cover every worker and outlive a restart. */
export async function readMetrics({ ports: { store } }: Pick<Desk, 'ports'>): Promise<Metric[]> {
  const tally = await tallyOf(store);
  return [
    {
      name: 'node_duration_seconds',
      type: 'histogram',
      help: 'How long each node took, counted when its run ends.',
      samples: ['bucket', 'sum', 'count'].flatMap((part) => samplesOf(tally, `node_duration_seconds_${part}`)),
    },
    gauge(
      'node_target_seconds',
      "Each node's target for its 95th percentile.",
      Object.entries(NODE_TARGETS_MS).map(([node, ms]) => [{ node }, ms / 1000]),
    ),
    ...Object.entries(COUNTERS).map(
      ([name, help]): Metric => ({ name, type: 'counter', help, samples: samplesOf(tally, name) }),
    ),
    ...(await present(store, tally)),
  ];
}
