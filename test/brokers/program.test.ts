import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { serveFake } from '../support/brokers/fake.js';
import { until, workspace } from '../support/cli.js';
import { marketFiles } from '../support/market.js';
import { FRI, KINDS, THU, VENUES } from './venues.js';

const everythingIn = (folder: string) =>
  readdirSync(folder, { recursive: true, encoding: 'utf8' })
    .map((name) => join(folder, name))
    .filter((path) => statSync(path).isFile())
    .map((path) => readFileSync(path, 'latin1'))
    .join('\n');

test.each(KINDS)('the program trades real money at a fake %s, from a closed market to a flatten', async (kind) => {
  const { market, zone, unit, symbols, benchmark, open } = VENUES[kind];
  const [A, B, C] = symbols;
  const fake = open({}, true);
  const server = await serveFake(fake);
  onTestFinished(server.close);
  fake.prices
    .set(A, 100 * unit)
    .set(B, 168 * unit)
    .set(C, 100 * unit);
  fake.positions.set(C, 17);
  const flat = { start: 100 * unit, to: THU };
  const broker = { kind, live: true, baseUrl: server.url, requestsPerMinute: 60_000 };
  const files = {
    ...marketFiles({ [A]: flat, [B]: { ...flat, drift: 0.003 }, [C]: flat, [benchmark]: flat }, market),
    'bullpen.yml': JSON.stringify({ market, data: { path: './market' }, broker }),
  };
  const { run, json, home } = workspace(files, fake.env);
  const opensMs = fake.calendar.openMs(FRI);

  // The first command finds no Redis running, and must still be joined to the one that it starts.
  fake.setTime(Date.parse(`${FRI}T08:00${zone}`));
  const asked = await run('order', 'buy', A, '10', '--id', 'one', '--no-wait');
  expect(asked).toMatchObject({ status: 3, stdout: expect.stringContaining('first live trade') });
  expect(asked.stderr).toContain('No worker is left running');

  await run('up', '--detach');
  // The broker's clock stands just short of the open until the command has returned.
  const held = setInterval(() => fake.setTime(opensMs - 3000), 50);
  onTestFinished(() => clearInterval(held));
  expect(await json('approve', 'one', '--no-wait')).toMatchObject({ exit: 3, orders: [{ status: 'planned' }] });
  expect(fake.orders).toEqual([]);
  clearInterval(held);
  await until(() => fake.positions.get(A) === 10, 'the order to outlive its command');

  expect(await json('run')).toMatchObject({ exit: 0, outcome: 'executed', orders: [{ symbol: B, status: 'filled' }] });
  fake.positions.set(A, 12);
  expect(await run('reconcile')).toMatchObject({ status: 1, stdout: expect.stringContaining(`${A} is blocked`) });
  expect(await json('reconcile', '--adopt', A)).toMatchObject({ exit: 0, adopted: [A] });

  fake.moveCash('transfer', 12.34 * unit).state = 'hidden';
  expect((await run('reconcile')).stdout.replace(/\s+/g, ' ')).toContain(` reconcile --on ${FRI} --was KIND"`);
  expect(await run('reconcile', '--was', 'fee')).toMatchObject({ status: 2, stderr: expect.stringContaining('--on') });
  expect(await json('reconcile', '--on', FRI, '--was', 'transfer')).toMatchObject({ exit: 0, attention: [] });

  fake.settings.autoFill = false;
  const [{ key }] = (await json('order', 'buy', A, '5', '--no-wait')).orders;
  expect((await run('orders', '--open')).stdout).toContain(key);
  await run('down');
  fake.settings.autoFill = true;
  const { exit, ended } = await json('kill', '--flatten');
  expect([exit, ended.filter(({ purpose }) => purpose !== 'stop')]).toMatchObject([0, [{ key, status: 'cancelled' }]]);
  expect([...fake.positions]).toEqual([[C, 17]]);
  expect(fake.orders.filter(({ isStop }) => !isStop)).toHaveLength(5);
  expect(await json('audit')).toMatchObject({ ok: true });

  const tokens = server.calls.flatMap(({ headers }) => headers.authorization?.replace('Bearer ', '') ?? []);
  expect(new Set(tokens).size).toBe(kind === 'kis' ? 1 : 0);
  const keys = Object.entries(fake.env).flatMap(([name, value]) => (name === 'KIS_ACCOUNT' ? [] : value));
  const kept = everythingIn(home);
  expect(kept).toContain(key);
  expect([...keys, ...new Set(tokens)].filter((secret) => kept.includes(secret))).toEqual([]);
});
