import type { AppContext } from '../app/context.js';
import { findRun, viewOf } from '../app/runs/inspect.js';
import { latest } from '../app/runs/journal.js';
import { isPruned, refusePruned } from '../domain/runs/pruning.js';
import type { ModelCall, ModelFailure, ModelReply } from '../domain/team/call.js';
import type { Opinion } from '../domain/team/opinion.js';
import type { StoredRun } from '../ports/store.js';
import type { RunFacts } from '../report/document.js';
import { opinionsOf } from './calls/run-roles.js';

const opinionsIn = async ({ ports }: AppContext, stored: StoredRun): Promise<Opinion[]> =>
  isPruned(stored.run, 'transcripts') ? [] : opinionsOf(ports, latest(stored).working);

/** From the store alone, so a report shows what the run knew even after the data has changed or gone. */
export async function runFacts(app: AppContext, runId: string): Promise<RunFacts> {
  const { ports } = app;
  const stored = await findRun(app, runId);
  const state = latest(stored).working;
  const snapshot = isPruned(stored.run, 'snapshots') ? null : state.snapshot;
  return {
    view: await viewOf(app, stored),
    state,
    snapshot: snapshot === null ? null : await ports.store.snapshots.get(snapshot),
    opinions: await opinionsIn(app, stored),
    calls: await ports.store.modelCalls.ofRun(runId),
  };
}

export const runOpinions = async (app: AppContext, runId: string): Promise<Opinion[]> =>
  opinionsIn(app, await findRun(app, runId));

/** One call with its texts. While it is out, it has neither a reply nor a failure. */
export interface Exchange extends Pick<ModelCall, 'key' | 'node' | 'role' | 'symbol' | 'model' | 'system' | 'prompt'> {
  reply: ModelReply | null;
  failure: ModelFailure | null;
}

export async function runExchanges(app: AppContext, runId: string): Promise<Exchange[]> {
  refusePruned((await findRun(app, runId)).run, ['transcripts']);
  const { modelCalls, texts } = app.ports.store;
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
