import { type NodeContext, snapshotOf } from '../../app/runs/context.js';
import { digestOf } from '../../domain/digest.js';
import { draftEvent } from '../../domain/runs/event.js';
import { usesModels } from '../../domain/team/config.js';
import { decisionsIn, type Memory, realmOf, sidesOn, viewsOn } from '../../domain/team/memory.js';
import type { MemoryWrite } from '../../ports/models.js';
import { opinionsOf } from './run-roles.js';

/** An episode for each decision in the state. They are written with the step that decides, and so exactly once. */
export async function episodesOf(context: NodeContext): Promise<MemoryWrite[]> {
  const { ports, run, market, state } = context;
  const { config, kind: runKind } = run;
  if ((runKind !== 'run' && runKind !== 'analyze') || !usesModels(config) || !config.memory.enabled) return [];
  const [snapshot, opinions] = await Promise.all([snapshotOf(context), opinionsOf(ports, state)]);
  return decisionsIn(state).map(({ symbol, action, verdict, quantity, proposed, reasons }, index) => {
    const ruling = opinions.find((one) => one.symbol === symbol && one.role === 'judge' && !one.abstained);
    const memory: Memory = {
      id: `episode-${digestOf([run.runId, index], 12)}`,
      kind: 'episodic',
      scope: { ...realmOf(config), symbol, sector: snapshot.listings.get(symbol)?.sector ?? null },
      data: {
        date: run.asOf,
        runKind,
        action,
        verdict,
        quantity,
        proposed,
        reasons: reasons.slice(0, quantity < proposed ? 2 : 1).map(({ message }) => message),
        ...sidesOn(symbol, state.signals, opinions),
        views: viewsOn(symbol, state.signals, opinions),
        ...(ruling &&
          action === 'buy' &&
          quantity > 0 && { thesis: { text: ruling.summary, wouldChange: ruling.wouldChange } }),
        horizonDays: config.memory.horizonDays,
      },
      source: `run:${run.runId}`,
      updatedAt: market.calendar.timestamp(ports.nowMs()),
      knownAt: market.calendar.timestamp(snapshot.decisionMs),
    };
    return { memory, event: draftEvent(run, 'memory', 'EPISODE_KEPT', memory, memory.id) };
  });
}
