import type { ServerSettings } from '../domain/access.js';

export interface Endpoints {
  temporal: string;
  /** Temporal's web UI, when the local dev server serves one. */
  temporalUi: string | null;
  /** Null where no Redis could be found: the kill switch then rests on its SQL copy alone. */
  redis: string | null;
}

/** A hold on the home's services. It also ends when the process that holds it dies. */
export interface Lease {
  endpoints: Endpoints;
  /** Resolves once this hold is gone and, if it was the last, every process has ended. */
  release(): Promise<{ stopped: boolean }>;
  /** Resolves if the services stop under this lease, as after `down`. */
  lost: Promise<void>;
}

export interface LeaseRequest {
  /** `client` needs a worker to be running. `worker` is one itself, so no other is started while it lives. */
  role: 'client' | 'worker';
  /** Keeps the services up after every lease has ended, until `stop`. */
  keep?: boolean;
  /** Given to the worker as its one argument, as JSON. With `keep`, it replaces what a running worker was given. */
  workerOptions: unknown;
  /** With `keep`: also runs the HTTP server, which is given the worker's options. */
  server?: ServerSettings;
  /** Hears of slow steps, such as an install. */
  onProgress?: (message: string) => void;
}

/** The HTTP server's one argument. */
export interface ServerLaunch {
  settings: ServerSettings & { port: number };
  temporalUi: Endpoints['temporalUi'];
  options: unknown;
}

export interface ServiceStatus {
  endpoints: Endpoints;
  /** The HTTP server's address, if it has been asked for. */
  server: string | null;
  kept: boolean;
  /** Whether a worker is serving: the supervised one, or the holder of a `worker` lease. */
  serving: boolean;
  pids: { supervisor: number } & Record<'temporal' | 'redis' | 'worker' | 'server', number | null>;
}

/** The servers and the worker that all commands of one home share. */
export interface Services {
  /** False when the workers run elsewhere: none is then started here, or waited for. */
  hostsWorker: boolean;
  /** Starts what is not running. Resolves when the servers answer and, for a client, a worker polls. */
  acquire(request: LeaseRequest): Promise<Lease>;
  /** Null when nothing runs. Starts nothing. */
  status(): Promise<ServiceStatus | null>;
  /** Ends every process of this home. False if none was running. */
  stop(): Promise<boolean>;
  /** Where each server would come from, or how to install it. Starts and installs nothing. */
  locate(): Promise<{ name: 'temporal' | 'redis'; ok: boolean; detail: string }[]>;
}
