import { execFile } from 'node:child_process';
import { pathToFileURL } from 'node:url';
import { promisify } from 'node:util';
import { Redis } from 'ioredis';
import { expect, onTestFinished, test, vi } from 'vitest';
import { redisBeacon } from '../../../src/adapters/redis/beacon.js';
import { packageFile } from '../../../src/adapters/services/layout.js';
import { InputError, UnavailableError } from '../../../src/domain/errors.js';
import type { Notice } from '../../../src/ports/beacon.js';
import { startRedis } from '../../support/servers.js';

const STOPPED: Notice = { kind: 'stopped', runId: null };
const eventually = <T>(check: () => T | Promise<T>) => vi.waitFor(check, { timeout: 30_000 });

async function server(flags: string[] = []) {
  const redis = await startRedis(flags);
  onTestFinished(redis.stop);
  return redis;
}

function beaconOn(url: string, storeId = 'a') {
  const beacon = redisBeacon(url, storeId);
  onTestFinished(beacon.close);
  return beacon;
}

test('the kill flag is shared within a store and hidden from other stores', async () => {
  const { url } = await server();
  await beaconOn(url).setKilled(true);
  expect(await beaconOn(url).isKilled()).toBe(true);
  expect(await beaconOn(url, 'b').isKilled()).toBe(false);
  await beaconOn(url).setKilled(false);
  expect(await beaconOn(url).isKilled()).toBe(false);
});

test("a listener hears its own store's well-formed notices until it stops", async () => {
  const { url } = await server();
  const beacon = beaconOn(url);
  const [heard, stopped] = [vi.fn(), vi.fn()];
  await beacon.listen(heard);
  (await beacon.listen(stopped))();

  const raw = new Redis(url);
  for (const text of ['{', 'null', '{"kind":"other"}']) expect(await raw.publish('bullpen:a:notices', text)).toBe(1);
  raw.disconnect();
  await beaconOn(url, 'b').announce(STOPPED);
  await beacon.announce({ kind: 'progress', runId: 'run' });
  await eventually(() => expect(heard.mock.calls).toEqual([[{ kind: 'progress', runId: 'run' }]]));
  expect(stopped).not.toHaveBeenCalled();
});

test('a listener for stops hears no progress', async () => {
  const beacon = beaconOn((await server()).url);
  const heard = vi.fn();
  await beacon.listen(heard, 'stopped');
  await beacon.announce({ kind: 'progress', runId: 'run' });
  await beacon.announce(STOPPED);
  await eventually(() => expect(heard.mock.calls).toEqual([[STOPPED]]));
});

test('calls fail while Redis is down and never run later; calls and listeners work once it is back', async () => {
  const redis = await server();
  const beacon = beaconOn(redis.url);
  const heard = vi.fn();
  await beacon.listen(heard);
  await beacon.isKilled();
  await redis.stop();
  const calls = [beacon.isKilled(), beacon.setKilled(true), beacon.announce(STOPPED), beacon.listen(() => {})];
  await Promise.all(calls.map((call) => expect(call).rejects.toBeInstanceOf(UnavailableError)));

  await redis.restart();
  expect(await eventually(beacon.isKilled)).toBe(false);
  await eventually(async () => {
    await beacon.announce(STOPPED);
    expect(heard).toHaveBeenCalledWith(STOPPED);
  });
});

test('a server that stops answering fails the call', async () => {
  const { url } = await server();
  const beacon = beaconOn(url);
  await beacon.isKilled();
  const raw = new Redis(url);
  await raw.call('CLIENT', 'PAUSE', '60000');
  raw.disconnect();
  await expect(beacon.isKilled()).rejects.toThrow('no answer');
});

test('a wrong password or a malformed URL is reported without being shown', async () => {
  const { url } = await server(['--requirepass', 'right']);
  expect(await beaconOn(url.replace('//', '//:right@')).isKilled()).toBe(false);
  const error = await beaconOn(url.replace('//', '//:hunter2@'))
    .isKilled()
    .catch((caught) => caught);
  expect(error.message).toContain('WRONGPASS');
  expect(error.message).not.toContain('hunter2');
  expect(() => redisBeacon('hunter2', 'a')).toThrow(InputError);
});

test('a process ends silently after close, whether Redis is up or down', async () => {
  const redis = await server();
  const script = `const beacon = (await import(process.argv[1])).redisBeacon(process.argv[2], 'a');
    await Promise.allSettled([beacon.isKilled(), beacon.listen(() => {})]);
    await beacon.close();`;
  const module = pathToFileURL(packageFile('dist/adapters/redis/beacon.js')).href;
  const run = () =>
    promisify(execFile)(process.execPath, ['--input-type=module', '-e', script, module, redis.url], {
      timeout: 30_000,
    });
  expect(await run()).toEqual({ stdout: '', stderr: '' });
  await redis.stop();
  expect(await run()).toEqual({ stdout: '', stderr: '' });
});
