import fc from 'fast-check';
import { expect, test } from 'vitest';
import { dateOf, dayOf, isIsoDate } from '../../src/domain/dates.js';
import { parseSymbol, toSymbol } from '../../src/domain/markets/symbol.js';
import { dec, formatMoney, fractionOf, moneySchema, priceOf, sharesFor } from '../../src/domain/money.js';
import { checkRunId } from '../../src/domain/runs/record.js';
import { plainLine, quoted, shorten } from '../../src/domain/text.js';

test('sharesFor is the most whole shares that an amount buys', () => {
  const millionths = (max: bigint) => fc.bigInt({ min: 1n, max });
  fc.assert(
    fc.property(millionths(10n ** 15n), millionths(10n ** 10n), (amount, price) => {
      expect(sharesFor(dec(`${amount}e-6`), dec(`${price}e-6`))).toBe(Number(amount / price));
    }),
  );
  expect([sharesFor(dec('0.3'), dec('0.1')), sharesFor(dec(-500), dec(1))]).toEqual([3, 0]);
});

test('fractionOf is the quotient that big.js gives', () => {
  const decimal = (digits: fc.Arbitrary<bigint>) =>
    fc.tuple(digits, fc.integer({ min: -25, max: 5 })).map(([whole, power]) => dec(`${whole}e${power}`));
  const digits = fc.bigInt({ min: -(10n ** 15n), max: 10n ** 15n });
  fc.assert(
    fc.property(decimal(digits), decimal(digits.filter(Boolean)), (part, whole) => {
      expect(fractionOf(part, whole)).toBe(part.div(whole).toNumber());
    }),
  );
  expect([fractionOf(dec('5e-21'), dec(1)), fractionOf(dec('4.9e-21'), dec(1))]).toEqual([1e-20, 0]);
});

test('money has no exponent and no float noise', () => {
  expect([dec('1e-9'), dec('1e22')].map((value) => moneySchema.safeParse(value.toString()).success)).toEqual([
    true,
    true,
  ]);
  expect(priceOf(0.1 + 0.2).toString()).toBe('0.3');
  expect([formatMoney('-1234567.891'), formatMoney('999.5', 0), formatMoney('0.12345', 5)]).toEqual([
    '-1,234,567.89',
    '1,000',
    '0.12345',
  ]);
});

test('a date must exist and be written in full', () => {
  expect(['2024-02-29', '2025-02-29', '2025-13-01', '2025-5-1', '2025-05-15T00:00', ''].filter(isIsoDate)).toEqual([
    '2024-02-29',
  ]);
  expect(dateOf(dayOf('2024-02-28') + 2)).toBe('2024-03-01');
});

test('a symbol has one spelling, and a Korean code keeps its zeros', () => {
  expect([' brk.b', 'BRK/B', '../x', ''].map((text) => toSymbol(text, 'us'))).toEqual([
    'BRK-B',
    'BRK-B',
    undefined,
    undefined,
  ]);
  expect(['005930', 'A005930', '005930.ks', '5930'].map((text) => toSymbol(text, 'krx'))).toEqual([
    '005930',
    '005930',
    '005930',
    undefined,
  ]);
  expect(() => parseSymbol('005930', 'us')).toThrow('pass --market krx');
});

test('outside text becomes one short line with no control characters or half characters', () => {
  expect(plainLine('a\r\n\u001b[2Jb\u202e')).toBe('a [2Jb');
  expect([shorten('ab😀cd', 4), shorten('abcd', 4)]).toEqual(['ab…', 'abcd']);
  expect(quoted('x'.repeat(300))).toHaveLength(42);
});

test('a run id has at most 120 plain characters', () => {
  expect(checkRunId('a'.repeat(120))).toHaveLength(120);
  expect(() => checkRunId('a'.repeat(121))).toThrow('at most 120');
  for (const id of ['', '-a', 'a b', 'a/b']) expect(() => checkRunId(id)).toThrow('cannot be a run id');
});
