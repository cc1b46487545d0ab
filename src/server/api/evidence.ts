import * as z from 'zod';
import { runFacts } from '../../agents/run-report.js';
import { pageOfSteps, stepLineSchema } from '../../app/runs/browse.js';
import { checkpointAt, diffSteps, eventsOf, findRun, pageOf } from '../../app/runs/inspect.js';
import { barsOf } from '../../domain/data/series.js';
import { NotFoundError } from '../../domain/errors.js';
import { checkpointSchema } from '../../domain/runs/checkpoint.js';
import { eventSchema } from '../../domain/runs/event.js';
import { refusePruned } from '../../domain/runs/pruning.js';
import { quoted } from '../../domain/text.js';
import { composeReport } from '../../report/compose.js';
import { toHtml } from '../../report/html.js';
import { pricesSchema, reportJsonSchema, toJson } from '../../report/json.js';
import { type Route, route } from '../route.js';
import { byId, changesSchema, htmlPage, paged, paging, symbol } from './shapes.js';

const step = z.coerce.number().int().min(0);
const ofRun = { method: 'get', role: 'viewer', params: byId } as const;

export const evidenceRoutes: Route[] = [
  route({
    ...ofRun,
    path: '/api/runs/:id/events',
    summary: "A run's events, oldest first",
    query: paging,
    reply: paged(eventSchema),
    handle: async ({ app, params, query }) => pageOf(await eventsOf(app, params.id), query, (one) => one.event_id),
  }),
  route({
    ...ofRun,
    path: '/api/runs/:id/checkpoints',
    summary: "A run's steps, oldest first",
    query: paging,
    reply: paged(stepLineSchema),
    handle: ({ app, params, query }) => pageOfSteps(app, params.id, query),
  }),
  route({
    ...ofRun,
    path: '/api/runs/:id/checkpoints/:step',
    summary: 'The whole state after one step',
    params: byId.extend({ step }),
    reply: checkpointSchema,
    handle: ({ app, params }) => checkpointAt(app, params.id, params.step),
  }),
  route({
    ...ofRun,
    path: '/api/runs/:id/diff',
    summary: 'What changed between two steps',
    query: z.strictObject({ from: step, to: step }),
    reply: z.strictObject({ changes: changesSchema }),
    handle: async ({ app, params, query }) => ({ changes: await diffSteps(app, params.id, query.from, query.to) }),
  }),
  route({
    ...ofRun,
    path: '/api/runs/:id/report',
    summary: 'The report as blocks of plain text: evidence, debate, vote, verdicts and charts',
    reply: reportJsonSchema,
    handle: async ({ app, params }) => toJson(composeReport(await runFacts(app, params.id))),
  }),
  route({
    ...ofRun,
    path: '/api/runs/:id/report.html',
    summary: 'The report as one page',
    reply: 'text/html',
    handle: async ({ app, params }) => htmlPage(toHtml(composeReport(await runFacts(app, params.id)))),
  }),
  route({
    ...ofRun,
    path: '/api/runs/:id/prices/:symbol',
    summary: 'The bars of a symbol that the run saw',
    params: byId.extend({ symbol }),
    reply: pricesSchema,
    async handle({ app, params }): Promise<z.infer<typeof pricesSchema>> {
      refusePruned((await findRun(app, params.id)).run, ['snapshots']);
      const listing = (await runFacts(app, params.id)).snapshot?.listings.get(params.symbol);
      if (listing !== undefined) return { symbol: listing.symbol, bars: barsOf(listing.series) };
      throw new NotFoundError(
        `Run ${params.id} has read no prices of ${quoted(params.symbol)}. Name one of its symbols.`,
      );
    },
  }),
];
