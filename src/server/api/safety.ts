import * as z from 'zod';
import { resumeTrading, tripKillSwitch } from '../../app/kill-switch/kill.js';
import { inbox, requestSchema } from '../../app/runs/browse.js';
import { reasonSchema } from '../../domain/risk/verdict.js';
import { runErrorSchema } from '../../domain/runs/state.js';
import { orderViewSchema, runViewSchema } from '../../domain/runs/view.js';
import { answerPlan } from '../../research/remote.js';
import { type Route, route } from '../route.js';
import { byId, paged, paging, reason } from './shapes.js';

const killSchema = z.strictObject({
  id: z.string(),
  by: z.string(),
  reason: z.string().nullable(),
  atMs: z.number(),
  keepStops: z.literal(true).optional(),
});
const orders = z.array(orderViewSchema);
const holdings = z.array(z.strictObject({ account: z.string(), symbol: z.string() }));
const stillHeld = z.array(z.strictObject({ account: z.string(), symbol: z.string(), quantity: z.number() }));

const answering = (decision: 'approve' | 'reject'): Route =>
  route({
    method: 'post',
    path: `/api/approvals/:id/${decision}`,
    role: 'approver',
    summary: `${decision === 'approve' ? 'Approve' : 'Reject'} the plan with this digest, in the token's name`,
    params: byId,
    body: z.strictObject({ digest: z.string().max(100), reason }),
    reply: runViewSchema,
    handle: ({ app, params, body, caller }) =>
      answerPlan(app, params.id, body.digest, { decision, by: caller.name, reason: body.reason }),
  });

export const safetyRoutes: Route[] = [
  route({
    method: 'get',
    path: '/api/approvals',
    role: 'viewer',
    summary: 'The plans that wait for a person: what would be sent, and why it asks',
    query: paging,
    reply: paged(requestSchema),
    handle: ({ app, query }) => inbox(app, query),
  }),
  answering('approve'),
  answering('reject'),
  route({
    method: 'get',
    path: '/api/kill',
    role: 'viewer',
    summary: 'Whether the kill switch is on, and who tripped it',
    reply: z.strictObject({ killed: z.boolean(), kill: killSchema.nullable() }),
    handle: ({ app }) => app.ports.store.kill.get().then((kill) => ({ killed: kill !== null, kill })),
  }),
  route({
    method: 'post',
    path: '/api/kill',
    role: 'operator',
    summary: 'Trip the kill switch, and with flatten sell what Bullpen holds',
    unlimited: () => true,
    // Lenient: neither a stray key nor a long reason may stand in its way.
    body: z.object({
      reason: z.string().nullish(),
      flatten: z.boolean().optional(),
      keepStops: z.boolean().optional(),
    }),
    reply: killSchema.extend({
      killed: z.literal(true),
      alreadyOn: z.boolean(),
      haltedRuns: z.array(z.string()),
      ended: orders,
      stillOpen: orders,
      flattened: z.strictObject({ orders, stillHeld }).nullable(),
      unguarded: holdings,
      errors: z.array(runErrorSchema),
    }),
    handle: ({ app, caller, body }) =>
      tripKillSwitch(app, caller.name, body.reason ?? undefined, body.flatten, body.keepStops),
  }),
  route({
    method: 'post',
    path: '/api/resume',
    role: 'approver',
    summary: "Clear the kill switch and the account's halt",
    body: z.strictObject({ rebase: z.boolean().default(false), sell: z.boolean().default(false) }),
    reply: z.strictObject({
      killed: z.literal(false),
      by: z.string(),
      killCleared: z.boolean(),
      account: z.string().nullable(),
      haltCleared: reasonSchema.nullable(),
      rebased: z.boolean(),
      stillHalted: z.array(z.string()),
      wouldSell: holdings,
    }),
    handle: ({ app, caller, body }) => resumeTrading(app, caller.name, body.rebase, async () => body.sell),
  }),
];
