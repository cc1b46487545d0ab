import { onTestFinished } from 'vitest';
import { configSchema } from '../../../src/domain/config.js';
import type { Order } from '../../../src/domain/orders/order.js';
import type { OrderReport } from '../../../src/domain/orders/report.js';
import { alpacaBroker } from '../../../src/integrations/alpaca/broker.js';
import { localCache } from '../../../src/platform/http/local-cache.js';
import { fakeAlpaca } from './alpaca.js';
import { serveFake, testHttp } from './fake.js';

export const SESSION = '2025-05-16';
export const NO_DEADLINE = Number.POSITIVE_INFINITY;

export const alpacaConfig = (broker = {}) => configSchema.parse({ broker: { kind: 'alpaca', ...broker } });

export const orderOf = (key: string, more: Partial<Order> = {}) =>
  ({
    key,
    brokerId: null,
    symbol: 'ACME',
    side: 'buy',
    quantity: 10,
    limitPrice: '101',
    session: SESSION,
    ...more,
  }) as Order;

/** The adapter and its fake over real HTTP. Time passes only in sleeps, and Alpaca's clock is years from ours. */
export async function alpacaRig(settings = {}) {
  const time = { elapsedMs: 0 };
  const fake = fakeAlpaca({ nowMs: () => Date.parse('2025-05-16T11:00-04:00') + time.elapsedMs });
  fake.prices.set('ACME', 100);
  fake.settings.autoFill = false;
  const server = await serveFake(fake);
  onTestFinished(server.close);

  const nowMs = () => Date.parse('2030-01-01') + time.elapsedMs;
  const sleep = async (ms: number) => {
    time.elapsedMs += ms;
  };
  const http = testHttp(fake.env, { nowMs, sleep, sharedCache: localCache(nowMs) });
  const connect = (more = {}, env = http.env) =>
    alpacaBroker(alpacaConfig({ baseUrl: server.url, ...settings, ...more }), { ...http, env });
  const broker = connect();

  /** The order as the ledger would have it after the broker's reply, and as the fake has it. */
  async function place(key: string, more: Partial<Order> = {}) {
    const { brokerId } = (await broker.submit(orderOf(key, more), NO_DEADLINE)) as OrderReport;
    const booked = fake.orders.find(({ id }) => id === brokerId);
    if (!booked) throw new Error(`${key} was not taken`);
    return { order: orderOf(key, { ...more, brokerId }), booked };
  }

  async function placeMany(count: number) {
    const orders = [];
    for (let index = 0; index < count; index++) orders.push((await place(`k${index}`, { quantity: 1 })).order);
    return orders;
  }

  const byHand = (symbol = 'OWN') => fake.placeByHand({ symbol, side: 'buy', quantity: 5, limitPrice: 20 });
  const paths = () => server.calls.map(({ method, url }) => `${method} ${new URL(url).pathname}`);
  return { ...server, fake, http, time, broker, connect, place, placeMany, byHand, paths };
}
