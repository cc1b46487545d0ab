import fc from 'fast-check';
import { expect, test } from 'vitest';
import { ENGLISH, headlineSignals, headlineTone, KOREAN } from '../../src/domain/strategies/analysis/headline-tone.js';
import { item, scanOf } from './fixtures.js';

test.each([
  ['Acme beats estimates and raises guidance', 1],
  ['Acme shares plunged after a downgrade', -1],
  ["Acme didn't beat estimates", -1],
  ['Acme fails to win approval', -1],
  ['Auditor finds no fraud at Acme', 1],
  ['Acme loss narrows', 1],
  ['Acme faces rising costs', -1],
  ['Acme falls on tariff fears', -1],
  ['Acme to set up an office', 0],
  ['Acme warns of price hikes', -1],
  ['Acme growth slows', -1],
  ['UPS names a director', 0],
  ['가나전자, 사상 최대 실적에 급등', 1],
  ['가나전자 영업이익 급감', -1],
  ['가나전자 실적 개선되지 않아', -1],
  ['가나전자 적자 축소', 1],
  ['가나전자 공급 우려 해소', 1],
  ['가나전자 수주 실패', -1],
  ['가나전자 주주총회 개최', 0],
])('"%s" leans %i', (text, sign) => {
  expect(Math.sign(headlineTone(text))).toBe(sign);
});

test('a question counts half', () => {
  expect(headlineTone('Will Acme rally?')).toBe(headlineTone('Acme will rally') / 2);
});

test('any text has a tone within [-1, 1]', () => {
  const word = fc.oneof(fc.constantFrom(...Object.values(KOREAN).flat(), ...ENGLISH.up, ...ENGLISH.bad), fc.string());
  fc.assert(fc.property(fc.array(word), (words) => Math.abs(headlineTone(words.join(' '))) <= 1));
});

test('a credible headline outweighs a doubtful one, and a symbol with none abstains', () => {
  const [a, b] = headlineSignals([item('Acme soars', 0.2), item('Acme plunges', 0.8)], scanOf('A', 'B'));
  expect(a).toMatchObject({ agent: 'llm_analyst', method: 'rules', signal: -0.3, confidence: 0.3 });
  expect(b).toMatchObject({ abstained: true, reason: 'No recent headlines.' });
});

test('headlines that nobody trusts give no view', () => {
  expect(headlineSignals([item('Acme soars', 0)], scanOf('A'))).toMatchObject([{ abstained: true }]);
});
