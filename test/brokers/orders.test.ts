import { describe, expect, test } from 'vitest';
import { stepOrder } from '../../src/app/orders/execute.js';
import { rulesOf } from '../runs/fixtures.js';
import { until } from '../support/cli.js';
import { atBroker } from './rig.js';
import { FRI, KINDS, MON, THU, VENUES } from './venues.js';

describe.each(KINDS)('at %s', (kind) => {
  const [A, B] = VENUES[kind].symbols;

  test.each(['drop-reply', 'fail-after', 'html'] as const)(
    'a buy that is taken, then %s, is one order',
    async (fault) => {
      const t = await atBroker(kind);
      t.server.faults.submit = [fault];
      const begun = await t.place('buy', A, 10);
      expect(begun.orders).toMatchObject([{ status: 'unknown' }]);
      expect(await t.finish(begun)).toMatchObject({ outcome: 'executed', orders: [{ filledQuantity: 10 }] });
      expect(t.sent()).toEqual([`buy ${A} 10/10 filled`]);
    },
  );

  test('a send that lands after its retry has begun, and is not found for a while, is one order', async () => {
    const t = await atBroker(kind, { broker: { timeoutSeconds: 1 } });
    t.fake.settings.lookupLagMs = 5000;
    t.server.faults.submit = [{ delayRequestMs: 2000 }];
    const { handle } = t.fake;
    let landed = 0;
    t.fake.handle = (request) => {
      if (t.fake.kindOf(request) === 'submit') landed++;
      return handle(request);
    };
    const begun = await t.place('buy', A, 10);
    await t.sleep(1000);
    await stepOrder(t.ports, begun.orders[0].key);
    const sends = t.server.calls.filter((call) => call.kind === 'submit').length;
    expect(sends).toBe(kind === 'alpaca' ? 2 : 1);
    await until(() => landed === sends, 'the slow send');
    expect((await t.finish(begun)).orders).toMatchObject([{ status: 'filled' }]);
    expect(t.sent()).toEqual([`buy ${A} 10/10 filled`]);
  });

  test('24 of a sale of 100 fill while its cancel is in flight, so a second sale is for 76', async () => {
    const t = await atBroker(kind, {
      risk: { maxPosition: 0.2 },
      broker: { fillMinutes: 2 },
      exits: { trigger: 'close' },
    });
    await t.buy(A, 100);
    Object.assign(t.fake.settings, { autoFill: false, fillOnCancel: 24 });
    expect((await t.sell(A, 100)).orders).toMatchObject([{ status: 'cancelled', filledQuantity: 24 }]);
    expect((await t.account()).positions[A].quantity).toBe(76);
    t.fake.settings.autoFill = true;
    await t.finish(await t.begin({ kind: 'order', id: 'again', order: { side: 'sell', symbol: A, quantity: 100 } }));
    expect(t.sent().slice(1)).toEqual([`sell ${A} 24/100 cancelled`, `sell ${A} 76/76 filled`]);
  });

  test('what is unfilled at the deadline is cancelled, and the part that filled has its shortfall', async () => {
    const t = await atBroker(kind, { broker: { fillMinutes: 2, commissionBps: 0 } });
    t.fake.settings.autoFill = false;
    const begun = await t.place('buy', A, 10);
    t.setPrice(A, 101);
    t.fake.fill(t.fake.orders[0], 4);
    await t.sleep(119_000);
    await stepOrder(t.ports, begun.orders[0].key);
    expect(t.sent()).toEqual([`buy ${A} 4/10 open`]);
    const [order] = (await t.finish(begun)).orders;
    expect(order).toMatchObject({ status: 'cancelled', filledQuantity: 4, shortfallBps: 100 });
    expect(rulesOf(order)).toContain('deadline');
    expect(t.sent()).toEqual([`buy ${A} 4/10 cancelled`]);
  });

  test('a sale approved at 16:15 waits for the next open, and a refusal there is told and sells nothing', async () => {
    const t = await atBroker(kind, { approval: { mode: 'always' } });
    await t.buy(A, 10);
    t.setBars(FRI);
    t.jump(FRI, '16:15');
    const begun = await t.place('sell', A, 10);
    expect(begun.orders).toMatchObject([
      { status: 'planned', session: MON, note: expect.stringContaining(`waiting for the open at ${MON}`) },
    ]);
    t.jump(MON);
    t.fake.settings.refuse = 'not today';
    expect(await t.finish(begun)).toMatchObject({
      outcome: 'rejected',
      orders: [{ status: 'rejected', reasons: [{ message: expect.stringContaining('not today') }] }],
    });
    expect((await t.account()).positions[A].quantity).toBe(10);
    expect(t.sent()).toEqual([`buy ${A} 10/10 filled`]);
  });

  test('a limit is on its tick before anyone approves it', async () => {
    const [price, limit] = kind === 'alpaca' ? [39.89, '41.08'] : [22_530, '23200']; // 3% more: 41.0867 and 23,205.9.
    const t = await atBroker(kind, { approval: { mode: 'always' } });
    t.setBars(THU, { [A]: { start: price } });
    t.fake.prices.set(A, price);
    const { runId } = await t.buy(A, 10);
    const asked = (await t.ports.store.events.ofRun(runId)).find((event) => event.event_type === 'APPROVAL_REQUESTED');
    expect(asked.payload.orders).toMatchObject([{ limitPrice: limit }]);
    expect(t.fake.orders[0]).toMatchObject({ limitPrice: Number(limit) });
  });

  test('an order that waited for the open is judged on the price and the cash there are then', async () => {
    const t = await atBroker(kind, { risk: { maxPosition: 1, maxGross: 1, maxSector: 1, maxOrderValue: 1 } });
    t.jump(FRI, '08:00');
    const [gapped, poorer] = [await t.place('buy', A, 50), await t.place('buy', B, 50)];
    t.jump(FRI, '10:00');
    t.setPrice(A, 104);
    t.fake.cash = 2100 * t.unit;
    expect(rulesOf((await t.finish(gapped)).orders[0])).toContain('price-collar');
    expect(rulesOf((await t.finish(poorer)).orders[0])).toContain('cash');
    expect(t.sent()).toEqual([`buy ${B} 20/20 filled`]);
  });

  test('an order whose day has passed unsent expires', async () => {
    const t = await atBroker(kind);
    t.jump(FRI, '08:00');
    const begun = await t.place('buy', A, 10);
    t.jump(MON);
    expect(await t.finish(begun)).toMatchObject({ outcome: 'expired', orders: [{ status: 'denied' }] });
    expect(t.sent()).toEqual([]);
  });

  test('real money asks a person once for a strategy, and a plan expires at the close', async () => {
    const t = await atBroker(kind, { broker: { live: true } });
    const late = await t.finish(await t.place('buy', A, 10, () => t.jump(FRI, '16:01')));
    expect(late).toMatchObject({ outcome: 'expired', orders: [], approval: { reasons: [{ rule: 'new-strategy' }] } });
    t.nextDay(FRI, MON);
    expect((await t.buy(A, 10)).answer).toMatchObject({ decision: 'approve' });
    expect((await t.buy(B, 10)).approval).toBeNull();
    expect(t.sent()).toEqual([`buy ${A} 10/10 filled`, `buy ${B} 10/10 filled`]);
  });

  test('a past day, data that is behind and the sample market are refused before a run exists', async () => {
    const t = await atBroker(kind);
    await expect(t.begin({ kind: 'run', asOf: '2025-05-14' })).rejects.toThrow(`Pass --as-of ${THU}`);
    t.jump(MON);
    await expect(t.run()).rejects.toThrow(`the data ends on ${THU}`);
    const { market, broker } = t.app.settings().config;
    t.write('bullpen.yml', JSON.stringify({ market, broker }));
    await expect(t.run()).rejects.toThrow('The sample market is invented');
    expect(await t.ports.store.runs.list({ limit: 1 })).toEqual([]);
  });

  test('with no Redis a run is refused, and an order that was waiting is denied', async () => {
    const t = await atBroker(kind);
    t.jump(FRI, '08:00');
    const begun = await t.place('buy', A, 10);
    t.ports.bus = null;
    t.jump(FRI, '10:00');
    await expect(t.buy(B, 10)).rejects.toThrow('A real broker needs Redis');
    expect(rulesOf((await t.finish(begun)).orders[0])).toEqual(['no_redis']);
    expect(t.sent()).toEqual([]);
  });
});
