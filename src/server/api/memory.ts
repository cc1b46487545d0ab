import * as z from 'zod';
import { addNote, forgetMemory, listMemories } from '../../desk/memory.js';
import { pageOf } from '../../desk/page.js';
import { isoDateSchema } from '../../domain/config.js';
import { MEMORY_KINDS, memorySchema } from '../../domain/memory/memory.js';
import { type Route, route } from '../route.js';
import { byId, paged, paging, symbol } from './shapes.js';

export const memoryRoutes: Route[] = [
  route({
    method: 'get',
    path: '/api/memory',
    role: 'viewer',
    summary: 'Notes, episodes and lessons',
    query: paging.extend({ symbol: symbol.optional() }),
    reply: paged(memorySchema),
    handle: async ({ desk, query }) => pageOf(await listMemories(desk, query.symbol), query, ({ id }) => id),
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
    handle: ({ desk, body, caller }) => addNote(desk, body, caller.name),
  }),
  route({
    method: 'delete',
    path: '/api/memory/:id',
    role: 'operator',
    summary: 'Forget a memory, and what was drawn from it',
    params: byId,
    reply: z.strictObject({ id: z.string(), forgotten: z.array(z.string()) }),
    handle: ({ desk, params, caller }) => forgetMemory(desk, params.id, caller.name),
  }),
];
