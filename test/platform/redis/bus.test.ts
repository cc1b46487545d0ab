import { execFile } from 'node:child_process';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { Redis } from 'ioredis';
import { expect, onTestFinished, test, vi } from 'vitest';
import { InputError, UnavailableError } from '../../../src/domain/errors.js';
import { redisBus } from '../../../src/platform/redis/bus.js';
import { packageFile } from '../../../src/platform/services/layout.js';
import type { Notice } from '../../../src/ports/event-bus.js';
import { startRedis } from '../../support/servers.js';

const STOPPED: Notice = { kind: 'stopped', runId: null };
const eventually = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 30_000 });

async function server(flags: string[] = []) {
  const redis = await startRedis(flags);
  onTestFinished(redis.stop);
  return redis;
}

function busOn(url: string, storeId = 'a') {
  const bus = redisBus(url, storeId);
  onTestFinished(bus.close);
  return bus;
}

test('the kill flag is shared within a store and hidden from other stores', async () => {
  const { url } = await server();
  await busOn(url).setKilled(true);
  expect(await busOn(url).isKilled()).toBe(true);
  expect(await busOn(url, 'b').isKilled()).toBe(false);
  await busOn(url).setKilled(false);
  expect(await busOn(url).isKilled()).toBe(false);
});

test("a listener hears its own store's well-formed notices until it stops", async () => {
  const { url } = await server();
  const bus = busOn(url);
  const [heard, stopped] = [vi.fn(), vi.fn()];
  await bus.listen(heard);
  (await bus.listen(stopped))();

  const raw = new Redis(url);
  for (const text of ['{', 'null', '{"kind":"other"}']) expect(await raw.publish('bullpen:a:notices', text)).toBe(1);
  raw.disconnect();
  await busOn(url, 'b').announce(STOPPED);
  await bus.announce({ kind: 'progress', runId: 'run' });
  await eventually(() => expect(heard.mock.calls).toEqual([[{ kind: 'progress', runId: 'run' }]]));
  expect(stopped).not.toHaveBeenCalled();
});

test('a listener for stops hears no progress', async () => {
  const bus = busOn((await server()).url);
  const heard = vi.fn();
  await bus.listen(heard, 'stopped');
  await bus.announce({ kind: 'progress', runId: 'run' });
  await bus.announce(STOPPED);
  await eventually(() => expect(heard.mock.calls).toEqual([[STOPPED]]));
});

test('calls fail while Redis is down and never run later; calls and listeners work once it is back', async () => {
  const redis = await server();
  const bus = busOn(redis.url);
  const heard = vi.fn();
  await bus.listen(heard);
  await bus.isKilled();
  await redis.stop();
  const calls = [bus.isKilled(), bus.setKilled(true), bus.announce(STOPPED), bus.listen(() => {})];
  await Promise.all(calls.map((call) => expect(call).rejects.toBeInstanceOf(UnavailableError)));

  await redis.restart();
  expect(await eventually(bus.isKilled)).toBe(false);
  await eventually(async () => {
    await bus.announce(STOPPED);
    expect(heard).toHaveBeenCalledWith(STOPPED);
  });
});

test('a server that stops answering fails the call', async () => {
  const { url } = await server();
  const bus = busOn(url);
  await bus.isKilled();
  const raw = new Redis(url);
  await raw.call('CLIENT', 'PAUSE', '60000');
  raw.disconnect();
  await expect(bus.isKilled()).rejects.toThrow('no answer');
});

test('a wrong password or a malformed URL is reported without being shown', async () => {
  const { url } = await server(['--requirepass', 'right']);
  expect(await busOn(url.replace('//', '//:right@')).isKilled()).toBe(false);
  const error = await busOn(url.replace('//', '//:hunter2@'))
    .isKilled()
    .catch((caught) => caught);
  expect(error.message).toContain('WRONGPASS');
  expect(error.message).not.toContain('hunter2');
  expect(() => redisBus('hunter2', 'a')).toThrow(InputError);
});

test('a process ends silently after close, whether Redis is up or down', async () => {
  const redis = await server();
  const script = `const bus = (await import(process.argv[1])).redisBus(process.argv[2], 'a');
    await Promise.allSettled([bus.isKilled(), bus.listen(() => {})]);
    await bus.close();`;
  const module = pathToFileURL(packageFile('dist/platform/redis/bus.js')).href;
  const run = () =>
    promisify(execFile)(process.execPath, ['--input-type=module', '-e', script, module, redis.url], {
      timeout: 30_000,
    });
  expect(await run()).toEqual({ stdout: '', stderr: '' });
  await redis.stop();
  expect(await run()).toEqual({ stdout: '', stderr: '' });
});
