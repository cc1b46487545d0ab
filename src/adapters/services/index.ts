import { type ChildProcess, spawn } from 'node:child_process';
import { existsSync, mkdirSync, realpathSync } from 'node:fs';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { BullpenError, InputError, messageOf, UnavailableError } from '../../domain/errors.js';
import type { Lease, LeaseRequest, ServiceStatus, Services } from '../../ports/services.js';
import { type Connection, connectToSupervisor } from './connection.js';
import { checkedEnvironment } from './environment.js';
import { lockFile, logFile, packageFile, readRecord, servicesFolder } from './layout.js';
import { pointToLog, withLog } from './logs.js';
import { endLeftovers, endProcess, hasLeftovers, titleFor, waitForExit } from './processes.js';
import { describeProgram, resolveRedis, resolveTemporal } from './programs.js';
import { addressesIn, hostsWorker, type Launch, type Reply, type Request } from './protocol.js';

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
    spawn(process.execPath, [packageFile('dist/adapters/services/supervisor-main.js'), JSON.stringify(launch)], {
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
