import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { getRequestListener } from '@hono/node-server';
import { type Context, Hono, type MiddlewareHandler } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import type * as z from 'zod';
import type { AppContext } from '../app/context.js';
import { callerOf } from '../app/operations/tokens.js';
import { type Caller, mayAct, type Role, type ServerSettings } from '../domain/access.js';
import { MINUTE_MS } from '../domain/dates.js';
import { InputError, NotFoundError } from '../domain/errors.js';
import { plainLine, quoted } from '../domain/text.js';
import { withOpenApi } from './openapi.js';
import { type Call, errorResponse, Refusal, type Route } from './route.js';
import { routesFor } from './routes.js';

const HEADERS = {
  'content-security-policy':
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; font-src 'self'; " +
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
  'cache-control': 'no-store',
  'cross-origin-opener-policy': 'same-origin',
  'cross-origin-resource-policy': 'same-origin',
  'referrer-policy': 'no-referrer',
  'x-content-type-options': 'nosniff',
  'x-frame-options': 'DENY',
};

/** A route that sets one of these itself keeps its own. */
const securityHeaders: MiddlewareHandler = async (context, next) => {
  await next();
  for (const [name, value] of Object.entries(HEADERS)) {
    if (!context.res.headers.has(name)) context.res.headers.set(name, value);
  }
};

const LOOPBACK_NAMES = ['localhost', '127.0.0.1', '::1'];
const nameIn = ({ hostname }: URL): string => hostname.replace(/^\[|\]$/g, '');

/** Keeps out another site's page, also one whose name has been pointed at this machine. */
function sameSite({ host, allowedHosts }: ServerSettings): MiddlewareHandler {
  return (context, next) => {
    const url = new URL(context.req.url);
    if (![...LOOPBACK_NAMES, host, ...allowedHosts].includes(nameIn(url))) {
      const cure = 'Add it to server.allowedHosts, and run "bullpen up" again.';
      throw new Refusal(403, 'bad_host', `This server does not answer to ${quoted(url.hostname)}. ${cure}`);
    }
    const origin = context.req.header('origin');
    if (origin === undefined || URL.parse(origin)?.host === url.host) return next();
    const cure = "Use the console at the server's own address. A proxy must pass the Host header on.";
    throw new Refusal(403, 'bad_origin', `A page from ${quoted(origin)} may not call this server. ${cure}`);
  };
}

async function admit(app: AppContext, request: Request, least: Role): Promise<Caller> {
  const token = /^Bearer +(\S+)$/i.exec(request.headers.get('authorization') ?? '')?.[1];
  const caller = token === undefined ? null : await callerOf(app, token);
  if (caller === null) {
    const cause = token === undefined ? 'No token was sent.' : 'The token is unknown or revoked.';
    const cure = 'Send "Authorization: Bearer TOKEN", with one from "bullpen token add".';
    throw new Refusal(401, 'unauthorized', `${cause} ${cure}`, { 'www-authenticate': 'Bearer' });
  }
  if (mayAct(caller, least)) return caller;
  throw new Refusal(403, 'forbidden', `This token has the role ${caller.role}. Use one with the role ${least}.`);
}

const RECHECK_MS = 1000;

/** A stream outlives its request, so it must end when its token is revoked. */
function whileAdmitted(app: AppContext, request: Request, least: Role, response: Response): Response {
  if (!response.body || !response.headers.get('content-type')?.startsWith('text/event-stream')) return response;
  let checkedMs = app.ports.nowMs();
  const source = response.body.getReader();
  const gate = new ReadableStream<Uint8Array>({
    // A pipe would pass on a dropped stream's error only once its stalled client had read on.
    start: (out) => void source.closed.catch((error: unknown) => out.error(error)),
    async pull(out): Promise<void> {
      const { done, value } = await source.read();
      if (done) return out.close();
      if (app.ports.nowMs() - checkedMs >= RECHECK_MS) {
        checkedMs = app.ports.nowMs();
        if (!(await admit(app, request, least).catch(() => null))) return source.cancel().then(() => out.close());
      }
      out.enqueue(value);
    },
    cancel: (reason) => source.cancel(reason),
  });
  return new Response(gate, response);
}

/** Counts by token, so that no caller can use up another's share. */
function rateLimit(perMinute: number, nowMs: () => number): (caller: Caller) => void {
  const windows = new Map<string, { endMs: number; count: number }>();
  return ({ name }) => {
    const [known, atMs] = [windows.get(name), nowMs()];
    const window = known !== undefined && known.endMs > atMs ? known : { endMs: atMs + MINUTE_MS, count: 0 };
    windows.set(name, window);
    if (++window.count <= perMinute) return;
    const seconds = String(Math.ceil((window.endMs - atMs) / 1000));
    const message = `This token is over ${perMinute} requests a minute. Wait ${seconds} s, or raise server.requestsPerMinute.`;
    throw new Refusal(429, 'rate_limited', message, { 'retry-after': seconds });
  };
}

const BODY_KB_MAX = 64;
const NOBODY: Caller = { name: 'anyone', role: 'viewer' };
const SEE = 'See /api/openapi.json.';

async function limitBody(context: Context, kb = BODY_KB_MAX): Promise<void> {
  const { url, method, headers, body, signal } = context.req.raw;
  // Hono copies a request of unstated length, which it cannot do with the Node adapter's stand-in for one.
  if (body !== null && !headers.has('content-length')) {
    context.req.raw = new Request(url, { method, headers, body, signal, duplex: 'half' });
  }
  const onError = (): never => {
    throw new Refusal(413, 'too_large', `The body is over ${kb} kB. Send less.`);
  };
  await bodyLimit({ maxSize: kb * 1024, onError })(context, async () => undefined);
}

function checked(place: string, schema: z.ZodType | undefined, value: unknown): unknown {
  const result = schema?.safeParse(value);
  const [issue] = result?.error?.issues ?? [];
  if (issue === undefined) return result?.data;
  const at = issue.path.length > 0 ? ` at ${quoted(issue.path.join('.'))}` : '';
  throw new InputError(`The ${place} is wrong${at}: ${plainLine(issue.message).slice(0, 300)}. ${SEE}`);
}

function parseJson(text: string): unknown {
  try {
    return text === '' ? {} : JSON.parse(text);
  } catch {
    throw new InputError(`The body is not JSON. Send one JSON object. ${SEE}`);
  }
}

async function inputOf({ req }: Context, route: Route): Promise<Omit<Call, 'app' | 'caller'>> {
  return {
    params: checked('path', route.params, req.param()),
    query: checked('query', route.query, req.query()),
    headers: checked('header', route.headers, req.header()),
    body: route.body && checked('body', route.body, parseJson(await req.text())),
    request: req.raw,
  };
}

/** No route is served but through the table, so none can miss a guard. */
export function createApp(app: AppContext, settings: ServerSettings, routes: Route[] = routesFor(app)): Hono {
  const count = rateLimit(settings.requestsPerMinute, () => app.ports.nowMs());
  const hono = new Hono().use(securityHeaders, sameSite(settings));
  for (const route of withOpenApi(routes)) {
    hono.on(route.method, route.path, async (context) => {
      const caller = route.role === 'anyone' ? NOBODY : await admit(app, context.req.raw, route.role);
      // Only now, so that a stranger's body is never read.
      await limitBody(context, route.bodyKb);
      if (caller !== NOBODY && !(await route.unlimited?.(context.req.raw))) count(caller);
      const reply = await route.handle({ app, caller, ...(await inputOf(context, route)) });
      if (!(reply instanceof Response)) return Response.json(reply);
      return route.role === 'anyone' ? reply : whileAdmitted(app, context.req.raw, route.role, reply);
    });
  }
  const fail = (error: unknown): Response => errorResponse(error, app.ports.log);
  return hono
    .notFound(({ req }) => fail(new NotFoundError(`There is no route ${req.method} ${quoted(req.path)}. ${SEE}`)))
    .onError(fail);
}

export interface Listening {
  port: number;
  close(): Promise<void>;
}

/** Longer than clients and proxies keep an idle connection, or one may be closed just as a request is sent on it. */
const KEEP_ALIVE_MS = 75_000;

export async function listen(hono: Hono, host: string, port: number): Promise<Listening> {
  // The adapter's own Request and Response would otherwise replace those that the brokers' clients use.
  const server = createServer(getRequestListener(hono.fetch, { overrideGlobalObjects: false }));
  server.keepAliveTimeout = KEEP_ALIVE_MS;
  await once(server.listen(port, host), 'listening');
  return {
    port: (server.address() as AddressInfo).port,
    async close(): Promise<void> {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}
