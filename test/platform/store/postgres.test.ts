import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { promisify } from 'node:util';
import pg from 'pg';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { UnavailableError } from '../../../src/domain/errors.js';
import { openStore } from '../../../src/platform/store/index.js';
import { workspace } from '../../support/cli.js';
import { startPostgres } from '../../support/postgres.js';
import { scratch } from '../../support/scratch.js';
import { event } from './fixtures.js';

const postgres = await startPostgres();
afterAll(postgres.close);

async function open(url: string) {
  const store = await openStore({ url });
  onTestFinished(store.close);
  return store;
}

test('three processes with homes of their own open one new database and order at once, within the limits', async () => {
  const url = await postgres.database();
  const script = fileURLToPath(new URL('claimant.ts', import.meta.url));
  const env = { ...process.env, DATABASE_URL: url };
  await Promise.all(
    [0, 1, 2].map((n) =>
      promisify(execFile)(process.execPath, ['--import', 'tsx', script, scratch(), String(n)], { env }),
    ),
  );
  const store = await open(url);
  const claimed = (await store.ledger.orders({})).filter(({ claimedAtMs }) => claimedAtMs !== null);
  expect(claimed).toHaveLength(5);
  expect(claimed.filter(({ runId }) => runId === 'common')).toHaveLength(1);
  expect((await store.events.verify(() => {})).fault).toBeNull();
});

test('while the server is down a write fails closed, without the password, and afterwards the store goes on', async () => {
  const { events } = await open((await postgres.database()).replace('@', ':hunter2@'));
  await events.append([event(1)]);
  await postgres.stop();
  const error = await events.append([event(2)]).catch((thrown) => thrown);
  await postgres.start();
  expect(error).toBeInstanceOf(UnavailableError);
  expect(error.message).toMatch(/^PostgreSQL at 127.0.0.1:\d+ cannot be reached .* check DATABASE_URL/);
  expect(error.message).not.toContain('hunter2');
  await events.append([event(3)]);
  expect(await events.verify(() => {})).toMatchObject({ events: 2, fault: null });
});

test('while another session holds the lock a write fails closed, and afterwards the store goes on', async () => {
  const url = await postgres.database();
  const { events } = await open(`${url}?lock_timeout=100`);
  const holder = new pg.Client(url);
  await holder.connect();
  await holder.query('begin; lock table meta in exclusive mode');
  await expect(events.append([event(1)])).rejects.toThrow('is locked, so nothing was written');
  await holder.end();
  await events.append([event(2)]);
  expect(await events.verify(() => {})).toMatchObject({ events: 1, fault: null });
});

test('a wrong address and a missing database are refused with the cure', async () => {
  await expect(openStore({ url: 'mysql://host/name' })).rejects.toThrow('not a PostgreSQL URL');
  await expect(openStore({ url: `${await postgres.database()}x` })).rejects.toThrow(
    /does not exist.*Check DATABASE_URL/,
  );
});

test('a copied home has the same chain, finishes its waiting run there, and cannot trade on its old file', async () => {
  const user = workspace({ 'bullpen.yml': 'approval: { mode: always }' });
  const useDatabase = (url: string) => writeFileSync(join(user.cwd, '.env'), `DATABASE_URL=${url}\n`);
  const { runId } = await user.json('run', '--no-wait');
  const { head, events } = await user.json('audit');

  useDatabase(await postgres.database());
  expect(await user.run('runs')).toMatchObject({ status: 2, stderr: expect.stringContaining('store copy') });
  expect(await user.json('store', 'copy')).toEqual({ head, events });
  expect(await user.run('store', 'copy')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('holds a store'),
  });
  expect(await user.json('approve', runId)).toMatchObject({ outcome: 'executed' });
  expect(await user.json('audit')).toMatchObject({ ok: true, accounts: 1 });
  expect(await user.json('replay', runId, '--no-history')).toMatchObject({ ok: true });

  useDatabase('');
  expect(await user.run('run')).toMatchObject({ status: 2, stderr: expect.stringContaining('moved to PostgreSQL') });
});
