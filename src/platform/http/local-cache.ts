import type { SharedCache } from '../../ports/event-bus.js';

export function localCache(nowMs: () => number): SharedCache {
  const uses = new Map<string, number[]>();
  const values = new Map<string, { value: string; untilMs: number }>();
  return {
    async take(name, limit, windowMs): Promise<number> {
      const now = nowMs();
      const recent = (uses.get(name) ?? []).filter((atMs) => atMs + windowMs > now);
      const blocking = recent.at(-limit);
      uses.set(name, blocking === undefined ? [...recent, now] : recent);
      return blocking === undefined ? 0 : blocking + windowMs - now;
    },
    async get(name): Promise<string | null> {
      const kept = values.get(name);
      return kept !== undefined && kept.untilMs > nowMs() ? kept.value : null;
    },
    async set(name, value, ttlMs): Promise<void> {
      values.set(name, { value, untilMs: nowMs() + ttlMs });
    },
  };
}

/** A call to a dead Redis takes a second to fail, and a kill must not pay that for every request. */
const SHUN_MS = 5000;

/** Uses the shared cache where there is one, and this process's own otherwise, since cancelling must work without Redis. */
export function sharedOrLocal(shared: () => SharedCache | undefined, nowMs: () => number): SharedCache {
  const local = localCache(nowMs);
  let shunnedUntilMs = 0;
  const use = <T>(work: (sharedCache: SharedCache) => Promise<T>): Promise<T> =>
    work((nowMs() < shunnedUntilMs ? undefined : shared()) ?? local).catch(() => {
      shunnedUntilMs = nowMs() + SHUN_MS;
      return work(local);
    });
  return {
    take: (...call) => use((sharedCache) => sharedCache.take(...call)),
    get: (name) => use((sharedCache) => sharedCache.get(name)),
    set: (...call) => use((sharedCache) => sharedCache.set(...call)),
  };
}
