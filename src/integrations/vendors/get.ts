import { isIP } from 'node:net';
import type * as z from 'zod';
import { BullpenError, messageOf, UnavailableError } from '../../domain/errors.js';
import { plainLine, shorten } from '../../domain/text.js';
import {
  awaitRateLimit,
  type HttpContext,
  type HttpReply,
  hostnameOf,
  retryAfterMs,
} from '../../platform/http/context.js';
import { OVERSIZED } from '../../platform/http/send.js';
import { jsonIn } from '../../platform/json.js';

export const USER_AGENT = 'Mozilla/5.0 (compatible; bullpen)';
export const TIMEOUT_MS = 20_000;
/** No request begins later than this after the first. */
const PATIENCE_MS = 30_000;
const BACKOFF_MS = [250, 1000, 3000];
const MAX_REDIRECTS = 3;
const FAILURE_KEEPS_MS = 10_000;
const UNREACHABLE = /\b(ENOTFOUND|EAI_AGAIN|ECONNREFUSED|E(NET|HOST)UNREACH|ETIMEDOUT|UND_ERR_CONNECT_TIMEOUT)\b/;

/** A service that takes no key. */
export interface Site {
  /** As a message names it. */
  label: string;
  userAgent: string;
  maxMb: number;
  /** It is sent to the first address alone, and never after a redirect. */
  cookie?: string;
  rate?: Parameters<typeof awaitRateLimit>[1];
}

const unavailable = (message: string): UnavailableError => new UnavailableError('vendor_unavailable', message);

/** The `offline` error for a failure to connect at all, and undefined for any other. */
export function offline(label: string, error: unknown): UnavailableError | undefined {
  const cause = UNREACHABLE.exec(messageOf(error))?.[0];
  if (cause === undefined) return undefined;
  return new UnavailableError('offline', `${label} cannot be reached (${cause}). Check the network connection.`);
}

async function sendOnce(http: HttpContext, site: Site, url: string, byMs: number): Promise<HttpReply | string> {
  const { label, userAgent, maxMb, rate, cookie } = site;
  if (rate && !(await awaitRateLimit(http, rate, byMs))) return 'its rate limit left no turn';
  try {
    return await http.send({
      method: 'GET',
      url,
      headers: { 'user-agent': userAgent, ...(cookie && { cookie }) },
      timeoutMs: TIMEOUT_MS,
      maxMb,
    });
  } catch (error) {
    if (error instanceof BullpenError && error.code === OVERSIZED) {
      throw new BullpenError(OVERSIZED, `${label} sent a reply of over ${maxMb} MB. Check its address.`);
    }
    const unreachable = offline(label, error);
    if (unreachable) throw unreachable;
    return messageOf(error);
  }
}

async function sendWithRetry(http: HttpContext, site: Site, url: string, byMs: number): Promise<HttpReply> {
  for (let attempt = 0; ; attempt++) {
    const reply = await sendOnce(http, site, url, byMs);
    const silent = typeof reply === 'string';
    if (!silent && reply.status !== 429 && reply.status < 500) return reply;
    const askedMs = silent ? 0 : (retryAfterMs(reply.headers, http.nowMs()) ?? 0);
    const waitMs = Math.max(askedMs, BACKOFF_MS[attempt] ?? Number.POSITIVE_INFINITY);
    if (http.nowMs() + waitMs > byMs) {
      const when = askedMs > 0 ? `in ${Math.ceil(askedMs / 1000)} s` : 'later';
      throw unavailable(
        `${site.label} is busy or down (${silent ? reply : `HTTP ${reply.status}`}). Try again ${when}.`,
      );
    }
    await http.sleep(waitMs);
  }
}

/** Another site must not be able to steer a request to a service on this machine or at a bare address. */
function redirected({ label }: Site, from: string, location: string): string {
  const to = URL.canParse(location, from) ? new URL(location, from) : undefined;
  if (to !== undefined && /^https?:$/.test(to.protocol)) {
    const name = hostnameOf(to.href);
    const isNamed = name.includes('.') && isIP(name) === 0 && !name.endsWith('.localhost');
    if (isNamed || to.host === new URL(from).host) return to.href;
  }
  throw new BullpenError('vendor_refused', `${label} redirects to no public host name. Check its address.`);
}

/** A GET, tried again while the site is busy or silent. Any other status is the caller's to judge, as by `accepted`. */
export async function get(http: HttpContext, site: Site, address: string): Promise<HttpReply> {
  const byMs = http.nowMs() + PATIENCE_MS;
  let url = address;
  for (let hops = 0; hops <= MAX_REDIRECTS; hops++) {
    const reply = await sendWithRetry(http, hops === 0 ? site : { ...site, cookie: undefined }, url, byMs);
    const { location } = reply.headers;
    if (reply.status < 300 || reply.status >= 400 || location === undefined) return reply;
    url = redirected(site, url, location);
  }
  throw new BullpenError('vendor_refused', `${site.label} redirects over ${MAX_REDIRECTS} times. Check its address.`);
}

export function accepted(reply: HttpReply, { label }: Site): HttpReply {
  if (reply.status === 200) return reply;
  throw new BullpenError(
    'vendor_refused',
    `${label} answered HTTP ${reply.status}. Check its address, or use another source.`,
  );
}

/** Sites send their error and consent pages with status 200. */
export const unreadable = (label: string, what: string): UnavailableError =>
  unavailable(`${label} sent ${what}. Try again later, and check its address if this lasts.`);

export function readJson<T>(text: string, schema: z.ZodType<T>, label: string): T {
  const json = jsonIn(text);
  if (json === undefined) throw unreadable(label, /^\s*</.test(text) ? 'a web page in place of data' : 'no whole JSON');
  const result = schema.safeParse(json);
  if (result.success) return result.data;
  const field = shorten(plainLine(result.error.issues[0]?.path.join('.') ?? ''), 60);
  throw unreadable(label, `a reply that cannot be read${field ? ` at ${field}` : ''}`);
}

/** One download for all who ask within `keepMs`. A failure is kept briefly, so that each stock does not sit it out. */
export function shared<T>({ nowMs }: HttpContext, keepMs: number, load: () => Promise<T>): () => Promise<T> {
  let result: Promise<T> | undefined;
  let untilMs = 0;
  const keep = (ms: number) => (): void => {
    untilMs = nowMs() + ms;
  };
  return () => {
    if (result === undefined || nowMs() >= untilMs) {
      untilMs = Number.POSITIVE_INFINITY;
      result = load();
      result.then(keep(keepMs), keep(FAILURE_KEEPS_MS));
    }
    return result;
  };
}
