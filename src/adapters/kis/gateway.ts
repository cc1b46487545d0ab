import { digestOf } from '../../domain/digest.js';
import { InputError, messageOf } from '../../domain/errors.js';
import { checkedAddress } from '../http/address.js';
import type { HttpReply, Wire } from '../http/wire.js';
import { type Answer, answerOf, JSON_TYPE } from './envelope.js';
import { HEADER_SAFE, kisTokens, type Login } from './token.js';
import { kisTurns } from './turns.js';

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

function keyFrom(env: Wire['env'], name: string): string {
  const key = env[name]?.trim() ?? '';
  if (HEADER_SAFE.test(key)) return key;
  const fault = key === '' ? 'is not set' : 'holds a space or a character that no key has';
  throw new InputError(`${name} ${fault}. Copy it from KIS Developers into .env or the environment.`);
}

function loginOf({ real, baseUrl, timeoutMs }: KisOptions, env: Wire['env']): Login {
  const address = checkedAddress(baseUrl ?? (real ? REAL : PAPER).address, { liveHost: REAL.address, live: real });
  const [appKey, appSecret] = [keyFrom(env, 'KIS_APP_KEY'), keyFrom(env, 'KIS_APP_SECRET')];
  return { address, appKey, appSecret, timeoutMs, name: `kis:${digestOf([address, appKey], 24)}` };
}

export function kisGateway(options: KisOptions, wire: Wire): Gateway {
  const login = loginOf(options, wire.env);
  const { name, address, appKey, appSecret, timeoutMs } = login;
  const tokens = kisTokens(login, wire);
  const perMinute = options.requestsPerMinute ?? (options.real ? REAL : PAPER).requestsPerMinute;
  const turns = kisTurns(wire, name, perMinute, options.real && options.requestsPerMinute === null);
  let heard = { askedAtMs: Number.NEGATIVE_INFINITY, aheadMs: 0 };

  function hear({ headers }: HttpReply, askedAtMs: number): void {
    const aheadMs = Date.parse(headers.date ?? '') - wire.nowMs();
    if (askedAtMs >= heard.askedAtMs) heard = { askedAtMs, aheadMs: Number.isNaN(aheadMs) ? heard.aheadMs : aheadMs };
  }

  return {
    name,
    spacingMs: turns.spacingMs,
    time: () => ({ nowMs: wire.nowMs() + heard.aheadMs, ageMs: wire.nowMs() - heard.askedAtMs }),
    async exchange(method, { path, trId, params, urgent = false }, byMs, continued = false): Promise<Page | null> {
      const token = await tokens.get();
      if (!(await turns.wait(urgent, byMs))) return null;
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
      const askedAtMs = wire.nowMs();
      if (askedAtMs > byMs) return null;
      try {
        const reply = await wire.send({ method, headers, timeoutMs, ...content });
        const answer = answerOf(reply, [token.text, appKey, appSecret]);
        // A proxy's error page bears the proxy's time.
        if (answer.kind !== 'unclear') hear(reply, askedAtMs);
        if (answer.kind === 'throttled') await turns.slowDown();
        if (answer.kind === 'stale') tokens.drop(token);
        return { ...answer, hasMore: reply.headers.tr_cont === 'F' || reply.headers.tr_cont === 'M' };
      } catch (error) {
        return { kind: 'unclear', code: '', words: messageOf(error), body: {}, hasMore: false };
      }
    },
  };
}
