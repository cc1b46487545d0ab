import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { type Checkpoint, validateCheckpoint } from '../../src/domain/runs/checkpoint.js';
import { applyUpdate } from '../../src/domain/runs/steps.js';

const fixture = (name: string) =>
  readFileSync(new URL(`../fixtures/checkpoints/${name}.json`, import.meta.url), 'utf8');
const valid: Checkpoint = JSON.parse(fixture('valid'));
const follow = (next: object, previous: object = {}) =>
  validateCheckpoint(JSON.stringify({ ...valid, step: 4, ...next }), { ...valid, ...previous }, new Set(['m1']));
const pendingTool = { name: 'quote', callId: '1' };

test('a valid checkpoint is accepted as it is', () => {
  expect(validateCheckpoint(fixture('valid'), null, new Set())).toMatchObject(valid);
});

test.each([
  ['(step: ', fixture('missing-step')],
  ['(status: ', fixture('illegal-status')],
  ['not JSON', fixture('valid').slice(0, 200)],
])('a malformed checkpoint is refused (%#)', (fault, json) => {
  expect(() => validateCheckpoint(json, null, new Set())).toThrow(fault);
});

test.each<[string, object, object]>([
  ['does not follow', { step: 4 }, { step: 3 }],
  ['past maxSteps', { step: 64 }, { step: 65 }],
  ['runId changed', {}, { runId: 'other' }],
  ['threadId changed', {}, { threadId: 'other' }],
  ['goal changed', {}, { goal: 'other' }],
  ['memory m2 does not exist', { memoryRefs: ['m1'] }, { memoryRefs: ['m1', 'm2'] }],
  ['pendingTool', { status: 'awaiting_tool', pendingTool }, { status: 'awaiting_tool' }],
  ['pendingTool', {}, { pendingTool }],
  ['extra', {}, { extra: 1 }],
])('refused: %s', (fault, good, bad) => {
  expect(follow(good)).toMatchObject(good);
  expect(() => follow(bad)).toThrow(fault);
});

test.each([
  ['succeeded', 'running'],
  ['failed', 'running'],
  ['cancelled', 'cancelled'],
  ['awaiting_human', 'succeeded'],
])('%s cannot become %s', (from, to) => {
  expect(() => follow({ status: to }, { status: from })).toThrow(`${from} cannot become ${to}`);
});

test('errors and claims append; the rest replace', () => {
  const update = (text: string) => ({ errors: [{ code: text, message: '' }], claimed: [text], universe: [text] });
  expect([update('a'), update('b')].reduce(applyUpdate, valid.working)).toMatchObject({
    errors: [{ code: 'a' }, { code: 'b' }],
    claimed: ['a', 'b'],
    universe: ['b'],
  });
});
