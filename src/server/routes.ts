import { readFile } from 'node:fs/promises';
import * as z from 'zod';
import type { AppContext } from '../app/context.js';
import { type Metric, readMetrics } from '../app/operations/metrics.js';
import { checkReadiness, type Readiness, readinessSchema } from '../app/operations/readiness.js';
import { UnavailableError } from '../domain/errors.js';
import { a2aRoutes } from './a2a.js';
import { accountRoutes } from './api/account.js';
import { backtestRoutes } from './api/backtests.js';
import { evidenceRoutes } from './api/evidence.js';
import { homeRoutes, memoryRoutes, scheduleRoutes } from './api/home.js';
import { runRoutes } from './api/runs.js';
import { safetyRoutes } from './api/safety.js';
import { strategyRoutes } from './api/strategies.js';
import { mcpRoutes } from './mcp.js';
import { type Route, route } from './route.js';
import { streamRoutes } from './streams.js';

/** The same folder from `src/server` as from `dist/server`. */
const BUILT = new URL('../../dist/console/', import.meta.url);

const FILES = {
  'index.html': 'text/html',
  'main.js': 'text/javascript',
  'style.css': 'text/css',
  'icon.svg': 'image/svg+xml',
};

/** They hold no data, so they need no token. Each is named here: no request chooses a path. */
const consoleRoutes: Route[] = Object.entries(FILES).map(([name, type]) =>
  route({
    method: 'get',
    path: name === 'index.html' ? '/' : `/console/${name}`,
    role: 'anyone',
    summary: `The console's ${name}`,
    reply: type,
    async handle(): Promise<Response> {
      const text = await readFile(new URL(name, BUILT), 'utf8').catch(() => {
        throw new UnavailableError('console_not_built', 'The console is not built. Run "npm run build".');
      });
      return new Response(text, { headers: { 'content-type': `${type}; charset=utf-8` } });
    },
  }),
);

const escaped = (value: string): string => value.replace(/[\\"]/g, '\\$&').replaceAll('\n', '\\n');

function linesOf({ name, type, help, samples }: Metric): string[] {
  const lines = samples.map((sample) => {
    const labels = Object.entries(sample.labels).map(([label, value]) => `${label}="${escaped(value)}"`);
    return `bullpen_${sample.name}${labels.length > 0 ? `{${labels.join(',')}}` : ''} ${sample.value}`;
  });
  return [`# HELP bullpen_${name} ${help}`, `# TYPE bullpen_${name} ${type}`, ...lines];
}

const metricsRoutes: Route[] = [
  route({
    method: 'get',
    path: '/metrics',
    role: 'viewer',
    summary: "Metrics in Prometheus's text format",
    reply: 'text/plain',
    async handle({ app }): Promise<Response> {
      const text = `${(await readMetrics(app)).flatMap(linesOf).join('\n')}\n`;
      return new Response(text, { headers: { 'content-type': 'text/plain; version=0.0.4; charset=utf-8' } });
    },
  }),
];

/** Anyone may ask, so all who ask within this time share one round of checks. */
const FRESH_MS = 1000;

function probeRoutes(app: AppContext): Route[] {
  let last: Promise<Readiness> | undefined;
  const expire = (): void => void setTimeout(() => (last = undefined), FRESH_MS).unref();
  return [
    route({
      method: 'get',
      path: '/healthz',
      role: 'anyone',
      summary: 'Whether the server answers',
      reply: z.strictObject({ alive: z.literal(true) }),
      handle: () => ({ alive: true as const }),
    }),
    route({
      method: 'get',
      path: '/readyz',
      role: 'anyone',
      summary: 'Whether the store, Temporal, Redis and a worker are up; 503 if one is down',
      reply: readinessSchema,
      async handle(): Promise<Response> {
        last ??= checkReadiness(app).finally(expire);
        const readiness = await last;
        return Response.json(readiness, { status: readiness.ready ? 200 : 503 });
      },
    }),
  ];
}

/** Every route of the server. The guards and the OpenAPI document are made from this list. */
export const routesFor = (app: AppContext): Route[] => [
  ...homeRoutes,
  ...accountRoutes,
  ...runRoutes,
  ...evidenceRoutes,
  ...safetyRoutes,
  ...strategyRoutes,
  ...memoryRoutes,
  ...backtestRoutes,
  ...scheduleRoutes,
  ...streamRoutes,
  ...consoleRoutes,
  ...mcpRoutes,
  ...a2aRoutes,
  ...metricsRoutes,
  ...probeRoutes(app),
];
