import type * as z from 'zod';
import type { Desk } from '../desk/desk.js';
import type { Caller, Role } from '../domain/access.js';

export interface Call<Params = unknown, Query = unknown, Body = unknown, Headers = unknown> {
  desk: Desk;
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
