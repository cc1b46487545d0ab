import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { HttpContext, HttpReply, HttpRequest } from '../../../src/platform/http/context.js';
import { localCache } from '../../../src/platform/http/local-cache.js';
import { sendHttp } from '../../../src/platform/http/send.js';

export type FakeRequest = Omit<HttpRequest, 'timeoutMs'>;
export type CallKind =
  'submit' | 'cancel' | 'lookup' | 'statement' | 'quote' | 'clock' | 'activities' | 'announcements' | 'other';

/** An order in a fake's own books. It shares no code and no state with the ledger. */
export interface FakeOrder {
  /** As the adapter gives it in `brokerId`. */
  id: string;
  key: string | null;
  byHand: boolean;
  symbol: string;
  side: 'buy' | 'sell';
  quantity: number;
  /** For a stop, the price at which it fires. */
  limitPrice: number;
  /** A good-till-cancelled stop, which sells at the market once it has fired. */
  isStop?: boolean;
  changedAtMs?: number;
  filled: number;
  filledValue: number;
  state: 'open' | 'filled' | 'cancelled' | 'expired' | 'rejected';
  placedAtMs: number;
}

export interface FakeOptions {
  /** The broker's clock. By default it runs from 11:00 local time on 2025-05-16, so the latest completed day is 05-15. */
  nowMs?: () => number;
  cash?: number;
}

/** What both fakes offer, so that one test, the simulation and the chaos run can drive either. */
export interface FakeBroker {
  kind: 'alpaca' | 'kis';
  market: 'us' | 'krx';
  /** The variables that open its account. */
  env: Record<string, string>;
  /** Synchronous, with no timer and no randomness. Header names are in lower case. */
  handle(request: FakeRequest): HttpReply;
  kindOf(request: FakeRequest): CallKind;
  /** The broker's reply to too many requests, and to a failure of its own. Neither changes anything. */
  throttled(): HttpReply;
  failed(): HttpReply;
  orders: FakeOrder[];
  positions: Map<string, number>;
  prices: Map<string, number>;
  /** What each position cost in all. Fills keep it; the broker states none for shares that a test has only put there. */
  costs: Map<string, number>;
  cash: number;
  settings: {
    /** Whether a marketable order fills in full as it arrives. Otherwise only `fill` does. True by default. */
    autoFill: boolean;
    /** How long an order that arrives now stays hidden from lookups and lists. */
    lookupLagMs: number;
    /** Shares that fill between a cancel's arrival and its effect. */
    fillOnCancel: number;
    /** So many of the next cancels fail and leave their order open. */
    failCancels: number;
    /** Refuses every new order with these words. */
    refuse: string | null;
    /** Requests a minute above which it throttles; null, the default, for no limit. */
    requestsPerMinute: number | null;
  };
  nowMs(): number;
  /** Jumps the clock, which runs on from there. Day orders expire once their session is over. */
  setTime(ms: number): void;
  /** Fills so many shares of an open order, by default the rest, at the symbol's price or else its limit. */
  fill(order: FakeOrder, quantity?: number): void;
  /** An order from the account's owner. It rests until `fill`. */
  placeByHand(terms: Pick<FakeOrder, 'symbol' | 'side' | 'quantity' | 'limitPrice'>): FakeOrder;
}

export const INSTANT_FAULTS = ['drop-request', 'drop-reply', 'fail-before', 'fail-after', 'throttle', 'html'] as const;

/** What the network, or the broker's door, does to one request. */
export type Fault = (typeof INSTANT_FAULTS)[number] | { delayRequestMs: number } | { delayReplyMs: number };

const GATEWAY_PAGE: HttpReply = {
  status: 502,
  headers: { 'content-type': 'text/html' },
  text: '<html>Bad gateway</html>',
};

/** The reply under a fault, or null when the connection breaks. */
export async function deliver(
  fake: FakeBroker,
  request: FakeRequest,
  fault: Fault | undefined,
  wait: (ms: number) => Promise<unknown> = sleep,
): Promise<HttpReply | null> {
  if (fault === 'drop-request') return null;
  if (fault === 'throttle') return fake.throttled();
  if (fault === 'fail-before') return fake.failed();
  if (typeof fault === 'object' && 'delayRequestMs' in fault) await wait(fault.delayRequestMs);
  const reply = fake.handle(request);
  if (typeof fault === 'object' && 'delayReplyMs' in fault) await wait(fault.delayReplyMs);
  if (fault === 'drop-reply') return null;
  if (fault === 'html') return GATEWAY_PAGE;
  return fault === 'fail-after' ? fake.failed() : reply;
}

/** Serves a fake on loopback. `faults` are used up in turn by requests of their kind; `otherwise` decides the rest. */
export async function serveFake(fake: FakeBroker, otherwise?: (kind: CallKind) => Fault | undefined, port = 0) {
  const faults: Partial<Record<CallKind, Fault[]>> = {};
  const calls: (FakeRequest & { kind: CallKind })[] = [];
  const server = createServer(async (incoming, response) => {
    const chunks = await incoming.toArray().catch(() => null);
    if (chunks === null) return;
    const body = Buffer.concat(chunks).toString() || undefined;
    const request = {
      method: incoming.method,
      url: url + incoming.url,
      headers: incoming.headers,
      body,
    } as FakeRequest;
    const kind = fake.kindOf(request);
    calls.push({ ...request, kind });
    const reply = await deliver(fake, request, faults[kind]?.shift() ?? otherwise?.(kind));
    if (reply === null) response.destroy();
    else response.writeHead(reply.status, reply.headers).end(reply.text);
  });
  await once(server.listen(port, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const close = () => new Promise<void>((resolve) => server.close(() => resolve()).closeAllConnections());
  return { url, faults, calls, close };
}

export function memoryDocuments(): HttpContext['documents'] {
  const kept = new Map<string, string>();
  const get = async (key: string) => JSON.parse(kept.get(key) ?? 'null');
  const set = async (key: string, value: object) => void kept.set(key, JSON.stringify(value));
  return { get, transact: (work) => work({ get, set }) };
}

/** Real HTTP and real time, with commons and documents of its own. */
export const testHttp = (env: HttpContext['env'], more: Partial<HttpContext> = {}): HttpContext => ({
  send: sendHttp,
  nowMs: Date.now,
  sleep: (ms) => sleep(ms),
  sharedCache: localCache(Date.now),
  documents: memoryDocuments(),
  env,
  ...more,
});
