import { createCipheriv, createDecipheriv, createHmac, randomBytes } from 'node:crypto';
import { DAY_MS, MINUTE_MS } from '../../domain/dates.js';
import { InputError, messageOf, UnavailableError } from '../../domain/errors.js';
import type { HttpContext, HttpReply } from '../../platform/http/context.js';
import { answerOf, type Body, JSON_TYPE } from './envelope.js';

interface Expiring {
  untilMs: number;
}

/** One value, encrypted: in the shared cache for other workers, and in the store for when Redis is down or has restarted. */
export interface Vault<T extends Expiring> {
  /** The first copy that is unexpired and that `wanted` takes. */
  read(wanted?: (value: T) => boolean): Promise<T | null>;
  write(value: T): Promise<void>;
}

const CIPHER = 'aes-256-gcm';
const IV_BYTES = 12;
const TAG_BYTES = 16;

function vault<T extends Expiring>(
  { sharedCache, documents, nowMs }: HttpContext,
  name: string,
  secret: string,
): Vault<T> {
  const key = (): Buffer => createHmac('sha256', secret).update(name).digest();

  function seal(value: T): string {
    const iv = randomBytes(IV_BYTES);
    const cipher = createCipheriv(CIPHER, key(), iv);
    const parts = [iv, cipher.update(JSON.stringify(value)), cipher.final(), cipher.getAuthTag()];
    return Buffer.concat(parts).toString('base64');
  }

  function unseal(sealed: string | null | undefined): T | null {
    if (!sealed) return null;
    try {
      const bytes = Buffer.from(sealed, 'base64');
      const cipher = createDecipheriv(CIPHER, key(), bytes.subarray(0, IV_BYTES), { authTagLength: TAG_BYTES });
      cipher.setAuthTag(bytes.subarray(-TAG_BYTES));
      const text = Buffer.concat([cipher.update(bytes.subarray(IV_BYTES, -TAG_BYTES)), cipher.final()]).toString();
      const value: T = JSON.parse(text);
      return value.untilMs > nowMs() ? value : null;
    } catch {
      return null; // Sealed with another secret.
    }
  }

  const share = (sealed: string, { untilMs }: T): Promise<void> =>
    sharedCache.set(name, sealed, Math.max(1, untilMs - nowMs()));

  // The store's copy is a spare, so trouble with the store must not stop a cancel.
  return {
    async read(wanted = () => true): Promise<T | null> {
      const shared = unseal(await sharedCache.get(name));
      if (shared !== null && wanted(shared)) return shared;
      const spare = await documents.get<{ sealed: string }>(name).catch(() => null);
      const stored = unseal(spare?.sealed);
      if (spare === null || stored === null || !wanted(stored)) return null;
      await share(spare.sealed, stored);
      return stored;
    },
    async write(value): Promise<void> {
      const sealed = seal(value);
      await share(sealed, value);
      await documents.transact((access) => access.set(name, { sealed })).catch(() => {});
    },
  };
}

export interface Login {
  address: string;
  appKey: string;
  appSecret: string;
  /** The start of every shared name. It gives away nothing of the key. */
  name: string;
  timeoutMs: number;
}

export interface Token {
  text: string;
  askedAtMs: number;
  untilMs: number;
}

export interface Tokens {
  get(): Promise<Token>;
  /** KIS no longer takes it. */
  drop(token: Token): void;
}

interface Failure {
  message: string;
  /** `early`: someone else has asked within the minute. */
  cause: 'keys' | 'early' | 'outage';
}

const TOO_EARLY = 'EGW00133';
export const HEADER_SAFE = /^[\x21-\x7e]+$/;
const POLL_MS = 100;
/** Time for whoever has got a token to store it. */
const STORING_MS = 2000;
const RENEW_EARLY_MS = 5 * MINUTE_MS;

const outage = (why: string): string => `KIS gave no token (${why}). It issues one a minute, so try again in a minute.`;
const errorOf = ({ message, cause }: Failure): Error =>
  cause === 'keys' ? new InputError(message) : new UnavailableError('kis_token', message);

/** A repeated request gets the earlier token, whose end only the stated time tells. That time is on KIS's clock. */
function lifeMs(body: Body, { headers }: HttpReply): number {
  const endMs = Date.parse(`${String(body.access_token_token_expired).replace(' ', 'T')}+09:00`);
  const lives = [endMs - Date.parse(headers.date ?? ''), Number(body.expires_in) * 1000, DAY_MS];
  const life = Math.min(...lives.filter((ms) => ms > 0));
  return Math.max(life / 2, life - RENEW_EARLY_MS);
}

async function issue({ address, appKey, appSecret, timeoutMs }: Login, http: HttpContext): Promise<Token | Failure> {
  const askedAtMs = http.nowMs();
  let reply: HttpReply;
  try {
    reply = await http.send({
      method: 'POST',
      url: `${address}/oauth2/tokenP`,
      headers: { 'content-type': JSON_TYPE },
      body: JSON.stringify({ grant_type: 'client_credentials', appkey: appKey, appsecret: appSecret }),
      timeoutMs,
    });
  } catch (error) {
    return { cause: 'outage', message: outage(messageOf(error)) };
  }
  const { kind, code, words, body } = answerOf(reply, [appKey, appSecret]);
  const text = body.access_token;
  if (typeof text === 'string' && HEADER_SAFE.test(text)) {
    return { text, askedAtMs, untilMs: askedAtMs + lifeMs(body, reply) };
  }
  if (code === TOO_EARLY) return { cause: 'early', message: outage(words) };
  if (code === '' || kind === 'throttled' || reply.status >= 500) return { cause: 'outage', message: outage(words) };
  const cure = 'Check KIS_APP_KEY and KIS_APP_SECRET: a paper account and a real one each have their own pair.';
  return { cause: 'keys', message: `KIS refused the keys (${words}). ${cure}` };
}

/** KIS issues one token a minute and notifies the owner of each, so one worker asks and all use what it gets. */
export function kisTokens(login: Login, http: HttpContext): Tokens {
  const { nowMs, sleep, sharedCache } = http;
  const tokens = vault<Token>(http, `${login.name}:token`, login.appSecret);
  const failures = vault<Failure & { untilMs: number }>(http, `${login.name}:failure`, login.appSecret);
  let held: Token | null = null;
  let pending: Promise<Token> | null = null;
  let droppedAskedAtMs = Number.NEGATIVE_INFINITY;
  const stored = (): Promise<Token | null> => tokens.read(({ askedAtMs }) => askedAtMs > droppedAskedAtMs);

  async function ask(): Promise<Token> {
    const untilMs = nowMs() + MINUTE_MS;
    const result = await issue(login, http);
    if ('text' in result) return tokens.write(result).then(() => result);
    // Without Redis there is no lock between processes, and the one that won may be about to store its token.
    for (let waitedMs = 0; result.cause === 'early' && waitedMs < STORING_MS; waitedMs += POLL_MS) {
      await sleep(POLL_MS);
      const token = await stored();
      if (token !== null) return token;
    }
    await failures.write({ ...result, untilMs });
    throw errorOf(result);
  }

  async function obtain(): Promise<Token> {
    const patienceMs = login.timeoutMs + STORING_MS;
    const byMs = nowMs() + patienceMs;
    for (;;) {
      const token = await stored();
      if (token !== null) return token;
      const failure = await failures.read();
      if (failure !== null) throw errorOf(failure);
      if (nowMs() < droppedAskedAtMs + MINUTE_MS) {
        throw errorOf({ cause: 'early', message: outage('it no longer takes the one that it has just issued') });
      }
      const waitMs = await sharedCache.take(`${login.name}:issue`, 1, MINUTE_MS);
      if (waitMs === 0) return ask();
      const sinceAskedMs = MINUTE_MS - waitMs; // By the process that has this minute's turn.
      if (nowMs() > byMs || sinceAskedMs > patienceMs) {
        throw errorOf({ cause: 'early', message: outage('another process asked for one and left none') });
      }
      await sleep(POLL_MS);
    }
  }

  return {
    async get(): Promise<Token> {
      if (held !== null && held.untilMs > nowMs() && held.askedAtMs > droppedAskedAtMs) return held;
      pending ??= obtain().finally(() => {
        pending = null;
      });
      held = await pending;
      return held;
    },
    drop({ askedAtMs }): void {
      droppedAskedAtMs = Math.max(droppedAskedAtMs, askedAtMs);
    },
  };
}
