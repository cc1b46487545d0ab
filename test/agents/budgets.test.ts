import { setTimeout as sleep } from 'node:timers/promises';
import { expect, test } from 'vitest';
import type { Usage } from '../../src/domain/team/call.js';
import { RISING, team } from './fixtures.js';

const THREE = { AAA: RISING, BBB: RISING, CCC: RISING };
const PRICED = { price: { input: 2, output: 10 }, maxOutputTokens: 200 };
const SPENT = {
  calls: ({ calls }: Usage) => calls,
  tokens: ({ inputTokens, outputTokens }: Usage) => inputTokens + outputTokens,
  cost: ({ cost }: Usage) => Number(cost),
};
const LIMITS = [
  ['calls', 4],
  ['tokens', 8000],
  ['cost', 0.02],
] as const;
const refusal = (name: string) => ({ code: 'model_failed', message: expect.stringContaining(`models.budget.${name}`) });

test.each(LIMITS)("a run's budget in %s holds under parallel calls, and each run has its own", async (part, limit) => {
  const { analyze, spec, calls } = await team(() => ({ delayMs: 10 }), THREE);
  const models = { default: spec('first', PRICED), budget: { run: { [part]: limit } } };
  const views = await Promise.all([analyze({ models }), analyze({ models })]);
  for (const { usage, errors } of views) {
    expect(SPENT[part](usage)).toBeLessThanOrEqual(limit);
    expect(usage.calls).toBeGreaterThanOrEqual(4);
    expect(errors).toContainEqual(refusal(`run.${part}`));
  }
  expect(calls).toHaveLength(views.reduce((total, { usage }) => total + usage.calls, 0));
});

test.each(LIMITS)("a day's budget in %s holds across parallel runs, and begins anew next day", async (part, limit) => {
  const { analyze, spec, calls, ports } = await team(() => ({ delayMs: 10 }), THREE);
  const [started, noon] = [Date.now(), new Date().setUTCHours(24 + 16)];
  let days = 0;
  ports.nowMs = () => noon + (Date.now() - started) + days * 86_400_000;
  const models = { default: spec('first', PRICED), budget: { day: { [part]: limit } } };
  const views = await Promise.all([analyze({ models }), analyze({ models }), analyze({ models })]);
  expect(views.reduce((total, { usage }) => total + SPENT[part](usage), 0)).toBeLessThanOrEqual(limit);
  expect(calls.length).toBeGreaterThanOrEqual(4);
  for (const { errors } of views) expect(errors).toContainEqual(refusal(`day.${part}`));

  days = 1;
  expect((await analyze({ models })).usage.calls).toBeGreaterThanOrEqual(4);
});

test('a budget too small for the worst cases of parallel calls, but enough for their cost, refuses none', async () => {
  const { analyze, spec } = await team(undefined, THREE);
  const budget = { run: { tokens: 120_000 } };
  const view = await analyze({ models: { default: spec('first', { maxOutputTokens: 40_000 }), budget } });
  expect(view.errors).toEqual([]);
});

test('prompts, replies, tokens and exact cost are stored', async () => {
  const { analyze, spec, calls, ports } = await team();
  const { runId, usage } = await analyze({ agents: { profile: 'lean' }, models: { default: spec('first', PRICED) } });
  const stored = await ports.store.modelCalls.ofRun(runId);
  const { texts } = ports.store;
  expect(await Promise.all(stored.map(({ prompt }) => texts.get(prompt)))).toEqual(calls.map(({ prompt }) => prompt));
  expect(await texts.get(stored[0]?.ending?.reply ?? '')).toContain('rating');
  expect(usage.outputTokens).toBeGreaterThan(0);
  expect(usage.cost).toBe(String((usage.inputTokens * 2 + usage.outputTokens * 10) / 1e6));
});

test('a server that counts no tokens is charged the worst case, and is not shown as free', async () => {
  const body = { choices: [{ index: 0, finish_reason: 'stop', message: { role: 'assistant', content: 'Hm.' } }] };
  const { analyze, spec } = await team(() => ({ body }));
  const models = { default: spec('first', { ...PRICED, maxOutputTokens: 50_000 }), budget: { run: { cost: 0.9 } } };
  expect((await analyze({ models })).usage).toMatchObject({ calls: 1, unpricedCalls: 1 });
});

test('no more calls are out at once than the concurrency limit, across runs', async () => {
  let [out, most] = [0, 0];
  const { analyze } = await team(async () => {
    most = Math.max(most, ++out);
    await sleep(most < 2 ? 1000 : 40);
    out--;
    return undefined;
  }, THREE);
  const settings = { agents: { profile: 'lean' }, models: { concurrency: 2 } };
  await Promise.all([analyze(settings), analyze(settings)]);
  expect(most).toBe(2);
});
