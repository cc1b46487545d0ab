import type { Desk } from '../desk/desk.js';
import { a2aRoutes } from './a2a.js';
import { backtestRoutes } from './api/backtests.js';
import { evidenceRoutes } from './api/evidence.js';
import { homeRoutes } from './api/home.js';
import { memoryRoutes } from './api/memory.js';
import { runRoutes } from './api/runs.js';
import { safetyRoutes } from './api/safety.js';
import { scheduleRoutes } from './api/schedules.js';
import { strategyRoutes } from './api/strategies.js';
import { consoleRoutes } from './console.js';
import { mcpRoutes } from './mcp.js';
import { metricsRoutes } from './metrics.js';
import { probeRoutes } from './probes.js';
import type { Route } from './route.js';
import { streamRoutes } from './streams.js';

/** Every route of the server. The guards and the OpenAPI document are made from this list. */
export const routesFor = (desk: Desk): Route[] => [
  ...homeRoutes,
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
  ...probeRoutes(desk),
];
