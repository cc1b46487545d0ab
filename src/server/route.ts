import * as z from 'zod';
import type { AppContext } from '../app/context.js';
import type { Caller, Role } from '../domain/access.js';
import { BullpenError, ConflictError, InputError, NotFoundError, UnavailableError } from '../domain/errors.js';
import type { Log } from '../ports/index.js';

export interface Call<Params = unknown, Query = unknown, Body = unknown, Headers = unknown> {
  app: AppContext;
  /** The token's name and role. */
  caller: Caller;
  params: Params;
  query: Query;
  body: Body;
  headers: Headers;
  /** Its body is unread unless the route has a `body` schema. Its signal aborts when the client leaves. */
  request: Request;
}

interface Spec<Params, Query, Body, Headers, Reply> {
  method: 'get' | 'post' | 'delete';
  /** The whole path, with `:name` for a parameter. */
  path: string;
  /** The least role. `anyone` needs no token, and is for the console's files and the two probes alone. */
  role: Role | 'anyone';
  summary: string;
  params?: z.ZodType<Params>;
  /** Each value arrives as text. */
  query?: z.ZodType<Query>;
  body?: z.ZodType<Body>;
  /** The largest body, where it is not the usual. */
  bodyKb?: number;
  /** By lower-case name. */
  headers?: z.ZodType<Headers>;
  /** The schema of the JSON that `handle` gives, or the media type of its own `Response`. */
  reply: z.ZodType<Reply> | string;
  /** Whether this request is exempt from the rate limit. It must leave the body unread. */
  unlimited?(request: Request): boolean | Promise<boolean>;
  handle(call: Call<Params, Query, Body, Headers>): NoInfer<Reply> | Response | Promise<NoInfer<Reply> | Response>;
}

export type Route = Spec<unknown, unknown, unknown, unknown, unknown>;

/** Types a handler by its schemas. */
export const route = <Params, Query, Body, Headers, Reply>(spec: Spec<Params, Query, Body, Headers, Reply>): Route =>
  spec;

export const errorSchema = z.strictObject({ error: z.strictObject({ code: z.string(), message: z.string() }) });

/** A request that the server itself turns down. */
export class Refusal extends BullpenError {
  constructor(
    readonly status: number,
    code: string,
    message: string,
    readonly headers: Record<string, string> = {},
  ) {
    super(code, message);
  }
}

function refusalOf(error: unknown, log: Log): Refusal {
  if (error instanceof Refusal) return error;
  if (error instanceof NotFoundError) return new Refusal(404, 'not_found', error.message);
  if (error instanceof ConflictError) return new Refusal(409, 'conflict', error.message);
  if (error instanceof InputError) return new Refusal(400, error.code, error.message);
  if (error instanceof UnavailableError) return new Refusal(503, error.code, error.message);
  log.warn({ err: error }, 'A request failed');
  if (error instanceof BullpenError) return new Refusal(500, error.code, error.message);
  return new Refusal(500, 'internal', 'The server failed at this request. See logs/server.log in the home.');
}

export function errorResponse(error: unknown, log: Log): Response {
  const { status, code, message, headers } = refusalOf(error, log);
  return Response.json({ error: { code, message } }, { status, headers });
}
