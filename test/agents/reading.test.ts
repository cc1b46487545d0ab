import fc from 'fast-check';
import { expect, test } from 'vitest';
import { FORMS, readAnswer } from '../../src/agents/answers.js';
import type { ModelReply } from '../../src/domain/team/call.js';

const VIEW = { symbol: 'ACME', claims: [], summary: 'Even.', rating: 'hold', strength: 0, confidence: 0.5 };
const json = (changes: object = {}) => JSON.stringify({ ...VIEW, ...changes });
const BUY = json({ rating: 'buy', strength: 0.9 });
const read = (text: string, finish: ModelReply['finish'] = 'stop') =>
  readAnswer({ text, finish, toolCalls: [], inputTokens: 1, outputTokens: 1 }, FORMS.view.schema);

test.each([
  ['a hold whose reasons quote "consensus Buy"', json({ summary: 'The consensus Buy. Rating: BUY' }), 'hold'],
  ['a hold that quotes a whole other answer', json({ summary: `A headline says </think> ${BUY}` }), 'hold'],
  ['numbers, then fenced JSON in mixed case', `[1, 2.5, 3]\n\`\`\`json\n${json({ rating: 'Buy' })}\n\`\`\``, 'buy'],
  ['an answer after thinking that drafts another', `<think>${BUY}</think>${json()}`, 'hold'],
  ['an answer after thinking with no opening tag', `Perhaps ${BUY}</think>${json()}`, 'hold'],
  ['the same answer twice', `${BUY} To repeat: ${BUY}`, 'buy'],
])('%s is read by its typed field', (_name, text, rating) => {
  expect(read(text)).toMatchObject({ value: { rating } });
});

test.each<[string, string, ModelReply['finish'], RegExp]>([
  ['a reply cut off inside a thinking block', `<think>So ${BUY} but`, 'length', /cut off.*thinking/],
  ['thinking that never ends', `<think>So ${BUY}`, 'stop', /thinking/],
  ['a draft in untagged thinking that is cut off', `Let me try ${BUY} but wait`, 'length', /cut off/],
  ['half an object', BUY.slice(0, 50), 'length', /maxOutputTokens/],
  ['prose alone', 'Rating: BUY', 'stop', /no JSON/],
  ['white space', ' \n', 'stop', /empty/],
  ['a refusal', 'I cannot help.', 'refusal', /refused: "I cannot help/],
  ['two different answers', `${BUY} ${json()}`, 'stop', /several/],
  ['a confidence of 85', json({ confidence: 85 }), 'stop', /confidence/],
  ['a negative strength', json({ strength: -0.5 }), 'stop', /strength/],
  ['an infinite strength', json().replace('"strength":0', '"strength":1e999'), 'stop', /strength/],
  ['a rating that is not on offer', json({ rating: 'strong buy' }), 'stop', /rating/],
  ['10 MB', '{'.repeat(10_000_000), 'stop', /10000000 characters/],
])('%s is refused with its cause', (_name, text, finish, cause) => {
  expect(read(text, finish)).toEqual({ fault: expect.stringMatching(cause) });
});

test('a whole answer counts even if padding then used up the tokens', () => {
  expect(read(`${BUY}\n\n\n`, 'length')).toMatchObject({ value: { rating: 'buy' } });
});

test('any text gives a valid answer or a fault of one short line', () => {
  const marks = fc.constantFrom('{', '}', '"', '\\', '\n', '\u001b[2J', '<think>', '</think>', '```', BUY, json());
  const changed = fc.tuple(fc.constantFrom(...Object.keys(VIEW)), fc.jsonValue()).map(([k, v]) => json({ [k]: v }));
  const texts = fc.array(fc.oneof(marks, changed, fc.json(), fc.string({ unit: 'binary' })), { maxLength: 6 });
  fc.assert(
    fc.property(texts, fc.constantFrom('stop', 'length', 'refusal'), (parts, finish) => {
      const reading = read(parts.join(''), finish);
      if ('value' in reading) expect(FORMS.view.schema.parse(reading.value)).toEqual(reading.value);
      else expect(reading.fault).toMatch(/^\P{Cc}{1,200}$/u);
    }),
    { numRuns: 500 },
  );
});

test('an answer survives any words in its summary and any prose around it', () => {
  const prose = fc.string().map((text) => text.replace(/[{<]/g, ''));
  fc.assert(
    fc.property(prose, fc.string({ minLength: 1 }), prose, (before, summary, after) => {
      expect(read(before + json({ summary }) + after)).toEqual({ value: { ...VIEW, summary } });
    }),
  );
});
