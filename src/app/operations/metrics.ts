import { setImmediate as breathe } from 'node:timers/promises';
import { dec, type Money, sum } from '../../domain/money.js';
import { isEnded, ORDER_STATUSES } from '../../domain/orders/states.js';
import { isFinal, statusSchema } from '../../domain/runs/checkpoint.js';
import type { EventEnvelope } from '../../domain/runs/event.js';
import { isNodeName, NODE_TARGETS_MS } from '../../domain/runs/nodes.js';
import { usesModels } from '../../domain/team/config.js';
import type { Store, StoredRun } from '../../ports/store.js';
import type { AppContext } from '../context.js';

type Labels = Record<string, string>;

/** What the log adds up to, as far as `seq`: exact sums by series name, then by labels as JSON. */
interface Tally {
  seq: number;
  sums: Record<string, Record<string, Money>>;
}

/** Every target is one of these bounds, so the share of runs that meet it is exact. */
const BOUNDS_SECONDS = [0.01, 0.05, 0.1, 0.3, 1, 2, 4, 8, 16, 32, 64, Number.POSITIVE_INFINITY];

function add({ sums }: Tally, name: string, labels: Labels, amount: number | Money = 1): void {
  const key = JSON.stringify(labels);
  sums[name] ??= {};
  sums[name][key] = dec(sums[name][key] ?? 0)
    .plus(amount)
    .toString();
}

function addLatencies(tally: Tally, { run, steps }: StoredRun): void {
  // A fork copies most of its nodes.
  if (run.kind === 'fork') return;
  for (const { key: node, ms } of steps.filter(({ key }) => isNodeName(key))) {
    const labels = { node, models: String(usesModels(run.config)) };
    for (const bound of BOUNDS_SECONDS) {
      const le = Number.isFinite(bound) ? String(bound) : '+Inf';
      add(tally, 'node_duration_seconds_bucket', { ...labels, le }, Number(ms <= bound * 1000));
    }
    add(tally, 'node_duration_seconds_sum', labels, dec(ms).div(1000).toString());
    add(tally, 'node_duration_seconds_count', labels);
  }
}

interface CallEnding {
  model: string;
  failure: { kind: string } | null;
  inputTokens: number;
  outputTokens: number;
  cost: Money | null;
}

function addCall(tally: Tally, { model, failure, inputTokens, outputTokens, cost }: CallEnding): void {
  add(tally, 'model_calls_total', { model, outcome: failure?.kind ?? 'answered' });
  add(tally, 'model_tokens_total', { model, direction: 'input' }, inputTokens);
  add(tally, 'model_tokens_total', { model, direction: 'output' }, outputTokens);
  if (cost === null) add(tally, 'model_calls_unpriced_total', { model });
  else add(tally, 'model_spend_total', { model }, cost);
}

const ORDER_OUTCOMES = ORDER_STATUSES.filter((status) => isEnded(status) || status === 'unknown');

function addEvent(tally: Tally, { event_type: type, payload }: EventEnvelope): void {
  const outcome = ORDER_OUTCOMES.find((status) => type === `ORDER_${status.toUpperCase()}`);
  if (outcome !== undefined) add(tally, 'orders_total', { outcome });
  else if (type === 'MODEL_ANSWERED' || type === 'MODEL_FAILED') addCall(tally, payload as unknown as CallEnding);
  else if (type === 'KILL_TRIPPED') add(tally, 'kills_total', {});
  else if (type === 'ACCOUNT_HALTED') add(tally, 'halts_total', {});
  else if (type === 'RUN_ENDED')
    add(tally, 'runs_ended_total', { status: String(payload.status), outcome: String(payload.outcome ?? 'none') });
}

/** A rate needs the zero before a counter's first step. */
function emptyTally(): Tally {
  const tally = { seq: 0, sums: {} };
  for (const outcome of ORDER_OUTCOMES) add(tally, 'orders_total', { outcome }, 0);
  for (const name of ['kills_total', 'halts_total']) add(tally, name, {}, 0);
  return tally;
}

/** Change it with what is counted: the log is then folded again from its start. */
const KEY = 'metrics/1';
const PAGE = 200;
const SAVE_EVERY = 1000;

/** The stored tally is only a head start, so any process may overwrite it, and one that cannot be saved is no loss. */
async function fold(store: Store): Promise<Tally> {
  const tally = (await store.documents.get<Tally>(KEY)) ?? emptyTally();
  for (let saved = tally.seq; ; await breathe()) {
    const page = await store.events.after(tally.seq, { limit: PAGE });
    for (const { seq, event } of page) {
      const ended = event.event_type === 'RUN_ENDED' ? await store.runs.load(event.correlation_id) : null;
      if (ended !== null) addLatencies(tally, ended);
      addEvent(tally, event);
      tally.seq = seq;
    }
    const done = page.length < PAGE;
    if (tally.seq - saved >= (done ? 1 : SAVE_EVERY)) {
      await store.documents.transact(({ set }) => set(KEY, tally)).catch(() => undefined);
      saved = tally.seq;
    }
    if (done) return tally;
  }
}

const folding = new WeakMap<Store, Promise<Tally>>();

/** Reads only the events since the last call. Calls that overlap share one fold. */
function tallyOf(store: Store): Promise<Tally> {
  const tally = folding.get(store) ?? fold(store).finally(() => folding.delete(store));
  folding.set(store, tally);
  return tally;
}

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
export async function readMetrics({ ports: { store } }: Pick<AppContext, 'ports'>): Promise<Metric[]> {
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
