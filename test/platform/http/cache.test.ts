import { setTimeout as sleep } from 'node:timers/promises';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { localCache, sharedOrLocal } from '../../../src/platform/http/local-cache.js';
import { redisBus } from '../../../src/platform/redis/bus.js';
import { startRedis } from '../../support/servers.js';

const LONG_MS = 600_000;

async function onRedis() {
  const redis = await startRedis();
  const { sharedCache, close } = redisBus(redis.url, 'store');
  onTestFinished(redis.stop);
  onTestFinished(close);
  return { sharedCache, stop: redis.stop };
}

describe.each([
  ['on Redis', onRedis],
  ['in one process', async () => ({ sharedCache: localCache(Date.now) })],
])('the commons %s', (_where, open) => {
  test('give out so many turns of a name at once, and tell the rest to wait', async () => {
    const { sharedCache } = await open();
    const waits = await Promise.all(Array.from({ length: 5 }, () => sharedCache.take('a', 3, LONG_MS)));
    expect(waits.filter((waitMs) => waitMs === 0)).toHaveLength(3);
    expect(waits.filter((waitMs) => waitMs > 0 && waitMs <= LONG_MS)).toHaveLength(2);
    expect(await sharedCache.take('b', 3, LONG_MS)).toBe(0);
  });

  test('give a turn after the stated wait, since a refusal uses none', async () => {
    const { sharedCache } = await open();
    await sharedCache.take('a', 1, 400);
    await sleep(200);
    const waitMs = await sharedCache.take('a', 1, 400);
    await sleep(waitMs + 10);
    expect(waitMs === 0 || (await sharedCache.take('a', 1, 400)) === 0).toBe(true);
  });

  test('keep the latest value until its time is up', async () => {
    const { sharedCache } = await open();
    expect(await sharedCache.get('a')).toBeNull();
    await sharedCache.set('a', '', LONG_MS);
    expect(await sharedCache.get('a')).toBe('');
    await sharedCache.set('a', 'brief', 20.5);
    await vi.waitFor(async () => expect(await sharedCache.get('a')).toBeNull(), { timeout: 30_000 });
  });
});

test('when Redis goes, a process keeps to a limit of its own', async () => {
  const shared = await onRedis();
  const sharedCache = sharedOrLocal(() => shared.sharedCache, Date.now);
  await sharedCache.set('a', 'shared', LONG_MS);
  expect(await shared.sharedCache.get('a')).toBe('shared');
  await shared.stop();
  expect(await sharedCache.take('b', 1, LONG_MS)).toBe(0);
  expect(await sharedCache.take('b', 1, LONG_MS)).toBeGreaterThan(0);
});
