import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { strategyVersion } from '../../src/app/strategies/versions.js';
import { pluginLoader } from '../../src/integrations/plugins/loader.js';
import { pinFile } from '../../src/integrations/plugins/pin.js';
import { loadConfig } from '../../src/platform/config/load.js';
import { MON, rulesOf, trading, WED } from '../runs/fixtures.js';
import type { Path } from '../support/market.js';
import { scratch } from '../support/scratch.js';

const analyst = (body: string, name = 'mine') => `{ name: '${name}', analyze(input) { ${body} } }`;
const rule = (body: string, name = 'mine') => `{ name: '${name}', check(order, account) { ${body} } }`;

async function withPlugins(entries: string[], paths: Record<string, Path> = { ACME: {} }, settings: object = {}) {
  const t = await trading(paths, settings);
  t.ports.plugins = pluginLoader({ waitMs: 2000, busyMs: 300 });
  t.write('mine.mjs', `let calls = 0; export default [${entries}];`);
  const file = join(t.folder, 'mine.mjs');
  return { ...t, file, pinned: { plugins: [pinFile(file)] } };
}

describe('an analyst', () => {
  test('sees no later bar, votes under its own name and makes the quorum', async () => {
    const body = `const reason = [input.symbol, input.date, input.bars.at(-1).date].join(); input.bars.length = 0;
      return Promise.resolve({ signal: 1, confidence: 1, reason });`;
    const settings = { vote: { quorum: 4 } };
    const t = await withPlugins([analyst(body), analyst(body, 'twin')], { ACME: { drift: 0.003 } }, settings);
    expect((await t.run(MON, { runId: 'without' })).outcome).toBe('held');
    const view = await t.run(MON, t.pinned);
    expect(view.outcome).toBe('executed');
    expect(view.signals.filter(({ reason }) => reason === `ACME,${MON},${MON}`)).toMatchObject([
      { agent: 'mine' },
      { agent: 'twin' },
    ]);
  });

  test('that fails abstains with its cause, and the built-in one still votes', async () => {
    const cases = [
      ['return;', 'no view'],
      ['throw new Error("no\\nluck");', 'no luck'],
      ['return Promise.reject("later");', 'later'],
      ['return new Promise(() => {});', 'did not finish'],
      ['for (;;);', 'without a pause'],
      ['return { signal: 2, confidence: 1, reason: "x" };', 'signal: '],
      ['return { signal: 1, confidence: NaN, reason: "x" };', 'confidence: '],
    ] as const;
    const t = await withPlugins(cases.map(([body], index) => analyst(body, `a${index}`)));
    const { signals } = await t.run(MON, t.pinned);
    expect(signals.filter(({ agent }) => /^a\d/.test(agent))).toMatchObject(
      cases.map(([, cause]) => ({ abstained: true, reason: expect.stringContaining(cause) })),
    );
    expect(signals.find(({ agent }) => agent === 'quant_analyst')?.abstained).toBe(false);
  });
});

describe('a risk rule', () => {
  test.each([
    ['return { action: "reduce", shares: 7, reason: "x" };', 7],
    ['return { action: "reduce", shares: 70, reason: "x" };', 20],
    ['order.quantity = 99; account.cash = "0";', 20],
    ['if (account.cash !== "100000" || typeof order.limitPrice !== "string") throw 1;', 20],
    ['if (++calls > 1) return { action: "reduce", shares: 3, reason: "at the claim" };', 3],
  ])('that says %s leaves %i shares', async (body, quantity) => {
    const t = await withPlugins([rule(body)]);
    expect((await t.buy(MON, 'ACME', 20, t.pinned)).orders).toMatchObject([{ status: 'filled', quantity }]);
  });

  test.each([
    'return { action: "reject", reason: "x" };',
    'return { action: "reduce", shares: 1.5, reason: "x" };',
    'return { action: "approve", reason: "x" };',
    'return false;',
    'return Promise.reject(new Error("x"));',
    'throw null;',
    'for (;;);',
  ])('that says %s denies', async (body) => {
    const t = await withPlugins([rule(body)]);
    const view = await t.buy(MON, 'ACME', 20, t.pinned);
    expect(view).toMatchObject({ outcome: 'rejected', orders: [] });
    expect(rulesOf(view.decisions[0])).toEqual(['manual', 'mine']);
  });

  test('asks a person, also about a size that another rule made', async () => {
    const t = await withPlugins([
      rule('if (order.quantity < 10) return { action: "ask", reason: "small" };'),
      rule('return { action: "reduce", shares: 5, reason: "x" };', 'cap'),
    ]);
    expect((await t.buy(MON, 'ACME', 20, { ...t.pinned, runId: 'no', person: () => 'reject' })).outcome).toBe(
      'declined',
    );
    expect((await t.buy(MON, 'ACME', 20, t.pinned)).orders).toMatchObject([{ status: 'filled', quantity: 5 }]);
  });

  test('that first asks at the claim denies an order that nobody approved', async () => {
    const t = await withPlugins([rule('if (++calls > 1) return { action: "ask", reason: "x" };')]);
    const [order] = (await t.buy(MON, 'ACME', 20, t.pinned)).orders;
    expect([order?.status, rulesOf(order)]).toEqual(['denied', ['mine', 'not-approved']]);
  });

  test('that is edited while a person decides denies the order', async () => {
    const t = await withPlugins([rule('return { action: "ask", reason: "x" };')]);
    const person = () => {
      t.write('mine.mjs', `export default ${rule('')};`);
      return 'approve' as const;
    };
    expect((await t.buy(MON, 'ACME', 20, { ...t.pinned, person })).orders).toMatchObject([
      { status: 'denied', reasons: [{ rule: 'plugins', message: expect.stringContaining('has changed') }] },
    ]);
  });

  test.each(['rejects all', 'is missing', 'is broken'])('that %s stops a buy and no exit', async (state) => {
    const paths = { ACME: { days: { [WED]: { close: 90 } } }, UP: { drift: 0.003 } };
    const t = await withPlugins([rule('return { action: "reject", reason: "x" };')], paths, {
      exits: { trigger: 'close' },
    });
    await t.buy(MON, 'ACME', 90);
    if (state === 'is missing') rmSync(t.file);
    if (state === 'is broken') t.write('mine.mjs', 'export default {');
    const view = await t.run(WED, { plugins: [pinFile(t.file)] });
    expect(view.orders).toMatchObject([{ purpose: 'exit', quantity: 90, status: 'filled' }]);
    expect(view.decisions.find(({ symbol }) => symbol === 'UP')?.verdict).toBe('REJECT');
  });
});

test.each([
  [`export default ${analyst('', 'quant_analyst')}`, 'built-in'],
  [`export default ${rule('', 'position-cap')}`, 'built-in'],
  [`export default ${rule('', 'My Rule')}`, 'lower-case'],
  [`export default [${rule('')}, ${analyst('')}]`, 'used twice'],
  [`export const mine = ${rule('')}`, 'must export by default'],
  ['export default { name: "both", check() {}, analyze() {} }', 'must export by default'],
  ['export default []', 'must export by default'],
  ['throw new Error("at the top")', 'at the top'],
])('the file %s is refused', async (text, fault) => {
  const file = pinFile(join(scratch({ 'a.mjs': text }), 'a.mjs'));
  await expect(pluginLoader().load([file])).rejects.toMatchObject({
    code: 'bad_input',
    message: expect.stringContaining(fault),
  });
});

test("the strategy version follows a file's content and not its place", () => {
  const version = (text: string) =>
    strategyVersion(loadConfig({ cwd: scratch({ 'bullpen.yml': 'plugins: [a.js]', 'a.js': text }) }));
  expect(version('one')).toBe(version('one'));
  expect(version('one')).not.toBe(version('two'));
});
