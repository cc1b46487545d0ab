import * as z from 'zod';
import { diffStrategies, listStrategies, strategiesSchema } from '../../app/strategies/list.js';
import { promote, rollback, startCanary, startShadow } from '../../app/strategies/release.js';
import { KEPT_VERSION } from '../../domain/strategies/release.js';
import { type Route, route } from '../route.js';
import { changesSchema, reason, symbol } from './shapes.js';

/** The use case would take any other name for a file. */
const version = z
  .string()
  .regex(KEPT_VERSION, 'expected a kept version, or its first four characters or more')
  .optional();

const changing = { method: 'post', reply: strategiesSchema } as const;

export const strategyRoutes: Route[] = [
  route({
    method: 'get',
    path: '/api/strategies',
    role: 'viewer',
    summary: 'The versions, and how those on trial are doing',
    reply: strategiesSchema,
    handle: ({ app }) => listStrategies(app),
  }),
  route({
    method: 'get',
    path: '/api/strategies/diff',
    role: 'viewer',
    summary: "What differs; by default from the stable version to the config file's",
    query: z
      .strictObject({ from: version, to: version })
      .refine(({ from, to }) => from === undefined || to !== undefined, 'expected "to" with "from"'),
    reply: z.strictObject({ from: z.string(), to: z.string(), changes: changesSchema }),
    handle: ({ app, query: { from, to } }) => diffStrategies(app, [from ?? [], to ?? []].flat()),
  }),
  route({
    ...changing,
    path: '/api/strategies/shadow',
    role: 'operator',
    summary: "Run a version beside the stable one, with no money; by default the config file's",
    body: z.strictObject({ version }),
    handle: ({ app, body, caller }) => startShadow(app, body.version, caller.name),
  }),
  route({
    ...changing,
    path: '/api/strategies/canary',
    role: 'approver',
    summary: 'Let a version trade a small share of the capital',
    body: z.strictObject({
      version,
      budget: z.number().optional(),
      symbols: z.array(symbol).max(100).optional(),
      sectors: z.array(z.string().max(100)).max(100).optional(),
    }),
    handle: ({ app, body: { version: name, ...scope }, caller }) => startCanary(app, { name, ...scope }, caller.name),
  }),
  route({
    ...changing,
    path: '/api/strategies/promote',
    role: 'approver',
    summary: 'Make a version the stable one',
    body: z.strictObject({ version }),
    handle: ({ app, body, caller }) => promote(app, body.version, caller.name),
  }),
  route({
    ...changing,
    path: '/api/strategies/rollback',
    // Its last step changes the stable version, as a promotion does.
    role: 'approver',
    summary: 'End the canary, else the shadow, else return to the version before',
    body: z.strictObject({ reason }),
    handle: ({ app, body, caller }) => rollback(app, caller.name, body.reason),
  }),
];
