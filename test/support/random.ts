import { createHash } from 'node:crypto';

/** Numbers above 0 and below 1, the same for a seed on every machine. */
export function seeded(seed: number) {
  let [bytes, at] = [Buffer.from(String(seed)), Number.POSITIVE_INFINITY];
  return () => {
    if (at >= bytes.length) [bytes, at] = [createHash('shake256', { outputLength: 4096 }).update(bytes).digest(), 0];
    at += 4;
    return (bytes.readUInt32LE(at - 4) + 0.5) / 2 ** 32;
  };
}

export const normal = (random: () => number) => Math.sqrt(-2 * Math.log(random())) * Math.cos(2 * Math.PI * random());
