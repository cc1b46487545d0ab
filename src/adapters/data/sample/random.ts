import { createHash } from 'node:crypto';

export interface Random {
  /** Uniform in [low, high). */
  between(low: number, high: number): number;
  chance(probability: number): boolean;
  /** Bell-shaped with unit variance, and never beyond three. */
  noise(): number;
  pick<Item>(items: readonly [Item, ...Item[]]): Item;
}

/** A repeatable stream (Mulberry32). Each name has its own, so the order in which they are drawn changes nothing. */
export function randomStream(seed: number, name: string): Random {
  let state = createHash('sha256').update(`${seed} ${name}`).digest().readInt32LE();
  const next = (): number => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return ((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32;
  };
  return {
    between: (low, high) => low + next() * (high - low),
    chance: (probability) => next() < probability,
    noise: () => 2 * (next() + next() + next()) - 3,
    pick: (items) => items[Math.floor(next() * items.length)] ?? items[0],
  };
}
