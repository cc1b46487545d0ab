import * as z from 'zod';
import { listOrders, portfolio, portfolioSchema } from '../../desk/account.js';
import { overview, overviewSchema } from '../../desk/overview.js';
import { pageOf } from '../../desk/page.js';
import { callerSchema } from '../../domain/access.js';
import { orderViewSchema } from '../../domain/run/view.js';
import { type Route, route } from '../route.js';
import { paged, paging } from './shapes.js';

export const homeRoutes: Route[] = [
  route({
    method: 'get',
    path: '/api/me',
    role: 'viewer',
    summary: "The token's name and role",
    reply: callerSchema,
    handle: ({ caller }) => caller,
  }),
  route({
    method: 'get',
    path: '/api/overview',
    role: 'viewer',
    summary: 'The portfolio, its equity curve, how much of each limit is used, and the health of the services',
    reply: overviewSchema,
    handle: ({ desk }) => overview(desk),
  }),
  route({
    method: 'get',
    path: '/api/portfolio',
    role: 'viewer',
    summary: 'Cash, positions and open orders',
    reply: portfolioSchema,
    handle: ({ desk }) => portfolio(desk),
  }),
  route({
    method: 'get',
    path: '/api/orders',
    role: 'viewer',
    summary: "The account's orders, newest first",
    query: paging.extend({ open: z.stringbool().optional() }),
    reply: paged(orderViewSchema),
    handle: async ({ desk, query }) =>
      pageOf((await listOrders(desk, { open: query.open })).orders.reverse(), query, ({ key }) => key),
  }),
];
