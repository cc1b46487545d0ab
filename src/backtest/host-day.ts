import { episodesOf } from '../activities/models/episodes.js';
import { NODES } from '../activities/nodes/index.js';
import { statusOf } from '../activities/run/ending.js';
import { type Entry, stepAfter } from '../activities/run/journal.js';
import { traderFor } from '../activities/trader.js';
import { failInvariant } from '../domain/errors.js';
import { STAGE_NAMES, type StageName } from '../domain/run/nodes.js';
import type { RunRecord } from '../domain/run/record.js';
import type { PipelineState, Update } from '../domain/run/state.js';
import { applyUpdate, initialState } from '../domain/run/steps.js';
import type { Ports } from '../ports/index.js';
import { type Host, runPipeline } from '../workflows/pipeline.js';

/**
 * One run of the pipeline, with its state in a variable. Nothing here can crash and resume, so the journal gets only
 * the steps that the ledger reads: the start, an approval and the end.
 */
export async function runDay(
  ports: Ports,
  run: RunRecord,
  answer: 'approve' | 'reject',
  signal?: AbortSignal,
): Promise<PipelineState> {
  const { runs, memories } = ports.store;
  const { config, asOf } = run;
  const trader = traderFor(ports, run);
  let state = initialState(config, asOf);

  async function record(key: string, entry: Omit<Entry, 'events'>): Promise<void> {
    await runs.append(run.runId, key, (stored) => ({ step: stepAfter(stored, key, entry), events: [] }));
    state = applyUpdate(state, entry.update);
  }

  async function stage(name: StageName): Promise<Update> {
    const update = await NODES[name]({ state, signal, ...trader });
    state = applyUpdate(state, update);
    if (name === 'risk_sentinel') await memories.add(await episodesOf({ state, ...trader }));
    return update;
  }

  const askPerson: Host['askPerson'] = async () => {
    const { digest, asks } = state.decision ?? failInvariant('there is no plan to approve');
    const approval = { digest, reasons: asks, expiresAt: trader.market.calendar.timestamp(trader.nowMs()) };
    await record('approval', { update: { approval }, status: 'awaiting_human' });
    const update = { answer: { decision: answer, by: 'backtest', reason: null } };
    await record('answer', { update, status: 'running' });
    return answer;
  };

  await runs.create(run, { step: stepAfter({ run, steps: [] }, 'start', { update: { config, asOf } }), events: [] });
  const nodes = Object.fromEntries(STAGE_NAMES.map((name) => [name, () => stage(name)])) as Host['nodes'];
  const outcome = await runPipeline({ kind: run.kind, nodes, askPerson });
  await record('end', { update: { outcome }, status: statusOf({ outcome }) });
  return state;
}
