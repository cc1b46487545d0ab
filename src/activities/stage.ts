import { episodesOf } from '../agents/calls/episodes.js';
import { guardHoldings, positionSensor, protectiveExits } from '../app/guard/positions.js';
import { CONTINUE_STEP } from '../app/runs/approval.js';
import { contextFor, type Node } from '../app/runs/context.js';
import { stopIfOver } from '../app/runs/ending.js';
import { commit, latest, loadRun, nodeEvents } from '../app/runs/journal.js';
import { failInvariant } from '../domain/errors.js';
import type { StageName } from '../domain/runs/nodes.js';
import { applyUpdate, type Step } from '../domain/runs/steps.js';
import type { Ports } from '../ports/index.js';
import { riskSentinel, tradeExecutor } from './act.js';
import { dataQualityGate, newsCollector, volumeScanner } from './sense.js';
import { analysisMerge, bullBearDebate, ensembleVoter, llmAnalyst, quantAnalyst, sectorRotation } from './think.js';

export const NODES: Record<StageName, Node> = {
  data_quality_gate: dataQualityGate,
  volume_scanner: volumeScanner,
  news_collector: newsCollector,
  position_sensor: positionSensor,
  quant_analyst: quantAnalyst,
  llm_analyst: llmAnalyst,
  sector_rotation: sectorRotation,
  analysis_merge: analysisMerge,
  bull_bear_debate: bullBearDebate,
  ensemble_voter: ensembleVoter,
  risk_sentinel: riskSentinel,
  trade_executor: tradeExecutor,
  protective_exits: protectiveExits,
  guard_holdings: guardHoldings,
};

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
  ports.bus?.live.send({ runId, mode: 'tasks', data: { phase: 'start', node: name } });

  const context = { ...contextFor(ports, stored.run), state: latest(stored).working, signal };
  const update = await NODES[name](context);
  const memories =
    name === 'risk_sentinel' ? await episodesOf({ ...context, state: applyUpdate(context.state, update) }) : [];
  const ms = Math.round((performance.now() - started) * 10) / 10;
  // Only this node uses tools, and an attempt of it that died may have left one pending.
  const status = name === 'llm_analyst' ? 'running' : undefined;
  const events = nodeEvents(stored.run, name, update);
  return commit(ports, runId, name, { update, ms, status, memories, events }, stored);
}
