import { opinionsOf } from '../activities/models/meeting.js';
import { latest } from '../activities/run/journal.js';
import type { ModelCall, ModelFailure, ModelReply } from '../domain/models/call.js';
import type { Opinion } from '../domain/models/opinion.js';
import { isPruned, refusePruned } from '../domain/run/pruning.js';
import type { StoredRun } from '../ports/store.js';
import type { RunFacts } from '../report/document.js';
import type { Desk } from './desk.js';
import { findRun, viewOf } from './inspect.js';

const opinionsIn = async ({ ports }: Desk, stored: StoredRun): Promise<Opinion[]> =>
  isPruned(stored.run, 'transcripts') ? [] : opinionsOf(ports, latest(stored).working);

/** From the store alone, so a report shows what the run knew even after the data has changed or gone. */
export async function runFacts(desk: Desk, runId: string): Promise<RunFacts> {
  const { ports } = desk;
  const stored = await findRun(desk, runId);
  const state = latest(stored).working;
  const snapshot = isPruned(stored.run, 'snapshots') ? null : state.snapshot;
  return {
    view: await viewOf(desk, stored),
    state,
    snapshot: snapshot === null ? null : await ports.store.snapshots.get(snapshot),
    opinions: await opinionsIn(desk, stored),
    calls: await ports.store.modelCalls.ofRun(runId),
  };
}

export const runOpinions = async (desk: Desk, runId: string): Promise<Opinion[]> =>
  opinionsIn(desk, await findRun(desk, runId));

/** One call with its texts. While it is out, it has neither a reply nor a failure. */
export interface Exchange extends Pick<ModelCall, 'key' | 'node' | 'role' | 'symbol' | 'model' | 'system' | 'prompt'> {
  reply: ModelReply | null;
  failure: ModelFailure | null;
}

export async function runExchanges(desk: Desk, runId: string): Promise<Exchange[]> {
  refusePruned((await findRun(desk, runId)).run, ['transcripts']);
  const { modelCalls, texts } = desk.ports.store;
  const read = async ({ key, node, role, symbol, model, system, prompt, ending }: ModelCall): Promise<Exchange> => ({
    key,
    node,
    role,
    symbol,
    model,
    system: await texts.get(system),
    prompt: await texts.get(prompt),
    reply: ending?.reply ? (JSON.parse(await texts.get(ending.reply)) as ModelReply) : null,
    failure: ending?.failure ?? null,
  });
  return Promise.all((await modelCalls.ofRun(runId)).map(read));
}
