import { expect, test } from 'vitest';
import { withPooledPolls } from '../../src/app/orders/follow.js';
import type { Ports } from '../../src/ports/index.js';
import { alpacaConfig, alpacaRig } from '../support/brokers/alpaca-rig.js';

async function watching(count: number) {
  const rig = await alpacaRig();
  const orders = (await rig.placeMany(count)).map((order) => ({ ...order, status: 'working' as const }));
  const { nowMs, sleep } = rig.http;
  const ports = withPooledPolls({ nowMs, sleep, brokerFor: () => rig.broker } as unknown as Ports);
  const look = (some = orders) => Promise.all(some.map((one) => ports.brokerFor(alpacaConfig(), nowMs).find(one)));
  rig.calls.length = 0;
  return { ...rig, orders, look };
}

test('working orders that look together cost one request, and the next look waits a second and sees what is new', async () => {
  const { look, paths, fake, time } = await watching(20);
  expect((await look()).map((report) => report?.brokerId)).toEqual(fake.orders.map(({ id }) => id));
  fake.fill(fake.orders[3]);
  expect((await look()).findIndex((report) => report?.status === 'filled')).toBe(3);
  expect(paths()).toEqual(['GET /v2/orders', 'GET /v2/orders']);
  expect(time.elapsedMs).toBe(1000);
});

test('an order that is alone, unheard or missing from the list is looked up by itself', async () => {
  const { look, paths, fake, orders } = await watching(2);
  const [first, second] = fake.orders.map(({ id }) => `GET /v2/orders/${id}`);
  await look([orders[0]]);
  await look([{ ...orders[0], status: 'unknown' as 'working' }, orders[1]]);
  expect(paths().sort()).toEqual([first, first, second]);

  fake.orders[1].placedAtMs -= 2 * 86_400_000;
  expect((await look())[1]?.brokerId).toBe(fake.orders[1].id);
  expect(paths().slice(3)).toEqual(['GET /v2/orders', second]);
});

test('a list that fails is a failure for all who waited on it, and for nobody after', async () => {
  const { look, faults } = await watching(2);
  faults.lookup = Array(4).fill('fail-before');
  await expect(look()).rejects.toThrow('HTTP 500');
  expect(await look()).toMatchObject([{ status: 'working' }, { status: 'working' }]);
});
