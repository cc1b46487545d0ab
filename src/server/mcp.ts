import * as z from 'zod';
import { type Route, route } from './route.js';

/** A kill, and what a client that has just connected must send before it can ask for one. */
const towardsKill = z.union([
  z.object({ method: z.literal('tools/call'), params: z.object({ name: z.literal('trip_kill_switch') }) }),
  z.object({ method: z.enum(['initialize', 'notifications/initialized', 'server/discover', 'tools/list']) }),
]);

async function leadsToKill(request: Request): Promise<boolean> {
  const message: unknown = await request
    .clone()
    .json()
    .catch(() => null);
  return towardsKill.safeParse(message).success;
}

export const mcpRoutes: Route[] = [
  route({
    method: 'post',
    path: '/mcp',
    role: 'viewer',
    summary: 'MCP over stateless HTTP. A viewer reads; an operator also analyses, backtests and trips the kill switch',
    reply: 'application/json',
    unlimited: leadsToKill,
    async handle({ app, caller, request }): Promise<Response> {
      const [{ createMcpHandler }, { mcpServer }] = await Promise.all([
        import('@modelcontextprotocol/server'),
        import('./mcp-tools.js'),
      ]);
      return createMcpHandler(() => mcpServer(app, caller)).fetch(request);
    },
  }),
  route({
    method: 'get',
    path: '/mcp',
    role: 'viewer',
    summary: 'Answers 405, which tells an MCP client that there is no stream to listen to',
    reply: 'text/plain',
    unlimited: () => true,
    handle: () => new Response(null, { status: 405, headers: { allow: 'POST' } }),
  }),
];
