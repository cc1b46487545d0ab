import { latest } from '../activities/run/journal.js';
import * as start from '../activities/run/start.js';
import type { Config } from '../domain/config.js';
import { isFinal } from '../domain/run/checkpoint.js';
import type { Desk } from './desk.js';
import { findRun } from './inspect.js';

export type { Started, StartRequest } from '../activities/run/start.js';

const starterOf = (desk: Desk): start.Starter => ({
  ports: desk.ports,
  settings: (interest) => desk.settings(interest),
  joinRedis: () => desk.joinRedis(),
  hasRedis: async () => (await desk.session()).endpoints.redis !== null,
});

export const requireRedis = (desk: Desk, config: Config): Promise<void> => start.requireRedis(starterOf(desk), config);

/** Checks a request against the settings and the data, and writes nothing. */
export const termsOf = (desk: Desk, request: start.StartRequest): ReturnType<typeof start.termsOf> =>
  start.termsOf(starterOf(desk), request);

/** Checks a request and enters its run in the store. `followRun` then has a worker take it up. */
export const startRun = (desk: Desk, request: start.StartRequest): Promise<start.Started> =>
  start.startRun(starterOf(desk), request);

/** Has a worker take a run up, and returns at once. A finished run needs no service. */
export async function dispatchRun(desk: Desk, runId: string): Promise<void> {
  const stored = await findRun(desk, runId);
  if (!isFinal(latest(stored).status)) await (await desk.session()).engine.start(stored.run);
}
