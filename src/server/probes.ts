import * as z from 'zod';
import type { Desk } from '../desk/desk.js';
import { checkReadiness, type Readiness, readinessSchema } from '../desk/monitoring/readiness.js';
import { type Route, route } from './route.js';

/** Anyone may ask, so all who ask within this time share one round of checks. */
const FRESH_MS = 1000;

export function probeRoutes(desk: Desk): Route[] {
  let last: Promise<Readiness> | undefined;
  const expire = (): void => void setTimeout(() => (last = undefined), FRESH_MS).unref();
  return [
    route({
      method: 'get',
      path: '/healthz',
      role: 'anyone',
      summary: 'Whether the server answers',
      reply: z.strictObject({ alive: z.literal(true) }),
      handle: () => ({ alive: true as const }),
    }),
    route({
      method: 'get',
      path: '/readyz',
      role: 'anyone',
      summary: 'Whether the store, Temporal, Redis and a worker are up; 503 if one is down',
      reply: readinessSchema,
      async handle(): Promise<Response> {
        last ??= checkReadiness(desk).finally(expire);
        const readiness = await last;
        return Response.json(readiness, { status: readiness.ready ? 200 : 503 });
      },
    }),
  ];
}
