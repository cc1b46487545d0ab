import { onTestFinished } from 'vitest';
import { configSchema } from '../../../src/domain/config.js';
import type { Order } from '../../../src/domain/orders/order.js';
import type { OrderReport } from '../../../src/domain/orders/report.js';
import { kisBroker } from '../../../src/integrations/kis/broker.js';
import type { HttpContext } from '../../../src/platform/http/context.js';
import { localCache } from '../../../src/platform/http/local-cache.js';
import { type CallKind, serveFake, testHttp } from '../../support/brokers/fake.js';
import { fakeKis } from '../../support/brokers/kis.js';

export const SESSION = '2025-05-16';
export const SAMSUNG = '005930';
export const BUY = { symbol: SAMSUNG, side: 'buy', quantity: 10, limitPrice: 57_000 } as const;
export const seoul = (time: string, date = SESSION) => Date.parse(`${date}T${time}+09:00`);
export const configOf = (broker: object) => configSchema.parse({ market: 'krx', broker: { kind: 'kis', ...broker } });

export const orderOf = (more: Partial<Order> = {}) =>
  ({ ...BUY, key: 'bp-1', brokerId: null, limitPrice: '57000', session: SESSION, ...more }) as Order;

/** A fake on loopback, and brokers for it. Their clock is not the fake's, and `skip` moves both. */
export async function rig({ real = false, ...settings }: Record<string, unknown> & { real?: boolean } = {}) {
  let skippedMs = 0;
  const nowMs = () => Date.now() + skippedMs;
  const fake = fakeKis({ real, nowMs });
  fake.setTime(seoul('11:00'));
  fake.prices.set(SAMSUNG, 56_800);
  const server = await serveFake(fake);
  onTestFinished(server.close);
  const config = configOf({ live: real, baseUrl: server.url, requestsPerMinute: 60_000, ...settings });
  const httpOf = (more: Partial<HttpContext> = {}) =>
    testHttp(fake.env, { nowMs, sharedCache: localCache(nowMs), ...more });
  const http = httpOf();
  const broker = kisBroker(config, http);
  const submit = (more: Partial<Order> = {}) => broker.submit(orderOf(more), nowMs() + 60_000);
  return {
    ...server,
    fake,
    http,
    broker,
    submit,
    /** Another process, which shares only what it is given. */
    another: (more: Partial<HttpContext> = {}) => kisBroker(config, httpOf(more)),
    skip(ms: number) {
      skippedMs += ms;
    },
    count: (kind: CallKind) => server.calls.filter((call) => call.kind === kind).length,
    async rest(more: Partial<Order> = {}) {
      fake.settings.autoFill = false;
      return orderOf({ ...more, brokerId: ((await submit(more)) as OrderReport).brokerId });
    },
  };
}
