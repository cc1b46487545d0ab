import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { dec, sum } from '../../src/domain/money.js';
import { type ClaimFacts, claimOrder } from '../../src/domain/orders/claim.js';
import { type Order, orderKey, shortfallBps } from '../../src/domain/orders/order.js';
import { limitPrice } from '../../src/domain/orders/pricing.js';
import { applyReport, type OrderReport } from '../../src/domain/orders/report.js';
import { canBecome, isEnded, ORDER_STATUSES } from '../../src/domain/orders/states.js';
import { account, buy, context, exit, KRX, NOW_MS, order, position, SESSION, sell, US } from '../risk/fixtures.js';

describe('a claim', () => {
  const holding = account({ positions: { ACME: position() } });
  const claim = (planned: Order, facts: Partial<ClaimFacts> = {}, price = '100') =>
    claimOrder(
      planned,
      { account: holding, orders: [], killed: false, run: { ended: false, approvedDigest: null }, ...facts },
      { ...context({ quote: { price, previousClose: price } }), nowMs: NOW_MS, capital: null },
    );

  test.each<[string, Partial<ClaimFacts>, string]>([
    ['kill-switch', { killed: true }, 'denied'],
    ['stale-plan', { account: { ...holding, asOf: SESSION } }, 'denied'],
    ['run-ended', { run: { ended: true, approvedDigest: 'd' } }, 'sent'],
    ['not-approved', {}, 'sent'],
    ['not-approved', { run: { ended: false, approvedDigest: 'another' } }, 'sent'],
  ])('is denied for %s (%#)', (rule, facts, ofExit) => {
    expect(claim(order(buy(5), { needsApproval: 'd' }), facts)).toMatchObject({
      status: 'denied',
      claimedAtMs: null,
      reasons: [{ rule }],
    });
    expect(claim(order(exit(5)), facts).status).toBe(ofExit);
  });

  test('shrinks to the target less what is held or on order', () => {
    expect(claim(order(buy(30, { target: 30 })))).toMatchObject({ status: 'sent', quantity: 20, approvedQuantity: 30 });
    expect(claim(order(sell(10, { target: 4 }))).quantity).toBe(6);
    const orders = [order(buy(20), { runId: 'other', status: 'unknown', claimedAtMs: NOW_MS })];
    expect(claim(order(buy(30, { target: 30 })), { orders })).toMatchObject({
      status: 'denied',
      reasons: [{ rule: 'target' }],
    });
  });

  test('never worsens an approved price, while an exit follows the market', () => {
    const approved = order(buy(5, { limitPrice: '103' }));
    expect([claim(approved, {}, '102').limitPrice, claim(approved, {}, '98').limitPrice]).toEqual(['103', '100.94']);
    expect(claim(order(exit(5, { limitPrice: '85' })), {}, '60')).toMatchObject({ status: 'sent', limitPrice: '51' });
  });
});

test.each([
  [KRX, '22100', '23200', '21000'],
  [US, '39.128572', '41.08', '37.18'],
])('limits of 23,205 won and $41.085 move inward onto a tick (%#)', (market, price, toBuy, toSell) => {
  const pricing = context({ market, limits: { priceCollar: 0.05 } });
  expect([buy(1), sell(1)].map((terms) => limitPrice(terms, { price, previousClose: price }, pricing))).toEqual([
    toBuy,
    toSell,
  ]);
});

test('a key depends on account, run and symbol, and does not confuse their borders', () => {
  const keys = [
    orderKey('a', 'b', 'C'),
    orderKey('a', 'b', 'C'),
    orderKey('x', 'b', 'C'),
    orderKey('a', 'x', 'C'),
    orderKey('a', 'b', 'X'),
    orderKey('ab', '', 'C'),
  ];
  expect(new Set(keys).size).toBe(5);
});

test('shortfall includes fees, and is positive when worse on either side', () => {
  const done = { filledQuantity: 10, filledValue: '1002', fees: '1' };
  expect([order(buy(10), done), order(sell(10), done), order(buy(10))].map(shortfallBps)).toEqual([30, -10, null]);
});

describe('reports', () => {
  const sent = order(buy(100), { status: 'sent', claimedAtMs: NOW_MS });
  const report = (status: OrderReport['status'], shares: number): OrderReport => ({
    brokerId: 'b',
    status,
    filledQuantity: shares,
    filledValue: dec('99.99').times(shares).toString(),
    fees: dec('0.01').times(shares).toString(),
    atMs: NOW_MS,
    note: null,
  });

  test('in any sequence, repeated or stale, book each share once and never reopen an order', () => {
    const partial = fc
      .tuple(fc.constantFrom('working', 'cancelled', 'expired'), fc.nat(99))
      .map(([status, shares]) => report(status, shares));
    fc.assert(
      fc.property(fc.array(fc.oneof(partial, fc.constant(report('filled', 100)))), (reports) => {
        let current = sent;
        const fills = [];
        for (const heard of [...reports, ...reports]) {
          const { order: next, fill } = applyReport(current, heard) ?? { order: current, fill: null };
          expect(next.filledQuantity).toBeGreaterThanOrEqual(current.filledQuantity);
          if (isEnded(current.status)) expect([current.status, 'filled']).toContain(next.status);
          expect(applyReport(next, heard)).toBeNull();
          if (fill !== null) fills.push(fill);
          current = next;
        }
        const most = Math.max(0, ...reports.map(({ filledQuantity }) => filledQuantity));
        expect(fills.reduce((total, { quantity }) => total + quantity, 0)).toBe(most);
        expect(sum(fills.map(({ value, fees }) => dec(value).plus(fees))).toNumber()).toBe(most * 100);
      }),
    );
  });

  test('a fill may follow a cancel', () => {
    expect(applyReport({ ...sent, status: 'cancelled' }, report('filled', 100))).toMatchObject({
      order: { status: 'filled' },
      fill: { quantity: 100 },
    });
  });

  test('an unclaimed order takes none, and only a planned order can be claimed', () => {
    expect(applyReport(order(buy(100)), report('filled', 100))).toBeNull();
    expect(ORDER_STATUSES.filter((from) => canBecome(from, 'sent') || canBecome(from, 'planned'))).toEqual(['planned']);
  });
});
