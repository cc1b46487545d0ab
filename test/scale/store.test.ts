// What many accounts, many writers and a restarting server ask of the store.
import { once } from 'node:events';
import { type AddressInfo, connect, createServer } from 'node:net';
import pg from 'pg';
import { afterAll, expect, onTestFinished, test, vi } from 'vitest';
import { commit, loadRun } from '../../src/app/runs/journal.js';
import { configSchema } from '../../src/domain/config.js';
import { UnavailableError } from '../../src/domain/errors.js';
import { openStore } from '../../src/platform/store/index.js';
import { openPortsWithRetry, portsOn } from '../../src/wiring/ports.js';
import { event, start } from '../platform/store/fixtures.js';
import { account, buy, order } from '../risk/fixtures.js';
import { startPostgres } from '../support/postgres.js';
import { scratch } from '../support/scratch.js';

const postgres = await startPostgres();
afterAll(postgres.close);

async function open(url: string) {
  const store = await openStore({ url });
  onTestFinished(store.close);
  return portsOn(store, { info() {}, warn() {} });
}

/** Takes the write lock, and resolves to the function that gives it back. */
async function lock(url: string) {
  const client = new pg.Client(url);
  await client.connect();
  await client.query("begin; select from meta where name = 'writes' for update");
  return () => client.end();
}

const THIRTY = Array.from({ length: 30 }, (_, n) => n);

test('the kill switch can be read while more writes wait for the lock than there are connections', async () => {
  const url = await postgres.database();
  const { store } = await open(url);
  const unlock = await lock(url);
  const writes = Promise.all(THIRTY.map((n) => store.events.append([event(n)])));
  await postgres.query(url, 'select 1');
  expect(await store.kill.get()).toBeNull();
  await unlock();
  await writes;
  expect(await store.events.verify(() => {})).toMatchObject({ events: 30, fault: null });
});

test('writes in line fail with the one that gave up on the lock, and later ones go through', async () => {
  const url = await postgres.database();
  const { store } = await open(`${url}?lock_timeout=500`);
  const unlock = await lock(url);
  const errors = await Promise.all(THIRTY.map((n) => store.events.append([event(n)]).catch((error) => error)));
  await unlock();
  for (const error of errors) expect(error.message).toContain('is locked');
  expect(new Set(errors).size).toBeLessThanOrEqual(2);
  await store.events.append([event(1)]);
  expect(await store.events.lastSeq()).toBe(1);
});

test('a step whose commit went through and whose reply was lost is not written again', async () => {
  const url = new URL(await postgres.database());
  const port = Number(url.port);
  let losing = false;
  const relay = createServer((ours) => {
    const theirs = connect(port, '127.0.0.1').on('error', () => ours.destroy());
    ours.on('error', () => theirs.destroy()).pipe(theirs);
    theirs.on('data', (data) => (losing && data.includes('COMMIT') ? ours.destroy() : ours.write(data)));
    theirs.on('end', () => ours.end());
    ours.on('close', () => theirs.destroy());
  }).unref();
  await once(relay.listen(0, '127.0.0.1'), 'listening');
  url.port = String((relay.address() as AddressInfo).port);
  const ports = await open(url.href);
  await start(ports);
  const seen = await loadRun(ports, 'r');
  const attempt = (n: number) =>
    commit(ports, 'r', 'node', { update: { universe: [`S${n}`] }, events: [event(n)] }, seen);

  losing = true;
  await expect(attempt(1)).rejects.toThrow(UnavailableError);
  losing = false;
  expect((await attempt(2)).update.universe).toEqual(['S1']);
  expect(await ports.store.events.verify(() => {})).toMatchObject({ events: 2, fault: null });
});

test('a step follows what the store has, not what its node saw', async () => {
  const url = await postgres.database();
  const ports = await open(url);
  const add = (key: string, seen?: Awaited<ReturnType<typeof loadRun>>) =>
    commit(ports, 'r', key, { update: {}, events: [] }, seen).then(({ head }) => head.step);
  await start(ports);
  const early = await loadRun(ports, 'r');
  expect([await add('a'), await add('b', early)]).toEqual([1, 2]);
  const late = await loadRun(ports, 'r');
  await postgres.query(url, 'delete from steps where step > 0');
  expect(await add('c', late)).toBe(1);
});

test('a ledger reads the orders that count after another process has changed the date, either way', async () => {
  const url = await postgres.database();
  const [reader, writer] = [(await open(url)).store.ledger, (await open(url)).store.ledger];
  const scope = { accountId: account().id };
  const orders = [order(buy(), { ...scope, key: 'k', status: 'filled', session: '2025-05-16' })];
  const counts: number[] = [];
  for (const asOf of ['2025-05-15', '2025-05-16', '2025-05-15']) {
    await writer.transact(scope, () => ({ account: { ...account(), asOf }, orders, result: null }));
    counts.push((await reader.read(scope)).orders.length);
  }
  expect(counts).toEqual([1, 0, 1]);
});

test("a worker keeps the sources and the snapshots of 50 accounts' runs", async () => {
  const url = await postgres.database();
  const ports = await open(url);
  const seeds = Array.from({ length: 50 }, (_, seed) => seed);
  const sourceOf = (seed: number) =>
    ports.sourceFor(configSchema.parse({ data: { source: 'files', path: `/${seed}` } }));
  const sources = seeds.map(sourceOf);
  expect(seeds.every((seed) => sourceOf(seed) === sources[seed])).toBe(true);

  const empty = { asOf: '2025-05-15', listings: new Map(), benchmark: null, volatilityIndex: null, sectorFunds: [] };
  const hashes = await Promise.all(seeds.map((decisionMs) => ports.store.snapshots.put({ ...empty, decisionMs })));
  await postgres.query(url, 'delete from blobs');
  for (const seed of seeds) expect((await ports.store.snapshots.get(hashes[seed])).decisionMs).toBe(seed);
});

test('a worker that starts while the server is down waits for it, unless it is told to stop', async () => {
  vi.stubEnv('DATABASE_URL', await postgres.database());
  vi.stubEnv('BULLPEN_HOME', scratch());
  onTestFinished(() => void vi.unstubAllEnvs());
  await postgres.stop('clean');
  const log = { info() {}, warn: vi.fn() };
  await expect(openPortsWithRetry(log, Promise.resolve())).rejects.toThrow('cannot be reached');
  const opening = openPortsWithRetry(log, new Promise(() => {}));
  await vi.waitFor(() => expect(log.warn).toHaveBeenCalledTimes(2), 30_000);
  await postgres.start();
  const { store } = await opening;
  expect(await store.events.lastSeq()).toBe(0);
  await store.close();
});
