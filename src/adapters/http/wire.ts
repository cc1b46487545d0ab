import type { Commons } from '../../ports/commons.js';
import type { Documents } from '../../ports/store.js';

export interface HttpRequest {
  method: 'GET' | 'POST' | 'DELETE';
  url: string;
  headers: Record<string, string>;
  body?: string;
  timeoutMs: number;
  /** A lower cap on the reply than the usual one. */
  maxMb?: number;
}

export interface HttpReply {
  status: number;
  /** By their names in lower case. */
  headers: Record<string, string>;
  text: string;
  /** For a body that may not be UTF-8. */
  bytes?: Buffer;
}

/** All that a client of an outside service has of the world, so that a simulation can stand in for the world. */
export interface Wire {
  /** One request: no retry, no redirect. Rejects, with a message that holds no header, when no whole reply comes. */
  send(request: HttpRequest): Promise<HttpReply>;
  nowMs(): number;
  sleep(ms: number): Promise<void>;
  /** Never rejects: without Redis it is this process's own. */
  commons: Commons;
  documents: Documents;
  env: Record<string, string | undefined>;
}

/** Waits for a turn under a shared rate limit. Resolves to false, with no turn used, if none comes by `byMs`. */
export async function awaitTurn(
  { commons, nowMs, sleep }: Wire,
  { name, limit, windowMs }: { name: string; limit: number; windowMs: number },
  byMs: number,
): Promise<boolean> {
  for (;;) {
    const waitMs = await commons.take(name, limit, windowMs);
    if (nowMs() + waitMs > byMs) return false;
    if (waitMs === 0) return true;
    await sleep(waitMs);
  }
}
