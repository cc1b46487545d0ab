import { failInvariant } from '../../domain/errors.js';
import type { StageName } from '../../domain/run/nodes.js';
import { applyUpdate, type Step } from '../../domain/run/steps.js';
import type { Ports } from '../../ports/index.js';
import { episodesOf } from '../models/episodes.js';
import { NODES } from '../nodes/index.js';
import { traderFor } from '../trader.js';
import { commit, latest, loadRun } from './journal.js';
import { nodeEvents } from './node-events.js';
import { CONTINUE_STEP } from './pause.js';
import { stopIfOver } from './stop.js';

/** Runs a node and records it, unless that has been done: then returns what was recorded. */
export async function runStage(ports: Ports, runId: string, name: StageName, signal?: AbortSignal): Promise<Step> {
  const started = performance.now();
  const stored = await loadRun(ports, runId);
  const done = stored.steps.find(({ key }) => key === name);
  if (done !== undefined) return done;
  await stopIfOver(ports, stored);
  // Whoever can reach Temporal can call an activity out of its turn.
  if (name === 'trade_executor' && stored.run.pauseBefore && !stored.steps.some(({ key }) => key === CONTINUE_STEP))
    failInvariant(`run ${runId} is not past its breakpoint`);
  ports.beacon?.live.send({ runId, mode: 'tasks', data: { phase: 'start', node: name } });

  const context = { ...traderFor(ports, stored.run), state: latest(stored).working, signal };
  const update = await NODES[name](context);
  const memories =
    name === 'risk_sentinel' ? await episodesOf({ ...context, state: applyUpdate(context.state, update) }) : [];
  const ms = Math.round((performance.now() - started) * 10) / 10;
  // Only this node uses tools, and an attempt of it that died may have left one pending.
  const status = name === 'llm_analyst' ? 'running' : undefined;
  const events = nodeEvents(stored.run, name, update);
  return commit(ports, runId, name, { update, ms, status, memories, events }, stored);
}
