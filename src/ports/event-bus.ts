import type { LiveItem, LiveMode } from '../domain/runs/stream.js';

/** The fast, shared side of the kill switch. A call rejects with an `UnavailableError` when it cannot be reached. */
export interface EventBus {
  sharedCache: SharedCache;
  live: Live;
  isKilled(): Promise<boolean>;
  setKilled(killed: boolean): Promise<void>;
  /** Tells every listener that something about a run has changed in the store. */
  announce(notice: Notice): Promise<void>;
  /** Resolves, once listening, to the function that stops it. Listening goes on across a server restart. */
  listen(listener: (notice: Notice) => void, only?: Notice['kind']): Promise<() => void>;
  close(): Promise<void>;
}

/** What a run shows of itself and does not store. Only `listen` can fail. */
export interface Live {
  send(item: LiveItem): void;
  hasListener(mode: LiveMode): Promise<boolean>;
  listen(mode: LiveMode, hear: (item: LiveItem) => void): Promise<() => void>;
}

/** A nudge, which may be lost: the store holds the facts. `stopped` follows a kill or a cancel. */
export interface Notice {
  kind: 'progress' | 'stopped';
  runId: string | null;
}

/** What all workers share about an outside service: its rate limits and its tokens. Any of it may be forgotten. */
export interface SharedCache {
  /** Counts one use if there were fewer than `limit` in the last `windowMs`, and gives 0. Otherwise, the ms to wait. */
  take(name: string, limit: number, windowMs: number): Promise<number>;
  get(name: string): Promise<string | null>;
  set(name: string, value: string, ttlMs: number): Promise<void>;
}
