import * as z from 'zod';
import { cancelRun, continueRun } from '../../app/runs/answer.js';
import { pageOfRuns, pageOfThread, pageOfThreads, temporalLink } from '../../app/runs/browse.js';
import { runLineSchema, showRun } from '../../app/runs/inspect.js';
import { previewRun, previewSchema } from '../../app/runs/start-command.js';
import { isoDateSchema } from '../../domain/config.js';
import { sideSchema } from '../../domain/orders/order.js';
import { statusSchema } from '../../domain/runs/checkpoint.js';
import { NODE_NAMES, RUN_KINDS } from '../../domain/runs/nodes.js';
import { runViewSchema } from '../../domain/runs/view.js';
import { forkSafely, startOnce } from '../../research/remote.js';
import { forkSchema, forksAround, pastForkSchema } from '../../research/time-travel/fork.js';
import { type Route, route } from '../route.js';
import { byId, paged, paging, symbol } from './shapes.js';

const asOf = isoDateSchema.optional();
const pauseBefore = z.enum(NODE_NAMES).optional();
const symbols = z.array(symbol).max(100);

const startSchema = z.discriminatedUnion('kind', [
  z.strictObject({ kind: z.literal('run'), asOf, symbols: symbols.optional(), pauseBefore }),
  z.strictObject({ kind: z.literal('analyze'), asOf, symbols: symbols.min(1), pauseBefore }),
  z.strictObject({
    kind: z.literal('order'),
    asOf,
    order: z.strictObject({ side: sideSchema, symbol, quantity: z.int().min(1).max(1_000_000_000) }),
  }),
]);

const KEY_WANTED = 'expected up to 200 characters of your choice, the same each time that this request is repeated';

export const runRoutes: Route[] = [
  route({
    method: 'get',
    path: '/api/runs',
    role: 'viewer',
    summary: 'Runs, newest first',
    query: paging.extend({ status: statusSchema.optional(), kind: z.enum(RUN_KINDS).optional() }),
    reply: paged(runLineSchema),
    handle: ({ app, query: { kind, ...rest } }) => pageOfRuns(app, { ...rest, kinds: kind && [kind] }),
  }),
  route({
    method: 'post',
    path: '/api/runs',
    role: 'operator',
    summary: 'Start a run, an analysis or an order; a repeated key gives the same run',
    headers: z.object({ 'idempotency-key': z.string(KEY_WANTED).min(1, KEY_WANTED).max(200, KEY_WANTED) }),
    body: startSchema,
    reply: z.strictObject({ runId: z.string(), known: z.boolean() }),
    handle: ({ app, headers, body, caller }) => startOnce(app, headers['idempotency-key'], body, caller.name),
  }),
  route({
    method: 'get',
    path: '/api/preview',
    role: 'viewer',
    summary: 'The day that a run would decide on, the days that it would skip, and the symbols that have no prices',
    query: z.strictObject({
      kind: z.enum(['run', 'analyze']).default('run'),
      asOf,
      symbols: z.string().max(4000).optional().describe('With commas between them'),
    }),
    reply: previewSchema,
    handle: ({ app, query }) => previewRun(app, { ...query, symbols: query.symbols?.split(',') }),
  }),
  route({
    method: 'get',
    path: '/api/runs/:id',
    role: 'viewer',
    summary: "One run, with the link to Temporal's UI",
    params: byId,
    reply: runViewSchema.extend({ temporalUrl: z.string().nullable() }),
    handle: async ({ app, params: { id } }) => ({
      ...(await showRun(app, id)),
      temporalUrl: await temporalLink(app, id),
    }),
  }),
  route({
    method: 'post',
    path: '/api/runs/:id/cancel',
    role: 'operator',
    summary: 'End a run and cancel its open orders',
    params: byId,
    reply: runViewSchema,
    handle: async ({ app, params, caller }) => (await cancelRun(app, params.id, caller.name)).view,
  }),
  route({
    method: 'post',
    path: '/api/runs/:id/continue',
    role: 'operator',
    summary: 'Let a run go on from its breakpoint',
    params: byId,
    reply: runViewSchema,
    handle: ({ app, params, caller }) => continueRun(app, params.id, caller.name).then(() => showRun(app, params.id)),
  }),
  route({
    method: 'post',
    path: '/api/runs/:id/fork',
    role: 'operator',
    summary: 'Ask "what if?" of a run; a fork never trades',
    params: byId,
    body: z.strictObject({ from: z.enum(NODE_NAMES).optional(), set: z.array(z.string().max(500)).max(50).optional() }),
    reply: forkSchema,
    handle: ({ app, params, body }) => forkSafely(app, params.id, body),
  }),
  route({
    method: 'get',
    path: '/api/runs/:id/forks',
    role: 'viewer',
    summary: 'The forks of a run, and the run itself if it is one, each compared with its original',
    params: byId,
    reply: z.strictObject({ items: z.array(pastForkSchema) }),
    handle: async ({ app, params }) => ({ items: await forksAround(app, params.id) }),
  }),
  route({
    method: 'get',
    path: '/api/threads',
    role: 'viewer',
    summary: 'Threads, each as the run that began it',
    query: paging,
    reply: paged(runLineSchema),
    handle: ({ app, query }) => pageOfThreads(app, query),
  }),
  route({
    method: 'get',
    path: '/api/threads/:id',
    role: 'viewer',
    summary: 'A run and its forks, newest first',
    params: byId,
    query: paging,
    reply: paged(runLineSchema),
    handle: ({ app, params, query }) => pageOfThread(app, params.id, query),
  }),
];
