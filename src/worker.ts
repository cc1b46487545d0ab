import { fileURLToPath } from 'node:url';
import { setFlagsFromString } from 'node:v8';
import { NativeConnection } from '@temporalio/worker';
import { createActivities } from './activities/index.js';
import { startAlerts } from './app/alerts/alerts.js';
import type { Selection } from './app/context.js';
import { startWatchdog } from './app/operations/watchdog.js';
import { watchSchedules } from './app/schedules/fire.js';
import { messageOf } from './domain/errors.js';
import { loadConfig } from './platform/config/load.js';
import { redisBus } from './platform/redis/bus.js';
import { connectionOptions, namespace, withRetry } from './platform/temporal/connection.js';
import { ensureSearchAttributes, temporalEngine } from './platform/temporal/engine.js';
import { createWorkers, installRuntime, type Tuning } from './platform/temporal/workers.js';
import type { Ports } from './ports/index.js';
import type { Endpoints } from './ports/services.js';
import { openLog } from './wiring/log.js';
import { openNotifier, openPortsWithRetry } from './wiring/ports.js';

export interface WorkerSetup extends Tuning {
  endpoints: Pick<Endpoints, 'temporal' | 'redis'>;
  /** Where the settings come from for a run that was started without our own commands. */
  selection: Selection;
  onReady(): void;
  /** When this resolves, the worker finishes what it has begun and stops. */
  until: Promise<unknown>;
}

export async function runWorker(setup: WorkerSetup): Promise<void> {
  // Left alone, V8 lets garbage grow to three times what is in use before it collects any.
  setFlagsFromString('--heap-growing-percent=30');
  const log = openLog();
  installRuntime(log);
  await serve(await openPortsWithRetry(log, setup.until), setup);
}

/** Serves the task queues with these ports, and closes them when it stops. */
export async function serve(
  ports: Ports,
  { endpoints, selection, onReady, until, ...tuning }: WorkerSetup,
): Promise<void> {
  if (endpoints.redis !== null) ports.bus = redisBus(endpoints.redis, ports.store.id);

  const address = endpoints.temporal;
  const connection = await withRetry(address, () => NativeConnection.connect(connectionOptions(address)));
  const checkHealth = (): Promise<unknown> => connection.workflowService.describeNamespace({ namespace: namespace() });
  await withRetry(address, checkHealth);
  const indexed = await ensureSearchAttributes(connection);
  const engine = await temporalEngine(address, ports.store.id, connection);
  ports.engine = engine;
  const settingsOf = ports.copies?.settingsOf ?? loadConfig;
  const activities = createActivities(ports, { defaults: () => loadConfig(selection), settingsOf, indexed });
  const serveUntil = await createWorkers(connection, activities, tuning);
  const stopAlerts = await startAlerts({
    ports,
    session: async () => ({ engine }),
    notifier: openNotifier(),
    settings: () => loadConfig(selection).config.alerts,
    checkHealth,
  });
  const stopWatchdog = startWatchdog(ports, engine);
  const stopSchedules = watchSchedules(ports, engine.timetables, settingsOf);
  try {
    const served = serveUntil(until);
    onReady();
    await served;
  } finally {
    await Promise.all([stopWatchdog(), stopSchedules(), stopAlerts()]);
    await Promise.all([connection.close(), ports.bus?.close(), ports.store.close()]);
  }
}

// The services' supervisor starts this file as a program, and hears "ready" over the IPC channel.
if (process.argv[1] === fileURLToPath(import.meta.url)) {
  process.once('disconnect', () => process.exit(1));
  runWorker({
    endpoints: { temporal: process.env.TEMPORAL_ADDRESS ?? '127.0.0.1:7233', redis: process.env.REDIS_URL || null },
    selection: JSON.parse(process.argv[2] ?? '{"cwd":"."}') as Selection,
    onReady: () => process.send?.('ready'),
    until: new Promise((resolve) => process.once('SIGTERM', resolve)),
  }).then(
    () => process.exit(0),
    (error: unknown) => {
      console.error(messageOf(error));
      process.exit(1);
    },
  );
}
