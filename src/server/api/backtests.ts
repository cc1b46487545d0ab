import { backtestOrderSchema, jobSchema } from '../../desk/backtests/shelf.js';
import { pageOf } from '../../desk/page.js';
import { backtestSchema } from '../../domain/backtest.js';
import { backtestPage } from '../../report/backtest-page.js';
import { shelfOf } from '../backtests.js';
import { type Route, route } from '../route.js';
import { byId, htmlPage, paged, paging } from './shapes.js';

const ofOne = { method: 'get', role: 'viewer', params: byId } as const;

export const backtestRoutes: Route[] = [
  route({
    method: 'get',
    path: '/api/backtests',
    role: 'viewer',
    summary: 'Backtests, newest first',
    query: paging,
    reply: paged(jobSchema),
    handle: async ({ desk, query }) => pageOf(await shelfOf(desk).list(), query, ({ id }) => id),
  }),
  route({
    method: 'post',
    path: '/api/backtests',
    role: 'operator',
    summary: 'Start a backtest; one runs at a time',
    body: backtestOrderSchema,
    reply: jobSchema,
    handle: ({ desk, body, caller }) => shelfOf(desk).start(body, caller.name),
  }),
  route({
    ...ofOne,
    path: '/api/backtests/:id',
    summary: 'How far a backtest has come',
    reply: jobSchema,
    handle: ({ desk, params }) => shelfOf(desk).find(params.id),
  }),
  route({
    ...ofOne,
    path: '/api/backtests/:id/result',
    summary: 'The whole result',
    reply: backtestSchema,
    handle: ({ desk, params }) => shelfOf(desk).result(params.id),
  }),
  route({
    ...ofOne,
    path: '/api/backtests/:id/report.html',
    summary: 'The result as one page',
    reply: 'text/html',
    handle: async ({ desk, params }) => htmlPage(backtestPage(await shelfOf(desk).result(params.id))),
  }),
  route({
    method: 'post',
    path: '/api/backtests/:id/cancel',
    role: 'operator',
    summary: 'Stop a backtest',
    params: byId,
    reply: jobSchema,
    handle: ({ desk, params, caller }) => shelfOf(desk).cancel(params.id, caller.name),
  }),
];
