import { Redis } from 'ioredis';
import { expect, onTestFinished, test, vi } from 'vitest';
import { InputError, UnavailableError } from '../../../src/domain/errors.js';
import type { HttpContext, HttpRequest } from '../../../src/platform/http/context.js';
import { localCache } from '../../../src/platform/http/local-cache.js';
import { sendHttp } from '../../../src/platform/http/send.js';
import { redisBus } from '../../../src/platform/redis/bus.js';
import { memoryDocuments } from '../../support/brokers/fake.js';
import { startRedis } from '../../support/servers.js';
import { BUY, orderOf, rig, SAMSUNG, SESSION } from './kis-rig.js';

const HOUR_MS = 3_600_000;
const QUOTE = { price: '56800' };
const failureOf = (call: Promise<unknown>) => call.then(() => expect.unreachable()).catch((error: Error) => error);

async function redisForWorkers() {
  const redis = await startRedis();
  onTestFinished(redis.stop);
  function sharedCache() {
    const bus = redisBus(redis.url, 'store');
    onTestFinished(bus.close);
    return bus.sharedCache;
  }
  return { ...redis, sharedCache };
}

test('two workers start together: one token, and nothing of it in clear', async () => {
  const [{ fake, another, faults, count }, redis] = await Promise.all([rig(), redisForWorkers()]);
  const written: unknown[] = [];
  const documents: HttpContext['documents'] = {
    get: async () => null,
    transact: (work) => work({ get: async () => null, set: async (...entry) => void written.push(entry) }),
  };
  faults.other = [{ delayReplyMs: 300 }];
  const workers = [1, 2].map(() => another({ sharedCache: redis.sharedCache(), documents }));
  expect(await Promise.all(workers.map((worker) => worker.quote(SAMSUNG)))).toMatchObject([QUOTE, QUOTE]);
  expect([fake.tokens.issues, count('other'), written.length]).toEqual([1, 1, 1]);

  const client = new Redis(redis.url);
  onTestFinished(() => client.disconnect());
  const names = await client.keys('*');
  const values = [...(await client.mget(names)), ...written].map((value) => JSON.stringify(value));
  const kept = [names, values, values.map((value) => Buffer.from(value, 'base64').toString())].join();
  expect(names).toContainEqual(expect.stringMatching(/:token$/));
  for (const secret of [...Object.values(fake.env), ...fake.tokens.all()]) expect(kept).not.toContain(secret);
});

test('the token outlives a restart of Redis', async () => {
  const [{ another, count }, redis] = await Promise.all([rig(), redisForWorkers()]);
  const documents = memoryDocuments();
  await another({ sharedCache: redis.sharedCache(), documents }).quote(SAMSUNG);
  await redis.restart();
  expect(await another({ sharedCache: redis.sharedCache(), documents }).quote(SAMSUNG)).toMatchObject(QUOTE);
  expect(count('other')).toBe(1);
});

test('two workers keep to one rate limit', async () => {
  const [{ fake, another, calls }, redis] = await Promise.all([rig({ requestsPerMinute: 240 }), redisForWorkers()]);
  const workers = [1, 2].map(() => another({ sharedCache: redis.sharedCache() }));
  // Room for the requests of two windows to bunch on a busy machine, and still too little for two limits.
  fake.settings.requestsPerMinute = 420;
  await Promise.all(workers.flatMap((worker, at) => [1, 2, 3, 4].map((digit) => worker.quote(`0000${at}${digit}`))));
  expect(calls.filter(({ kind }) => kind === 'quote')).toHaveLength(8);
});

test.each([
  [false, 1],
  [true, 18],
])('the published limit (real: %s) lets %i through in a second', async (real, limit) => {
  const { another, fake } = await rig({ real, requestsPerMinute: null });
  const broker = another({ sharedCache: localCache(() => 0), nowMs: () => 0 });
  await Promise.all(Array.from({ length: 20 }, () => broker.submit(orderOf(), 1000)));
  expect(fake.orders).toHaveLength(limit);
});

test('an order goes ahead of reads that were waiting before it', async () => {
  const { broker, submit, calls } = await rig({ requestsPerMinute: 119 });
  await broker.quote(SAMSUNG);
  const reads = ['000001', '000002', '000003'].map((symbol) => broker.quote(symbol));
  await new Promise(setImmediate);
  await Promise.all([submit(), ...reads]);
  const kinds = calls.map(({ kind }) => kind);
  expect(kinds.slice(kinds.indexOf('submit')).length).toBeGreaterThanOrEqual(3);
});

test('equal reads share a request, but never one that left before the call', async () => {
  const { fake, broker, faults, count } = await rig();
  faults.lookup = [{ delayReplyMs: 300 }];
  const early = broker.list(SESSION);
  await vi.waitFor(() => expect(count('lookup')).toBe(1), { timeout: 30_000 });
  fake.placeByHand(BUY);
  const lists = await Promise.all([early, broker.list(SESSION), broker.list(SESSION)]);
  expect([lists.map((list) => list.length), count('lookup')]).toEqual([[0, 1, 1], 2]);
});

test.each(['expire', 'revoke'] as const)('after %s, an order is turned away and a read goes on', async (end) => {
  const { fake, broker, submit, skip } = await rig();
  await broker.quote(SAMSUNG);
  skip(61_000);
  fake.tokens[end]();
  expect(await submit()).toEqual({ turnedAway: expect.stringMatching(/^EGW0012[13]/) });
  expect(await submit()).toMatchObject({ status: 'working' });
  skip(61_000);
  fake.tokens[end]();
  expect(await broker.quote(SAMSUNG)).toMatchObject(QUOTE);
  expect([fake.tokens.issues, fake.orders.length]).toEqual([3, 1]);
});

test('a token that dies in its first minute is reported, and replaced once the minute is over', async () => {
  const { fake, broker, skip, count } = await rig();
  await broker.quote(SAMSUNG);
  fake.tokens.expire();
  await expect(broker.quote(SAMSUNG)).rejects.toThrow('one a minute');
  skip(61_000);
  expect([await broker.quote(SAMSUNG), count('other')]).toMatchObject([QUOTE, 2]);
});

test('a token that KIS gives a second time is renewed by its first end', async () => {
  const { broker, another, skip, count } = await rig();
  await another().quote(SAMSUNG);
  skip(5 * HOUR_MS);
  await broker.quote(SAMSUNG);
  skip(20 * HOUR_MS);
  await broker.quote(SAMSUNG);
  expect([count('other'), count('quote')]).toEqual([3, 3]);
});

test('without Redis, the process that asks second uses the token of the first', async () => {
  const { fake, another, faults, count } = await rig();
  const documents = memoryDocuments();
  faults.other = [{ delayReplyMs: 300 }];
  const quotes = await Promise.all([1, 2].map(() => another({ documents }).quote(SAMSUNG)));
  expect([quotes, fake.tokens.issues, count('other')]).toMatchObject([[QUOTE, QUOTE], 1, 2]);
});

test('a token that another program took within the minute is the stated cause', async () => {
  const { broker, another, submit, count } = await rig();
  await another().quote(SAMSUNG);
  await expect(broker.quote(SAMSUNG)).rejects.toThrow('EGW00133');
  expect([await submit(), count('submit')]).toEqual([{ turnedAway: expect.stringContaining('EGW00133') }, 0]);
});

test.each(['sharedCache', 'documents'] as const)(
  'a wrong key is named to the next command by its %s',
  async (shared) => {
    const { fake, http, another, count } = await rig();
    const env = { ...fake.env, KIS_APP_SECRET: 'mistyped-secret' };
    const send = async (request: HttpRequest) => {
      const reply = await sendHttp(request);
      return { ...reply, text: reply.text.replace('AppSecret', env.KIS_APP_SECRET) };
    };
    for (const _command of [1, 2]) {
      const error = await failureOf(another({ env, send, [shared]: http[shared] }).statement());
      expect(error).toBeInstanceOf(InputError);
      expect(error.message).toMatch(/EGW00105.*Check KIS_APP_KEY/);
      expect(error.message).not.toContain(env.KIS_APP_SECRET);
    }
    expect(count('other')).toBe(1);
  },
);

test('a token request with no reply fails every waiting worker with its cause, for that minute', async () => {
  const { broker, http, another, faults, skip, count } = await rig();
  faults.other = ['drop-reply'];
  const errors = await Promise.all(
    [broker, another({ sharedCache: http.sharedCache })].map((each) => failureOf(each.clock())),
  );
  expect(errors[0]).toBeInstanceOf(UnavailableError);
  expect(errors.map(({ message }) => message)).toEqual(Array(2).fill(expect.stringContaining('127.0.0.1')));
  skip(61_000);
  expect([await broker.quote(SAMSUNG), count('other')]).toMatchObject([QUOTE, 2]);
});

test('a worker that dies while asking for the token holds the others up for a bounded time', async () => {
  const { broker, http, another, skip, count } = await rig();
  const send = vi.fn(() => new Promise<never>(() => {}));
  void another({ sharedCache: http.sharedCache, send }).clock();
  await vi.waitFor(() => expect(send).toHaveBeenCalled());
  skip(13_000);
  await expect(broker.clock()).rejects.toThrow('another process asked for one');
  expect(count('other')).toBe(0);
});
