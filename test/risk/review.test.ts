import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { tighterLimits } from '../../src/domain/config.js';
import type { Intent } from '../../src/domain/orders/order.js';
import type { RiskView } from '../../src/domain/portfolio/risk-view.js';
import { CHECKS } from '../../src/domain/risk/checks.js';
import { reviewOrder } from '../../src/domain/risk/review.js';
import { SIZE_LIMITS } from '../../src/domain/risk/size-limits.js';
import { AS_OF, buy, CONFIG, context, exit, held, KRX, open, SESSION, type Setting, sell } from './fixtures.js';

type Case = [Intent, Setting?];

function review(...[order, setting]: Case) {
  const { verdict, quantity, reasons } = reviewOrder(order, context(setting));
  return { verdict, quantity, rules: reasons.map(({ rule }) => rule) };
}

const holding = { holdings: [held('ACME', 100)] };
const claims = (count: number, ageMs: number, session: string = SESSION, quantity = 7) => ({
  book: {
    claims: Array.from({ length: count }, () => ({ symbol: 'ACME', side: 'buy' as const, quantity, session, ageMs })),
  },
});
const others = (count: number) => Array.from({ length: count }, (_, index) => held(`S${index}`, 1));
const priced = (price: string) => ({ quote: { price, previousClose: price } });
const korean = (limitPrice: string, side: 'buy' | 'sell'): Case => [
  buy(1, { side, limitPrice, referencePrice: limitPrice }),
  { market: KRX, quote: { price: limitPrice, previousClose: '1000' }, book: { holdings: [held('ACME', 1)] } },
];

const canary = (version: string, symbols: string[], holdings = [] as RiskView['holdings']) => ({
  book: { canary: { version, budget: 0.05, symbols, sectors: [] }, holdings },
});

const REFUSALS: [rule: string, inside: Case, outside: Case][] = [
  ['missing-data', [buy(1)], [buy(1), { quote: null }]],
  ['missing-data', [sell(1, { averageVolume: null }), { book: holding }], [buy(1, { averageVolume: null })]],
  ['restricted', [buy(1), { limits: { restricted: ['ACM'] } }], [buy(1), { limits: { restricted: ['ACME'] } }]],
  ['blocked', [buy(1), { book: { blocked: { B: 'why' } } }], [buy(1), { book: { blocked: { ACME: 'why' } } }]],
  ['corporate-action', [buy(1), { book: { aheadOfBars: ['B'] } }], [buy(1), { book: { aheadOfBars: ['ACME'] } }]],
  ['version-owner', [buy(1), canary('v2', ['B'])], [buy(1), canary('v2', ['ACME'])]],
  ['version-owner', [buy(1), canary('v1', ['ACME'])], [buy(1), canary('v1', ['B'])]],
  [
    'version-owner',
    [buy(1), canary('v2', ['ACME'], [held('ACME', 1)])],
    [buy(1), canary('v2', [], [held('ACME', 1, { strategyVersion: 'v2' })])],
  ],
  ['tick', [buy(1, { limitPrice: '100.01' })], [buy(1, { limitPrice: '100.005' })]],
  ['price-band', korean('1300', 'buy'), korean('1301', 'buy')],
  ['price-band', korean('700', 'sell'), korean('699', 'sell')],
  ['price-collar', [buy(1, { limitPrice: '103' })], [buy(1, { limitPrice: '103.01' })]],
  [
    'price-collar',
    [sell(1, { limitPrice: '97' }), { book: holding }],
    [sell(1, { limitPrice: '96.99' }), { book: holding }],
  ],
  [
    'price-collar',
    [exit(1, { limitPrice: '85' }), { book: holding }],
    [exit(1, { limitPrice: '84.99' }), { book: holding }],
  ],
  ['price-collar', [buy(1), priced('103')], [buy(1), priced('103.01')]],
  [
    'open-order',
    [buy(1), { book: { open: [open('buy', 'B', 1)] } }],
    [buy(1), { book: { open: [open('buy', 'ACME', 1)] } }],
  ],
  ['duplicate', [buy(7), claims(1, 60_000)], [buy(7), claims(1, 59_999)]],
  ['orders-per-minute', [buy(1), claims(29, 0)], [buy(1), claims(30, 0)]],
  ['orders-per-minute', [buy(1), claims(30, 60_000)], [buy(1), claims(30, 59_999)]],
  ['orders-per-day', [buy(1), claims(49, 60_000)], [buy(1), claims(50, 60_000)]],
  ['orders-per-day', [buy(1), claims(50, 60_000, AS_OF)], [buy(1), claims(50, 60_000)]],
  [
    'position-count',
    [buy(1), { book: { holdings: others(11) } }],
    [buy(1), { book: { holdings: others(11), open: [open('buy', 'B', 1)] } }],
  ],
  [
    'position-count',
    [buy(1), { book: { holdings: [...others(11), held('ACME', 1)] } }],
    [buy(1), { book: { holdings: others(12) } }],
  ],
  [
    'cooldown',
    [buy(1), { book: { lastExit: { ACME: '2025-05-09' } } }],
    [buy(1), { book: { lastExit: { ACME: '2025-05-12' } } }],
  ],
];

const foreign = held('THEIRS', 20, { strategyVersion: null });
const SIZES: [rule: string, most: number, order: Intent, setting: Setting][] = [
  ['no-short-sale', 100, sell(0), { book: { holdings: [held('ACME', 100), { ...foreign, symbol: 'ACME' }] } }],
  ['cash', 50, buy(0), { book: { cash: '5000' } }],
  ['cash', 49, buy(0), { book: { cash: '5004.99' }, commissionBps: 10 }],
  ['cash', 30, buy(0), { book: { cash: '5000', open: [open('buy', 'B', 20), open('sell', 'C', 90)] } }],
  ['order-value', 250, buy(0), { limits: { maxPosition: 1 } }],
  ['volume-share', 12, buy(0, { averageVolume: 1299 }), {}],
  ['position-cap', 60, buy(0), { book: { holdings: [held('ACME', 20), { ...foreign, symbol: 'ACME' }] } }],
  ['sector-cap', 40, buy(0), { book: { holdings: [held('B', 260, { sector: 'Tools' }), held('C', 99)] } }],
  ['sector-cap', 40, buy(0, { sector: null }), { book: { holdings: [held('B', 260, { sector: null })] } }],
  [
    'gross-exposure',
    20,
    buy(0),
    { book: { holdings: [held('B', 900), foreign], open: [open('buy', 'C', 10), open('sell', 'B', 900)] } },
  ],
  ['capital', 30, buy(0), { book: { capital: '5000', holdings: [held('B', 20), foreign] } }],
  [
    'canary-budget',
    30,
    buy(0),
    { limits: { canaryBudget: 0.05 }, book: { holdings: [held('B', 20), held('C', 90, { strategyVersion: 'v0' })] } },
  ],
];

describe('at its boundary', () => {
  test.each(REFUSALS)('%s passes just inside and rejects just outside (%#)', (rule, inside, outside) => {
    expect(review(...inside)).toMatchObject({ verdict: 'APPROVE', rules: [] });
    expect(review(...outside)).toEqual({ verdict: 'REJECT', quantity: 0, rules: [rule] });
  });

  test.each(SIZES)('%s allows %i shares and no more', (rule, most, order, setting) => {
    expect(review({ ...order, quantity: most }, setting)).toEqual({ verdict: 'APPROVE', quantity: most, rules: [] });
    expect(review({ ...order, quantity: most + 1 }, setting)).toEqual({
      verdict: 'REDUCE',
      quantity: most,
      rules: [rule],
    });
  });

  test.each([
    ['daily-loss', 'dayLoss', 0.03],
    ['drawdown', 'drawdown', 0.15],
  ])('%s halts buys, and no sell', (rule, measure, limit) => {
    expect(review(buy(1), { book: { [measure]: limit - 1e-9 } }).verdict).toBe('APPROVE');
    expect(review(buy(1), { book: { [measure]: limit } })).toEqual({ verdict: 'HALT', quantity: 0, rules: [rule] });
    expect(review(sell(1), { book: { ...holding, [measure]: limit } }).verdict).toBe('APPROVE');
  });

  test('every rule has a case here and a row in docs/risk.md', () => {
    const rules = Object.keys({ ...CHECKS, ...SIZE_LIMITS });
    expect(new Set([...REFUSALS, ...SIZES].map(([rule]) => rule))).toEqual(new Set(rules));
    const page = readFileSync(new URL('../../docs/risk.md', import.meta.url), 'utf8');
    expect(rules.filter((rule) => !page.includes(`| \`${rule}\``))).toEqual([]);
  });
});

test('the strictest verdict wins, and of two size limits the smaller', () => {
  const book = { cash: '5000' };
  const limits = { restricted: ['ACME'] };
  expect(review(buy(101), { book })).toEqual({ verdict: 'REDUCE', quantity: 50, rules: ['cash', 'position-cap'] });
  expect(review(buy(101), { book, limits }).verdict).toBe('REJECT');
  expect(review(buy(101), { book: { ...book, drawdown: 0.2 }, limits }).verdict).toBe('HALT');
  expect(review(buy(1), { book: { cash: '99.99' } })).toEqual({ verdict: 'REJECT', quantity: 0, rules: ['cash'] });
});

test('a halt outlasts the loss that caused it', () => {
  expect(review(buy(1), { book: { halt: { rule: 'drawdown', message: 'earlier' } } }).verdict).toBe('HALT');
});

describe('an exit of 100 shares', () => {
  const twins = Array(60).fill({ symbol: 'ACME', side: 'sell', quantity: 100, session: SESSION, ageMs: 0 });
  test.each<[string, number, Setting, Partial<Intent>?]>([
    ['both halts and no cash', 100, { book: { dayLoss: 1, drawdown: 1, cash: '0' } }],
    ['duplicates and both order rates', 100, { book: { claims: twins } }],
    ['an open buy', 100, { book: { open: [open('buy', 'ACME', 5)] } }],
    ['a price far from the decision and no volume history', 100, {}, { referencePrice: '150', averageVolume: null }],
    ['an open sale of one share', 99, { book: { open: [open('sell', 'ACME', 1)] } }],
    ['fewer shares held', 40, { book: { holdings: [held('ACME', 40)] } }],
    ['thin volume', 1, {}, { averageVolume: 0 }],
    ['a cap below one share', 1, { book: { base: '10' } }],
    ['another exit', 0, { book: { open: [open('sell', 'ACME', 1, true)] } }],
    ['no price', 0, { quote: null }],
    ['a price off the tick', 0, {}, { limitPrice: '99.999' }],
    ['the restricted list', 0, { limits: { restricted: ['ACME'] } }],
    ['a share count in doubt', 0, { book: { blocked: { ACME: 'why' } } }],
    ['only shares that Bullpen did not buy', 0, { book: { holdings: [{ ...foreign, symbol: 'ACME' }] } }],
  ])('given %s sells %i', (_name, shares, setting, more) => {
    expect(review(exit(100, more), { ...setting, book: { ...holding, ...setting.book } }).quantity).toBe(shares);
  });
});

const fraction = fc.integer({ min: 1, max: 100 }).map((percent) => percent / 100);
const cents = (max: number) => fc.integer({ min: 1, max: max * 100 }).map((value) => (value / 100).toFixed(2));
const exposureCaps = { maxPosition: fraction, maxSector: fraction, maxGross: fraction, canaryBudget: fraction };

test('a reduced order passes at its new size, and one more share does not', () => {
  const limits = fc.record({ ...exposureCaps, maxOrderValue: fraction });
  fc.assert(
    fc.property(
      limits,
      cents(900),
      cents(100_000),
      fc.nat(200),
      fc.constantFrom(buy, sell, exit),
      (limits, price, cash, shares, make) => {
        const setting = {
          limits,
          ...priced(price),
          commissionBps: 7,
          book: { cash, holdings: [held('ACME', shares)] },
        };
        const at = (quantity: number) => review(make(quantity, { limitPrice: price, referencePrice: price }), setting);
        const { quantity } = at(1e8);
        if (quantity > 0) expect(at(quantity)).toEqual({ verdict: 'APPROVE', quantity, rules: [] });
        expect(at(quantity + 1).quantity).toBe(quantity);
      },
    ),
  );
});

test('no rule on exposure blocks a sell', () => {
  fc.assert(
    fc.property(
      fc.record(exposureCaps),
      fc.integer({ min: 1, max: 250 }),
      fc.nat(5000),
      cents(100),
      (caps, shares, rest, cash) => {
        const book = {
          cash,
          capital: cash,
          holdings: [held('ACME', shares + rest), ...others(3)],
          lastExit: { ACME: AS_OF },
        };
        expect(review(sell(shares), { book, limits: { ...caps, maxPositions: 1 } }).verdict).toBe('APPROVE');
      },
    ),
  );
});

test('tighterLimits takes the stricter of each limit, whichever side has it', () => {
  const a = { ...CONFIG.risk, maxPosition: 0.05, maxSector: 0.9, cooldownDays: 9, restricted: ['A'] };
  const b = { ...CONFIG.risk, maxOrdersPerDay: 2, cooldownDays: 1, restricted: ['A', 'B'] };
  const both = { ...CONFIG.risk, maxPosition: 0.05, maxOrdersPerDay: 2, cooldownDays: 9, restricted: ['A', 'B'] };
  expect([tighterLimits(a, b), tighterLimits(b, a), tighterLimits(a, null)]).toEqual([both, both, a]);
});
