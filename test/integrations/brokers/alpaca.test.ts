import { describe, expect, test } from 'vitest';
import { InputError, UnavailableError } from '../../../src/domain/errors.js';
import { alpacaRig, NO_DEADLINE, orderOf, SESSION } from '../../support/brokers/alpaca-rig.js';
import { error, json, uuid } from '../../support/brokers/alpaca-wire.js';

const A = orderOf('a');

describe('submit', () => {
  test('sends a day limit order under its key, in the spelling that Alpaca uses', async () => {
    const { broker, place, calls } = await alpacaRig();
    await place('a', { symbol: 'BRK-B' });
    expect(JSON.parse(calls[0]?.body ?? '')).toEqual({
      client_order_id: 'a',
      symbol: 'BRK.B',
      side: 'buy',
      qty: '10',
      type: 'limit',
      limit_price: '101',
      time_in_force: 'day',
      position_intent: 'buy_to_open',
    });
    expect(await broker.list(SESSION)).toMatchObject([{ key: 'a', symbol: 'BRK-B', limitPrice: '101' }]);
  });

  test.each(['drop-reply', 'fail-after', 'html', { delayReplyMs: 1500 }] as const)(
    'throws after one request under %j, and a re-send finds the same order',
    async (fault) => {
      const { broker, connect, fake, faults, paths } = await alpacaRig();
      faults.submit = [fault];
      const impatient = connect({ timeoutSeconds: 0.5 });
      await expect(impatient.submit(A, NO_DEADLINE)).rejects.toThrow(UnavailableError);
      expect(paths()).toEqual(['POST /v2/orders']);
      expect(await broker.submit(A, NO_DEADLINE)).toMatchObject({ status: 'working', brokerId: uuid(1) });
      expect(fake.orders).toHaveLength(1);
    },
  );

  test.each([
    ['a 200 that is no order', json(200, { ok: true })],
    ['a 403 from a proxy', { status: 403, headers: {}, text: '<html>Denied</html>' }],
    ['a 409 about something else', error(409, 1, 'conflict')],
  ])('does not take %s for a refusal', async (_, reply) => {
    const { broker, fake } = await alpacaRig();
    fake.routes['POST /v2/orders'] = () => reply;
    await expect(broker.submit(A, NO_DEADLINE)).rejects.toThrow(/Alpaca/);
  });

  test('gives the first order for a duplicate, also after a cancel and with a 409', async () => {
    const { broker, fake, place } = await alpacaRig();
    await broker.cancel([(await place('a')).order]);
    expect(await broker.submit(A, NO_DEADLINE)).toMatchObject({ status: 'cancelled' });
    fake.routes['POST /v2/orders'] = () => error(409, 40010001, 'client_order_id must be unique');
    expect(await broker.submit(A, NO_DEADLINE)).toMatchObject({ status: 'cancelled' });
  });

  test('never calls a duplicate rejected, when the lookup lags or shows another order', async () => {
    const { broker, fake, place, time } = await alpacaRig();
    fake.settings.lookupLagMs = 5000;
    await place('a');
    await expect(broker.submit(A, NO_DEADLINE)).rejects.toThrow(UnavailableError);
    time.elapsedMs += 5000;
    await expect(broker.submit({ ...A, symbol: 'OTHER' }, NO_DEADLINE)).rejects.toThrow('a different order');
    await expect(broker.submit({ ...A, side: 'sell' }, NO_DEADLINE)).rejects.toThrow('a different order');
  });

  test.each([
    [{ quantity: 5000 }, 'insufficient buying power'],
    [{ side: 'sell' }, 'insufficient qty available'],
    [{ limitPrice: '100.123' }, 'sub-penny'],
    [{ quantity: 0 }, 'qty must be > 0'], // The code of a duplicate, for another reason.
  ] as const)('reports the refusal of %j in Alpaca’s words', async (terms, words) => {
    const { broker, fake } = await alpacaRig();
    const report = await broker.submit({ ...A, ...terms }, NO_DEADLINE);
    expect(report).toMatchObject({ status: 'rejected', brokerId: null, note: expect.stringContaining(words) });
    expect(fake.orders).toEqual([]);
  });

  test('reports a wash trade, a refused re-send, a blocked account and odd words on one line', async () => {
    const { broker, fake, place } = await alpacaRig();
    const send = (order = orderOf('b')) => broker.submit(order, NO_DEADLINE);
    await place('a');
    fake.positions.set('ACME', 10);
    expect(await send(orderOf('b', { side: 'sell' }))).toMatchObject({ note: expect.stringContaining('wash trade') });
    fake.refuseResends = true;
    expect(await send(A)).toMatchObject({ status: 'rejected', note: 'insufficient buying power' });
    fake.blocked = true;
    expect(await send()).toMatchObject({ note: 'new orders are rejected by user request' });
    fake.settings.refuse = 'no\n\u001bway';
    expect(await send()).toMatchObject({ note: 'no way' });
  });

  test('is turned away by a 429, by wrong or missing keys and by a deadline that has passed', async () => {
    const { broker, connect, fake, faults, calls, http } = await alpacaRig();
    const away = (words: string) => ({ turnedAway: expect.stringContaining(words) });
    expect(await broker.submit(A, http.nowMs() - 1)).toEqual(away('in time'));
    expect(await connect({}, {}).submit(A, NO_DEADLINE)).toEqual(away('APCA_API_KEY_ID'));
    expect(calls).toEqual([]);
    faults.submit = ['throttle'];
    expect(await broker.submit(A, NO_DEADLINE)).toEqual(away('429'));
    const stranger = connect({}, { ...fake.env, APCA_API_SECRET_KEY: 'wrong' });
    expect(await stranger.submit(A, NO_DEADLINE)).toEqual(away('refused the keys'));
    expect([calls.length, fake.orders.length]).toEqual([2, 0]);
  });
});

describe('find', () => {
  test('follows fills in parts, by key and by id, with the fees of a sale', async () => {
    const { broker, fake, place, http } = await alpacaRig();
    fake.positions.set('ACME', 3);
    const { order, booked } = await place('a', { side: 'sell', quantity: 3, limitPrice: '99' });
    fake.fill(booked, 1);
    expect(await broker.find(A)).toMatchObject({ status: 'working', filledQuantity: 1, filledValue: '100' });
    fake.prices.set('ACME', 100.01);
    fake.fill(booked);
    expect(await broker.find(order)).toEqual({
      brokerId: booked.id,
      date: '2025-05-16',
      status: 'filled',
      filledQuantity: 3,
      filledValue: '300.02',
      fees: '0.01',
      atMs: http.nowMs(),
      note: null,
    });
  });

  test('sees a rejection after a 200, and an expiry at the close', async () => {
    const { broker, fake, place } = await alpacaRig();
    fake.rejectAfterAccept = 1;
    expect(await broker.submit(A, NO_DEADLINE)).toMatchObject({ status: 'working' });
    expect(await broker.find(A)).toMatchObject({ status: 'rejected', note: expect.stringContaining('rejected') });
    const { order, booked } = await place('b');
    fake.fill(booked, 4);
    fake.setTime(Date.parse('2025-05-16T16:00-04:00'));
    expect(await broker.find(order)).toMatchObject({ status: 'expired', filledQuantity: 4 });
  });

  test('takes every status that is not an ending for working', async () => {
    const { broker, fake, place } = await alpacaRig();
    const { booked } = await place('a');
    const statuses = `accepted pending_new new partially_filled accepted_for_bidding held pending_cancel pending_replace
      done_for_day calculated stopped suspended replaced constructor`;
    for (const status of statuses.split(/\s+/)) {
      fake.overrides.set(booked, { status });
      expect([status, (await broker.find(A))?.status]).toEqual([status, 'working']);
    }
  });

  test('follows a replacement and sums the fills, but not round a circle', async () => {
    const { broker, fake, place } = await alpacaRig();
    const { order, booked } = await place('a');
    fake.fill(booked, 4);
    const successor = fake.replace(booked);
    fake.prices.set('ACME', 99);
    fake.fill(successor);
    const whole = { brokerId: booked.id, status: 'filled', filledQuantity: 10, filledValue: '994' };
    expect(await broker.find(order)).toMatchObject(whole);
    expect(await broker.list(SESSION)).toMatchObject([{ key: 'a', report: whole }]);
    fake.overrides.set(successor, { status: 'replaced', replaced_by: booked.id });
    await expect(broker.find(order)).rejects.toThrow(UnavailableError);
  });

  test('books no fill that comes without a price', async () => {
    const { broker, fake, place } = await alpacaRig();
    fake.overrides.set((await place('a')).booked, { status: 'filled', filled_qty: '10' });
    await expect(broker.find(A)).rejects.toThrow('at what price');
    expect(await broker.list(SESSION)).toMatchObject([{ report: { status: 'working', filledQuantity: 0 } }]);
  });

  test('is null only when Alpaca itself says 404', async () => {
    const { broker, fake } = await alpacaRig();
    expect(await broker.find(A)).toBeNull();
    delete fake.routes['GET /v2/orders:by_client_order_id'];
    await expect(broker.find(A)).rejects.toThrow(UnavailableError);
  });
});

describe('cancel', () => {
  test('goes by id or by key, and one failure leaves the others cancelled', async () => {
    const { broker, fake, place, faults } = await alpacaRig();
    const { order } = await place('a');
    await place('b');
    const done = await place('done');
    fake.fill(done.booked);
    faults.cancel = ['drop-request'];
    expect([...(await broker.cancel([order]))]).toEqual([['a', expect.stringContaining('did not answer')]]);
    expect(Object.fromEntries(await broker.cancel([orderOf('absent'), done.order, order, orderOf('b')]))).toEqual({
      absent: 'Alpaca does not show this order.',
      done: expect.stringContaining('not cancelable'),
    });
    expect(fake.orders.map(({ state }) => state)).toEqual(['cancelled', 'cancelled', 'filled']);
  });

  test('leaves an order working while the cancel is pending, and shows what filled meanwhile', async () => {
    const { broker, fake, place, time } = await alpacaRig();
    Object.assign(fake, { cancelDelayMs: 1000 }).settings.fillOnCancel = 3;
    expect((await broker.cancel([(await place('a')).order])).size).toBe(0);
    expect(await broker.find(A)).toMatchObject({ status: 'working', filledQuantity: 3 });
    time.elapsedMs += 1000;
    expect(await broker.find(A)).toMatchObject({ status: 'cancelled', filledQuantity: 3 });
  });

  test('reaches the order that replaced ours', async () => {
    const { broker, fake, place } = await alpacaRig();
    const { order, booked } = await place('a');
    const successor = fake.replace(booked);
    expect([(await broker.cancel([order])).size, successor.state]).toEqual([0, 'cancelled']);
  });

  test('takes two requests for 100 orders, and reads every element of the 207', async () => {
    const { broker, fake, placeMany, paths } = await alpacaRig();
    const orders = await placeMany(100);
    fake.settings.failCancels = 2;
    expect([...(await broker.cancel(orders)).keys()]).toEqual(['k0', 'k1']);
    expect(fake.openOrders().map(({ key }) => key)).toEqual(['k0', 'k1']);
    expect(paths().slice(100)).toEqual(['GET /v2/orders', 'DELETE /v2/orders']);
  });

  test('spares an open order that was not given', async () => {
    const { broker, fake, placeMany, byHand } = await alpacaRig();
    const orders = await placeMany(51);
    const owners = byHand();
    expect((await broker.cancel(orders)).size).toBe(0);
    expect(fake.openOrders()).toEqual([owners]);
  });

  test('of 50 orders spares one that the owner places while the cancels are on their way', async () => {
    const { broker, fake, placeMany, byHand } = await alpacaRig();
    const orders = await placeMany(50);
    const { handle } = fake;
    fake.handle = (request) => {
      if (request.method === 'DELETE' && fake.orders.length === 50) byHand();
      return handle(request);
    };
    await broker.cancel(orders);
    expect(fake.openOrders()).toMatchObject([{ byHand: true }]);
  });

  test('goes one by one when the request for all fails', async () => {
    const { broker, fake, placeMany, faults } = await alpacaRig();
    const orders = await placeMany(51);
    faults.cancel = ['fail-before'];
    expect([(await broker.cancel(orders)).size, fake.openOrders()]).toEqual([0, []]);
  });
});

describe('a pinned account', () => {
  test('is verified once, before anything else', async () => {
    const { broker, paths, place } = await alpacaRig({ account: 'PA3FAKE00001' });
    await Promise.all([place('a'), place('b')]);
    await broker.find(A);
    expect(paths().lastIndexOf('GET /v2/account')).toBe(0);
  });

  test('is not mistaken for the one that other keys open', async () => {
    const { broker, paths } = await alpacaRig({ account: 'PA-OTHER' });
    const words = expect.stringContaining('"PA3FAKE00001", not PA-OTHER');
    expect(await broker.submit(A, NO_DEADLINE)).toEqual({ turnedAway: words });
    expect((await broker.cancel([A])).get('a')).toEqual(words);
    for (const read of [() => broker.find(A), () => broker.list(SESSION), broker.statement, broker.identify]) {
      await expect(read()).rejects.toThrow(InputError);
    }
    expect(new Set(paths())).toEqual(new Set(['GET /v2/account']));
  });
});
