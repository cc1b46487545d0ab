import { statSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, describe, expect, test, vi } from 'vitest';
import { runStage } from '../../src/activities/stage.js';
import { runExchanges, runFacts } from '../../src/agents/run-report.js';
import type { AppContext } from '../../src/app/context.js';
import { type PruneRequest, prune } from '../../src/app/operations/prune.js';
import { endRun } from '../../src/app/runs/ending.js';
import { checkpointAt, eventsOf, showRun } from '../../src/app/runs/inspect.js';
import { createRun, latest, loadRun } from '../../src/app/runs/journal.js';
import { analysisOf } from '../../src/app/runs/start-command.js';
import { strategyVersion } from '../../src/app/strategies/versions.js';
import { batchesAfter } from '../../src/app/streams/items.js';
import { configSchema } from '../../src/domain/config.js';
import { DAY_MS } from '../../src/domain/dates.js';
import { failInvariant } from '../../src/domain/errors.js';
import { retentionSchema } from '../../src/domain/retention.js';
import type { Ports } from '../../src/ports/index.js';
import { composeReport } from '../../src/report/compose.js';
import { toMarkdown } from '../../src/report/markdown.js';
import { RISING, team } from '../agents/fixtures.js';
import { holdingsOf, traveller } from '../research/time-travel/traveller.js';
import { auditOf, MON, THU, TUE, trading } from '../runs/fixtures.js';
import { hostPlainly } from '../support/ports.js';
import { startPostgres } from '../support/postgres.js';

const postgres = await startPostgres();
afterAll(postgres.close);

const ALL = { olderThan: 0, includeTraded: true };
const ANALYSIS = { kind: 'analyze' as const, symbols: ['AAA'] };

/** Adds a clock that can be put forward, and `prune`. */
function pruning<Home extends { ports: Ports; folder: string; config: object }>(home: Home) {
  let days = 0;
  home.ports.nowMs = () => Date.now() + days * DAY_MS;
  const travel = traveller(home);
  const base = { ...travel.app, services: { status: async () => null } };
  return {
    ...home,
    ...travel,
    onDay(day: number) {
      days = day;
    },
    prune(request: PruneRequest = {}, retention?: object) {
      const settings = () => ({ config: configSchema.parse({ retention }) });
      return prune({ ...base, settings } as unknown as AppContext, request);
    },
    lost: async (runId: string) => (await showRun(travel.app, runId)).pruned,
    /** Enters an analysis and leaves it at its start. */
    begin: (runId: string, asOf: string) =>
      createRun(home.ports, {
        ...ANALYSIS,
        runId,
        asOf,
        order: null,
        path: '',
        prompts: {},
        config: configSchema.parse(home.config),
      }),
  };
}

describe.each(['SQLite', 'PostgreSQL'])('on %s', (engine) => {
  async function on<Home extends Parameters<typeof pruning>[0]>(open: () => Promise<Home>) {
    if (engine === 'PostgreSQL') vi.stubEnv('DATABASE_URL', await postgres.database());
    return pruning(await open().finally(() => vi.unstubAllEnvs()));
  }
  const plain = () => on(() => trading({ AAA: RISING }));

  test('each part goes at its age, a run that traded stays for years, and the record still adds up', async () => {
    const { run, prune, onDay, lost, ports, app, replay } = await plain();
    const traded = await run(MON, { runId: 'traded' });
    await run(TUE, { runId: 'looked', ...ANALYSIS });
    const [holdings, { events }] = [await holdingsOf(ports), await auditOf(ports)];

    onDay(89);
    expect(await prune()).toMatchObject({ runs: 0, bytes: 0 });
    onDay(91);
    const foreseen = await prune({ dryRun: true });
    expect([await lost('looked'), (await auditOf(ports)).events]).toEqual([undefined, events]);
    expect(await prune()).toEqual({ ...foreseen, dryRun: false });
    expect(foreseen.removed).toMatchObject({ snapshots: { count: 1 }, checkpoints: { count: 0 } });
    expect(await lost('looked')).toEqual(['snapshots', 'transcripts']);
    expect((await checkpointAt(app, 'looked', 1)).node).toBe('data_quality_gate');

    onDay(366);
    await prune();
    expect([await lost('looked'), await lost('traded')]).toEqual([
      ['checkpoints', 'snapshots', 'transcripts'],
      undefined,
    ]);
    expect((await analysisOf(app, 'looked')).views[0]?.reason).toMatch(/pruned/);
    expect(await replay('traded')).toMatchObject({ ok: true });

    const { equity } = latest(await loadRun(ports, 'traded')).working.book ?? {};
    const { bytes } = await prune({ compact: true }, { tradedDays: 365 });
    const { decisions, orders, outcome } = traded;
    expect(await showRun(app, 'traded')).toMatchObject({ decisions, orders, outcome, signals: [], nodes: [] });
    expect(latest(await loadRun(ports, 'traded')).working.book).toMatchObject({ equity });
    expect((await eventsOf(app, 'traded')).at(-1)?.event_type).toBe('RUN_PRUNED');
    const [last] = await ports.store.events.after((await ports.store.events.lastSeq()) - 1, { limit: 1 });
    expect(last?.event).toMatchObject({ event_type: 'PRUNED', payload: { runs: 1, bytes } });
    expect(await holdingsOf(ports)).toEqual(holdings);
    expect(await prune(ALL)).toMatchObject({ runs: 0, bytes: 0 });

    expect(await run(TUE, { runId: 'next' })).toMatchObject({ status: 'succeeded' });
    expect(await auditOf(ports)).toMatchObject({ ok: true, accounts: 1 });
  });

  test('what a kept run shares stays, and a fork keeps the run that it comes from', async () => {
    const { analyze, prune, onDay, lost, app, fork, replay, ports } = await on(() => team());
    await analyze({}, { runId: 'old' });
    await analyze({}, { runId: 'forked' });
    const { usage } = await showRun(app, 'old');
    onDay(50);
    await fork('forked', 'ensemble_voter');
    onDay(100);
    expect(await prune()).toMatchObject({ runs: 1, removed: { snapshots: { count: 0 } } });
    expect([await lost('old'), await lost('forked')]).toEqual([['snapshots', 'transcripts'], undefined]);
    for (const id of ['forked', 'forked-fork-1']) expect(await replay(id)).toMatchObject({ ok: true });

    const [call] = await ports.store.modelCalls.ofRun('old');
    expect((await prune(ALL)).removed.snapshots.count).toBe(1);
    for (const hash of [call?.system, call?.prompt, call?.ending?.reply])
      await expect(ports.store.texts.get(String(hash))).rejects.toThrow(/missing/);
    expect((await showRun(app, 'old')).usage).toEqual(usage);
    expect(toMarkdown(composeReport(await runFacts(app, 'old')))).toMatch(/snapshots and transcripts were pruned/);
    expect((await batchesAfter(ports.store, 0, 'old')).flatMap(({ items }) => items).length).toBeGreaterThan(0);
    const needy = [() => fork('old'), () => replay('forked-fork-1'), () => runExchanges(app, 'old')];
    for (const ask of needy) await expect(ask()).rejects.toThrow(/of run .* were pruned/);
  });

  test('a snapshot that a live run has put and not yet named stays until that run has ended', async () => {
    const { run, begin, prune, ports, replay, lost, onDay } = await plain();
    await run(MON, { runId: 'old', ...ANALYSIS });
    await begin('live', MON);
    const { snapshots } = ports.store;
    const put = snapshots.put;
    vi.spyOn(snapshots, 'put').mockImplementationOnce(async (snapshot) => {
      const hash = await put(snapshot);
      expect(await prune(ALL)).toMatchObject({ runs: 1, heldBy: 'live', removed: { snapshots: { count: 0 } } });
      return hash;
    });
    await runStage(ports, 'live', 'data_quality_gate');
    onDay(9999);
    expect(await prune(ALL)).toMatchObject({ runs: 0, bytes: 0 });
    await hostPlainly(ports, { runId: 'live', kind: 'analyze' });
    expect([await lost('live'), (await replay('live')).ok]).toEqual([undefined, true]);
    expect((await prune(ALL)).removed.snapshots.count).toBe(1);
  });

  test('a prune that is cut short leaves every run explained, and the next one finishes it', async () => {
    const { run, prune, lost, ports } = await plain();
    await run(MON, { runId: 'first', ...ANALYSIS });
    await run(TUE, { runId: 'second', ...ANALYSIS });
    const { removed } = await prune({ ...ALL, dryRun: true });
    // The policy is read for each thread, so this fails once the first has been cut.
    const policy = retentionSchema.parse({ checkpointDays: 0 });
    const reads = vi.fn().mockReturnValueOnce(policy).mockReturnValueOnce(policy);
    reads.mockImplementation(() => failInvariant('cut short'));
    const order = Object.defineProperty({ nowMs: Date.now(), caches: [], dryRun: false }, 'policy', { get: reads });
    await expect(ports.store.pruner?.prune(order as never)).rejects.toThrow('cut short');
    expect([await lost('first'), await lost('second')]).toEqual([
      ['checkpoints', 'snapshots', 'transcripts'],
      undefined,
    ]);
    expect(await prune(ALL)).toMatchObject({ runs: 1, removed: { snapshots: removed.snapshots } });
    expect(await auditOf(ports)).toMatchObject({ ok: true });
  });

  test('a fork that meets a prune either keeps its run or says that it was pruned', async () => {
    const { run, prune, fork, replay, lost, ports } = await plain();
    const { runs } = ports.store;
    const create = runs.create;
    await run(MON, { runId: 'spared', ...ANALYSIS });
    vi.spyOn(runs, 'create').mockImplementationOnce((...args) => create(...args).finally(() => prune(ALL)));
    expect(await fork('spared')).toMatchObject({ status: 'succeeded' });
    expect([await lost('spared'), (await replay('spared-fork-1')).ok]).toEqual([undefined, true]);

    await run(TUE, { runId: 'gone', ...ANALYSIS });
    vi.spyOn(runs, 'create').mockImplementationOnce((...args) => prune(ALL).then(() => create(...args)));
    expect(await fork('gone')).toMatchObject({
      status: 'failed',
      errors: [{ message: expect.stringMatching(/were pruned/) }],
    });
  });

  test('a run whose order is unknown is kept at any age, and the store is not locked to compact it', async () => {
    const { buy, wrapBroker, prune, onDay, orders, ports } = await plain();
    const lose = () => Promise.reject(new Error('connection reset'));
    wrapBroker(() => ({ submit: lose, find: lose }));
    await expect(buy(MON, 'AAA', 5, { runId: 'lost' })).rejects.toThrow(/did not answer/);
    await endRun(ports, (await loadRun(ports, 'lost')).run, { outcome: null });
    expect((await orders()).map(({ status }) => status)).toEqual(['unknown']);
    onDay(9999);
    expect(await prune(ALL)).toMatchObject({ runs: 0, bytes: 0 });
    await expect(prune({ compact: true })).rejects.toThrow(/Let every order end/);
  });

  test('caches go only when asked, and headlines and other documents never', async () => {
    const { prune, ports } = await plain();
    const { documents } = ports.store;
    const gone = [
      ...Array.from({ length: 250 }, (_, n) => `backtest-answer/${n}`),
      'live:f0:bars:A',
      'live:f0:filings:A',
    ];
    const kept = ['live:f0:news:A', 'schedules'];
    await documents.transact(async ({ set }) => {
      for (const key of [...gone, ...kept]) await set(key, { é: 1 });
    });
    expect(await prune(ALL)).toMatchObject({ bytes: 0 });
    expect((await prune({ caches: true })).removed.caches).toEqual({ count: 252, bytes: 252 * 8 });
    const left = await Promise.all([...gone, ...kept].map(async (key) => ((await documents.get(key)) ? [key] : [])));
    expect(left.flat()).toEqual(kept);
  });
});

test('compacting gives the space back to the disk', async () => {
  const { run, prune, folder } = pruning(await trading({ AAA: RISING, BBB: RISING, CCC: RISING }));
  await run(THU);
  const size = () => statSync(join(folder, 'home/bullpen.db')).size;
  await prune({ compact: true });
  const before = size();
  const { bytes } = await prune({ ...ALL, compact: true });
  expect(before - size()).toBeGreaterThan(bytes / 2);
});

test('a retention policy is no part of the strategy version', () => {
  const versionOf = (config: object) => strategyVersion({ config: configSchema.parse(config), prompts: {} });
  expect(versionOf({ retention: { snapshotDays: 1 } })).toBe(versionOf({}));
});
