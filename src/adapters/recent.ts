/** Stores a value as the one used last, and forgets those used longest ago beyond `most`. A `Map` keeps that order. */
export function keepRecent<T>(kept: Map<string, T>, key: string, value: T, most: number): T {
  kept.delete(key);
  kept.set(key, value);
  for (const old of [...kept.keys()].slice(0, -most)) kept.delete(old);
  return value;
}
