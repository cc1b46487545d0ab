import type { Instrument } from '../data/types.js';
import { compareText } from '../text.js';
import { type Memory, scoreIn, USER } from './memory.js';

type Subject = Pick<Instrument, 'symbol' | 'sector'>;

/** Lower is nearer. A memory of another company outside the sector has no bearing. */
function distance({ scope }: Memory, { symbol, sector }: Subject): number | undefined {
  if (scope.symbol === symbol) return 0;
  if (scope.symbol === null) return 2;
  return sector !== null && scope.sector === sector ? 1 : undefined;
}

/** The `most` relevant of the memories that a run may know, with one lesson at most for a symbol and day. */
export function recall(known: Memory[], subject: Subject, most: number): Memory[] {
  const ranked = known
    .flatMap((memory) => {
      const far = distance(memory, subject);
      return far === undefined ? [] : [{ memory, far, score: scoreIn(memory), knownMs: Date.parse(memory.knownAt) }];
    })
    .sort(
      (a, b) =>
        a.far - b.far ||
        Number(b.memory.source === USER) - Number(a.memory.source === USER) ||
        b.knownMs - a.knownMs ||
        Number(b.score?.runKind === 'run') - Number(a.score?.runKind === 'run') ||
        compareText(a.memory.id, b.memory.id),
    );
  const byTopic = new Map<string, Memory>();
  for (const { memory, score } of ranked) {
    const topic = score === undefined ? memory.id : `${memory.scope.symbol} ${score.date}`;
    if (!byTopic.has(topic)) byTopic.set(topic, memory);
  }
  return [...byTopic.values()].slice(0, most);
}
