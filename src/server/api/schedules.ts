import * as z from 'zod';
import {
  addSchedule,
  listSchedules,
  pauseSchedule,
  removeSchedule,
  scheduleRequestSchema,
  scheduleViewSchema,
} from '../../desk/schedules.js';
import { type Route, route } from '../route.js';

const params = z.object({ name: z.string() });

export const scheduleRoutes: Route[] = [
  route({
    method: 'get',
    path: '/api/schedules',
    role: 'viewer',
    summary: 'List the schedules, each with its next firings and its last result',
    reply: z.strictObject({ items: z.array(scheduleViewSchema) }),
    handle: async ({ desk }) => ({ items: await listSchedules(desk) }),
  }),
  route({
    method: 'post',
    path: '/api/schedules',
    role: 'operator',
    summary: "Run with the server's config on every trading day, at a time such as open-30m",
    body: scheduleRequestSchema,
    reply: scheduleViewSchema,
    handle: ({ desk, body, caller }) => addSchedule(desk, body, caller.name),
  }),
  ...(['pause', 'resume'] as const).map((action) =>
    route({
      method: 'post',
      path: `/api/schedules/:name/${action}`,
      role: 'operator',
      summary: action === 'pause' ? 'Pause a schedule' : 'Resume a schedule from its next firing',
      params,
      reply: scheduleViewSchema,
      handle: ({ desk, params: { name }, caller }) => pauseSchedule(desk, name, action === 'pause', caller.name),
    }),
  ),
  route({
    method: 'delete',
    path: '/api/schedules/:name',
    role: 'operator',
    summary: 'Remove a schedule',
    params,
    reply: z.strictObject({ removed: z.string() }),
    handle: ({ desk, params: { name }, caller }) => removeSchedule(desk, name, caller.name),
  }),
];
