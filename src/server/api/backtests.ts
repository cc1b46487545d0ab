import * as z from 'zod';
import { pageOf } from '../../app/runs/inspect.js';
import { backtestSchema } from '../../domain/backtest.js';
import { sweepSchema } from '../../domain/sweep.js';
import { backtestReport } from '../../report/backtest-report.js';
import { compareBacktests, comparisonReport } from '../../report/comparison.js';
import type { ReportDocument } from '../../report/document.js';
import { toHtml } from '../../report/html.js';
import { reportJsonSchema, toJson } from '../../report/json.js';
import { sweepReport } from '../../report/sweep-report.js';
import { BUILT_IN_NAMES, editableSchema, editableSettings, keepTested } from '../../research/backtest/editable.js';
import { backtestOrderSchema, backtestsNamed, jobSchema, type Result } from '../../research/backtest/saved.js';
import { backtestJobs } from '../backtests.js';
import { type Route, route } from '../route.js';
import { byId, htmlPage, paged, paging } from './shapes.js';

const ofOne = { method: 'get', role: 'viewer', params: byId } as const;

const reportOf = (result: Result): ReportDocument =>
  'trials' in result ? sweepReport(result) : backtestReport(result);

export const backtestRoutes: Route[] = [
  route({
    method: 'get',
    path: '/api/backtests',
    role: 'viewer',
    summary: 'Backtests and sweeps, newest first',
    query: paging,
    reply: paged(jobSchema),
    handle: async ({ app, query }) => pageOf(await backtestJobs(app).list(), query, ({ id }) => id),
  }),
  route({
    method: 'post',
    path: '/api/backtests',
    role: 'operator',
    summary: 'Start a backtest, or with "vary" a sweep; one runs at a time',
    body: backtestOrderSchema,
    reply: jobSchema,
    handle: ({ app, body, caller }) => backtestJobs(app).start(body, caller.name),
  }),
  route({
    method: 'get',
    path: '/api/comparison',
    role: 'viewer',
    summary: 'Backtests side by side: what differed, and how they did',
    query: z.strictObject({ ids: z.string().max(400) }),
    reply: reportJsonSchema,
    async handle({ app, query }): Promise<z.infer<typeof reportJsonSchema>> {
      const results = await backtestsNamed(app.ports, query.ids.split(','));
      return toJson(comparisonReport(compareBacktests(results), results));
    },
  }),
  route({
    method: 'get',
    path: '/api/settings',
    role: 'viewer',
    summary: "The settings that a backtest may change: the config file's, a kept version's or a built-in strategy's",
    query: z.strictObject({ version: z.string().max(40).optional(), use: z.enum(BUILT_IN_NAMES).optional() }),
    reply: editableSchema,
    handle: ({ app, query }) => editableSettings(app, query),
  }),
  route({
    method: 'post',
    path: '/api/backtests/:id/version',
    role: 'operator',
    summary: 'Keep what a backtest tested as a strategy version, for a shadow or a canary',
    params: byId,
    reply: z.strictObject({ version: z.string() }),
    handle: async ({ app, params }) => ({ version: await keepTested(app, await backtestJobs(app).find(params.id)) }),
  }),
  route({
    ...ofOne,
    path: '/api/backtests/:id',
    summary: 'How far a backtest has come',
    reply: jobSchema,
    handle: ({ app, params }) => backtestJobs(app).find(params.id),
  }),
  route({
    ...ofOne,
    path: '/api/backtests/:id/result',
    summary: 'The whole result',
    reply: z.union([backtestSchema, sweepSchema]),
    handle: ({ app, params }) => backtestJobs(app).result(params.id),
  }),
  route({
    ...ofOne,
    path: '/api/backtests/:id/report',
    summary: 'The report as blocks of plain text and figures',
    reply: reportJsonSchema,
    handle: async ({ app, params }) => toJson(reportOf(await backtestJobs(app).result(params.id))),
  }),
  route({
    ...ofOne,
    path: '/api/backtests/:id/report.html',
    summary: 'The report as one page',
    reply: 'text/html',
    handle: async ({ app, params }) => htmlPage(toHtml(reportOf(await backtestJobs(app).result(params.id)))),
  }),
  route({
    method: 'post',
    path: '/api/backtests/:id/cancel',
    role: 'operator',
    summary: 'Stop a backtest',
    params: byId,
    reply: jobSchema,
    handle: ({ app, params, caller }) => backtestJobs(app).cancel(params.id, caller.name),
  }),
];
