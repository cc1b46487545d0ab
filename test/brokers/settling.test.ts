import { describe, expect, test } from 'vitest';
import { resumeTrading, tripKillSwitch } from '../../src/app/kill-switch/kill.js';
import { stepOrder } from '../../src/app/orders/execute.js';
import { resolveOrder } from '../../src/app/orders/resolve.js';
import { auditOf, rulesOf, trading } from '../runs/fixtures.js';
import { atBroker } from './rig.js';
import { FRI, KINDS, type Kind, MON, THU, TUE, VENUES } from './venues.js';

const ANN = { by: 'ann', reason: 'looked' };
const flatten = ({ app }) => tripKillSwitch(app, 'ann', undefined, true);

/** A buy of 10 whose every send is lost on the way. */
async function lostBuy(t, symbol: string) {
  t.server.faults.submit = Array(10).fill('drop-request');
  const view = await t.buy(symbol, 10);
  t.server.faults.submit = [];
  expect(view).toMatchObject({ status: 'failed', orders: [{ status: 'unknown', needsPerson: true }] });
  return view.orders[0];
}

async function withLostBuy(kind: Kind) {
  const t = await atBroker(kind);
  const { key, runId } = await lostBuy(t, t.symbols[0]);
  return { ...t, runId, resolve: (finding) => resolveOrder(t.app, key, finding, ANN) };
}

describe.each(KINDS)('at %s', (kind) => {
  const [A, B] = VENUES[kind].symbols;

  test('an unknown order blocks its symbol until a person says that it was not sent, on the record', async () => {
    const t = await withLostBuy(kind);
    expect(rulesOf((await t.buy(A, 3)).decisions[0])).toContain('blocked');
    await expect(t.resolve(null)).rejects.toThrow('The broker lists no order with its terms');
    expect((await t.view(t.runId)).errors).toMatchObject([{ code: 'order_unknown' }]);
    expect(await t.resolve({ notSent: true })).toMatchObject({ settledBy: 'ann', order: { status: 'rejected' } });
    expect((await t.view(t.runId)).errors).toMatchObject([{ code: 'order_settled' }]);
    await expect(t.resolve({ notSent: true })).rejects.toThrow('nothing to settle');
    const events = await t.ports.store.events.ofRun(t.runId);
    expect(events.filter((event) => event.event_type === 'ORDER_RESOLVED')).toMatchObject([{ payload: ANN }]);
    await t.buy(A, 4);
    expect(t.sent()).toEqual([`buy ${A} 4/4 filled`]);
  });

  test('a fill that a person states is checked, booked, and then compared with the broker', async () => {
    const t = await withLostBuy(kind);
    const price = `${100 * t.unit}`;
    await expect(t.resolve({ filled: 11, price })).rejects.toThrow('from 0 to 10');
    await expect(t.resolve({ filled: 6, price: `${104 * t.unit}` })).rejects.toThrow('cannot have filled');
    await expect(t.resolve({ brokerId: '7' })).rejects.toThrow('cannot be this order');
    expect((await t.resolve({ filled: 6, price })).order).toMatchObject({ status: 'cancelled', averagePrice: price });
    expect((await t.reconcile()).blocked).toEqual({ [A]: expect.stringContaining('0 shares and 6') });
    t.fake.positions.set(A, 6);
    expect((await t.reconcile()).ok).toBe(true);
  });

  test('a kill names the order whose cancel fails, and a second kill ends it', async () => {
    const t = await atBroker(kind);
    t.fake.settings.autoFill = false;
    const [{ key }] = (await t.place('buy', A, 10)).orders;
    t.fake.settings.failCancels = 1000;
    expect(await tripKillSwitch(t.app, 'ann')).toMatchObject({
      stillOpen: [{ key }],
      errors: [{ code: 'cancel_failed' }],
    });
    t.fake.settings.failCancels = 2;
    expect(await tripKillSwitch(t.app, 'ann')).toMatchObject({ stillOpen: [], errors: [] });
    expect(t.sent()).toEqual([`buy ${A} 0/10 cancelled`]);
  });

  test('a flatten also sells what filled during its cancel, needs no Redis, and a repeat sells nothing', async () => {
    const t = await atBroker(kind);
    await t.buy(A, 10);
    t.fake.settings.autoFill = false;
    await t.place('buy', A, 20);
    Object.assign(t.fake.settings, { autoFill: true, fillOnCancel: 3 });
    t.ports.bus = null;
    expect((await flatten(t)).flattened.stillHeld).toEqual([]);
    expect((await flatten(t)).flattened.orders).toEqual([]);
    expect(t.sent().slice(1)).toEqual([`buy ${A} 3/20 cancelled`, `sell ${A} 13/13 filled`]);
  });

  test('two flattens at once sell once', async () => {
    const t = await atBroker(kind);
    await t.buy(A, 10);
    await Promise.all([flatten(t), flatten(t)]);
    expect(t.sent().slice(1)).toEqual([`sell ${A} 10/10 filled`]);
  });

  test('a symbol that waits on an unknown order does not keep a refused sale from being tried again', async () => {
    const t = await atBroker(kind);
    await t.buy(A, 5);
    await t.buy(B, 5);
    const { key } = await lostBuy(t, A);
    t.fake.settings.refuse = 'not now';
    expect((await flatten(t)).flattened.stillHeld).toHaveLength(2);
    t.fake.settings.refuse = null;
    expect((await flatten(t)).flattened.stillHeld).toMatchObject([{ symbol: A }]);
    await resolveOrder(t.app, key, { notSent: true }, ANN);
    expect((await flatten(t)).flattened.stillHeld).toEqual([]);
    expect(t.sent().slice(2)).toEqual([`sell ${B} 5/5 filled`, `sell ${A} 5/5 filled`]);
  });

  test('a flatten after the close waits, and is made anew if nothing ran on its day', async () => {
    const t = await atBroker(kind);
    await t.buy(A, 5);
    t.jump(FRI, '17:00');
    expect((await flatten(t)).flattened.orders).toMatchObject([{ status: 'planned', session: MON }]);
    t.jump(TUE);
    expect((await flatten(t)).flattened).toMatchObject({ orders: [{ status: 'denied' }, { status: 'filled' }] });
    expect(t.sent().slice(1)).toEqual([`sell ${A} 5/5 filled`]);
  });

  test("a resume withdraws a flatten's sale that has not gone out", async () => {
    const t = await atBroker(kind);
    await t.buy(A, 5);
    t.jump(FRI, '17:00');
    const [sale] = (await flatten(t)).flattened.orders;
    await resumeTrading(t.app, 'ann', false);
    t.jump(MON);
    await stepOrder(t.ports, sale.key);
    expect(rulesOf((await t.view(sale.runId)).orders[0])).toEqual(['resumed']);
    expect(t.sent()).toHaveLength(1);
  });
});

test('at kis, a person picks our order from two that look alike', async () => {
  const t = await atBroker('kis');
  t.server.faults.submit = ['drop-reply'];
  const begun = await t.place('buy', t.symbols[0], 10);
  const twin = t.fake.placeByHand(t.fake.orders[0]);
  const [{ key, needsPerson }] = (await t.finish(begun)).orders;
  expect(needsPerson).toBe(true);
  await expect(resolveOrder(t.app, key, null, ANN)).rejects.toThrow(twin.id);
  const { order } = await resolveOrder(t.app, key, { brokerId: '0000000101' }, ANN);
  expect(order).toMatchObject({ status: 'filled', brokerId: t.fake.orders[0].id });
  expect([(await t.reconcile()).ok, twin.state]).toEqual([true, 'open']);
});

test("an order that the broker shows after all is settled by the broker's word, not the person's", async () => {
  const t = await atBroker('alpaca');
  t.server.faults.submit = ['drop-reply'];
  const [{ key }] = (await t.place('buy', 'ACME', 10)).orders;
  expect(await resolveOrder(t.app, key, { notSent: true }, ANN)).toMatchObject({
    settledBy: null,
    order: { status: 'filled' },
  });
});

test('on paper, a flatten straight after a buy sells at the open after it, and only once', async () => {
  const t = await trading({ ACME: {} });
  await t.buy(THU, 'ACME', 20);
  const app = {
    ports: t.ports,
    joinRedis: async () => {},
    settings: () => ({ config: { project: 'demo', market: 'us' } }),
  };
  expect((await flatten({ app })).flattened).toMatchObject({
    orders: [{ session: MON, filledQuantity: 20 }],
    stillHeld: [],
  });
  expect((await flatten({ app })).flattened.orders).toEqual([]);
  expect([await t.atBroker(), (await auditOf(t.ports)).ok]).toEqual([{}, true]);
});
