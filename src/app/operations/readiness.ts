import { setTimeout as sleep } from 'node:timers/promises';
import * as z from 'zod';
import type { AppContext } from '../context.js';

/** Whether a worker is serving. One that is not `lasting` may be there only for as long as a command holds it. */
export async function hasWorker(app: AppContext, kind: 'any' | 'lasting'): Promise<boolean> {
  if (!app.services.hostsWorker) return (await app.session()).engine.isPolled();
  const status = await app.services.status();
  return status?.serving === true && (kind === 'any' || status.kept || status.pids.worker === null);
}

/** Gives workers on other machines the chosen config and data as they are now. */
export async function refreshCopies({ ports, settings }: AppContext): Promise<void> {
  const { config, path } = settings();
  await ports.copies?.refresh(path, config.data.path);
}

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
export async function checkReadiness(app: AppContext): Promise<Readiness> {
  const { store, bus } = app.ports;
  const [stored, temporal, redis, worker] = await Promise.all([
    probe(() => store.events.lastSeq()),
    // No run can have this id, and that there is none is an answer.
    probe(async () => (await app.session()).engine.closedAs('-probe')),
    bus === null ? ('absent' as const) : probe(() => bus.isKilled()),
    probe(async () => (await hasWorker(app, 'any')) || Promise.reject(new Error('no worker is serving'))),
  ]);
  const parts = { store: stored, temporal, redis, worker };
  return { ready: !Object.values(parts).includes('down'), parts };
}
