import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { FIGURES } from '../../../src/domain/data/filings.js';
import { draftEvent } from '../../../src/domain/runs/event.js';
import type { Step } from '../../../src/domain/runs/steps.js';
import { pinFile } from '../../../src/integrations/plugins/pin.js';
import type { Ports } from '../../../src/ports/index.js';
import { replaySchema } from '../../../src/research/time-travel/replay.js';
import { newsFile, RISING, team } from '../../agents/fixtures.js';
import { MON, THU, TUE, trading, WED } from '../../runs/fixtures.js';
import type { Script } from '../../support/model-server.js';
import { holdingsOf, traveller } from './traveller.js';

/** From now on the store gives this step in an altered form. */
function alter({ store: { runs } }: Ports, key: string, change: (update: Step['update']) => void) {
  const load = runs.load;
  runs.load = async (runId) => {
    const stored = structuredClone(await load(runId));
    for (const step of stored?.steps ?? []) if (step.key === key) change(step.update);
    return stored;
  };
}

test('orders, buys and exits all recompute after later trading, with the data gone, and write nothing', async () => {
  const home = await trading({ AAA: RISING, DROP: { days: { [WED]: { close: 90 } } } }, { scanner: { top: 1 } });
  const runs = [
    await home.buy(MON, 'DROP', 10),
    await home.run(TUE),
    await home.run(WED, { config: { ...home.config, exits: { trigger: 'close' } } }),
    await home.run(THU),
  ];
  expect(runs[2].orders).toMatchObject([{ purpose: 'exit' }]);
  rmSync(join(home.folder, 'market'), { recursive: true });
  const record = async () => [await holdingsOf(home.ports), (await home.ports.store.events.verify(() => {})).head];
  const before = await record();
  for (const { runId, nodes } of runs) {
    const inputs = ['data_quality_gate', 'news_collector', 'trade_executor'];
    const { recomputed, ...rest } = replaySchema.parse(await traveller(home).replay(runId));
    expect(rest).toMatchObject({ ok: true, history: 'skipped', differences: [] });
    expect(recomputed.toSorted()).toEqual(
      nodes
        .map(({ name }) => name)
        .filter((name) => !inputs.includes(name))
        .sort(),
    );
  }
  expect(await record()).toEqual(before);
});

test('an altered step is reported by node and path', async () => {
  const home = await trading({ AAA: RISING });
  const { runId, decisions } = await home.run(MON);
  alter(home.ports, 'risk_sentinel', ({ decision }) => Object.assign(decision.decisions[0], { quantity: 1 }));
  expect(await traveller(home).replay(runId)).toMatchObject({
    ok: false,
    differences: [
      { node: 'risk_sentinel', path: 'decision.decisions.0.quantity', before: 1, after: decisions[0].quantity },
    ],
  });
});

test('a changed plug-in fails the replay, and a fork takes it only when told to', async () => {
  const home = await trading({ AAA: RISING });
  const rule = (shares: number) =>
    `export default { name: 'few', check: () => ({ action: 'reduce', shares: ${shares}, reason: 'few' }) };`;
  home.write('few.mjs', rule(3));
  const { runId } = await home.run(MON, { plugins: [pinFile(join(home.folder, 'few.mjs'))] });
  const { replay, fork } = traveller(home);
  expect(await replay(runId)).toMatchObject({ ok: true });
  home.write('few.mjs', rule(2));
  const { ok, differences } = await replay(runId);
  expect(ok).toBe(false);
  expect(JSON.stringify(differences.filter(({ node }) => node === 'risk_sentinel'))).toContain('has changed');
  await expect(fork(runId)).rejects.toThrow('plugins=[FILE]');
  expect((await fork(runId, undefined, 'plugins=[few.mjs]')).decisions).toMatchObject([{ quantity: 2 }]);
});

const NO_FIGURES = Object.fromEntries(FIGURES.map((figure) => [figure, null]));
const searching: Script = ({ role, evidence }) =>
  role === 'news' && !evidence.includes('X1')
    ? { toolCalls: [{ name: 'search_headlines', input: { word: '', days: 30 } }] }
    : undefined;

test('a run with tools, filings and a memory since forgotten recomputes with no model and no source', async () => {
  const home = await team(searching);
  const { ports, calls } = home;
  home.write(
    'market/news.jsonl',
    newsFile(['AAA wins', '2025-05-14T15:00:00Z'], ['AAA of old', '2025-05-01T15:00:00Z']),
  );
  const sourceFor = ports.sourceFor;
  const filing = {
    period: 'quarter',
    endDate: '2025-03-31',
    filedOn: '2025-04-20',
    knownMs: Date.parse('2025-04-21'),
    revenue: 5000,
  };
  ports.sourceFor = (config) => ({ ...sourceFor(config), filings: async () => [{ ...NO_FIGURES, ...filing }] });
  const at = '2025-05-01T00:00:00-04:00';
  const scope = { project: 'demo', market: 'us', invented: false, symbol: 'AAA', sector: null };
  const memory = {
    id: 'note-1',
    kind: 'semantic',
    scope,
    text: 'Beware of quokkas.',
    source: 'user',
    updatedAt: at,
    knownAt: at,
  };
  const event = (type: string) => draftEvent({ runId: 'notes', projectId: 'demo', market: 'us' }, 'memory', type, {});
  await ports.store.memories.add([{ memory, event: event('KEPT') }]);
  const { runId } = await home.run();
  for (const text of ['AAA of old', 'quokkas', 'Role: fundamental'])
    expect(
      calls.some(({ prompt }) => prompt.includes(text)),
      text,
    ).toBe(true);

  await ports.store.memories.forget('note-1', () => event('FORGOTTEN'));
  ports.sourceFor = () => expect.unreachable();
  calls.length = 0;
  const { replay } = traveller(home);
  expect(await replay(runId)).toMatchObject({ ok: true, differences: [] });

  alter(ports, 'quant_analyst', ({ signals }) => Object.assign(signals[0], { signal: -1 }));
  expect(JSON.stringify((await replay(runId)).differences)).toContain('no stored reply matches');
  expect(calls).toEqual([]);
});

test.each([
  ['a refused key', () => ({ status: 401 }), {}],
  ['a spent budget', undefined, { budget: { run: { calls: 4 } } }],
])('a run with %s replays, and forks to the same decisions', async (_, script, models) => {
  const home = await team(script);
  const { runId, errors, decisions } = await home.run({ models });
  expect(errors).toContainEqual(expect.objectContaining({ code: 'model_failed' }));
  home.calls.length = 0;
  const { replay, fork } = traveller(home);
  expect(await replay(runId)).toMatchObject({ differences: [] });
  expect(await fork(runId)).toMatchObject({ errors, decisions });
  expect(home.calls).toEqual([]);
});
