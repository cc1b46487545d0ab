import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { configSchema } from '../../../src/domain/config.js';
import { type Order, orderKey } from '../../../src/domain/orders/order.js';
import type { OrderReport } from '../../../src/domain/orders/report.js';
import { localCache } from '../../../src/platform/http/local-cache.js';
import { brokers } from '../../../src/wiring/ports.js';
import { FRI, KINDS, THU, VENUES } from '../../brokers/venues.js';
import { serveFake, testHttp } from '../../support/brokers/fake.js';
import { marketFiles } from '../../support/market.js';
import { testPorts } from '../../support/ports.js';
import { scratch } from '../../support/scratch.js';

const ALL = ['paper', ...KINDS] as const;

/** A broker at 11:00 on Friday, at which an order rests until `fill`. The paper one fills once it has the day's bar. */
async function connect(kind: (typeof ALL)[number]) {
  const { market, zone, unit, symbols, open } = VENUES[kind === 'paper' ? 'alpaca' : kind];
  let brokerMs = Date.parse(`${FRI}T11:00${zone}`);
  const nowMs = () => brokerMs;
  const fake = open({ nowMs });
  fake.settings.autoFill = false;
  fake.prices.set(symbols[0], 100 * unit);
  const server = await serveFake(fake);
  onTestFinished(server.close);

  const ports = await testPorts();
  const sleep = async (ms: number) => {
    brokerMs += ms;
  };
  const http = testHttp(fake.env, { nowMs, sleep, sharedCache: localCache(nowMs) });
  function withBarsTo(to: string) {
    const path = join(scratch(marketFiles({ [symbols[0]]: { to }, SPY: { to } })), 'market');
    const settings = { kind, baseUrl: server.url, requestsPerMinute: 60_000, slippageBps: 0, commissionBps: 0 };
    const config = configSchema.parse({ market, data: { source: 'files', path }, broker: settings });
    return brokers(http, ports.sourceFor, ports.store)(config, nowMs);
  }
  const orderOf = (name: string, more: Partial<Order> = {}) => {
    const prices = { limitPrice: `${101 * unit}`, referencePrice: `${100 * unit}` };
    const terms = { symbol: symbols[0], side: 'buy', quantity: 10, asOf: THU, session: FRI, ...prices };
    return { key: orderKey('account', name, symbols[0]), brokerId: null, ...terms, ...more } as Order;
  };
  const rig = {
    broker: withBarsTo(THU),
    unit,
    symbols,
    orderOf,
    submit: async (order: Order) => (await rig.broker.submit(order, nowMs() + 10_000)) as OrderReport,
    async place(name: string, more: Partial<Order> = {}) {
      return orderOf(name, { ...more, brokerId: (await rig.submit(orderOf(name, more))).brokerId });
    },
    fill() {
      rig.broker = withBarsTo(FRI);
      for (const order of fake.orders) fake.fill(order);
    },
  };
  return rig;
}

describe.each(ALL)('the broker contract, at %s', (kind) => {
  test('it says what it is, and a new account has only its cash', async () => {
    const { broker, unit } = await connect(kind);
    expect(broker).toMatchObject({ simulated: kind === 'paper', live: false, dedupes: kind !== 'kis' });
    expect((await broker.identify()) === null).toBe(broker.simulated);
    expect(await broker.statement()).toEqual({ cash: `${100_000 * unit}`, positions: [], orders: [] });
  });

  test('its clock names the session under way and the one before', async () => {
    const clock = await (await connect(kind)).broker.clock();
    expect(clock).toMatchObject({ isOpen: true, session: FRI, previous: THU });
    expect(clock.closesAtMs - clock.opensAtMs).toBe(6.5 * 3_600_000);
    expect(clock.nowMs > clock.opensAtMs && clock.nowMs < clock.closesAtMs).toBe(true);
  });

  test('a quote is a decimal string, or null for a symbol with no price', async () => {
    const t = await connect(kind);
    t.fill();
    expect(await t.broker.quote(t.symbols[0])).toMatchObject({ price: `${100 * t.unit}` });
    expect(await t.broker.quote(t.symbols[1])).toBeNull();
  });

  test('an order that was never sent is not found', async () => {
    const t = await connect(kind);
    expect(await t.broker.find(t.orderOf('unsent'))).toBeNull();
    expect(await t.broker.list(FRI)).toEqual([]);
  });

  test('a resting order has one id in the lookup, the list and the statement', async () => {
    const t = await connect(kind);
    const order = await t.place('one');
    const report = { brokerId: order.brokerId, status: 'working', filledQuantity: 0 };
    const { symbol, side, quantity, limitPrice } = order;
    const listed = [{ key: t.broker.dedupes ? order.key : null, symbol, side, quantity, limitPrice, report }];
    expect(order.brokerId).toEqual(expect.any(String));
    expect(await t.broker.find(order)).toMatchObject(report);
    expect(await t.broker.list(FRI)).toMatchObject(listed);
    expect(await t.broker.list(THU)).toEqual([]);
    expect(await t.broker.statement()).toMatchObject({ cash: `${100_000 * t.unit}`, orders: listed });
  });

  test('a key sent twice is one order, and is found without its id, exactly if the broker says that it dedupes', async () => {
    const t = await connect(kind);
    const ids = [(await t.place('one')).brokerId, (await t.place('one')).brokerId];
    const { dedupes } = t.broker;
    expect([new Set(ids).size, (await t.broker.list(FRI)).length]).toEqual(dedupes ? [1, 1] : [2, 2]);
    expect((await t.broker.find(t.orderOf('one')))?.brokerId).toBe(dedupes ? ids[0] : undefined);
  });

  test('a fill is reported in totals, moves cash and shares, and is not undone by a cancel', async () => {
    const t = await connect(kind);
    const order = await t.place('one');
    t.fill();
    const filled = { status: 'filled', filledQuantity: 10, filledValue: `${1000 * t.unit}`, fees: '0' };
    expect(await t.broker.find(order)).toMatchObject(filled);
    await t.broker.cancel([order]);
    expect(await t.broker.find(order)).toMatchObject(filled);
    expect(await t.broker.statement()).toEqual({
      cash: `${99_000 * t.unit}`,
      positions: [
        {
          symbol: order.symbol,
          quantity: 10,
          price: `${100 * t.unit}`,
          cost: kind === 'paper' ? undefined : `${1000 * t.unit}`,
        },
      ],
      orders: [],
    });
  });

  test('a cancel ends only the order that it names, and can be repeated', async () => {
    const t = await connect(kind);
    const [one, other] = [await t.place('one'), await t.place('other', { quantity: 3 })];
    expect(await t.broker.cancel([one])).toEqual(new Map());
    await t.broker.cancel([one]);
    t.fill();
    expect(await t.broker.find(one)).toMatchObject({ status: 'cancelled', filledQuantity: 0 });
    expect(await t.broker.find(other)).toMatchObject({ status: 'filled', filledQuantity: 3 });
  });

  test.each([
    ['a buy beyond its means', { quantity: 100_000 }],
    ['a sale of what is not held', { side: 'sell' as const }],
  ])('%s is rejected with a reason, and changes nothing', async (_name, more) => {
    const t = await connect(kind);
    const before = await t.broker.statement();
    expect(await t.submit(t.orderOf('one', more))).toMatchObject({ status: 'rejected', note: expect.any(String) });
    expect(await t.broker.statement()).toEqual(before);
  });
});
