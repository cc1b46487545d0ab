import { type Context, Hono } from 'hono';
import { bodyLimit } from 'hono/body-limit';
import type * as z from 'zod';
import type { Desk } from '../desk/desk.js';
import type { Caller, ServerSettings } from '../domain/access.js';
import { InputError, NotFoundError } from '../domain/errors.js';
import { plainLine, quoted } from '../domain/text.js';
import { errorResponse, Refusal } from './errors.js';
import { admit, rateLimit, sameSite, securityHeaders, whileAdmitted } from './guards.js';
import { withOpenApi } from './openapi.js';
import type { Call, Route } from './route.js';
import { routesFor } from './routes.js';

const BODY_KB_MAX = 64;
const NOBODY: Caller = { name: 'anyone', role: 'viewer' };
const SEE = 'See /api/openapi.json.';

const limit = bodyLimit({
  maxSize: BODY_KB_MAX * 1024,
  onError(): never {
    throw new Refusal(413, 'too_large', `The body is over ${BODY_KB_MAX} kB. Send less.`);
  },
});

async function limitBody(context: Context): Promise<void> {
  const { url, method, headers, body, signal } = context.req.raw;
  // Hono copies a request of unstated length, which it cannot do with the Node adapter's stand-in for one.
  if (body !== null && !headers.has('content-length')) {
    context.req.raw = new Request(url, { method, headers, body, signal, duplex: 'half' });
  }
  await limit(context, async () => undefined);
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

async function inputOf({ req }: Context, route: Route): Promise<Omit<Call, 'desk' | 'caller'>> {
  return {
    params: checked('path', route.params, req.param()),
    query: checked('query', route.query, req.query()),
    headers: checked('header', route.headers, req.header()),
    body: route.body && checked('body', route.body, parseJson(await req.text())),
    request: req.raw,
  };
}

/** No route is served but through the table, so none can miss a guard. */
export function createApp(desk: Desk, settings: ServerSettings, routes: Route[] = routesFor(desk)): Hono {
  const count = rateLimit(settings.requestsPerMinute, () => desk.ports.nowMs());
  const app = new Hono().use(securityHeaders, sameSite(settings));
  for (const route of withOpenApi(routes)) {
    app.on(route.method, route.path, async (context) => {
      const caller = route.role === 'anyone' ? NOBODY : await admit(desk, context.req.raw, route.role);
      // Only now, so that a stranger's body is never read.
      await limitBody(context);
      if (caller !== NOBODY && !(await route.unlimited?.(context.req.raw))) count(caller);
      const reply = await route.handle({ desk, caller, ...(await inputOf(context, route)) });
      if (!(reply instanceof Response)) return Response.json(reply);
      return route.role === 'anyone' ? reply : whileAdmitted(desk, context.req.raw, route.role, reply);
    });
  }
  const fail = (error: unknown): Response => errorResponse(error, desk.ports.log);
  return app
    .notFound(({ req }) => fail(new NotFoundError(`There is no route ${req.method} ${quoted(req.path)}. ${SEE}`)))
    .onError(fail);
}
