import * as z from 'zod';
import { ACTIVITY_KINDS, type Activity, activityOf, activitySchema } from '../../app/portfolio/activity.js';
import { statement } from '../../app/portfolio/books.js';
import { overview, overviewSchema } from '../../app/portfolio/overview.js';
import { startReview } from '../../app/portfolio/review.js';
import { symbolNames, symbolView, symbolViewSchema } from '../../app/portfolio/symbols.js';
import { chooseAccount, listOrders, portfolio, portfolioSchema } from '../../app/portfolio/view.js';
import { type Page, pageOf } from '../../app/runs/inspect.js';
import { dispatchRun } from '../../app/runs/start-command.js';
import { isoDateSchema } from '../../domain/config.js';
import { parseSymbol } from '../../domain/markets/symbol.js';
import { orderViewSchema } from '../../domain/runs/view.js';
import { statementCsv, statementPage } from '../../report/statement.js';
import { readPositions } from '../../wiring/data-files.js';
import { type Route, route } from '../route.js';
import { htmlPage, paged, paging, symbol } from './shapes.js';

const reading = { method: 'get', role: 'viewer' } as const;
const ofYear = z.strictObject({ year: z.coerce.number().int().min(1900).max(9999).optional() });

export const accountRoutes: Route[] = [
  route({
    ...reading,
    path: '/api/overview',
    summary: "The portfolio, its curve, its profit by symbol, the use of each limit, and the services' health",
    reply: overviewSchema,
    handle: ({ app }) => overview(app),
  }),
  route({
    ...reading,
    path: '/api/portfolio',
    summary: 'Cash, positions and open orders',
    reply: portfolioSchema,
    handle: ({ app }) => portfolio(app),
  }),
  route({
    ...reading,
    path: '/api/orders',
    summary: "The account's orders, newest first",
    query: paging.extend({ open: z.stringbool().optional() }),
    reply: paged(orderViewSchema),
    handle: async ({ app, query }) =>
      pageOf((await listOrders(app, { open: query.open })).orders.reverse(), query, ({ key }) => key),
  }),
  route({
    ...reading,
    path: '/api/activity',
    summary: 'Orders, fills, income, transfers and corporate actions, newest first',
    query: paging.extend({
      kind: z.enum(ACTIVITY_KINDS).optional(),
      symbol: symbol.optional(),
      from: isoDateSchema.optional(),
      to: isoDateSchema.optional(),
    }),
    reply: paged(activitySchema),
    async handle({ app, query }): Promise<Page<Activity>> {
      const account = await chooseAccount(app);
      const fits = ({ kind, date }: Activity): boolean =>
        kind === (query.kind ?? kind) && date >= (query.from ?? date) && date <= (query.to ?? date);
      const only = account && query.symbol ? parseSymbol(query.symbol, account.market) : undefined;
      const lines = account ? (await activityOf(app.ports, account, only)).lines : [];
      return pageOf(lines.filter(fits), query, ({ id }) => id);
    },
  }),
  route({
    ...reading,
    path: '/api/statement.csv',
    summary: 'The statement of one year, or of all, as a table',
    query: ofYear,
    reply: 'text/csv',
    handle: async ({ app, query }) =>
      new Response(statementCsv(await statement(app, query.year)), {
        headers: { 'content-type': 'text/csv; charset=utf-8' },
      }),
  }),
  route({
    ...reading,
    path: '/api/statement.html',
    summary: 'The statement as one page',
    query: ofYear,
    reply: 'text/html',
    handle: async ({ app, query }) => htmlPage(await statementPage(await statement(app, query.year))),
  }),
  route({
    ...reading,
    path: '/api/symbols',
    summary: 'The name of each symbol that is known',
    reply: z.record(z.string(), z.string()),
    handle: ({ app }) => symbolNames(app),
  }),
  route({
    ...reading,
    path: '/api/symbols/:symbol',
    summary: "A symbol's prices, and the account's lots, activity and decisions in it",
    params: z.object({ symbol }),
    reply: symbolViewSchema,
    handle: ({ app, params }) => symbolView(app, params.symbol),
  }),
  route({
    method: 'post',
    path: '/api/reviews',
    role: 'operator',
    summary: "Start a review of the account's holdings, or of those in a file; it never orders",
    body: z.strictObject({ file: z.base64().optional(), asOf: isoDateSchema.optional() }),
    bodyKb: 1400,
    reply: z.strictObject({ runId: z.string() }),
    async handle({ app, body: { file, asOf } }): Promise<{ runId: string }> {
      const positions = file === undefined ? undefined : readPositions(Buffer.from(file, 'base64'), 'The file');
      const runId = await startReview(app, positions, asOf);
      await dispatchRun(app, runId);
      return { runId };
    },
  }),
];
