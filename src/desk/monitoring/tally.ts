import { setImmediate as breathe } from 'node:timers/promises';
import { usesModels } from '../../domain/models/config.js';
import { dec, type Money } from '../../domain/money.js';
import { isEnded, ORDER_STATUSES } from '../../domain/orders/states.js';
import type { EventEnvelope } from '../../domain/run/event.js';
import { isNodeName } from '../../domain/run/nodes.js';
import type { Store, StoredRun } from '../../ports/store.js';

export type Labels = Record<string, string>;

/** What the log adds up to, as far as `seq`: exact sums by series name, then by labels as JSON. */
export interface Tally {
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
export function tallyOf(store: Store): Promise<Tally> {
  const tally = folding.get(store) ?? fold(store).finally(() => folding.delete(store));
  folding.set(store, tally);
  return tally;
}
