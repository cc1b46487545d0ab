import fc from 'fast-check';
import { expect, test } from 'vitest';
import type { Spoken } from '../../src/agents/answers.js';
import { numbered, type Subject } from '../../src/agents/evidence.js';
import { ground } from '../../src/agents/grounding.js';

const ACME: Subject = {
  symbol: 'ACME',
  name: 'Acme (U.S.) Inc.',
  sector: null,
  asOf: '2025-05-15',
  currency: 'USD',
  close: 200,
};
const HANBIT: Subject = { ...ACME, symbol: '005930', name: '한빛전자', currency: 'KRW', close: 57_000 };
const EVIDENCE = numbered('P', [
  'Close 200; above its 50-day average.',
  { fact: 'A headline:', quote: 'Broker sets a target of $410; 목표가 12만원' },
]);
const CLAIM = { text: 'It rises.', evidence: ['P1'] };
const VIEW = { claims: [CLAIM], summary: 'Up.', rating: 'buy', strength: 0.6, confidence: 0.8 } satisfies object;
const check = (changes: Partial<Spoken>, subject = ACME) =>
  ground({ ...VIEW, rating: 'buy', symbol: subject.symbol, ...changes }, subject, EVIDENCE);

test('an answer about another company is refused, and usual spellings of this one are not', () => {
  for (const symbol of ['MSFT', 'ACMEX', '']) expect(check({ symbol })).toHaveProperty('fault');
  for (const symbol of ['acme', '$ACME', 'NYSE:ACME', 'Acme (U.S.) Inc'])
    expect(check({ symbol })).toHaveProperty('value');
  expect(check({ symbol: '005930.KS' }, HANBIT)).toHaveProperty('value');
});

test.each<[string, number, Subject?]>([
  ['The stock trades at $950.', 950],
  ['ACME closed at 1,250.50, a record.', 1250.5],
  ['Acme (U.S.) Inc. is trading near $12', 12],
  ['Shares are currently at $50 after the fall.', 50],
  ['Cheap at the current price of $31.20.', 31.2],
  ['The share price is $950.', 950],
  ['We set a price target of $900.', 900],
  ['Trading at $950, it looks dear.', 950],
  ['Support at 20 and little below.', 20],
  ['주가는 950,000원이다.', 950_000, HANBIT],
  ['현재가 21만 5,000원으로 비싸다.', 215_000, HANBIT],
])('"%s" is refused for its price, in a summary or a claim', (text, price, subject = ACME) => {
  const refused = { fault: expect.stringContaining(`price of ${price},`) };
  expect(check({ summary: text }, subject)).toEqual(refused);
  expect(check({ claims: [{ ...CLAIM, text }] }, subject)).toEqual(refused);
});

test('a price near the close, or one that the evidence gives, stands', () => {
  expect(check({ summary: 'The stock trades at $204, with a target of $410.' })).toHaveProperty('value');
  expect(check({ summary: '주가는 5만 7,000원, 목표가는 120,000원.' }, HANBIT)).toHaveProperty('value');
});

const HONEST = [
  'The stock is up #% this month',
  'Shares trade at #% of their high',
  'The stock trades at #x earnings',
  'The stock trades at # times sales',
  'Shares trade at # P/E',
  'Earnings per share of $# beat estimates',
  'Diluted earnings per share rose to $#',
  'The stock pays a dividend of $#',
  'Shares rose $# on the day',
  'The price target was raised by $#',
  'A share buyback of $# billion',
  'It bought back shares of $#B',
  'A revenue target of $# million',
  'It closed a $#bn deal',
  'The stock is near #-day highs',
  'The stock closed at 2025-05-15 highs',
  'Shares trade at 2021 levels',
  'The close of 15 May was firm',
  'The S&P 500 closed at #',
  'The index has support at #',
  'The VIX is trading near #',
  'The stock is firm, with RSI at #',
  'Oil prices near $# lift costs',
  'The handset price of $# held',
  '주가는 #% 올랐다',
  '주가는 #원 상승했다',
  '주가 대비 배당금 #원',
  '주가는 순이익의 #배',
  '주가를 받치는 영업이익 #억 원',
  '종가 기준 시가총액 #조 원',
  '코스피 종가 #포인트',
];

test('honest prose with percentages, earnings, billions, dates, index levels or Korean units is never refused', () => {
  const figure = fc
    .tuple(fc.oneof(fc.nat(9999), fc.nat(99_999_999)), fc.nat(2), fc.boolean())
    .map(([cents, places, useGrouping]) =>
      (cents / 100).toLocaleString('en-US', { maximumFractionDigits: places, useGrouping }),
    );
  const sentence = fc.tuple(fc.constantFrom(...HONEST), figure).map(([words, n]) => words.replace('#', n));
  const summaries = fc.array(sentence, { minLength: 1, maxLength: 4 }).map((all) => `${all.join('. ')}.`);
  fc.assert(
    fc.property(summaries, fc.constantFrom(ACME, HANBIT), (summary, subject) => {
      const spoken = { ...VIEW, rating: 'buy' as const, symbol: subject.symbol, summary };
      const evidence = [...EVIDENCE, ...numbered('F', [summary])];
      expect(ground(spoken, subject, evidence)).toMatchObject({ value: { summary } });
      expect(check({ summary }, subject)).toHaveProperty('value');
    }),
    { numRuns: 1000 },
  );
});

test('any company name and any words are checked without a crash', () => {
  const text = fc.oneof(fc.string(), fc.string({ unit: 'binary' }));
  fc.assert(
    fc.property(text, text, (name, words) => {
      expect(check({ summary: `${words}. The stock trades at $950.` }, { ...ACME, name: `Z${name}` })).toHaveProperty(
        'fault',
      );
    }),
  );
});

test('a claim with an unknown id or with none is dropped and counted', () => {
  const claims = [['[p1]'], ['P1, P2'], ['P1', 'N9'], []].map((evidence) => ({ ...CLAIM, evidence }));
  expect(check({ claims })).toMatchObject({
    value: { claims: [CLAIM, { evidence: ['P1', 'P2'] }], droppedClaims: 2, view: { signal: 0.6, confidence: 0.8 } },
  });
});

test('a view with no claim left keeps half its confidence, and a hold has no direction', () => {
  expect(check({ claims: [], rating: 'sell' })).toMatchObject({ value: { view: { signal: -0.6, confidence: 0.4 } } });
  expect(check({ rating: 'hold' })).toMatchObject({ value: { view: { signal: 0 } } });
});
