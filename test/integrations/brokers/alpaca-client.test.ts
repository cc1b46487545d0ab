import { describe, expect, test } from 'vitest';
import { z } from 'zod';
import { InputError, UnavailableError } from '../../../src/domain/errors.js';
import { alpacaBroker } from '../../../src/integrations/alpaca/broker.js';
import { alpacaClient } from '../../../src/integrations/alpaca/client.js';
import { fakeAlpaca } from '../../support/brokers/alpaca.js';
import { alpacaConfig, alpacaRig, NO_DEADLINE, orderOf } from '../../support/brokers/alpaca-rig.js';
import { error, json } from '../../support/brokers/alpaca-wire.js';
import { type FakeRequest, testHttp } from '../../support/brokers/fake.js';

describe('addresses', () => {
  /** No socket is opened: each request goes straight to the fake. */
  function offline(settings: object) {
    const fake = fakeAlpaca();
    const origins: string[] = [];
    const send = async (request: FakeRequest) => {
      origins.push(new URL(request.url).origin);
      return fake.handle(request);
    };
    return { origins, broker: alpacaBroker(alpacaConfig(settings), testHttp(fake.env, { send })) };
  }
  const [PAPER, LIVE, DATA] = ['paper-api', 'api', 'data'].map((name) => `https://${name}.alpaca.markets`);

  test.each([
    [{}, PAPER, DATA],
    [{ live: true }, LIVE, DATA],
    [{ baseUrl: `${PAPER}/v2/` }, PAPER, DATA],
    [{ baseUrl: LIVE, live: true }, LIVE, DATA],
    [{ baseUrl: 'https://proxy.example' }, 'https://proxy.example', 'https://proxy.example'],
  ])('%j trades at %s and reads prices at %s', async (settings, trading, data) => {
    const { broker, origins } = offline(settings);
    await broker.quote('ACME');
    expect([...origins, broker.live]).toEqual([trading, data, trading === LIVE]);
  });

  test.each([
    [LIVE, 'real money'],
    ['https://API.alpaca.markets.:443/v2', 'real money'],
    ['http://proxy.example', 'unencrypted'],
    ['http://127.0.0.1.example', 'unencrypted'],
  ])('%s is refused before any request', async (baseUrl, words) => {
    const { broker, origins } = offline({ baseUrl });
    await expect(broker.identify()).rejects.toMatchObject({ code: 'bad_input', message: expect.stringMatching(words) });
    expect(origins).toEqual([]);
  });

  test('a redirect is not followed', async () => {
    const [{ broker, fake }, elsewhere] = [await alpacaRig(), await alpacaRig()];
    fake.handle = () => ({ status: 307, headers: { location: `${elsewhere.url}/v2/account` }, text: '' });
    await expect(broker.identify()).rejects.toThrow('redirects');
    await expect(broker.submit(orderOf('a'), NO_DEADLINE)).rejects.toThrow('redirects');
    expect(elsewhere.calls).toEqual([]);
  });
});

describe('keys', () => {
  test('are read under either pair of names', async () => {
    const { connect, fake } = await alpacaRig();
    const env = { ALPACA_API_KEY: fake.env.APCA_API_KEY_ID, ALPACA_SECRET_KEY: `${fake.env.APCA_API_SECRET_KEY}\n` };
    expect(await connect({}, env).identify()).toBe(fake.accountNumber);
  });

  test.each([undefined, 'hush-wrong', 'hush\nbroken'])('a secret of %j gets the cure, unquoted', async (secret) => {
    const { connect, fake } = await alpacaRig();
    const broker = connect({}, { ...fake.env, APCA_API_SECRET_KEY: secret });
    const failure = await broker.statement().catch((thrown) => thrown);
    expect(failure).toBeInstanceOf(InputError);
    expect(failure.message).toContain('APCA_API_SECRET_KEY');
    expect(failure.message).not.toMatch(/hush|PKFAKE/);
  });

  test('stay out of errors and notes that echo them', async () => {
    const { broker, fake } = await alpacaRig();
    fake.handle = () => error(422, 1, `bad ${Object.values(fake.env).join(' and ')}`);
    await expect(broker.clock()).rejects.toThrow('bad [key] and [key].');
    expect(await broker.submit(orderOf('a'), NO_DEADLINE)).toMatchObject({ note: 'bad [key] and [key]' });
  });
});

describe('a read', () => {
  test('is tried again after silence, a 500 and a proxy’s page, but not for ever', async () => {
    const { broker, faults, calls } = await alpacaRig();
    faults.statement = ['drop-reply', 'fail-before', 'html'];
    expect(await broker.identify()).toBe('PA3FAKE00001');
    faults.statement = Array(10).fill('fail-before');
    await expect(broker.identify()).rejects.toThrow(UnavailableError);
    expect(calls).toHaveLength(8);
  });

  test('waits for the end of a 429 by Alpaca’s clock, unless that is past its timeout', async () => {
    const { broker, fake, faults, time } = await alpacaRig();
    await broker.clock();
    const throttleFor = (seconds: number) => {
      fake.throttled = () => json(429, {}, { 'x-ratelimit-reset': String(fake.nowMs() / 1000 + seconds) });
      faults.statement = ['throttle'];
    };
    throttleFor(3);
    await broker.identify();
    throttleFor(30);
    await expect(broker.identify()).rejects.toThrow(UnavailableError);
    expect(time.elapsedMs).toBe(3000);
  });

  test('of market data can follow short pages to their end', async () => {
    const { fake, url, http } = await alpacaRig();
    const bars = ['12', '13', '14'].map((day) => ({ t: `2025-05-${day}T04:00:00Z` }));
    Object.assign(fake, { barsPerPage: 2 }).bars.set('ACME', bars);
    const client = alpacaClient({ live: false, baseUrl: url, timeoutMs: 5000, requestsPerMinute: null }, http);
    const page = (more = {}) =>
      client.read({ lane: 'data', path: '/v2/stocks/bars', query: { symbols: 'ACME', ...more } }, z.any());
    const first = await page();
    expect(first.bars.ACME).toEqual(bars.slice(0, 2));
    const last = await page({ page_token: first.next_page_token });
    expect(last).toEqual({ bars: { ACME: bars.slice(2) }, next_page_token: null });
  });
});

test('workers share one limit, in which polling leaves room for orders and nothing stops a cancel', async () => {
  const { broker, connect, fake, placeMany, time, http } = await alpacaRig({ requestsPerMinute: 60 });
  fake.settings.requestsPerMinute = 62;
  await broker.clock();
  for (let used = 2; used < 45; used++) await connect().find(orderOf('a'));
  await expect(broker.find(orderOf('a'))).rejects.toThrow('60 requests a minute');
  await placeMany(15);
  expect(await broker.submit(orderOf('late'), http.nowMs() + 5000)).toHaveProperty('turnedAway');
  expect((await broker.quote('ACME'))?.price).toBe('100');
  expect([(await broker.cancel([orderOf('k0')])).size, time.elapsedMs]).toEqual([0, 0]);
  expect((await broker.cancel([orderOf('k1', { brokerId: fake.orders[1]?.id })])).get('k1')).toContain('429');
  expect(await broker.submit(orderOf('late'), NO_DEADLINE)).toMatchObject({ status: 'working' });
  expect(time.elapsedMs).toBe(60_000);
});
