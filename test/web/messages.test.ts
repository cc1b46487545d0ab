import { expect, test } from 'vitest';
import { money, signedMoney } from '../../src/web/format.js';
import { forScreen } from '../../src/web/messages.js';

const LABELS = { asOf: 'As of', set: 'Changes', 'strategy.params.weights': 'Weights', quantity: 'Shares' };

test.each([
  ['--set is "x"; expected KEY=VALUE.', '“Changes” is "x"; expected KEY=VALUE.'],
  ['--set: vote.buyAbove is 7; expected less.', 'vote.buyAbove is 7; expected less.'],
  [
    'With strategy.params.weights={A: 2}: strategy.params.weights add up to 2. docs/strategy.md has more.',
    '“Weights” add up to 2.',
  ],
  ['The body is wrong at "order.quantity": Too small. See /api/openapi.json.', '“Shares” is not valid: Too small.'],
  ['Run x exists with other symbols. Pass another --id.', 'Run x exists with other symbols.'],
  ['--mask needs a model.', 'mask needs a model.'],
])('%s', (message, shown) => expect(forScreen(message, LABELS)).toBe(shown));

test('less than a cent has no sign, and won have no decimals', () => {
  expect([money('-0.001'), signedMoney('0.001'), signedMoney('-0.4', 'krx'), money('57000.0', 'krx')]).toEqual([
    '0.00',
    '0.00',
    '0',
    '57,000',
  ]);
});
