import { expect, test } from 'vitest';
import { InputError } from '../../../src/domain/errors.js';
import { kisBroker } from '../../../src/integrations/kis/broker.js';
import { localCache } from '../../../src/platform/http/local-cache.js';
import { refused, toHttp } from '../../support/brokers/kis-wire.js';
import { configOf, orderOf, rig, SAMSUNG } from './kis-rig.js';

test('a value that KIS no longer takes is not something to try again', async () => {
  const { http, another } = await rig();
  const send = (request) => http.send({ ...request, url: request.url.replace('INQR_DVSN=01', 'INQR_DVSN=02') });
  const refusal = await another({ send })
    .statement()
    .catch((error) => error);
  expect(refusal).toBeInstanceOf(InputError);
  expect(refusal.message).toMatch(/OPSQ2001.*trying again will not help/);
});

test('an order refused for want of the best-execution statement says what to do', async () => {
  const { http, another } = await rig();
  const refusal = toHttp(refused('APBK1943', '최선집행기준 설명서 교부 후 주문 가능합니다', '7'), Date.now());
  const send = async (request) => (request.url.includes('order-cash') ? refusal : http.send(request));
  expect(await another({ send }).submit(orderOf(), Date.now() + 60_000)).toMatchObject({
    status: 'rejected',
    note: expect.stringContaining('best-execution statement'),
  });
});

test("after a throttled call the client keeps to a new key's three a second", async () => {
  const { fake, http, url, skip, count } = await rig({ real: true });
  fake.settings.requestsPerMinute = 180;
  const slowed = { ...http, sleep: async (ms: number) => skip(ms), sharedCache: localCache(http.nowMs) };
  const broker = kisBroker(configOf({ live: true, baseUrl: url }), slowed);
  for (let asked = 0; asked < 30; asked++) expect(await broker.quote(SAMSUNG)).not.toBeNull();
  expect(count('quote')).toBeLessThanOrEqual(33);
});
