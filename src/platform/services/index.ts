import { type ChildProcess, spawn } from 'node:child_process';
import { existsSync, mkdirSync, realpathSync } from 'node:fs';
import { connect } from 'node:net';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { BullpenError, InputError, messageOf, UnavailableError } from '../../domain/errors.js';
import { quoted } from '../../domain/text.js';
import type { Lease, LeaseRequest, ServiceStatus, Services } from '../../ports/services.js';
import { checkRedisUrl } from '../redis/connection.js';
import { lockFile, logFile, packageFile, pointToLog, readRecord, servicesFolder, withLog } from './layout.js';
import { LOOPBACK } from './ports.js';
import { endLeftovers, endProcess, hasLeftovers, isRunning, titleFor, waitForExit } from './processes.js';
import { describeProgram, resolveRedis, resolveTemporal } from './programs.js';
import { addressesIn, hostsWorker, type Launch, type Reply, type Request, receive, send } from './protocol.js';

export interface Connection {
  pid: number;
  /** Null if the supervisor ends without replying. One request at a time. */
  ask(request: Request): Promise<Reply | null>;
  closed: Promise<void>;
  close(): void;
}

/** Null when the home has no supervisor. */
function connectToSupervisor(home: string): Connection | null {
  const record = readRecord(home);
  const pid = record?.pids.supervisor ?? null;
  if (!record || !isRunning(home, pid)) return null;

  const socket = connect({ port: record.port, host: LOOPBACK, noDelay: true });
  const closed = new Promise<void>((resolve) => socket.once('close', () => resolve()));
  let onReply: ((reply: Reply) => void) | undefined;
  receive<Reply>(socket, (reply) => onReply?.(reply));
  return {
    pid,
    closed,
    close: () => socket.destroy(),
    ask: (request) =>
      new Promise((resolve) => {
        onReply = resolve;
        void closed.then(() => resolve(null));
        send(socket, { ...request, token: record.token });
      }),
  };
}

type Env = NodeJS.ProcessEnv;

const SHARED = ['TEMPORAL_ADDRESS', 'DATABASE_URL', 'REDIS_URL'];

async function withTemporalProfile(env: Env): Promise<Env> {
  // Spares most commands the time that loading the SDK's reader takes.
  if (!Object.keys(env).some((name) => name.startsWith('TEMPORAL_'))) return env;
  const { namespace, connectionOptions } = (await import('../temporal/settings.js')).temporalSettings(env);
  const { address, tls } = connectionOptions;
  if (address) return { ...env, TEMPORAL_ADDRESS: address, TEMPORAL_NAMESPACE: namespace };
  if (!tls) return env;
  throw new InputError('An API key or TLS is set for Temporal, but no address. Set TEMPORAL_ADDRESS, or unset them.');
}

/** The environment in which the services run: checked, and with the address and namespace that a profile gives. */
export async function checkedEnvironment(given: Env): Promise<Env> {
  const env = await withTemporalProfile(given);
  if (env.REDIS_URL) checkRedisUrl(env.REDIS_URL);
  if (env.BULLPEN_WORKER && !['local', 'remote'].includes(env.BULLPEN_WORKER)) {
    throw new InputError(`BULLPEN_WORKER is ${quoted(env.BULLPEN_WORKER)}; expected local or remote.`);
  }
  const missing = hostsWorker(env) ? [] : SHARED.filter((name) => !env[name]);
  if (missing.length === 0) return env;
  throw new InputError(`BULLPEN_WORKER is "remote". Set ${missing.join(' and ')} as the workers have it, or unset it.`);
}

const ATTEMPTS_MAX = 50;
const RETRY_MS = 100;
/** Longer than an orderly shutdown can take. */
const SHUTDOWN_TIMEOUT_MS = 8000;
/** Longer than the supervisor waits for its processes, so only a frozen one runs into it. */
const ACQUIRE_TIMEOUT_MS = 75_000;

/** The services of one home, run by a detached supervisor that the first command starts. */
export function localServices(
  home: string,
  env: NodeJS.ProcessEnv = process.env,
  workerEntry: string = packageFile('dist/worker.js'),
): Services {
  // Processes are recognised by the home's path, so every spelling of it must come to the same one.
  const realHome = (): string => (existsSync(home) ? realpathSync(home) : resolve(home));
  return {
    hostsWorker: hostsWorker(env),
    async acquire(request): Promise<Lease> {
      createHome(home);
      return acquire(realHome(), await checkedEnvironment(env), workerEntry, request);
    },
    status: () => status(realHome()),
    async stop(): Promise<boolean> {
      const pid = readRecord(realHome())?.pids.supervisor ?? null;
      const wasRunning = await endProcess(realHome(), pid, SHUTDOWN_TIMEOUT_MS);
      return (await sweep(realHome())) || wasRunning;
    },
    async locate(): ReturnType<Services['locate']> {
      const settled = await checkedEnvironment(env).catch(() => env); // Its faults are for `acquire` to report.
      return [describeProgram('temporal', settled), describeProgram('redis', settled)];
    },
  };
}

function createHome(home: string): void {
  if (process.platform === 'win32') throw new InputError('Bullpen runs its services on Linux and macOS. Use WSL.');
  try {
    mkdirSync(servicesFolder(home), { recursive: true, mode: 0o700 });
  } catch (error) {
    throw new InputError(`Cannot keep state in ${home} (${messageOf(error)}). Set BULLPEN_HOME to a writable folder.`);
  }
}

async function acquire(
  home: string,
  env: NodeJS.ProcessEnv,
  workerEntry: string,
  { onProgress, ...request }: LeaseRequest,
): Promise<Lease> {
  const addresses = addressesIn(env);
  let launch: Launch | undefined;
  for (let attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
    let connection = connectToSupervisor(home);
    let started: ChildProcess | undefined;
    if (!connection) {
      launch ??= {
        home,
        workerEntry,
        temporal: addresses.temporal ? null : await resolveTemporal(env, onProgress),
        redis: addresses.redis ? null : await resolveRedis(env, onProgress),
      };
      started = await startSupervisor(launch, env);
      connection = connectToSupervisor(home);
    }
    try {
      const reply = await ask(home, connection, { kind: 'acquire', addresses, ...request }, ACQUIRE_TIMEOUT_MS);
      if (connection && reply?.kind === 'status') return lease(home, connection, reply.status);
      if (connection && reply?.kind === 'refused') {
        if (reply.code === 'bad_input') connection.close();
        else await release(home, connection);
        throw reply.code === 'bad_input' ? new InputError(reply.message) : new BullpenError(reply.code, reply.message);
      }
    } finally {
      if (started?.connected) started.disconnect();
    }
    // A supervisor was shutting down, or another command's has the lock and is not listening yet.
    await sleep(RETRY_MS);
  }
  throw unresponsive(home);
}

/** Resolves once the new supervisor listens, or has left the home to another. */
function startSupervisor(launch: Launch, env: NodeJS.ProcessEnv): Promise<ChildProcess> {
  const log = logFile(launch.home, 'supervisor');
  const child = withLog(log, (output) =>
    spawn(process.execPath, [packageFile('dist/platform/services/supervisor-main.js'), JSON.stringify(launch)], {
      argv0: titleFor(launch.home, 'node'),
      env,
      // In a session of its own, so Ctrl-C in one terminal does not take the services from other commands.
      detached: true,
      stdio: ['ignore', output, output, 'ipc'],
    }),
  );
  return new Promise<ChildProcess>((done, reject) => {
    child.once('message', () => done(child)).on('error', reject);
    child.once('exit', (code) => {
      if (code) reject(new BullpenError('service_failed', `The supervisor did not start. ${pointToLog(log)}`));
      else done(child);
    });
  }).finally(() => child.unref());
}

const unresponsive = (home: string): UnavailableError =>
  new UnavailableError('service_failed', `The services of ${home} do not answer. Run "bullpen down", then try again.`);

function ask(home: string, connection: Connection | null, request: Request, timeoutMs: number): Promise<Reply | null> {
  if (!connection) return Promise.resolve(null);
  return new Promise((done, reject) => {
    const timer = setTimeout(() => {
      reject(unresponsive(home));
      connection.close();
    }, timeoutMs);
    void connection.ask(request).then((reply) => {
      clearTimeout(timer);
      done(reply);
    });
  });
}

function lease(home: string, connection: Connection, { endpoints }: ServiceStatus): Lease {
  let released: Promise<{ stopped: boolean }> | undefined;
  return {
    endpoints,
    lost: new Promise((done) => void connection.closed.then(() => (released ? undefined : done()))),
    release(): Promise<{ stopped: boolean }> {
      released ??= release(home, connection);
      return released;
    },
  };
}

async function release(home: string, connection: Connection): Promise<{ stopped: boolean }> {
  const reply = await ask(home, connection, { kind: 'release' }, SHUTDOWN_TIMEOUT_MS);
  connection.close();
  if (reply) return { stopped: false };
  await waitForExit(home, connection.pid, SHUTDOWN_TIMEOUT_MS);
  await sweep(home);
  return { stopped: true };
}

async function status(home: string): Promise<ServiceStatus | null> {
  const connection = connectToSupervisor(home);
  const reply = await ask(home, connection, { kind: 'status' }, SHUTDOWN_TIMEOUT_MS);
  connection?.close();
  return reply?.kind === 'status' ? reply.status : null;
}

/** Ends a killed supervisor's processes, unless a new supervisor has the home and does so itself. */
async function sweep(home: string): Promise<boolean> {
  // The lock of a process that has only just died may take a moment to come free.
  for (let attempt = 0; attempt < ATTEMPTS_MAX && hasLeftovers(home); attempt++) {
    const unlock = (await import('./lock.js')).tryLock(lockFile(home));
    if (unlock) return endLeftovers(home).finally(unlock);
    await sleep(RETRY_MS);
  }
  return false;
}
