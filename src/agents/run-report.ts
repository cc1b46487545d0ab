import type { AppContext } from '../app/context.js';
import { skippedIn } from '../app/portfolio/review.js';
import { findRun, viewOf } from '../app/runs/inspect.js';
import { latest } from '../app/runs/journal.js';
import { isPruned, refusePruned } from '../domain/runs/pruning.js';
import type { ModelCall, ModelFailure, ModelReply } from '../domain/team/call.js';
import type { Opinion } from '../domain/team/opinion.js';
import type { StoredRun } from '../ports/store.js';
import type { RunFacts } from '../report/document.js';
import { companyKey } from './calls/company.js';
import { inputsOf } from './calls/pinned.js';
import { opinionsOf } from './calls/run-roles.js';

const opinionsIn = async ({ ports }: AppContext, stored: StoredRun): Promise<Opinion[]> =>
  isPruned(stored.run, 'transcripts') ? [] : opinionsOf(ports, latest(stored).working);

/** A fork reads those of the run that it comes from. */
async function companiesIn({ ports: { store } }: AppContext, stored: StoredRun): Promise<RunFacts['companies']> {
  const runIds = [stored.run.runId, stored.run.forkOf?.runId ?? []].flat();
  const companies: RunFacts['companies'] = new Map();
  for (const { symbol } of isPruned(stored.run, 'transcripts') ? [] : latest(stored).working.scan) {
    const kept = await Promise.all(
      runIds.map((id) => store.documents.get<{ hash: string }>(inputsOf(id) + companyKey(symbol))),
    );
    const hash = kept.find(Boolean)?.hash;
    if (hash !== undefined) companies.set(symbol, JSON.parse(await store.texts.get(hash)));
  }
  return companies;
}

/** From the store alone, so a report shows what the run knew even after the data has changed or gone. */
export async function runFacts(app: AppContext, runId: string): Promise<RunFacts> {
  const { ports } = app;
  const stored = await findRun(app, runId);
  const state = latest(stored).working;
  const skipped = await skippedIn(app, runId);
  const snapshot = isPruned(stored.run, 'snapshots') ? null : state.snapshot;
  return {
    view: await viewOf(app, stored),
    state,
    snapshot: snapshot === null ? null : await ports.store.snapshots.get(snapshot),
    positions: stored.steps.find(({ key }) => key === 'position_sensor')?.update.inputs?.guarded?.positions ?? {},
    opinions: await opinionsIn(app, stored),
    companies: await companiesIn(app, stored),
    review: skipped && { skipped, holdings: stored.run.holdings },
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
