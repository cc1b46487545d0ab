import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { runStage } from '../../../src/activities/stage.js';
import { enforceKill } from '../../../src/app/kill-switch/enforce.js';
import { claim } from '../../../src/app/orders/send.js';
import { contextFor } from '../../../src/app/runs/context.js';
import { eventsOf, showRun } from '../../../src/app/runs/inspect.js';
import { createRun, loadRun } from '../../../src/app/runs/journal.js';
import { InputError } from '../../../src/domain/errors.js';
import { draftEvent } from '../../../src/domain/runs/event.js';
import { forkSchema } from '../../../src/research/time-travel/fork.js';
import { sealedPorts } from '../../../src/research/time-travel/ports.js';
import { RISING, rolesOf, team } from '../../agents/fixtures.js';
import { auditOf, MON, THU, TUE, trading, WED } from '../../runs/fixtures.js';
import { holdingsOf, traveller } from './traveller.js';

/** The run buys AAA and BBB. */
async function traded(settings?: object) {
  const home = await trading({ AAA: RISING, BBB: { ...RISING, start: 50 } }, settings);
  const run = await home.run(MON, { runId: 'monday' });
  expect(run.decisions.map(({ action }) => action)).toEqual(['buy', 'buy']);
  return { ...home, ...traveller(home), original: run };
}

const differing = (pairs: { differs: boolean; after: { symbol: string } | null }[]) =>
  pairs.filter(({ differs }) => differs).map(({ after }) => after?.symbol);

test('with no change a fork decides the same from every node, after later trading and without the data', async () => {
  const { fork, run, original, ports, folder } = await traded();
  await run(TUE);
  rmSync(join(folder, 'market'), { recursive: true });
  const before = await holdingsOf(ports);
  for (const { name } of original.nodes.slice(1, -1)) {
    const { decisions, signals, errors, orders, status } = await fork('monday', name);
    expect({ decisions, signals, errors, orders, status }).toEqual({
      decisions: original.decisions,
      signals: original.signals,
      errors: [],
      orders: [],
      status: 'succeeded',
    });
  }
  expect(await holdingsOf(ports)).toEqual(before);
  expect(await auditOf(ports)).toMatchObject({ ok: true });
});

test('a set signal changes only its symbol, and stays set in a fork of the fork', async () => {
  const { fork, app, replay } = await traded();
  const first = await fork(
    'monday',
    'quant_analyst',
    'signals.quant_analyst.aaa=-0.8',
    'signals.quant_analyst.AAA.confidence=1',
  );
  expect(forkSchema.parse(first)).toMatchObject({ runId: 'monday-fork-1', threadId: 'monday', kind: 'fork' });
  expect(first.forkOf?.reran).toEqual([
    'quant_analyst',
    'analysis_merge',
    'bull_bear_debate',
    'ensemble_voter',
    'risk_sentinel',
  ]);
  expect(differing(first.comparison.decisions)).toEqual(['AAA']);
  expect(first.comparison.decisions[0]).toMatchObject({ before: { action: 'buy' }, after: { action: 'hold' } });
  expect((await showRun(app, first.runId)).decisions).toEqual(first.decisions);
  expect((await eventsOf(app, first.runId)).at(-1)?.event_type).toBe('RUN_ENDED');

  const second = await fork(first.runId, 'volume_scanner', 'risk.restricted=[bbb]');
  expect(second).toMatchObject({ runId: 'monday-fork-2', threadId: 'monday', forkOf: { runId: first.runId } });
  expect(differing(second.comparison.signals)).toEqual([]);
  expect(second.comparison.decisions.map(({ after }) => after)).toMatchObject([
    { action: 'hold' },
    { verdict: 'REJECT' },
  ]);
  for (const { runId } of [first, second])
    expect(await replay(runId, true)).toMatchObject({ ok: true, history: 'none' });
});

test('a fork starts by default at the first node that reads a change, and names the readers that it skips', async () => {
  const { fork } = await traded({ scanner: { top: 2 } });
  expect(await fork('monday', undefined, 'scanner.top=1')).toMatchObject({
    forkOf: { from: 'volume_scanner' },
    decisions: [{ action: 'buy' }],
  });
  const late = await fork('monday', 'risk_sentinel', 'risk.maxPosition=0.01');
  expect(late.decisions.map(({ verdict }) => verdict)).toEqual(['REDUCE', 'REDUCE']);
  expect(late.notes).toEqual([expect.stringContaining('position_sensor, ensemble_voter')]);
});

test('another stop gives another exit, or takes one away', async () => {
  const home = await trading({ DROP: { days: { [THU]: { close: 90 } } } }, { exits: { trigger: 'close' } });
  await home.buy(TUE, 'DROP', 10);
  await home.run(WED, { runId: 'calm' });
  await home.run(THU, { runId: 'crash' });
  const { fork } = traveller(home);
  const looser = await fork('crash', undefined, 'exits.stopLoss=0.5', 'exits.trailingStop=0.5');
  expect(looser.comparison.exits).toMatchObject([{ before: { action: 'sell', quantity: 10 }, after: null }]);
  const tighter = await fork(looser.runId, undefined, 'exits.stopLoss=0.05');
  expect(tighter.comparison.exits).toMatchObject([{ before: null, after: { action: 'sell', quantity: 10 } }]);
  await expect(fork(`buy-DROP-${TUE}`, undefined, 'vote.quorum=1')).rejects.toThrow('No node of this order reads');
});

test('a change that is wrong or could have no effect is refused with its cure, and stores nothing', async () => {
  const { fork, ports } = await traded();
  const cases: [from: string | undefined, set: string, cure: string][] = [
    ['risk_sentinel', 'vote.buyAbove=0.3', 'Pass --from ensemble_voter'],
    ['ensemble_voter', 'exits.stopLoss=0.1', 'Pass --from position_sensor'],
    ['risk_sentinel', 'signals.quant_analyst.AAA=0', 'Pass --from analysis_merge'],
    [undefined, 'vote.buyAbov=0.3', 'Did you mean vote.buyAbove?'],
    [undefined, 'risk.maxPosition=5', '5% is 0.05'],
    [undefined, 'broker.kind=alpaca', 'cannot change broker.kind'],
    [undefined, 'data.seed=3', 'cannot change data.seed'],
    [undefined, 'vote.quorum', 'expected KEY=VALUE'],
    [undefined, 'vote.quorum=', 'needs a value'],
    [undefined, 'signals.quant.AAA=1', 'Did you mean signals.quant_analyst.AAA?'],
    [undefined, 'signals.quant_analyst.AAA=2', 'from -1 to 1'],
    [undefined, 'models.default=nobody:x', 'expected provider:name'],
    [undefined, 'plugins=[absent.js]', 'is missing'],
    ['trade_executor', 'vote.quorum=1', 'expected one of volume_scanner'],
  ];
  for (const [from, set, cure] of cases) {
    const error = await fork('monday', from, set).catch((thrown) => thrown);
    expect(error, set).toBeInstanceOf(InputError);
    expect(error.message).toContain(cure);
  }
  expect(await ports.store.runs.list({ limit: 9 })).toHaveLength(1);
});

test('only a request that differs reaches a model, and the memories stay as they were', async () => {
  const home = await team();
  const original = await home.run();
  const { fork, replay } = traveller(home);
  const before = await holdingsOf(home.ports);
  expect(before.memories).not.toEqual([]);
  home.calls.length = 0;

  const same = await fork(original.runId, 'volume_scanner');
  expect(same).toMatchObject({
    decisions: original.decisions,
    usage: { calls: 0 },
    reusedReplies: original.usage.calls,
  });
  expect(home.calls).toEqual([]);

  const judged = await fork(original.runId, undefined, 'models.roles.judge=openai-compatible:second');
  expect(home.calls.map(({ role, model }) => [role, model])).toEqual([['judge', 'second']]);
  expect(judged.usage.calls).toBe(1);
  await fork(judged.runId, 'llm_analyst');
  expect(await replay(judged.runId)).toMatchObject({ differences: [] });
  expect(home.calls.splice(0)).toHaveLength(1);

  await fork(original.runId, 'quant_analyst', 'models.default.temperature=1');
  expect(rolesOf(home.calls)).toHaveLength(original.usage.calls);
  expect(await holdingsOf(home.ports)).toEqual(before);
});

test('nothing that can trade accepts a fork, and its own ports have no broker or ledger', async () => {
  const { fork, ports, orders } = await traded();
  const { run } = await loadRun(ports, (await fork('monday')).runId);
  const ctx = { ...contextFor(ports, (await loadRun(ports, 'monday')).run), run };
  await expect(claim(ctx, (await orders())[0], null, null)).rejects.toThrow('a fork never trades');
  await createRun(ports, { ...run, path: run.configPath, runId: 'unfinished' });
  await expect(runStage(ports, 'unfinished', 'trade_executor')).rejects.toThrow('a fork never trades');

  const { store, brokerFor } = sealedPorts(ports, ports.store.documents, run.runId, []);
  for (const reach of [brokerFor, store.ledger.read, store.ledger.transact, store.memories.add, store.kill.set])
    expect(reach).toThrow('a fork or a replay reached for');
  await expect(store.documents.transact(({ set }) => set('paper', {}))).rejects.toThrow('reached for');
});

test('a kill ends a fork that is under way, but one can begin while the switch is on', async () => {
  const home = await team(({ model }) => ({ hang: model === 'slow' }));
  const { runId } = await home.analyze();
  const { fork } = traveller(home);
  const slow = fork(runId, undefined, 'models.default=openai-compatible:slow');
  await expect.poll(() => home.calls.some(({ model }) => model === 'slow'), { timeout: 30_000 }).toBe(true);
  const event = draftEvent({ runId: 'kill', projectId: 'demo', market: 'us' }, 'desk', 'KILLED', {});
  await home.ports.store.kill.set({ id: 'kill', by: 'tester', reason: null, atMs: Date.now() }, event);
  await enforceKill(home.ports);
  expect(await slow).toMatchObject({ status: 'cancelled', outcome: 'halted' });
  expect(await fork(runId)).toMatchObject({ status: 'succeeded' });
});
