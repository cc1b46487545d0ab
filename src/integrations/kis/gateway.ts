import { MINUTE_MS } from '../../domain/dates.js';
import { digestOf } from '../../domain/digest.js';
import { InputError, messageOf } from '../../domain/errors.js';
import { awaitRateLimit, checkedAddress, type HttpContext, type HttpReply } from '../../platform/http/context.js';
import type { SharedCache } from '../../ports/event-bus.js';
import { type Answer, answerOf, JSON_TYPE } from './envelope.js';
import { HEADER_SAFE, kisTokens, type Login } from './token.js';

/** Requests do not arrive as evenly as they leave. */
const MARGIN = 1.1;
const GIVE_WAY_MS = 250;
/** What a key gets in its first three days, which nothing but a throttled call shows. */
const NEW_KEY_PER_SECOND = 3;
const SLOW_FOR_MS = 10 * MINUTE_MS;

export interface RateLimiter {
  /** The time that one request takes up, on average. */
  spacingMs: number;
  /** False if no turn comes by `byMs`. */
  wait(urgent: boolean, byMs: number): Promise<boolean>;
  /** KIS has throttled a call, so every process keeps to a new key's rate for a while. */
  slowDown(): Promise<unknown>;
}

/** KIS counts by the second. At one a second nothing can be set aside, so the rest give way while an urgent call waits. */
function kisRateLimiter(http: HttpContext, name: string, requestsPerMinute: number, adapts: boolean): RateLimiter {
  const { sharedCache } = http;
  const limit = Math.floor(requestsPerMinute / 60);
  const spacingMs = (MARGIN * MINUTE_MS) / requestsPerMinute;
  const rate = { name: `${name}:rate`, limit, windowMs: Math.round(limit * spacingMs) };
  const flag = `${name}:urgent`;
  const taking = (take: SharedCache['take']): HttpContext => ({ ...http, sharedCache: { ...sharedCache, take } });

  const pressing = taking(async (...call) => {
    const waitMs = await sharedCache.take(...call);
    if (waitMs > 0) await sharedCache.set(flag, '1', waitMs + GIVE_WAY_MS);
    return waitMs;
  });
  const givingWay = taking(async (...call) =>
    (await sharedCache.get(flag)) === null ? sharedCache.take(...call) : GIVE_WAY_MS,
  );
  const slow = { name: `${name}:slow-rate`, limit: 1, windowMs: Math.round((MARGIN * 1000) / NEW_KEY_PER_SECOND) };
  const slowFlag = `${name}:slow`;
  return {
    spacingMs,
    async wait(urgent, byMs): Promise<boolean> {
      const isSlow = adapts && (await sharedCache.get(slowFlag)) !== null;
      return awaitRateLimit(urgent ? pressing : givingWay, isSlow ? slow : rate, byMs);
    },
    slowDown: () => sharedCache.set(slowFlag, '1', SLOW_FOR_MS),
  };
}

/** Equal reads queue behind the one that is under way and share the next, so nobody gets data from before their call. */
export function sharing<T>(): (key: string, read: () => Promise<T>) => Promise<T> {
  const queued = new Map<string, Promise<T>>();
  const latest = new Map<string, Promise<void>>();
  return (key, read) => {
    const waiting = queued.get(key);
    if (waiting !== undefined) return waiting;
    const result = (latest.get(key) ?? Promise.resolve()).then(() => {
      queued.delete(key);
      return read();
    });
    const leave = (): void => void (latest.get(key) === ended && latest.delete(key));
    const ended = result.then(leave, leave);
    queued.set(key, result);
    latest.set(key, ended);
    return result;
  };
}

const REAL = { address: 'https://openapi.koreainvestment.com:9443', requestsPerMinute: 18 * 60 };
const PAPER = { address: 'https://openapivts.koreainvestment.com:29443', requestsPerMinute: 60 };

export interface KisOptions {
  real: boolean;
  baseUrl: string | null;
  timeoutMs: number;
  /** Null: the published limit. */
  requestsPerMinute: number | null;
}

export interface KisCall {
  /** Under `/uapi/domestic-stock/v1/`. */
  path: string;
  /** The real server's. The paper server has V in place of a first T. */
  trId: string;
  params: Record<string, string>;
  /** Goes ahead of other calls that wait for a turn. */
  urgent?: boolean;
}

export interface Gateway {
  name: string;
  spacingMs: number;
  /** One request at most, begun by `byMs`; null if it got no turn. Rejects only for want of a token, with none sent. */
  exchange(method: 'GET' | 'POST', call: KisCall, byMs: number, continued?: boolean): Promise<Page | null>;
  /** KIS's time by the `Date` of its latest reply, which is cut to the second; ours until there is one. */
  time(): { nowMs: number; ageMs: number };
}

export type Page = Answer & { hasMore: boolean };

function keyFrom(env: HttpContext['env'], name: string): string {
  const key = env[name]?.trim() ?? '';
  if (HEADER_SAFE.test(key)) return key;
  const fault = key === '' ? 'is not set' : 'holds a space or a character that no key has';
  throw new InputError(`${name} ${fault}. Copy it from KIS Developers into .env or the environment.`);
}

function loginOf({ real, baseUrl, timeoutMs }: KisOptions, env: HttpContext['env']): Login {
  const address = checkedAddress(baseUrl ?? (real ? REAL : PAPER).address, { liveHost: REAL.address, live: real });
  const [appKey, appSecret] = [keyFrom(env, 'KIS_APP_KEY'), keyFrom(env, 'KIS_APP_SECRET')];
  return { address, appKey, appSecret, timeoutMs, name: `kis:${digestOf([address, appKey], 24)}` };
}

export function kisGateway(options: KisOptions, http: HttpContext): Gateway {
  const login = loginOf(options, http.env);
  const { name, address, appKey, appSecret, timeoutMs } = login;
  const tokens = kisTokens(login, http);
  const perMinute = options.requestsPerMinute ?? (options.real ? REAL : PAPER).requestsPerMinute;
  const rateLimiter = kisRateLimiter(http, name, perMinute, options.real && options.requestsPerMinute === null);
  let heard = { askedAtMs: Number.NEGATIVE_INFINITY, aheadMs: 0 };

  function hear({ headers }: HttpReply, askedAtMs: number): void {
    const aheadMs = Date.parse(headers.date ?? '') - http.nowMs();
    if (askedAtMs >= heard.askedAtMs) heard = { askedAtMs, aheadMs: Number.isNaN(aheadMs) ? heard.aheadMs : aheadMs };
  }

  return {
    name,
    spacingMs: rateLimiter.spacingMs,
    time: () => ({ nowMs: http.nowMs() + heard.aheadMs, ageMs: http.nowMs() - heard.askedAtMs }),
    async exchange(method, { path, trId, params, urgent = false }, byMs, continued = false): Promise<Page | null> {
      const token = await tokens.get();
      if (!(await rateLimiter.wait(urgent, byMs))) return null;
      const url = `${address}/uapi/domestic-stock/v1/${path}`;
      const content =
        method === 'GET' ? { url: `${url}?${new URLSearchParams(params)}` } : { url, body: JSON.stringify(params) };
      const headers = {
        'content-type': JSON_TYPE,
        authorization: `Bearer ${token.text}`,
        appkey: appKey,
        appsecret: appSecret,
        tr_id: options.real || !trId.startsWith('T') ? trId : `V${trId.slice(1)}`,
        custtype: 'P',
        tr_cont: continued ? 'N' : '',
      };
      const askedAtMs = http.nowMs();
      if (askedAtMs > byMs) return null;
      try {
        const reply = await http.send({ method, headers, timeoutMs, ...content });
        const answer = answerOf(reply, [token.text, appKey, appSecret]);
        // A proxy's error page bears the proxy's time.
        if (answer.kind !== 'unclear') hear(reply, askedAtMs);
        if (answer.kind === 'throttled') await rateLimiter.slowDown();
        if (answer.kind === 'stale') tokens.drop(token);
        return { ...answer, hasMore: reply.headers.tr_cont === 'F' || reply.headers.tr_cont === 'M' };
      } catch (error) {
        return { kind: 'unclear', code: '', words: messageOf(error), body: {}, hasMore: false };
      }
    },
  };
}
