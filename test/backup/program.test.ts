import { execFile } from 'node:child_process';
import { copyFileSync, existsSync, readFileSync, rmSync, statSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import { Client, Connection } from '@temporalio/client';
import Libsql from 'libsql';
import { expect, onTestFinished, test } from 'vitest';
import { type Kind, THU, VENUES } from '../brokers/venues.js';
import { serveFake } from '../support/brokers/fake.js';
import { until, workspace } from '../support/cli.js';
import { marketFiles } from '../support/market.js';
import { postgresPrograms, startPostgres } from '../support/postgres.js';

const BIN = fileURLToPath(new URL('../../bin/bullpen.js', import.meta.url));
const exec = promisify(execFile);

/** A user at a fake broker where orders rest. */
async function ctx(kind: Kind, env = {}) {
  const { market, unit, symbols, benchmark, open } = VENUES[kind];
  const fake = open({});
  const server = await serveFake(fake);
  onTestFinished(server.close);
  fake.settings.autoFill = false;
  for (const symbol of symbols) fake.prices.set(symbol, 100 * unit);
  const bars = [...symbols, benchmark].map((symbol) => [symbol, { start: 100 * unit, to: THU }]);
  const broker = { kind, baseUrl: server.url, requestsPerMinute: 60_000 };
  const config = JSON.stringify({ market, data: { path: './market' }, broker });
  const files = { ...marketFiles(Object.fromEntries(bars), market), 'bullpen.yml': config };
  return { ...workspace(files, { ...fake.env, ...env }), fake, states: () => fake.orders.map(({ state }) => state) };
}

/** The program where no file may grow, as on a full disk. */
const withNoRoom = ({ cwd, env }, ...args: string[]) =>
  exec('sh', ['-c', 'ulimit -f 0; exec "$@"', '-', process.execPath, BIN, ...args], { cwd, env }).then(
    ({ stderr }) => ({ status: 0, stderr }),
    ({ code, stderr }) => ({ status: code, stderr }),
  );

/** One message with no stack, holding all of `parts`. */
function expectRefusal({ status, stderr }, exit: number, ...parts: string[]) {
  const message = stderr.slice(stderr.indexOf('bullpen: ')).replace(/\s+/g, ' ');
  expect(stderr).not.toMatch(/\n +at |BULLPEN_DEBUG/);
  for (const part of parts) expect(message).toContain(part);
  expect(status).toBe(exit);
}

test('SQLite: an order lost to a restore is found and not repeated, and a lock sends nothing', async () => {
  const { run, json, cwd, home, fake, states } = await ctx('kis');
  const [A, B] = VENUES.kis.symbols;
  const store = join(home, 'bullpen.db');
  await run('up', '--detach');
  const { head } = await json('reconcile').then(() => json('store', 'backup', 'old.db'));
  expect(statSync(join(cwd, 'old.db')).mode & 0o777).toBe(0o600);
  await json('order', 'buy', A, '10', '--no-wait');

  const lock = new Libsql(store);
  lock.exec('pragma busy_timeout = 10000; begin immediate');
  const locked = Promise.all([run('order', 'buy', B, '1'), run('kill')]);
  expectRefusal(await run('store', 'backup', 'old.db'), 2, 'never overwrites');
  expectRefusal(await run('store', 'restore', 'old.db'), 2, 'services are running');
  const [order, kill] = await locked;
  expectRefusal(order, 1, 'is locked', 'Close the other program');
  expectRefusal(kill, 1, 'is locked', 'on in Redis only', '1 order ended');
  expect(states()).toEqual(['cancelled']);
  lock.exec('rollback');
  lock.close();
  await until(async () => (await json('orders', '--open')).length === 0, 'the worker to book the cancel');
  await run('down');

  const damaged = readFileSync(join(cwd, 'old.db'), 'latin1').replace('"RECONCILED"', '"RECONCILEX"');
  writeFileSync(join(cwd, 'bad.db'), damaged, 'latin1');
  expectRefusal(await run('store', 'restore', 'bad.db'), 2, 'was altered', 'nothing was changed');
  const restored = await json('store', 'restore', 'old.db');
  expect([restored.head, existsSync(restored.kept)]).toEqual([head, true]);
  expect(await json('reconcile')).toMatchObject({ killed: true, unrecorded: [{ brokerId: fake.orders[0].id }] });

  await run('resume');
  const { orders } = await json('order', 'buy', A, '10', '--id', 'again');
  expect(orders).toMatchObject([{ status: 'denied', reasons: [{ rule: 'unrecorded-order' }] }]);
  expect([states(), (await json('audit')).ok]).toEqual([['cancelled'], true]);
});

test('a paper home that is put back with cp keeps its kill, a full one says so, and a damaged one can be restored', async () => {
  const { run, json, cwd, home, env } = workspace();
  const store = join(home, 'bullpen.db');
  await run('token', 'add', 'ann');
  expectRefusal(await withNoRoom({ cwd, env }, 'run'), 1, 'cannot be written', 'free disk space');
  expect([
    (await withNoRoom({ cwd, env }, 'store', 'backup', 'old.db')).status,
    existsSync(join(cwd, 'old.db')),
  ]).toEqual([1, false]);
  await run('store', 'backup', 'old.db');
  await run('kill');
  for (const part of ['-wal', '-shm']) rmSync(store + part, { force: true });
  copyFileSync(join(cwd, 'old.db'), store);
  expect(await json('portfolio')).toMatchObject({ killed: true });

  for (const part of ['-wal', '-shm']) rmSync(store + part, { force: true });
  writeFileSync(store, 'not a database, '.repeat(100));
  expectRefusal(await run('kill'), 1, 'is damaged', 'NOT on');
  expect(await json('down')).toEqual({ stopped: false });
  await json('store', 'restore', 'old.db');
  expect(await json('audit')).toMatchObject({ ok: true });
});

test('PostgreSQL: read-only and down, it fails closed and can be killed; pg_restore under a workflow repeats nothing', async () => {
  const postgres = await startPostgres();
  onTestFinished(postgres.close);
  const url = await postgres.database();
  const { run, json, cwd, fake, states } = await ctx('alpaca', { DATABASE_URL: url });
  const tool = (name: string, ...args: string[]) => exec(join(postgresPrograms(), name), args, { cwd });
  const up = await json('up', '--detach');
  await tool('pg_dump', '--format=custom', '--file=old.dump', url);
  const { runId, orders } = await json('order', 'buy', 'ACME', '10', '--no-wait');

  // Against the docs' advice the worker is running, so the restore can lose a deadlock to it.
  const flags = ['--clean', '--if-exists', '--single-transaction', `--dbname=${url}`];
  await until(() => tool('pg_restore', ...flags, 'old.dump').catch(() => false), 'pg_restore');
  const { killed, unrecorded, exit } = await json('reconcile');
  expect([killed, exit, unrecorded]).toMatchObject([true, 1, [{ symbol: 'ACME', status: 'working' }]]);
  const connection = await Connection.connect({ address: up.temporal });
  onTestFinished(() => connection.close());
  for (const id of [orders[0].key, runId]) {
    const ended = new Client({ connection }).workflow.getHandle(id).result();
    await expect(ended).rejects.toMatchObject({ cause: { cause: { type: 'store_behind' } } });
  }
  await run('resume');
  expect(await json('order', 'buy', 'ACME', '10', '--no-wait')).toMatchObject({ runId, outcome: 'rejected' });
  expect(states()).toEqual(['open']);

  await postgres.query(url, 'alter system set default_transaction_read_only = on');
  await postgres.query(url, 'select pg_reload_conf()');
  expectRefusal(await run('order', 'buy', 'BOLT', '1'), 1, 'cannot be written', 'Check its disk');
  await postgres.query(url, 'alter system reset default_transaction_read_only');
  await postgres.stop();
  expectRefusal(await run('kill'), 1, 'cannot be reached', 'on in Redis only', '1 order ended');
  expect([states(), fake.positions.size]).toEqual([['cancelled'], 0]);
  await postgres.start();
  expect(await json('audit')).toMatchObject({ ok: true });
});
