import fc from 'fast-check';

export interface Dice {
  /** From 0 up to 1. */
  next(): number;
  pick<T>(among: readonly T[]): T;
}

export function diceOf(seed: number): Dice {
  const source = fc.sample(fc.noBias(fc.infiniteStream(fc.nat(999_999))), { seed, numRuns: 1 })[0];
  const next = () => source.next().value / 1_000_000;
  return { next, pick: (among) => among[Math.floor(next() * among.length)] };
}
