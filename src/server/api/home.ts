import * as z from 'zod';
import { addNote, forgetMemory, listMemories } from '../../agents/memory-commands.js';
import { pageOf } from '../../app/runs/inspect.js';
import {
  addSchedule,
  listSchedules,
  pauseSchedule,
  removeSchedule,
  scheduleRequestSchema,
  scheduleViewSchema,
} from '../../app/schedules/manage.js';
import { callerSchema } from '../../domain/access.js';
import { isoDateSchema } from '../../domain/config.js';
import { MEMORY_KINDS, memorySchema } from '../../domain/team/memory.js';
import { type Route, route } from '../route.js';
import { byId, paged, paging, symbol } from './shapes.js';

export const homeRoutes: Route[] = [
  route({
    method: 'get',
    path: '/api/me',
    role: 'viewer',
    summary: "The token's name and role",
    reply: callerSchema,
    handle: ({ caller }) => caller,
  }),
];

export const memoryRoutes: Route[] = [
  route({
    method: 'get',
    path: '/api/memory',
    role: 'viewer',
    summary: 'Notes, episodes and lessons',
    query: paging.extend({ symbol: symbol.optional() }),
    reply: paged(memorySchema),
    handle: async ({ app, query }) => pageOf(await listMemories(app, query.symbol), query, ({ id }) => id),
  }),
  route({
    method: 'post',
    path: '/api/memory',
    role: 'operator',
    summary: 'Add a note for the analysts',
    body: z.strictObject({
      text: z.string(),
      symbol: symbol.optional(),
      kind: z.enum(MEMORY_KINDS).optional(),
      knownAt: isoDateSchema.optional(),
    }),
    reply: memorySchema,
    handle: ({ app, body, caller }) => addNote(app, body, caller.name),
  }),
  route({
    method: 'delete',
    path: '/api/memory/:id',
    role: 'operator',
    summary: 'Forget a memory, and what was drawn from it',
    params: byId,
    reply: z.strictObject({ id: z.string(), forgotten: z.array(z.string()) }),
    handle: ({ app, params, caller }) => forgetMemory(app, params.id, caller.name),
  }),
];

const params = z.object({ name: z.string() });

export const scheduleRoutes: Route[] = [
  route({
    method: 'get',
    path: '/api/schedules',
    role: 'viewer',
    summary: 'List the schedules, each with its next firings and its last result',
    reply: z.strictObject({ items: z.array(scheduleViewSchema) }),
    handle: async ({ app }) => ({ items: await listSchedules(app) }),
  }),
  route({
    method: 'post',
    path: '/api/schedules',
    role: 'operator',
    summary: "Run with the server's config on every trading day, at a time such as open-30m",
    body: scheduleRequestSchema,
    reply: scheduleViewSchema,
    handle: ({ app, body, caller }) => addSchedule(app, body, caller.name),
  }),
  ...(['pause', 'resume'] as const).map((action) =>
    route({
      method: 'post',
      path: `/api/schedules/:name/${action}`,
      role: 'operator',
      summary: action === 'pause' ? 'Pause a schedule' : 'Resume a schedule from its next firing',
      params,
      reply: scheduleViewSchema,
      handle: ({ app, params: { name }, caller }) => pauseSchedule(app, name, action === 'pause', caller.name),
    }),
  ),
  route({
    method: 'delete',
    path: '/api/schedules/:name',
    role: 'operator',
    summary: 'Remove a schedule',
    params,
    reply: z.strictObject({ removed: z.string() }),
    handle: ({ app, params: { name }, caller }) => removeSchedule(app, name, caller.name),
  }),
];
