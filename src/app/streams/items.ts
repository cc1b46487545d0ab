import type { Checkpoint, RunStatus } from '../../domain/runs/checkpoint.js';
import type { EventEnvelope } from '../../domain/runs/event.js';
import { STAGE_NAMES } from '../../domain/runs/nodes.js';
import { isPruned } from '../../domain/runs/pruning.js';
import type { PipelineState, RunError, Update } from '../../domain/runs/state.js';
import { checkpointOf, type Step } from '../../domain/runs/steps.js';
import { idOf, type LiveItem, type Speaker } from '../../domain/runs/stream.js';
import type { ModelFailure, ModelReply } from '../../domain/team/call.js';
import type { Store, StoredRun } from '../../ports/store.js';
import { isNodeEvent } from '../runs/journal.js';

interface StepName {
  step: number;
  node: string;
  status: RunStatus;
}

type Content =
  | { mode: 'updates'; data: StepName & { ms: number; update: Update } }
  | { mode: 'values'; data: StepName & { state: PipelineState } }
  | { mode: 'checkpoints'; data: Checkpoint }
  | { mode: 'tasks'; data: { phase: 'finish'; node: string; ms: number; errors: RunError[] } }
  | { mode: 'messages'; data: Speaker & (({ phase: 'reply' } & ModelReply) | ({ phase: 'failure' } & ModelFailure)) }
  | { mode: 'custom'; data: EventEnvelope };

export type StoredItem = { id: string; runId: string } & Content;
export type StreamItem = StoredItem | (LiveItem & { id: null });

/** What one event of the log gives, in every mode. It is the same whenever it is read, which makes the ids stable. */
export interface Batch {
  seq: number;
  items: StoredItem[];
}

function ofStep(steps: Step[]): Content[] {
  const [last, checkpoint] = [steps.at(-1), checkpointOf(steps)];
  if (last === undefined || checkpoint === null) return [];
  const { key: node, update, ms, head } = last;
  const name = { step: head.step, node, status: head.status };
  const task: Content = { mode: 'tasks', data: { phase: 'finish', node, ms, errors: update.errors ?? [] } };
  return [
    ...(STAGE_NAMES.some((stage) => stage === node) ? [task] : []),
    { mode: 'updates', data: { ...name, ms, update } },
    { mode: 'values', data: { ...name, state: checkpoint.working } },
    { mode: 'checkpoints', data: checkpoint },
  ];
}

/** A step stands in the log where its last event does. One with no event goes out with the next that has one. */
function ofSteps(steps: Step[], { idempotency_key }: EventEnvelope): Content[] {
  const last = steps.findIndex((step) => step.lastEvent === idempotency_key);
  if (last < 0) return [];
  const first = steps.slice(0, last).findLastIndex((step) => step.lastEvent !== undefined) + 1;
  return steps.slice(first, last + 1).flatMap((_, offset) => ofStep(steps.slice(0, first + offset + 1)));
}

async function ofEvent({ texts }: Store, event: EventEnvelope, stored: StoredRun | null): Promise<Content[]> {
  const { event_type: type, idempotency_key: key, correlation_id: runId, agent: node } = event;
  if (isNodeEvent(type)) return [];
  if (type !== 'MODEL_ANSWERED' && type !== 'MODEL_FAILED') return [{ mode: 'custom', data: event }];
  const { role, symbol, model, reply, failure } = event.payload as unknown as Speaker & {
    reply: string;
    failure: ModelFailure | null;
  };
  const speaker = { call: key.slice(`${runId}:${type}:`.length), node, role, symbol, model };
  if (failure !== null) return [{ mode: 'messages', data: { phase: 'failure', ...speaker, ...failure } }];
  if (stored !== null && isPruned(stored.run, 'transcripts')) return [];
  const said = JSON.parse(await texts.get(reply)) as ModelReply;
  return [{ mode: 'messages', data: { phase: 'reply', ...speaker, ...said } }];
}

export const PAGE = 100;

/** The next page of the log. Runs are read after it, so each has the steps that its events speak of. */
export async function batchesAfter(store: Store, after: number, only?: string): Promise<Batch[]> {
  const runs = new Map<string, StoredRun | null>();
  const batches: Batch[] = [];
  for (const { seq, event } of await store.events.after(after, { limit: PAGE, runId: only })) {
    const runId = event.correlation_id;
    const stored = runs.get(runId) ?? (await store.runs.load(runId));
    runs.set(runId, stored);
    const contents = [...(await ofEvent(store, event, stored)), ...ofSteps(stored?.steps ?? [], event)];
    batches.push({ seq, items: contents.map((content, index) => ({ id: idOf({ seq, index }), runId, ...content })) });
  }
  return batches;
}
