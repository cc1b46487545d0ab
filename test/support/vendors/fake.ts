import { once } from 'node:events';
import { createServer, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { Row, Story } from '../../../src/integrations/vendors/vendor.js';
import type { HttpReply } from '../../../src/platform/http/context.js';
import type { FakeRequest } from '../brokers/fake.js';

/** What a fake vendor knows, by Bullpen's symbols. Change it at any time. */
export const vendorData = () => ({
  /** Oldest first. A symbol with no entry is unknown. */
  bars: new Map<string, Row[]>(),
  news: new Map<string, Story[]>(),
  names: new Map<string, string>(),
  /** Most traded first. */
  ranking: [] as string[],
});

export interface FakeVendor extends ReturnType<typeof vendorData> {
  /** The variables that open it. */
  env: Record<string, string>;
  handle(request: FakeRequest): HttpReply;
}

/** `throttle` is a 429, `down` a 503, `html` a web page with status 200, and `drop` a broken connection. */
export type VendorFault = 'throttle' | 'down' | 'html' | 'oversized' | 'drop' | HttpReply;

export const reply = (status: number, body: unknown, headers = {}): HttpReply => ({
  status,
  headers,
  text: typeof body === 'string' ? body : JSON.stringify(body),
});

const REPLIES = {
  throttle: reply(429, 'Too Many Requests', { 'retry-after': '1' }),
  down: reply(503, 'Service Unavailable'),
  html: reply(200, '<!DOCTYPE html><html><head><title>Consent</title></head><body><p>Hello<br></body></html>'),
};

function send(response: ServerResponse, answer: VendorFault) {
  if (answer === 'drop') return response.destroy();
  if (answer === 'oversized') return response.writeHead(200, { 'content-length': 2 ** 30 }).write('{');
  const { status, headers, text, bytes } = typeof answer === 'string' ? REPLIES[answer] : answer;
  return response.writeHead(status, headers).end(bytes ?? text);
}

/** Serves a fake on loopback. GETs use up `faults` in turn; `otherwise` decides the rest. `calls` holds the GETs. */
export async function serveVendor(fake: Pick<FakeVendor, 'handle'>, otherwise?: (url: URL) => VendorFault | undefined) {
  const faults: (VendorFault | undefined)[] = [];
  const calls: FakeRequest[] = [];
  const server = createServer(async (incoming, response) => {
    const { method, headers } = incoming;
    const body = Buffer.concat(await incoming.toArray().catch(() => [])).toString();
    const request = { method, headers, body, url: url + incoming.url } as FakeRequest;
    if (method !== 'GET') return send(response, fake.handle(request));
    calls.push(request);
    return send(response, faults.shift() ?? otherwise?.(new URL(request.url)) ?? fake.handle(request));
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const close = () => new Promise<void>((resolve) => server.close(() => resolve()).closeAllConnections());
  return { url, faults, calls, close };
}
