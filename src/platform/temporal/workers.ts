import { once } from 'node:events';
import { type NativeConnection, Runtime, Worker, type WorkerOptions } from '@temporalio/worker';
import type { Logger } from 'pino';
import { type Activities, MODEL_TASK_QUEUE, TASK_QUEUE } from '../../domain/runs/workflow-contract.js';
import { namespace, workflowBundle } from './connection.js';

export interface Tuning {
  /** Activities at once, on each task queue. */
  slots?: number;
  /** How long a stopping worker lets a model's call go on. What it does for an order is never broken off. */
  drainSeconds?: number;
  /** With `pinned`, a workflow stays with the build that began it. Without, it moves to the current one. */
  deployment?: { name: string; buildId: string; pinned: boolean };
}

/** The SDK's own lines go to our log, under the same `runId` as ours. Activities report their own failures. */
export function installRuntime(log: Logger): void {
  const pass =
    (level: 'warn' | 'error') =>
    (message: string, meta?: Record<string, unknown>): void => {
      if (message !== 'Activity failed') log[level]({ runId: meta?.workflowId, err: meta?.error }, message);
    };
  const drop = (): void => undefined;
  const logger = { log: drop, trace: drop, debug: drop, info: drop, warn: pass('warn'), error: pass('error') };
  Runtime.install({ logger, shutdownSignals: [], telemetryOptions: { logging: { forward: {} } } });
}

/** If one worker fails, the others stop too, and are drained before the failure is passed on and the store is closed. */
export async function serveAll(workers: Pick<Worker, 'runUntil'>[], stop: Promise<unknown>): Promise<void> {
  const failure = new AbortController();
  const until = Promise.race([stop, once(failure.signal, 'abort')]);
  await Promise.all(workers.map((worker) => worker.runUntil(until).catch((error: unknown) => failure.abort(error))));
  failure.signal.throwIfAborted();
}

/** Resolves to the function that serves both task queues until `stop` resolves, and then drains them side by side. */
export async function createWorkers(
  connection: NativeConnection,
  activities: Activities,
  { slots = 100, drainSeconds = 2, deployment }: Tuning,
): Promise<(stop: Promise<unknown>) => Promise<void>> {
  const common: Omit<WorkerOptions, 'taskQueue'> = {
    connection,
    namespace: namespace(),
    activities,
    maxConcurrentActivityTaskExecutions: slots,
    // This and the sticky timeout, with the heartbeat, bound how long a dead worker holds a run up.
    maxHeartbeatThrottleInterval: '500 milliseconds',
    shutdownGraceTime: drainSeconds * 1000,
    workerDeploymentOptions: deployment && {
      version: { deploymentName: deployment.name, buildId: deployment.buildId },
      useWorkerVersioning: true,
      defaultVersioningBehavior: deployment.pinned ? 'PINNED' : 'AUTO_UPGRADE',
    },
  };
  const workers = await Promise.all([
    Worker.create({
      ...common,
      taskQueue: TASK_QUEUE,
      workflowBundle: workflowBundle(),
      stickyQueueScheduleToStartTimeout: '1 second',
      maxCachedWorkflows: 100,
    }),
    Worker.create({ ...common, taskQueue: MODEL_TASK_QUEUE }),
  ]);
  return (stop) => serveAll(workers, stop);
}
