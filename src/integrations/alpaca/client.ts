import type * as z from 'zod';
import { MINUTE_MS } from '../../domain/dates.js';
import { digestOf } from '../../domain/digest.js';
import { BullpenError, InputError, messageOf, UnavailableError } from '../../domain/errors.js';
import { plainLine, shorten } from '../../domain/text.js';
import {
  awaitRateLimit,
  checkedAddress,
  type HttpContext,
  type HttpReply,
  type HttpRequest,
  hostnameOf,
  retryAfterMs,
} from '../../platform/http/context.js';
import { jsonIn } from '../../platform/json.js';

const LIVE = 'https://api.alpaca.markets';
const PAPER = 'https://paper-api.alpaca.markets';
const DATA = 'https://data.alpaca.markets';
const TRADING_HOSTS = [LIVE, PAPER].map(hostnameOf);

export const KEY_NAMES = 'APCA_API_KEY_ID and APCA_API_SECRET_KEY';

export interface Place {
  live: boolean;
  baseUrl: string | null;
}

interface Access {
  trading: string;
  data: string;
  keyId: string;
  secret: string;
  /** Names the key's rate limits without giving the key away. */
  tag: string;
}

function hostsOf({ live, baseUrl }: Place): Pick<Access, 'trading' | 'data'> {
  if (baseUrl === null) return { trading: live ? LIVE : PAPER, data: DATA };
  // Every path begins with its own version.
  const trading = checkedAddress(baseUrl, { liveHost: LIVE, live }).replace(/\/v2$/, '');
  return { trading, data: TRADING_HOSTS.includes(hostnameOf(trading)) ? DATA : trading };
}

function accessTo(place: Place, env: HttpContext['env']): Access {
  const hosts = hostsOf(place);
  const keyId = env.APCA_API_KEY_ID?.trim() || env.ALPACA_API_KEY?.trim();
  const secret = env.APCA_API_SECRET_KEY?.trim() || env.ALPACA_SECRET_KEY?.trim();
  if (!keyId || !secret) throw new InputError(`Alpaca needs your API keys. Set ${KEY_NAMES}.`);
  if (/[^!-~]/.test(keyId + secret)) {
    throw new InputError(`An Alpaca key holds a character that no key has. Copy ${KEY_NAMES} again.`);
  }
  return { ...hosts, keyId, secret, tag: digestOf([hosts.trading, keyId]) };
}

const PUBLISHED_LIMIT = 200;
const READ_SHARE = 0.75;
const PROMPT_MS = 50;
const BACKOFF_MS = [200, 400, 800];

interface AlpacaOptions extends Place {
  timeoutMs: number;
  /** For trading and for market data, each. Null: the published limit. */
  requestsPerMinute: number | null;
}

/** A `read` leaves part of the trading limit to orders and cancels, and a `cancel` goes even without a turn. */
export type Lane = 'read' | 'order' | 'cancel' | 'data';

export interface Call {
  lane: Lane;
  path: string;
  query?: Record<string, string>;
}

export interface Answer extends Omit<HttpReply, 'text'> {
  path: string;
  /** Undefined when the body is not JSON. */
  json: unknown;
  /** The message of an error in Alpaca's own format, as one plain line. */
  words: string | null;
}

export interface AlpacaClient {
  /** False when no turn under the shared rate limit comes by `byMs`. */
  turn(lane: Lane, byMs: number): Promise<boolean>;
  /** One request, for which the caller has a turn. Rejects only when no reply comes. */
  send(method: HttpRequest['method'], call: Call, body?: object): Promise<Answer>;
  /** A GET, tried again while Alpaca is busy or silent. Any other status is the caller's to judge, as by `parsed`. */
  ask(call: Call): Promise<Answer>;
  read<T>(call: Call, schema: z.ZodType<T>): Promise<T>;
  /** How far Alpaca's clock is ahead of ours, set by whoever reads it. A 429 names its end on that clock. */
  aheadMs: number;
}

/** Unlike `toSymbol` it takes anything, since an account may hold options and coins. */
export const fromAlpacaSymbol = (symbol: string): string => plainLine(symbol).replace('.', '-');

const unavailable = (message: string): UnavailableError => new UnavailableError('alpaca_unavailable', message);
const isBusy = ({ status }: Answer): boolean => status === 429 || status >= 500;
export const refusesKeys = ({ status, words }: Answer): boolean =>
  status === 401 || (status === 403 && /^forbidden/i.test(words ?? ''));

export function failureOf(answer: Answer): BullpenError {
  const { status, words, path, headers } = answer;
  if (refusesKeys(answer)) {
    return new InputError(`Alpaca refused the keys. Check ${KEY_NAMES}: paper and live accounts have different keys.`);
  }
  if (status >= 300 && status < 400) {
    return new InputError('The Alpaca address redirects, and keys never follow a redirect. Correct baseUrl.');
  }
  const id = /^[\w-]{1,64}$/.exec(headers['x-request-id'] ?? '');
  const said = `Alpaca answered ${path} with HTTP ${status}${words ? `: ${words}` : ''}${id ? ` (request ${id[0]})` : ''}.`;
  return isBusy(answer) || words === null ? unavailable(said) : new BullpenError('alpaca_refused', said);
}

export function parsed<T>(answer: Answer, schema: z.ZodType<T>): T {
  if (answer.status < 200 || answer.status >= 300) throw failureOf(answer);
  const result = schema.safeParse(answer.json);
  if (result.success) return result.data;
  const field = shorten(plainLine(result.error.issues[0]?.path.join('.') ?? ''), 60);
  throw unavailable(`Alpaca's reply to ${answer.path} cannot be read${field ? ` at ${field}` : ''}.`);
}

function answerOf({ status, headers, text }: HttpReply, path: string, { keyId, secret }: Access): Answer {
  const json = jsonIn(text);
  const message = (json as { message?: unknown } | null | undefined)?.message;
  const words =
    typeof message === 'string'
      ? shorten(plainLine(message.replaceAll(secret, '[key]').replaceAll(keyId, '[key]')), 300)
      : null;
  return { status, headers, path, json, words };
}

/** What a 429 asks for. More than a window can only be a difference between clocks. */
function askedWaitMs({ status, headers }: Answer, alpacaNowMs: number): number {
  const waitMs = retryAfterMs(headers, alpacaNowMs) || Number(headers['x-ratelimit-reset']) * 1000 - alpacaNowMs;
  return status === 429 && waitMs <= MINUTE_MS + 1000 ? waitMs : 0;
}

export function alpacaClient(options: AlpacaOptions, http: HttpContext): AlpacaClient {
  let known: Access | undefined;
  const access = (): Access => {
    known ??= accessTo(options, http.env);
    return known;
  };
  const perMinute = options.requestsPerMinute ?? PUBLISHED_LIMIT;

  async function turn(lane: Lane, byMs: number): Promise<boolean> {
    const name = `alpaca:${lane === 'data' ? 'data' : 'trading'}:${access().tag}`;
    const limit = lane === 'read' ? Math.floor(perMinute * READ_SHARE) : perMinute;
    const rate = { name, limit, windowMs: MINUTE_MS };
    if (lane !== 'cancel') return awaitRateLimit(http, rate, byMs);
    await awaitRateLimit(http, rate, http.nowMs() + PROMPT_MS);
    return true;
  }

  async function send(method: HttpRequest['method'], { lane, path, query }: Call, body?: object): Promise<Answer> {
    const { data, trading, keyId, secret } = access();
    const url = `${lane === 'data' ? data : trading}${path}${query ? `?${new URLSearchParams(query)}` : ''}`;
    const headers: HttpRequest['headers'] = { 'apca-api-key-id': keyId, 'apca-api-secret-key': secret };
    if (body) headers['content-type'] = 'application/json';
    try {
      const request = { method, url, headers, body: body && JSON.stringify(body), timeoutMs: options.timeoutMs };
      return answerOf(await http.send(request), path, access());
    } catch (error) {
      throw unavailable(`Alpaca did not answer ${path} (${messageOf(error)}).`);
    }
  }

  async function ask(call: Call): Promise<Answer> {
    const byMs = http.nowMs() + options.timeoutMs;
    for (let attempt = 0; await turn(call.lane, byMs); attempt++) {
      const answer = await send('GET', call).catch((error: Error) => error);
      const silent = answer instanceof Error;
      if (!silent && !isBusy(answer)) return answer;
      const askedMs = silent ? 0 : askedWaitMs(answer, http.nowMs() + client.aheadMs);
      const waitMs = Math.max(askedMs, BACKOFF_MS[attempt] ?? Number.POSITIVE_INFINITY);
      if (http.nowMs() + waitMs >= byMs) throw silent ? answer : failureOf(answer);
      await http.sleep(waitMs);
    }
    throw unavailable(`Alpaca's limit of ${perMinute} requests a minute leaves no room for ${call.path} just now.`);
  }

  const client: AlpacaClient = {
    turn,
    send,
    ask,
    read: async (call, schema) => parsed(await ask(call), schema),
    aheadMs: 0,
  };
  return client;
}
