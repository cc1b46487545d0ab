import fc from 'fast-check';
import { expect, test } from 'vitest';
import { dec } from '../../src/domain/money.js';
import { equityOf, type Position, profitOf } from '../../src/domain/portfolio/account.js';
import { raiseAlerts } from '../../src/domain/portfolio/alerts.js';
import { bookFill, settle } from '../../src/domain/portfolio/bookkeeping.js';
import { bookEntry } from '../../src/domain/portfolio/entries.js';
import { reconcile } from '../../src/domain/portfolio/reconcile.js';
import { riskViewOf } from '../../src/domain/portfolio/risk-view.js';
import { account, CONFIG, fill, NOW_MS, position } from '../risk/fixtures.js';

const holding = (more: Partial<Position> = {}) => account({ positions: { ACME: position(more) } });
const alertsOf = (more: Partial<Position>, unprotected = []) =>
  raiseAlerts({ positions: holding(more).positions, unprotected }, { base: '100000', blocked: {} }, CONFIG);
const large = { quantity: 150, cost: '15000' };

test.each<[string, Partial<Position>, Partial<Position>, number]>([
  ['stop-loss', { price: '92.01' }, { price: '92' }, 0],
  ['trailing-stop', { high: '120', price: '105.61' }, { high: '120', price: '105.6' }, 0],
  ['take-profit', { price: '124.99' }, { price: '125' }, 0],
  ['concentration', large, { ...large, price: '100.01' }, 99],
  ['stop-loss', {}, { quantity: 1000, cost: '100000', price: '50' }, 0],
])('%s is raised past its boundary, and alone (%#)', (kind, inside, outside, target) => {
  expect(alertsOf(inside)).toEqual([]);
  expect(alertsOf(outside)).toMatchObject([{ kind, exit: { target } }]);
});

test('a holding with no trusted price raises a warning and no exit', () => {
  const alerts = alertsOf({ price: '50' }, [{ symbol: 'ACME', reason: 'stale' }]);
  expect(alerts).toMatchObject([{ kind: 'unprotected', exit: null }]);
});

test('over any fills and splits, cash is what was paid and received, and equity is the opening cash plus profit', () => {
  const cents = fc.integer({ min: 1, max: 99_999 }).map((value) => dec(value).div(100).toString());
  const small = fc.integer({ min: 1, max: 7 });
  const step = fc.record({
    kind: fc.constantFrom('buy', 'sell', 'split'),
    shares: fc.integer({ min: 1, max: 300 }),
    price: cents,
    fees: cents,
    from: small,
    to: small,
  });
  fc.assert(
    fc.property(fc.array(step, { maxLength: 30, size: 'max' }), (steps) => {
      let [books, cash, owned] = [account(), dec(100_000), 0];
      for (const { kind, shares, price, fees, from, to } of steps) {
        if (kind !== 'buy' && owned === 0) continue;
        if (kind === 'split') {
          books = bookEntry(books, {
            type: 'SPLIT_BOOKED',
            payload: { symbol: 'ACME', date: '2025-05-16', from, to, cashInLieu: fees },
          });
          [cash, owned] = [cash.plus(fees), Math.floor((owned * to) / from)];
        } else {
          const [quantity, sign] = kind === 'buy' ? [shares, 1] : [Math.min(shares, owned), -1];
          const value = dec(price).times(quantity);
          books = bookFill(books, fill({ side: kind, quantity, value: value.toString(), fees }));
          [cash, owned] = [cash.minus(value.times(sign)).minus(fees), owned + sign * quantity];
        }
        expect([books.cash, books.positions.ACME?.quantity ?? 0]).toEqual([cash.toString(), owned]);
        expect(equityOf(books).minus(profitOf(books)).toString()).toBe('100000');
      }
    }),
  );
});

test('selling more than is held is never booked', () => {
  expect(() => bookFill(holding(), fill({ side: 'sell', quantity: 11 }))).toThrow('sold more than was held');
});

test('a fill is booked at its time, and once', () => {
  const waiting = account({ pending: [fill()] });
  expect(settle(waiting, NOW_MS - 1).cash).toBe('100000');
  expect(settle(settle(waiting, NOW_MS), NOW_MS)).toMatchObject({ cash: '99000', pending: [] });
});

test('a withdrawal is no loss, and a loss is measured against capital where that is smaller', () => {
  expect(riskViewOf(account({ cash: '10' }), [], NOW_MS, null)).toMatchObject({ dayLoss: 0, drawdown: 0 });
  const down = account({ cash: '97000', realised: '-3000', peakProfit: '25000' });
  expect(riskViewOf(down, [], NOW_MS, null)).toMatchObject({ dayLoss: 0.03, drawdown: 0.224 });
  expect(riskViewOf(down, [], NOW_MS, 30_000)).toMatchObject({ dayLoss: 0.1, base: '30000' });
});

function compare(quantity: number, moving: string[] = [], account = holding()) {
  const reading = { account, orders: moving.map((symbol) => ({ symbol, status: 'working' })) };
  const statement = { cash: '100500', positions: [{ symbol: 'ACME', quantity, price: '100' }], orders: [] };
  return reconcile(account, statement, { before: reading, after: reading }, () => null);
}

test('extra shares at the broker are foreign, and extra cash is a deposit', () => {
  expect(compare(17)).toMatchObject({
    cashMoved: '500',
    account: { foreign: { ACME: { quantity: 7 } }, positions: { ACME: { quantity: 10 } } },
  });
});

test('missing shares block the symbol until they are back', () => {
  const { account: short } = compare(9);
  expect(short.differences).toEqual({
    ACME: { missing: 1, message: expect.stringContaining('9 shares and 10'), canExit: false },
  });
  expect(compare(10, [], short).account.differences).toEqual({});
});

test('a symbol with an order out is left for the next comparison, and so is cash', () => {
  expect(compare(9, ['ACME'])).toEqual({ account: holding(), cashMoved: null });
});
