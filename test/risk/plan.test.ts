import fc from 'fast-check';
import { expect, test } from 'vitest';
import { dec, sum } from '../../src/domain/money.js';
import { claimOrder } from '../../src/domain/orders/claim.js';
import type { Intent, Order } from '../../src/domain/orders/order.js';
import { type Circumstances, escalations } from '../../src/domain/risk/escalation.js';
import { makePlan } from '../../src/domain/risk/plan.js';
import { account, buy, CONFIG, context, exit, NOW_MS, order, request, type Setting, sell } from './fixtures.js';

type Case = [Intent, (Setting & Partial<Pick<Circumstances, 'newsCredibility'>>)?];
const asks = (...[intent, setting]: Case) =>
  escalations(intent, { newsCredibility: null, ...context(setting) }).map(({ rule }) => rule);
const always = { ...CONFIG, approval: { ...CONFIG.approval, mode: 'always' as const } };

test.each<[string, Case, Case]>([
  ['loss-near-limit', [buy(1), { book: { dayLoss: 0.020999 } }], [buy(1), { book: { dayLoss: 0.021 } }]],
  ['regime-break', [sell(1), { regimeBreaks: ['a gap'] }], [buy(1), { regimeBreaks: ['a gap'] }]],
  ['low-credibility-news', [buy(49), { newsCredibility: 0.39 }], [buy(50), { newsCredibility: 0.39 }]],
  ['low-credibility-news', [buy(50), { newsCredibility: 0.4 }], [buy(50), { newsCredibility: 0.399 }]],
  [
    'new-strategy',
    [buy(1), { live: true, book: { liveVersions: ['v1'] } }],
    [buy(1), { live: true, book: { liveVersions: ['v0'] } }],
  ],
  ['new-strategy', [sell(1), { live: false }], [sell(1), { live: true }]],
  ['approval-always', [exit(1), { config: always, live: true }], [sell(1), { config: always }]],
])('%s asks a person only past its boundary (%#)', (rule, inside, outside) => {
  expect([asks(...inside), asks(...outside)]).toEqual([[], [rule]]);
});

test('ESCALATE outranks REDUCE and keeps its size; nobody is asked about a refused order', () => {
  const setting = { config: always, limits: { restricted: ['B'] } };
  expect(makePlan([request('A', 500)], context(setting)).decisions).toMatchObject([
    { verdict: 'ESCALATE', quantity: 97, proposed: 500 },
  ]);
  expect(makePlan([request('B', 5)], context(setting))).toMatchObject({
    decisions: [{ verdict: 'REJECT' }],
    asks: [],
    orders: [],
  });
});

test.each([{ price: null }, { dataFault: 'stale' }])('a buy with %o is rejected', (fault) => {
  expect(makePlan([request('A', 5, fault)], context()).decisions).toMatchObject([
    { verdict: 'REJECT', reasons: [{}, { rule: 'missing-data' }] },
  ]);
});

test('a digest names these orders in this run', () => {
  const digest = (quantity: number, runId: string) => makePlan([request('A', quantity)], context({ runId })).digest;
  expect(new Set([digest(5, 'a'), digest(5, 'a'), digest(6, 'a'), digest(5, 'b')]).size).toBe(3);
});

const buys = fc.array(
  fc.record({
    name: fc.nat(24),
    quantity: fc.integer({ min: 1, max: 400 }),
    price: fc.integer({ min: 20, max: 500 }).map(String),
  }),
  { minLength: 1, maxLength: 40, size: 'max' },
);
const termsOf = (name: number) => ({ symbol: `S${name}`, sector: `G${name % 4}` });

function expectWithinLimits(orders: Intent[]) {
  const total = (counts: (order: Intent) => boolean) =>
    sum(orders.filter(counts).map(({ limitPrice, quantity }) => dec(limitPrice).times(quantity))).toNumber();
  expect(orders.length).toBeGreaterThan(0);
  expect(orders.length).toBeLessThanOrEqual(12);
  expect(total(() => true)).toBeLessThanOrEqual(95_000);
  for (const { symbol, sector } of orders) {
    expect(total((other) => other.symbol === symbol)).toBeLessThanOrEqual(10_000);
    expect(total((other) => other.sector === sector)).toBeLessThanOrEqual(30_000);
  }
}

test('a plan never passes a limit', () => {
  fc.assert(
    fc.property(buys, (all) => {
      expectWithinLimits(
        makePlan(
          all.map(({ name, quantity, price }) => request('', quantity, { ...termsOf(name), price })),
          context(),
        ).orders,
      );
    }),
  );
});

test('no sequence of claims by separate runs passes a limit, whatever the broker has said of them', () => {
  fc.assert(
    fc.property(buys, fc.constantFrom('sent', 'working', 'unknown'), (all, status) => {
      const orders: Order[] = [];
      for (const [index, { name, quantity, price }] of all.entries()) {
        const planned = order(buy(quantity, { ...termsOf(name), limitPrice: price, referencePrice: price }), {
          runId: `r${index}`,
        });
        const facts = { account: account(), orders, killed: false, run: { ended: false, approvedDigest: null } };
        const claimed = claimOrder(planned, facts, {
          ...context({ quote: { price, previousClose: price } }),
          nowMs: NOW_MS,
          capital: null,
        });
        expect(claimed.quantity).toBeLessThanOrEqual(quantity);
        if (claimed.status === 'sent') orders.push({ ...claimed, status });
      }
      expectWithinLimits(orders);
    }),
  );
});
