import fc from 'fast-check';
import { expect, test } from 'vitest';
import { marketOf } from '../../src/domain/markets/index.js';
import { dec } from '../../src/domain/money.js';

const markets = { us: marketOf({ market: 'us', closures: [] }), krx: marketOf({ market: 'krx', closures: [] }) };
const { us, krx } = markets;
const anyMarket = fc.constantFrom(us, krx);
const anyDate = fc.constantFrom(...us.calendar.between('2015-01-01', '2027-12-31'));
const nearBoundary = fc
  .tuple(fc.constantFrom(1, 1e3, 2e3, 5e3, 1e4, 2e4, 5e4, 1e5, 2e5, 5e5), fc.integer({ min: 990_000, max: 1_010_000 }))
  .map(([boundary, millionths]) => dec(boundary).times(millionths).div(1e6));

test.each([
  ['krx', '23205', '2025-05-15', '23200', '23250'],
  ['krx', '19995', '2025-05-15', '19990', '20000'],
  ['krx', '150050', '2023-01-20', '150000', '150500'],
  ['krx', '150050', '2023-01-25', '150000', '150100'],
  ['krx', '0.4', '2025-05-15', '1', '1'],
  ['us', '41.085', '2025-05-15', '41.08', '41.09'],
  ['us', '0.99995', '2025-05-15', '0.9999', '1'],
  ['us', '0', '2025-05-15', '0.0001', '0.0001'],
] as const)('%s: %s on %s rounds down to %s and up to %s', (id, price, date, down, up) => {
  expect(markets[id].toTick(dec(price), date, 'down').toString()).toBe(down);
  expect(markets[id].toTick(dec(price), date, 'up').toString()).toBe(up);
});

test('a rounded price is on the side asked for, and valid even across a change of tick size', () => {
  fc.assert(
    fc.property(anyMarket, nearBoundary, anyDate, (market, price, date) => {
      fc.pre(market === us || price.gte(1));
      const [down, up] = [market.toTick(price, date, 'down'), market.toTick(price, date, 'up')];
      expect(down.lte(price) && up.gte(price)).toBe(true);
      for (const valid of [down, up]) {
        expect(market.toTick(valid, date, 'down').eq(valid) && market.toTick(valid, date, 'up').eq(valid)).toBe(true);
      }
      expect(down.eq(price) || market.toTick(down.plus('0.0000001'), date, 'up').eq(up)).toBe(true);
    }),
    { numRuns: 500 },
  );
});

test('the Korean band is 30% since 2015-06-15 and 15% before; the US has none', () => {
  const band = (date: string) => Object.values(krx.priceBand(dec(70_500), date) ?? {}).map(String);
  expect(band('2015-06-15')).toEqual(['49400', '91600']);
  expect(band('2015-06-12')).toEqual(['60000', '81000']);
  expect(us.priceBand(dec(100), '2025-05-15')).toBeNull();
});

test('both ends of a band are valid prices within 30% of the base', () => {
  fc.assert(
    fc.property(fc.integer({ min: 1, max: 2e6 }).map(dec), anyDate, (base, date) => {
      const ends = Object.values(krx.priceBand(base, date) ?? {});
      expect(ends).toHaveLength(2);
      for (const end of ends) {
        expect(krx.toTick(end, date, 'down').eq(end)).toBe(true);
        expect(end.minus(base).abs().lte(base.times('0.3'))).toBe(true);
      }
    }),
  );
});

test.each([
  ['2019-05-30', '3000', '2500'],
  ['2020-12-29', '2500', '2300'],
  ['2022-12-28', '2300', '2000'],
  ['2023-12-27', '2000', '1800'],
  ['2024-12-27', '1800', '1500'],
  ['2025-12-29', '1500', '2000'],
])('on %s the tax on selling a million won goes from %s to %s', (date, before, after) => {
  const tax = (day: string) =>
    krx.charges({ side: 'sell', quantity: 100, price: dec(10_000), date: day }, 0).toString();
  expect([tax(krx.calendar.previous(date)), tax(date)]).toEqual([before, after]);
});

test.each([
  ['2023-12-29', '9.45'],
  ['2024-01-02', '9.66'],
  ['2024-05-21', '9.66'],
  ['2024-05-22', '29.46'],
  ['2025-05-13', '29.46'],
  ['2025-05-14', '1.66'],
  ['2026-04-02', '1.95'],
  ['2026-04-06', '22.55'],
  ['2026-10-01', '20.6'],
  ['2027-01-04', '22.92'],
])('on %s selling 10,000 shares at $100 costs $%s', (date, fee) => {
  expect(us.charges({ side: 'sell', quantity: 10_000, price: dec(100), date }, 0).toString()).toBe(fee);
});

test('the activity fee is capped, and rounds up to a cent', () => {
  const fee = (quantity: number) =>
    us.charges({ side: 'sell', quantity, price: dec(5), date: '2025-06-02' }, 0).toString();
  expect([fee(1), fee(1e6)]).toEqual(['0.01', '8.3']);
});

test('a buy pays commission only', () => {
  const buy = { side: 'buy', quantity: 10, price: dec(70_500), date: '2025-05-15' } as const;
  expect(krx.charges(buy, 1.5).toString()).toBe('105');
  expect(us.charges(buy, 0).toString()).toBe('0');
});

test('charges are whole cents or won, never negative, and no less on a sale', () => {
  fc.assert(
    fc.property(
      anyMarket,
      nearBoundary,
      fc.nat(1e6),
      anyDate,
      fc.nat(5000),
      (market, price, quantity, date, tenths) => {
        const buy = market.charges({ side: 'buy', quantity, price, date }, tenths / 10);
        const sell = market.charges({ side: 'sell', quantity, price, date }, tenths / 10);
        expect(buy.gte(0) && sell.gte(buy) && sell.round(market.cashDecimals).eq(sell)).toBe(true);
      },
    ),
  );
});

test('a Korean fund has its own tick, in its band too, and pays no tax on a sale', () => {
  const tick = (price, date) => krx.toTick(dec(price), date, 'down', 'etf').toString();
  expect([tick(123_456, '2025-05-15'), tick(1_999, '2025-05-15'), tick(1_999, '2020-05-15')]).toEqual([
    '123455',
    '1999',
    '1995',
  ]);
  expect(Object.values(krx.priceBand(dec(70_505), '2025-05-15', 'etf')).map(String)).toEqual(['49355', '91655']);
  const sale = { side: 'sell', quantity: 100, price: dec(100_000), date: '2025-05-15' } as const;
  expect([krx.charges({ ...sale, type: 'etf' }, 1.5), krx.charges(sale, 1.5)].map(String)).toEqual(['1500', '16500']);
});

test('the tables answer for the years before 2015', () => {
  const sale = { side: 'sell', quantity: 10_000, price: dec(100), date: '2006-06-01' } as const;
  expect([us.charges(sale, 0), krx.charges(sale, 0)].map(String)).toEqual(['31.45', '3000']);
  expect(krx.toTick(dec(998), '2006-06-01', 'down').toString()).toBe('995');
  expect(Object.values(krx.priceBand(dec(10_000), '2006-06-01')).map(String)).toEqual(['8500', '11500']);
});
