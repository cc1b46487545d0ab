import type { Socket } from 'node:net';
import { createInterface } from 'node:readline';
import type { LeaseRequest, ServiceStatus } from '../../ports/services.js';
import { jsonIn } from '../json.js';

/** Servers that the user runs. They travel by environment and socket, never by file: a URL may hold a password. */
export interface Addresses {
  temporal: string | null;
  namespace: string;
  redis: string | null;
}

/** The supervisor's argument. A program is null when that server is not ours to start. */
export interface Launch {
  home: string;
  temporal: string | null;
  redis: string | null;
  workerEntry: string;
}

export type Acquire = { kind: 'acquire'; addresses: Addresses } & Omit<LeaseRequest, 'onProgress'>;
export type Request = Acquire | { kind: 'release' } | { kind: 'status' };

/** A connection that closes with no reply means that the supervisor has gone. */
export type Reply =
  | { kind: 'status'; status: ServiceStatus }
  | { kind: 'released' }
  | { kind: 'refused'; code: 'bad_input' | 'service_failed'; message: string };

export const addressesIn = (env: NodeJS.ProcessEnv): Addresses => ({
  temporal: env.TEMPORAL_ADDRESS || null,
  namespace: env.TEMPORAL_NAMESPACE || 'default',
  redis: env.REDIS_URL || null,
});

export const hostsWorker = (env: NodeJS.ProcessEnv): boolean => env.BULLPEN_WORKER !== 'remote';

export function send(socket: Socket, message: Reply | (Request & { token: string })): void {
  socket.write(`${JSON.stringify(message)}\n`);
}

/** One JSON object a line. Anything else, such as a browser's request, ends the connection. */
export function receive<T extends object>(socket: Socket, handle: (message: T) => void): void {
  // A reset is followed by 'close', which both sides act on.
  socket.on('error', () => {});
  const lines = createInterface({ input: socket }).on('error', () => {});
  lines.on('line', (line) => {
    const message = jsonIn(line);
    if (typeof message !== 'object' || message === null) socket.destroy();
    else if (!socket.destroyed) handle(message as T);
  });
}
