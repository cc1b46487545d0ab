import { InputError } from '../../domain/errors.js';
import type { SharedCache } from '../../ports/event-bus.js';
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
export interface HttpContext {
  /** One request: no retry, no redirect. Rejects, with a message that holds no header, when no whole reply comes. */
  send(request: HttpRequest): Promise<HttpReply>;
  nowMs(): number;
  sleep(ms: number): Promise<void>;
  /** Never rejects: without Redis it is this process's own. */
  sharedCache: SharedCache;
  documents: Documents;
  env: Record<string, string | undefined>;
}

/** Waits for a turn under a shared rate limit. Resolves to false, with no turn used, if none comes by `byMs`. */
export async function awaitRateLimit(
  { sharedCache, nowMs, sleep }: HttpContext,
  { name, limit, windowMs }: { name: string; limit: number; windowMs: number },
  byMs: number,
): Promise<boolean> {
  for (;;) {
    const waitMs = await sharedCache.take(name, limit, windowMs);
    if (nowMs() + waitMs > byMs) return false;
    if (waitMs === 0) return true;
    await sleep(waitMs);
  }
}

const LOOPBACK = /^(localhost|127(\.\d+){3}|\[::1\])$/;

/** A final dot spells the same host. */
export const hostnameOf = (address: string): string => new URL(address).hostname.replace(/\.$/, '');

/** Whether a secret sent there is encrypted or stays on this machine. */
export function keepsSecrets(address: string): boolean {
  const { protocol } = new URL(address);
  return protocol === 'https:' || (protocol === 'http:' && LOOPBACK.test(hostnameOf(address)));
}

/** An address that a broker's keys may go to, without its final slash. `liveHost` is a whole address too. */
export function checkedAddress(baseUrl: string, { liveHost, live }: { liveHost: string; live: boolean }): string {
  const hostname = hostnameOf(baseUrl);
  if (!live && hostname === hostnameOf(liveHost)) {
    throw new InputError(
      `baseUrl names ${hostname}, which trades real money. Remove baseUrl, or set broker.live to true if you mean it.`,
    );
  }
  if (!keepsSecrets(baseUrl)) {
    throw new InputError(`baseUrl would send your keys to ${hostname} unencrypted. Use an https address.`);
  }
  return baseUrl.replace(/\/+$/, '');
}

/** A body's bytes, counted as they arrive and after any decompression. Null, having hung up, once they pass the cap. */
export async function readCapped({ headers, body }: Response, maxBytes: number): Promise<Buffer | null> {
  const stated = Number(headers.get('content-length'));
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > maxBytes || stated > maxBytes) return null;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

/** A count that a server wrote, as a number or as text. Undefined for anything else, a negative one included. */
export const countIn = (given: unknown): number | undefined =>
  /^\d+(\.\d+)?$/.test(String(given)) ? Number(given) : undefined;

export function secondsAsMs(given: unknown): number | undefined {
  const seconds = countIn(given);
  return seconds === undefined ? undefined : seconds * 1000;
}

/** The wait that `Retry-After` asks for, if any. It holds seconds or a date, which is on the server's clock. */
export function retryAfterMs(headers: Record<string, string>, nowMs: number): number | undefined {
  const asked = headers['retry-after'] ?? '';
  // Date.parse finds a date in almost anything, "-1" included.
  if (!/\d\d:\d\d:\d\d/.test(asked)) return secondsAsMs(asked);
  const waitMs = Date.parse(asked) - (Date.parse(headers.date ?? '') || nowMs);
  return Number.isNaN(waitMs) ? undefined : Math.max(0, waitMs);
}
