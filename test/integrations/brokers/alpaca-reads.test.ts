import { describe, expect, test } from 'vitest';
import { UnavailableError } from '../../../src/domain/errors.js';
import { alpacaRig, SESSION } from '../../support/brokers/alpaca-rig.js';
import { json, uuid } from '../../support/brokers/alpaca-wire.js';

const at = (time: string) => Date.parse(`2025-${time}-04:00`);

describe('the account', () => {
  test('is named by its number, or else its id', async () => {
    const { broker, fake } = await alpacaRig();
    expect(await broker.identify()).toBe('PA3FAKE00001');
    fake.routes['GET /v2/account'] = () => json(200, { id: uuid(7), status: 'ACTIVE' });
    expect(await broker.identify()).toBe(uuid(7));
    await expect(broker.statement()).rejects.toThrow('cash');
  });

  test('states cash without margin, holdings and open orders', async () => {
    const { broker, fake, place } = await alpacaRig();
    fake.fill((await place('a', { symbol: 'BRK-B' })).booked);
    await place('b');
    expect(await broker.statement()).toMatchObject({
      cash: '98990',
      positions: [{ symbol: 'BRK-B', quantity: 10, price: '101' }],
      orders: [{ key: 'b', quantity: 10, placedAtMs: at('05-16T11:00') }],
    });
  });

  test('is read whatever its owner trades', async () => {
    const { broker, fake, byHand } = await alpacaRig();
    const option = { symbol: 'ACME250620C00100000', asset_class: 'us_option' };
    for (const fields of [
      { qty: '0.25', limit_price: null, type: 'market' },
      { qty: null, notional: '500', limit_price: null, filled_qty: '5', filled_avg_price: '25' },
      { ...option, qty: '2', limit_price: '1.5' },
      { symbol: 'BTC/USD', asset_class: 'crypto', qty: '0.000000001' },
      { symbol: '', side: '', order_class: 'mleg', limit_price: '-0.4', submitted_at: null, filled_qty: undefined },
    ]) {
      fake.overrides.set(byHand(), fields);
    }
    fake.routes['GET /v2/positions'] = () =>
      json(200, [
        { symbol: 'PART', qty: '0.5', current_price: '10' },
        { symbol: 'SHORT', qty: '-3', side: 'short', current_price: null, avg_entry_price: '7' },
        { ...option, qty: '1', current_price: '2.5' },
      ]);
    const { orders, positions } = await broker.statement();
    expect(orders).toMatchObject([
      { quantity: 0.25, limitPrice: null },
      { quantity: 1, limitPrice: '500', report: { filledQuantity: 0.25, filledValue: '125' } },
      { quantity: 2, limitPrice: '150' },
      { symbol: 'BTC/USD', quantity: 1e-9 },
      { symbol: 'MULTI-LEG', limitPrice: '0.4' },
    ]);
    expect(positions.map(({ quantity, price }) => `${quantity} at ${price}`)).toEqual([
      '0.5 at 10',
      '-3 at 7',
      '1 at 250',
    ]);
    expect(await broker.list(SESSION)).toHaveLength(5);
  });

  test('is never taken for empty when its holdings cannot be read', async () => {
    const { broker, fake } = await alpacaRig();
    fake.routes['GET /v2/positions'] = () => json(200, [{ symbol: 'ACME', qty: 'many' }]);
    await expect(broker.statement()).rejects.toThrow('cannot be read at 0.qty');
  });
});

describe('paging', () => {
  test('gives all of one day’s orders, though they share an instant, and no other day’s', async () => {
    const { broker, fake, byHand } = await alpacaRig();
    fake.setTime(at('05-15T23:59:59.999'));
    byHand('BEFORE');
    fake.setTime(at('05-16T00:00'));
    const ids = Array.from({ length: 1100 }, () => byHand().id);
    expect((await broker.statement()).orders).toHaveLength(1101);
    fake.setTime(at('05-17T00:00'));
    byHand('AFTER');
    expect((await broker.list(SESSION)).map(({ report }) => report.brokerId)).toEqual(ids);
  });

  test('fails when the pages repeat, or never end', async () => {
    const { broker, fake } = await alpacaRig();
    const page = (first: number) =>
      json(
        200,
        Array.from({ length: 500 }, (_, index) => ({ id: uuid(first + index), status: 'new' })),
      );
    fake.routes['GET /v2/orders'] = () => page(0);
    await expect(broker.list(SESSION)).rejects.toThrow('same page');
    let pages = 0;
    fake.routes['GET /v2/orders'] = () => page(500 * pages++);
    await expect(broker.statement()).rejects.toThrow('10000 orders or more');
  });
});

describe('the clock', () => {
  test('tells an open market from a long weekend, and asks for the calendar once a session', async () => {
    const { broker, fake, paths } = await alpacaRig();
    await broker.clock();
    expect(await broker.clock()).toEqual({
      nowMs: at('05-16T11:00'),
      isOpen: true,
      session: SESSION,
      opensAtMs: at('05-16T09:30'),
      closesAtMs: at('05-16T16:00'),
      previous: '2025-05-15',
    });
    fake.setTime(at('05-23T21:00'));
    expect(await broker.clock()).toMatchObject({
      isOpen: false,
      session: '2025-05-27',
      opensAtMs: at('05-27T09:30'),
      previous: '2025-05-23',
    });
    expect(paths().filter((path) => path.endsWith('calendar'))).toHaveLength(2);
  });

  test('and the calendar win over ours', async () => {
    const { broker, fake } = await alpacaRig();
    const times = { next_open: '2025-05-27T09:30:00-04:00', next_close: '2025-05-26T16:00:00-04:00' };
    fake.routes['GET /v2/clock'] = () => json(200, { timestamp: '2025-05-26T10:00:00-04:00', is_open: true, ...times });
    fake.routes['GET /v2/calendar'] = () => json(200, [{ date: '2025-05-22' }, { date: '2025-05-26' }]);
    expect(await broker.clock()).toMatchObject({ isOpen: true, session: '2025-05-26', previous: '2025-05-22' });
  });

  test('falls back on our calendar when Alpaca’s is empty or missing, but not when it fails', async () => {
    const { connect, fake } = await alpacaRig();
    fake.routes['GET /v2/calendar'] = () => json(200, []);
    expect((await connect().clock()).previous).toBe('2025-05-15');
    delete fake.routes['GET /v2/calendar'];
    expect((await connect().clock()).previous).toBe('2025-05-15');
    fake.routes['GET /v2/calendar'] = fake.failed;
    await expect(connect().clock()).rejects.toThrow(UnavailableError);
  });
});

describe('a quote', () => {
  const [t, old] = ['2025-05-16T14:59:00.123456789Z', '2025-05-16T14:50:00Z'];
  const trade = { t, p: 50 };

  test.each([
    ['the midpoint of a narrow spread', { t, bp: 50.1, ap: 50.13 }, trade, '50.115'],
    ['the trade when the spread is wide', { t, bp: 45, ap: 60 }, trade, '50'],
    ['the trade when the quote is crossed', { t, bp: 50.2, ap: 50.1 }, trade, '50'],
    ['the trade when there is no ask', { t, bp: 49, ap: 0 }, trade, '50'],
    ['the trade when the quote is old', { t: old, bp: 51, ap: 51.02 }, trade, '50'],
    ['null when both are old', { t: old, bp: 51, ap: 51.02 }, { t: old, p: 50 }, undefined],
    ['null when all is 0', { t, bp: 0, ap: 0 }, { t, p: 0 }, undefined],
  ])('is %s', async (_, latestQuote, latestTrade, price) => {
    const { broker, fake } = await alpacaRig();
    fake.routes['GET /v2/stocks/snapshots'] = () => json(200, { 'BRK.B': { latestQuote, latestTrade } });
    expect((await broker.quote('BRK-B'))?.price).toBe(price);
  });

  test('may be old while the market is closed, but not once it opens', async () => {
    const { broker, fake, time } = await alpacaRig();
    fake.setTime(at('05-19T09:29:50'));
    fake.quoteAgeMs = 3_600_000;
    expect((await broker.quote('ACME'))?.price).toBe('100');
    expect(await broker.quote('NONE')).toBeNull();
    time.elapsedMs += 10_000;
    expect(await broker.quote('ACME')).toBeNull();
  });

  test('gives the close before the session', async () => {
    const { broker, connect, fake } = await alpacaRig();
    const bars = { dailyBar: { t: '2025-05-16T04:00:00Z', c: 49 }, prevDailyBar: { t: '2025-05-15T04:00:00Z', c: 48 } };
    fake.routes['GET /v2/stocks/snapshots'] = () => json(200, { ACME: { latestTrade: trade, ...bars } });
    expect(await broker.quote('ACME')).toEqual({ price: '50', previousClose: '48' });
    fake.setTime(at('05-17T12:00'));
    expect(await connect().quote('ACME')).toEqual({ price: '50', previousClose: '49' });
  });

  test('comes from the latest quotes where there are no snapshots', async () => {
    const { broker, fake } = await alpacaRig();
    delete fake.routes['GET /v2/stocks/snapshots'];
    expect((await broker.quote('ACME'))?.price).toBe('100');
    fake.spread = 10;
    expect(await broker.quote('ACME')).toBeNull();
  });
});
