import { type ChildProcess, spawn, spawnSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { existsSync, readFileSync, renameSync, rmSync, writeFileSync, writeSync } from 'node:fs';
import { request } from 'node:http';
import { connect } from 'node:net';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { parse } from 'yaml';
import { sha256 } from '../../domain/digest.js';
import { failInvariant } from '../../domain/errors.js';
import type { Endpoints } from '../../ports/services.js';
import { writeWhole } from '../write-whole.js';
import type { ChildSpec } from './child.js';
import { logFile, packageFile, servicesFolder } from './layout.js';
import { LOOPBACK, type Ports } from './ports.js';
import { titleFor } from './processes.js';
import { addressesIn, type Launch } from './protocol.js';

const PROBE_TIMEOUT_MS = 2000;
const WORKER_DRAIN_MS = 3000;

interface ComposeService {
  command: string[];
  environment?: Record<string, string>;
}

let compose: { services: Record<'temporal' | 'retention' | 'redis', ComposeService> } | undefined;

function composeService(name: 'temporal' | 'retention' | 'redis'): ComposeService {
  compose ??= parse(readFileSync(packageFile('temporal-dev.yml'), 'utf8'));
  return compose?.services[name] ?? failInvariant(`temporal-dev.yml has no service "${name}"`);
}

function replaceFlags(command: string[], values: Record<string, string | number>): string[] {
  const kept = command.filter((word) => !Object.keys(values).some((flag) => word.startsWith(`${flag}=`)));
  return [...kept, ...Object.entries(values).map(([flag, value]) => `${flag}=${value}`)];
}

function retentionSeconds(): number {
  const hours = /--retention=(\d+)h/.exec(composeService('retention').command.join(' '))?.[1];
  return Number(hours ?? failInvariant('temporal-dev.yml gives no --retention in hours')) * 3600;
}

/** A browser cannot send this name, and the HTTP API answers to no other. */
const API_HOST = 'bullpen.invalid';

/** Not `fetch`, which sends no Host header of the caller's. */
async function askTemporal(port: number, path: string, body?: object): Promise<unknown> {
  const method = body ? 'POST' : 'GET';
  const signal = AbortSignal.timeout(PROBE_TIMEOUT_MS);
  const asked = request({ host: LOOPBACK, port, path, method, signal, agent: false, headers: { host: API_HOST } });
  const [reply] = await once(asked.end(body && JSON.stringify(body)), 'response');
  return json(reply);
}

/** True once the namespace answers and keeps closed runs long enough. */
async function prepareNamespace(httpPort: number, name: string, seconds: number): Promise<boolean> {
  const path = `/api/v1/namespaces/${encodeURIComponent(name)}`;
  type Described = { config?: { workflowExecutionRetentionTtl: string } };
  const { config } = (await askTemporal(httpPort, path)) as Described;
  if (!config) return false;
  if (Number.parseInt(config.workflowExecutionRetentionTtl, 10) >= seconds) return true;
  const longer = { config: { workflowExecutionRetentionTtl: `${seconds}s` } };
  return 'config' in ((await askTemporal(httpPort, `${path}/update`, longer)) as Described);
}

const FILE_PARTS = ['', '-wal', '-shm', '-journal'];

/** The dev server never migrates its file. With a new one, the worker starts what was open again from the store. */
function setAsideIfOtherVersion(database: string, program: string, log: number): void {
  const version = /Server (\d+\.\d+)/.exec(spawnSync(program, ['--version'], { encoding: 'utf8' }).stdout)?.[1];
  if (version === undefined) return;
  const mark = `${database}.version`;
  const maker = existsSync(mark) ? readFileSync(mark, 'utf8') : version;
  if (maker !== version && existsSync(database)) {
    for (const part of FILE_PARTS.filter((one) => existsSync(database + one)).reverse())
      renameSync(database + part, `${database}.${maker}${part}`);
    writeSync(log, `Temporal ${version} cannot use the file of ${maker}, which is now ${database}.${maker}.\n`);
  }
  writeWhole(mark, version);
}

/**
 * Temporal's UI checks no host name, so a web page that points its own at the UI's address can use it. On Linux all of
 * 127.0.0.0/8 is loopback, and the UI listens on an address that only the home knows. Elsewhere it is off unless asked for.
 */
export function uiAddress(home: string): string | null {
  if (process.env.BULLPEN_TEMPORAL_UI) return LOOPBACK;
  if (process.platform !== 'linux') return null;
  const secret = [...Buffer.from(sha256(redisPassword(home)), 'hex').subarray(0, 3)];
  return [127, ...secret.map((byte) => 1 + (byte % 254))].join('.');
}

export function temporalSpec(home: string, program: string, ports: Ports, ui: string | null = null): ChildSpec {
  const database = join(servicesFolder(home), 'temporal.db');
  const unfinished = `${database}.unfinished`;
  const { command, environment } = composeService('temporal');
  const seconds = retentionSeconds();
  const { namespace } = addressesIn(process.env);
  const args = replaceFlags(command, {
    '--ip': LOOPBACK,
    '--port': ports.temporal,
    ...(ui === null ? { '--headless': 'true' } : { '--ui-ip': ui, '--ui-port': ports.temporalUi }),
    '--http-port': ports.temporalHttp,
    '--db-filename': database,
    ...(namespace !== 'default' && { '--namespace': namespace }),
  }).concat(`--dynamic-config-value=frontend.httpAllowedHosts=["${API_HOST}"]`);
  // The user's TEMPORAL_* variables describe a client's connection, not this server.
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('TEMPORAL_'));
  return {
    label: 'Temporal',
    log: logFile(home, 'temporal'),
    // On SIGTERM the server idles for a second. All that it has acknowledged is already committed to its file.
    graceMs: 0,
    spawn(log): ChildProcess {
      setAsideIfOtherVersion(database, program, log);
      // The server creates its tables only in a new file, so a file whose first start was cut short never works.
      if (existsSync(unfinished)) {
        for (const part of FILE_PARTS) rmSync(database + part, { force: true });
      }
      if (!existsSync(database)) writeFileSync(unfinished, '');
      const env = { ...Object.fromEntries(inherited), ...environment };
      return spawn(program, args, { env, stdio: ['ignore', log, log] });
    },
    async probe(): Promise<boolean> {
      if (!(await prepareNamespace(ports.temporalHttp, namespace, seconds))) return false;
      rmSync(unfinished, { force: true });
      return true;
    },
  };
}

function takesPassword(port: number, password: string): Promise<boolean> {
  return new Promise((resolve, reject) => {
    const socket = connect(port, LOOPBACK, () => socket.write(`AUTH ${password}\r\n`));
    socket.setTimeout(PROBE_TIMEOUT_MS, () => socket.destroy());
    socket.on('error', reject).on('close', () => resolve(false));
    socket.once('data', (data) => {
      resolve(data.toString().startsWith('+OK'));
      socket.destroy();
    });
  });
}

/** In a file, since every user can read a command line. */
const redisConfig = (home: string): string => join(servicesFolder(home), 'redis.conf');

export function redisPassword(home: string): string {
  const file = redisConfig(home);
  const kept = existsSync(file) && /^requirepass (\S+)$/.exec(readFileSync(file, 'utf8'))?.[1];
  if (kept) return kept;
  const password = randomUUID();
  writeWhole(file, `requirepass ${password}`, 0o600);
  return password;
}

export function redisSpec(home: string, program: string, port: number): ChildSpec {
  const flags = composeService('redis').command.slice(1);
  const password = redisPassword(home);
  const args = [redisConfig(home), ...flags, '--bind', LOOPBACK, '--port', String(port), '--dir', servicesFolder(home)];
  return {
    label: 'Redis',
    log: logFile(home, 'redis'),
    graceMs: 0,
    spawn: (log) => spawn(program, args, { argv0: titleFor(home, 'redis-server'), stdio: ['ignore', log, log] }),
    probe: () => takesPassword(port, password),
  };
}

function spawnNode(home: string, endpoints: Endpoints, args: string[], log: number): ChildProcess {
  const env = {
    ...process.env,
    BULLPEN_HOME: home,
    TEMPORAL_ADDRESS: endpoints.temporal,
    REDIS_URL: endpoints.redis ?? undefined,
  };
  return spawn(process.execPath, args, { argv0: titleFor(home, 'node'), env, stdio: ['ignore', log, log, 'ipc'] });
}

export const workerSpec = ({ home, workerEntry }: Launch, endpoints: Endpoints, argument: () => string): ChildSpec => ({
  label: 'The worker',
  log: logFile(home, 'worker'),
  graceMs: WORKER_DRAIN_MS,
  spawn: (log) => spawnNode(home, endpoints, [workerEntry, argument()], log),
});

export const httpSpec = (home: string, endpoints: Endpoints, argument: () => string): ChildSpec => ({
  label: 'The HTTP server',
  log: logFile(home, 'server'),
  // Each of its writes is a transaction, and a worker finishes a kill that it had begun.
  graceMs: 0,
  spawn: (log) => spawnNode(home, endpoints, [packageFile('dist/server/main.js'), argument()], log),
});
