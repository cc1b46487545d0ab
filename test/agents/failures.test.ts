import { expect, test } from 'vitest';
import { MON, rulesOf, THU } from '../runs/fixtures.js';
import { until } from '../support/cli.js';
import type { Scripted } from '../support/model-server.js';
import { RISING, team } from './fixtures.js';

const LEAN = { profile: 'lean' };
const NOW = { 'retry-after': '0' };

test.each<[string, Scripted, RegExp, number]>([
  ['429', { status: 429, headers: NOW }, /429|rate/i, 2],
  ['429 with a wait of an hour', { status: 429, headers: { 'retry-after': '3600' } }, /429|rate/i, 1],
  ['500', { status: 500, headers: NOW }, /500/, 2],
  ['401', { status: 401 }, /401|key/, 1],
  ['a hang', { hang: true }, /time|within|no answer/i, 1],
  ['an empty reply', { text: '' }, /empty/, 1],
  ['a refusal', { refusal: true }, /refused/, 1],
  ['a 10 MB reply', { text: 'x'.repeat(10_000_000) }, /large|long|MB/, 1],
  ['a number out of range', { answer: { confidence: 7, verdict: 7 } }, /invalid \((confidence|verdict)/, 1],
  ['a reply cut off in its thinking', { text: '<think>Buy, I', cutOff: true }, /cut off/, 1],
  ['an answer about another company', { answer: { symbol: 'MSFT' } }, /MSFT/, 1],
  ['a price far from the data', { answer: { summary: 'The stock trades at $9,500.' } }, /price of 9500/, 1],
])('%s falls back, and with no model left is an abstention that names it', async (_name, fault, cause, tries) => {
  const { analyze, spec, calls } = await team(({ model }) => (model === 'first' ? fault : undefined));
  const models = { default: spec('first', fault.hang ? { timeoutSeconds: 0.5 } : {}), retries: 1 };

  const saved = await analyze({ agents: LEAN, models: { ...models, fallbacks: [spec('second')] } });
  expect(saved.errors).toEqual([]);
  expect(saved.signals.filter(({ method }) => method === 'model')).toMatchObject(Array(2).fill({ abstained: false }));
  const asked = calls.filter(({ role }) => role === 'news').map(({ model }) => model);
  expect(asked).toEqual([...Array(tries).fill('first'), 'second']);

  const lost = await analyze({ agents: LEAN, models });
  const named = expect.stringMatching(cause);
  expect(lost.signals.filter(({ method }) => method === 'model')).toMatchObject(
    Array(2).fill({ abstained: true, reason: named }),
  );
  expect(lost.errors).toContainEqual({ code: 'model_failed', message: named });
  expect(JSON.stringify(lost).length).toBeLessThan(20_000);
});

test('a call is not repeated before its Retry-After has passed', async () => {
  const times: number[] = [];
  const { analyze } = await team(({ role }) =>
    role === 'news' && times.push(performance.now()) === 1
      ? { status: 429, headers: { 'retry-after': '1' } }
      : undefined,
  );
  expect((await analyze({ agents: LEAN })).errors).toEqual([]);
  expect(times).toHaveLength(2);
  expect(Number(times[1]) - Number(times[0])).toBeGreaterThan(990);
});

test('a model that the analysts could not reach is not waited for again in that run, but is in the next', async () => {
  const { analyze, calls } = await team(() => ({ status: 401 }));
  await analyze({ agents: LEAN });
  await analyze({ agents: LEAN });
  expect(calls.map(({ role }) => role)).toEqual(['news', 'news']);
});

const FALLING = { AAA: RISING, DROP: { days: { [THU]: { close: 88 } } } };

test('with every model down the stop goes out, and the buy that nobody could review does not', async () => {
  const { run, buy } = await team(() => ({ status: 500 }), FALLING);
  await buy(MON, 'DROP', 20);
  const view = await run({ models: { retries: 0 } });
  expect(view.orders).toMatchObject([{ symbol: 'DROP', side: 'sell', quantity: 20, status: 'filled' }]);
  const decision = view.decisions.find(({ symbol }) => symbol === 'AAA');
  expect(decision).toMatchObject({ action: 'buy', quantity: 0, verdict: 'REJECT' });
  expect(rulesOf(decision)).toContain('review-failed');
});

test('the stop goes out while the models have yet to answer', async () => {
  const { run, buy, orders } = await team(async () => {
    await until(async () => (await orders()).some(({ side, status }) => side === 'sell' && status !== 'planned'));
    return undefined;
  }, FALLING);
  await buy(MON, 'DROP', 20);
  const view = await run({ agents: LEAN });
  expect(view.errors).toEqual([]);
  expect(view.orders.map(({ side, symbol }) => `${side} ${symbol}`).sort()).toEqual(['buy AAA', 'sell DROP']);
});
