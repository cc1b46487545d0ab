import { type NodeContext, snapshotOf } from '../../app/runs/context.js';
import { digestOf } from '../../domain/digest.js';
import { draftEvent } from '../../domain/runs/event.js';
import type { PipelineState } from '../../domain/runs/state.js';
import { drawLesson, realmOf, recall } from '../../domain/team/memory.js';
import type { Evidence } from '../../domain/team/opinion.js';
import { numbered } from '../evidence.js';
import { memoryFact } from '../team-facts.js';
import { pinned } from './pinned.js';

/** Scores the episodes whose horizon this run's snapshot reaches, then picks what the run recalls of each symbol. */
export async function learnAndRecall(context: NodeContext): Promise<PipelineState['recalled']> {
  const { ports, run, market, state } = context;
  if (!run.config.memory.enabled) return [];
  const { memories } = ports.store;
  const snapshot = await snapshotOf(context);
  const [realm, knownByMs] = [realmOf(run.config), snapshot.decisionMs];

  const episodes = await memories.list(realm, { knownByMs, only: 'unscored' });
  const lessons = episodes.flatMap((episode) => drawLesson(episode, snapshot, market.calendar, ports.nowMs()) ?? []);
  if (context.recorded === undefined)
    await memories.add(
      lessons.map((memory) => ({ memory, event: draftEvent(run, 'memory', 'LESSON_DRAWN', memory, memory.id) })),
    );

  return pinned(context, `recalled/${digestOf([run.config.memory, state.scan])}`, async () => {
    const known = await memories.list(realm, { knownByMs, only: 'recallable' });
    return state.scan
      .map((stock) => ({
        symbol: stock.symbol,
        ids: recall(known, stock, run.config.memory.recall).map(({ id }) => id),
      }))
      .filter(({ ids }) => ids.length > 0);
  });
}

/** What the run pinned for a symbol. One forgotten since leaves a gap, so that the other ids keep their meaning. */
export async function lessonsOf({ ports, state }: NodeContext, symbol: string): Promise<Evidence[]> {
  const ids = state.recalled.find((entry) => entry.symbol === symbol)?.ids ?? [];
  const found = await ports.store.memories.get(ids);
  return ids.flatMap((id, index) => {
    const entry = found.get(id);
    return entry === undefined || entry.forgotten ? [] : numbered('L', [memoryFact(entry.memory)], index + 1);
  });
}
