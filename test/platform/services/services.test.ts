import { spawn, spawnSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync, rmSync, statSync, symlinkSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { Client, Connection } from '@temporalio/client';
import { expect, onTestFinished, test, vi } from 'vitest';
import { InputError } from '../../../src/domain/errors.js';
import { redisBus } from '../../../src/platform/redis/bus.js';
import { localServices } from '../../../src/platform/services/index.js';
import { packageFile } from '../../../src/platform/services/layout.js';
import type { Services } from '../../../src/ports/services.js';
import { scratch } from '../../support/scratch.js';
import { startRedis } from '../../support/servers.js';

const WORKER = fileURLToPath(new URL('stand-in-worker.js', import.meta.url));
const CLIENT = { role: 'client', workerOptions: {} } as const;
/** Spares the start of Temporal where a test is about something else. The stand-in worker connects to nothing. */
const NO_TEMPORAL = { TEMPORAL_ADDRESS: 'unused.invalid:7233' };

function newHome(variables: NodeJS.ProcessEnv = {}) {
  const home = scratch();
  const env = { ...process.env, ...variables };
  const services = localServices(home, env, WORKER);
  onTestFinished(async () => void (await services.stop()));
  return { home, env, services, given: () => JSON.parse(readFileSync(join(home, 'given.json'), 'utf8')) };
}

const eventually = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 60_000, interval: 25 });

function isAlive(pid: number) {
  return /^[^Z]/.test(spawnSync('ps', ['-o', 'stat=', '-p', String(pid)], { encoding: 'utf8' }).stdout.trim());
}

async function statusOf(services: Services) {
  return (await services.status()) ?? expect.unreachable('nothing is running');
}

const pidsOf = async (services: Services) =>
  Object.values((await statusOf(services)).pids).filter((pid) => pid !== null);

function holdInAnotherProcess(home: string, env: NodeJS.ProcessEnv, workerOptions: object) {
  const script = `const { localServices } = await import(process.argv[1]);
    await localServices(process.argv[2], process.env, process.argv[3])
      .acquire({ role: 'client', workerOptions: ${JSON.stringify(workerOptions)} });`;
  const module = pathToFileURL(packageFile('dist/platform/services/index.js')).href;
  const holder = spawn(process.execPath, ['--input-type=module', '-e', script, module, home, WORKER], { env });
  onTestFinished(() => void holder.kill('SIGKILL'));
  return holder;
}

async function withTemporal<T>(address: string, use: (client: Client) => Promise<T>) {
  const connection = await Connection.connect({ address });
  return use(new Client({ connection })).finally(() => connection.close());
}

test('commands that start together share one set of processes, and the last one out stops them', async () => {
  const { home, services, given } = newHome();
  const [last, ...others] = await Promise.all(Array.from({ length: 6 }, () => services.acquire(CLIENT)));
  const pids = await pidsOf(services);
  expect(pids.filter(isAlive)).toHaveLength(4);
  expect(given()).toEqual({
    options: {},
    temporal: last.endpoints.temporal,
    redisPort: new URL(String(last.endpoints.redis)).port,
  });
  expect(statSync(join(home, 'services/supervisor.json')).mode & 0o777).toBe(0o600);

  for (const lease of others) {
    expect(lease.endpoints).toEqual(last.endpoints);
    expect(await lease.release()).toEqual({ stopped: false });
  }
  expect(await last.release()).toEqual({ stopped: true });
  expect(pids.filter(isAlive)).toEqual([]);
  expect(await services.status()).toBeNull();
});

test('Temporal keeps its runs, search attributes, 30 days of retention and its address across a stop', async () => {
  const { services } = newHome();
  const first = await services.acquire(CLIENT);
  const searchAttributes = { project: ['demo'], market: ['us'], status: ['running'] };
  await withTemporal(first.endpoints.temporal, ({ workflow }) =>
    workflow.start('any', { workflowId: 'kept', taskQueue: 'none', searchAttributes }),
  );
  await first.release();

  const second = await services.acquire(CLIENT);
  expect(second.endpoints).toEqual(first.endpoints);
  await withTemporal(second.endpoints.temporal, async ({ workflow, workflowService }) => {
    expect((await workflow.getHandle('kept').describe()).searchAttributes).toMatchObject(searchAttributes);
    const { config } = await workflowService.describeNamespace({ namespace: 'default' });
    expect(Number(config?.workflowExecutionRetentionTtl?.seconds)).toBe(30 * 86_400);
  });
});

test('a holder killed during start-up leaves nothing running, and a home that still starts', async () => {
  const { home, env, services } = newHome();
  const holder = holdInAnotherProcess(home, env, { neverReady: true });
  await eventually(() => expect(existsSync(join(home, 'services/temporal.db'))).toBe(true));
  const pids = await pidsOf(services);
  holder.kill('SIGKILL');
  await eventually(() => expect(pids.filter(isAlive)).toEqual([]));

  await services.acquire(CLIENT);
  expect((await statusOf(services)).serving).toBe(true);
});

test('a holder killed after start-up releases its lease', async () => {
  const { home, env, services } = newHome(NO_TEMPORAL);
  const holder = holdInAnotherProcess(home, env, {});
  await eventually(async () => expect((await services.status())?.serving).toBe(true));
  const pids = await pidsOf(services);
  holder.kill('SIGKILL');
  await eventually(() => expect(pids.filter(isAlive)).toEqual([]));
});

test('kept services outlive their leases, take new worker options, and end on stop', async () => {
  const { services, given } = newHome(NO_TEMPORAL);
  const first = await services.acquire({ ...CLIENT, workerOptions: { version: 1 } });
  const kept = await services.acquire({ ...CLIENT, keep: true, workerOptions: { version: 2 } });
  await first.release();
  expect(await kept.release()).toEqual({ stopped: false });

  const later = await services.acquire({ ...CLIENT, workerOptions: { version: 3 } });
  expect(given().options).toEqual({ version: 2 });
  expect(await services.status()).toMatchObject({ kept: true, serving: true });
  const pids = await pidsOf(services);
  expect(await services.stop()).toBe(true);
  await later.lost;
  expect(pids.filter(isAlive)).toEqual([]);
  expect(await services.stop()).toBe(false);
});

test('no worker is started while a worker holds a lease, and one is when it leaves', async () => {
  const { services } = newHome(NO_TEMPORAL);
  const worker = await services.acquire({ ...CLIENT, role: 'worker' });
  await services.acquire(CLIENT);
  expect(await services.status()).toMatchObject({ serving: true, pids: { worker: null } });
  await worker.release();
  await eventually(async () =>
    expect(await services.status()).toMatchObject({ serving: true, pids: { worker: expect.any(Number) } }),
  );
});

test('a command that arrives while a stuck worker is being stopped gets new services', async () => {
  const { home, services } = newHome(NO_TEMPORAL);
  const first = await services.acquire({ ...CLIENT, workerOptions: { ignoreSigterm: true } });
  const pids = await pidsOf(services);
  const released = first.release();
  await eventually(() => expect(existsSync(join(home, 'draining'))).toBe(true));

  await services.acquire(CLIENT);
  expect(await released).toEqual({ stopped: true });
  expect(pids.filter(isAlive)).toEqual([]);
  expect((await statusOf(services)).serving).toBe(true);
});

test('two homes that remember the same ports stay apart, and a link to a home is that home', async () => {
  const [one, two] = [newHome(NO_TEMPORAL), newHome(NO_TEMPORAL)];
  const first = await one.services.acquire(CLIENT);
  await (await two.services.acquire(CLIENT)).release();
  const record = 'services/supervisor.json';
  writeFileSync(join(two.home, record), readFileSync(join(one.home, record)));
  const pids = await pidsOf(one.services);

  const second = await two.services.acquire(CLIENT);
  expect(second.endpoints.redis).not.toBe(first.endpoints.redis);
  await second.release();
  // The copied record named the first home's processes, which were not the second's to end.
  expect(pids.filter(isAlive)).toEqual(pids);

  const link = join(scratch(), 'link');
  symlinkSync(one.home, link);
  expect(await pidsOf(localServices(link))).toEqual(pids);
});

test('a remembered port that another program has taken is given up', async () => {
  const { services } = newHome(NO_TEMPORAL);
  const first = await services.acquire(CLIENT);
  await first.release();
  const squatter = createServer().listen(Number(new URL(String(first.endpoints.redis)).port), '127.0.0.1');
  onTestFinished(() => void squatter.close());

  const second = await services.acquire(CLIENT);
  expect(Number(new URL(String(second.endpoints.redis)).port)).not.toBe((squatter.address() as AddressInfo).port);
});

test('each process comes back at the same address after kill -9', async () => {
  const { services } = newHome();
  const { endpoints } = await services.acquire(CLIENT);
  for (const name of ['worker', 'redis', 'temporal'] as const) {
    const pid = (await statusOf(services)).pids[name] ?? expect.unreachable();
    process.kill(pid, 'SIGKILL');
    await eventually(async () => expect([pid, null]).not.toContain((await statusOf(services)).pids[name]));
    expect((await services.acquire(CLIENT)).endpoints).toEqual(endpoints);
  }
  const bus = redisBus(String(endpoints.redis), 'store');
  expect(await bus.isKilled().finally(bus.close)).toBe(false);
  await withTemporal(endpoints.temporal, ({ workflow }) => workflow.start('any', { workflowId: 'a', taskQueue: 'q' }));
});

test("a killed supervisor's servers are ended by the next supervisor, and by stop", async () => {
  const { services } = newHome();
  async function orphanServers() {
    const lease = await services.acquire(CLIENT);
    const { pids } = await statusOf(services);
    process.kill(pids.supervisor, 'SIGKILL');
    await lease.lost;
    const servers = [Number(pids.temporal), Number(pids.redis)];
    expect(servers.filter(isAlive)).toEqual(servers);
    return servers;
  }
  const first = await orphanServers();
  const second = await orphanServers();
  expect(first.filter(isAlive)).toEqual([]);
  expect(await services.stop()).toBe(true);
  expect(second.filter(isAlive)).toEqual([]);
});

test('kept services end when their home is deleted', async () => {
  const { home, services } = newHome(NO_TEMPORAL);
  await (await services.acquire({ ...CLIENT, keep: true })).release();
  const pids = await pidsOf(services);
  rmSync(home, { recursive: true });
  await eventually(() => expect(pids.filter(isAlive)).toEqual([]));
});

test('a worker that cannot start is reported with its log and its error, and nothing is kept', async () => {
  const { services } = newHome(NO_TEMPORAL);
  await expect(services.acquire({ ...CLIENT, keep: true, workerOptions: { crash: 'no store' } })).rejects.toThrow(
    /^The worker keeps stopping \(exit status 1\)\. See .*logs\/worker\.log, which ends: Error: no store$/,
  );
  expect(await services.status()).toBeNull();
});

test('without any Redis the services start, and the worker is given no URL', async () => {
  const { services, given } = newHome({ ...NO_TEMPORAL, PATH: '', MAMBA_EXE: '', BULLPEN_CACHE: scratch() });
  expect((await services.acquire(CLIENT)).endpoints.redis).toBeNull();
  expect(given()).not.toHaveProperty('redisPort');
});

test('configured servers are passed on, must match between commands, and leave no password behind', async () => {
  const redis = await startRedis();
  onTestFinished(redis.stop);
  const REDIS_URL = redis.url.replace('//', '//:hunter2@');
  const { home, env, services } = newHome({ ...NO_TEMPORAL, REDIS_URL });
  const { endpoints } = await services.acquire(CLIENT);
  expect(endpoints).toEqual({ temporal: NO_TEMPORAL.TEMPORAL_ADDRESS, temporalUi: null, redis: REDIS_URL });
  expect((await statusOf(services)).pids).toMatchObject({ temporal: null, redis: null });

  const refusal = (variables: NodeJS.ProcessEnv) =>
    localServices(home, { ...env, ...variables }, WORKER)
      .acquire(CLIENT)
      .catch((error) => error);
  const errors = await Promise.all(
    [
      { TEMPORAL_ADDRESS: '' },
      { TEMPORAL_NAMESPACE: 'other' },
      { REDIS_URL: `${REDIS_URL}/1` },
      { REDIS_URL: 'hunter2' },
    ].map(refusal),
  );
  expect(errors.every((error) => error instanceof InputError)).toBe(true);
  expect(errors.map((error) => error.message)).toEqual([
    expect.stringContaining('with another TEMPORAL_ADDRESS'),
    expect.stringContaining('with another TEMPORAL_NAMESPACE'),
    expect.stringContaining('with another REDIS_URL'),
    expect.stringContaining('not a Redis URL'),
  ]);

  const files = readdirSync(home, { recursive: true, encoding: 'utf8' }).map((name) => join(home, name));
  const written = files.filter((file) => statSync(file).isFile()).map((file) => readFileSync(file, 'utf8'));
  expect([...written, ...errors, JSON.stringify(await services.locate())].join()).not.toContain('hunter2');
});
