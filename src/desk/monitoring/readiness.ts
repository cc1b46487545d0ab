import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import type { Desk } from '../desk.js';
import { hasWorker } from '../workers.js';

const partSchema = z.enum(['up', 'down', 'absent']);
type Part = z.infer<typeof partSchema>;

/** It is shown without a token, so it holds no address and no error's text. */
export const readinessSchema = z.strictObject({
  ready: z.boolean(),
  parts: z.strictObject({ store: partSchema, temporal: partSchema, redis: partSchema, worker: partSchema }),
});
export type Readiness = z.infer<typeof readinessSchema>;

const PATIENCE_MS = 2000;

const probe = (ask: () => Promise<unknown>): Promise<Part> =>
  Promise.race([
    ask().then(
      (): Part => 'up',
      (): Part => 'down',
    ),
    sleep<Part>(PATIENCE_MS, 'down', { ref: false }),
  ]);

/** Whether a run that began now would move. A home with no Redis at all can still trade on paper. */
export async function checkReadiness(desk: Desk): Promise<Readiness> {
  const { store, beacon } = desk.ports;
  const [stored, temporal, redis, worker] = await Promise.all([
    probe(() => store.events.lastSeq()),
    // No run can have this id, and that there is none is an answer.
    probe(async () => (await desk.session()).engine.closedAs('-probe')),
    beacon === null ? ('absent' as const) : probe(() => beacon.isKilled()),
    probe(async () => (await hasWorker(desk, 'any')) || Promise.reject(new Error('no worker is serving'))),
  ]);
  const parts = { store: stored, temporal, redis, worker };
  return { ready: !Object.values(parts).includes('down'), parts };
}
