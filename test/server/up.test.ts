import { once } from 'node:events';
import { readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { localServices } from '../../src/platform/services/index.js';
import { until, workspace } from '../support/cli.js';

const SAMPLE = 'data: { source: sample }\n';

test('up serves the API to its own token and to added ones, at an address that outlasts a crash and a restart', async () => {
  const { home, json, run } = workspace({ 'bullpen.yml': SAMPLE });
  const { server, console: link, pids, temporalUi } = await json('up', '--detach');
  const [address, own] = link.split('/#token=');
  expect([address, server]).toEqual([server, expect.stringMatching(/^http:\/\/127\.0\.0\.1:\d+$/)]);
  const call = async (token: string, path: string, body?: object) => {
    const headers = { authorization: `Bearer ${token}`, 'idempotency-key': 'a' };
    const sending = body && { method: 'POST', body: JSON.stringify(body) };
    return JSON.parse(await (await fetch(`${server}/api/${path}`, { headers, ...sending })).text());
  };

  const { token } = await json('token', 'add', 'dana', '--role', 'operator');
  const { runId } = await call(token, 'runs', { kind: 'run', pauseBefore: 'volume_scanner' });
  await until(async () => (await call(token, `runs/${runId}`)).pausedBefore);
  await call(token, `runs/${runId}/continue`, {});
  await until(async () => (await call(token, `runs/${runId}`)).decisions.length > 0);
  expect((await call(token, `runs/${runId}`)).temporalUrl).toBe(`${temporalUi}/namespaces/default/workflows/${runId}`);
  expect((await call(token, 'overview')).health.filter(({ ok }: { ok: boolean }) => !ok)).toEqual([]);
  await run('token', 'revoke', 'dana');
  expect((await call(token, 'me')).error.code).toBe('unauthorized');

  process.kill(pids.server, 'SIGKILL');
  await until(async () => ![pids.server, null].includes((await localServices(home).status())?.pids.server));
  expect((await until(() => call(own, 'me').catch(() => null))).role).toBe('approver');
  await run('down');
  await expect(call(own, 'me')).rejects.toThrow('fetch failed');
  expect(await json('up', '--detach', '--no-sign-in')).toMatchObject({ server, console: `${server}/` });
  const logs = readdirSync(join(home, 'logs')).map((name) => readFileSync(join(home, 'logs', name), 'utf8'));
  expect(logs.join()).not.toContain('bp_');
});

test('only up starts the server, and a port that is taken fails up and spares the other services', async () => {
  const taken = createServer().listen(0, '127.0.0.1');
  onTestFinished(() => void taken.close());
  await once(taken, 'listening');
  const { cwd, home, run } = workspace({ 'bullpen.yml': SAMPLE });
  const services = localServices(home);
  const lease = await services.acquire({ role: 'client', workerOptions: { cwd } });
  const before = await services.status();
  expect(before).toMatchObject({ server: null, pids: { server: null } });

  writeFileSync(join(cwd, 'bullpen.yml'), `${SAMPLE}server: { port: ${(taken.address() as AddressInfo).port} }\n`);
  const { status, stderr } = await run('up', '--detach');
  expect([status, stderr]).toEqual([1, expect.stringContaining('server.port')]);
  expect(await services.status()).toEqual(before);
  expect(await lease.release()).toEqual({ stopped: true });
});
