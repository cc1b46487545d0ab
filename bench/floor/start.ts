import { fork } from 'node:child_process';
import { once } from 'node:events';
import type { Client } from '@temporalio/client';

/** A worker for the floor. It ends with this process, if it is not killed before. */
export async function startFloorWorker(temporal: string) {
  const child = fork(new URL('worker.ts', import.meta.url), [temporal]);
  await once(child, 'message');
  return child;
}

export const runFloor = ({ workflow }: Client, name: string) =>
  workflow.execute('twelveNoOps', { workflowId: `floor-${name}`, taskQueue: 'floor' });
