import { expect, test } from 'vitest';
import type { AppContext } from '../../src/app/context.js';
import { portfolio } from '../../src/app/portfolio/view.js';
import { loadRun } from '../../src/app/runs/journal.js';
import { startRun } from '../../src/app/runs/start-command.js';
import { diffStrategies, listStrategies } from '../../src/app/strategies/list.js';
import { promote, rollback, startCanary, startShadow } from '../../src/app/strategies/release.js';
import { enterTrials } from '../../src/app/strategies/trials.js';
import { dec, sum } from '../../src/domain/money.js';
import { profitOf } from '../../src/domain/portfolio/account.js';
import { breachOf, compareTrial, profitBy } from '../../src/domain/strategies/comparison.js';
import { loadConfig } from '../../src/platform/config/load.js';
import { auditOf, MON, rulesOf, THU, TUE, trading, WED } from '../runs/fixtures.js';
import type { Path } from '../support/market.js';

const RISING = { drift: 0.003 };
const CANARYS = ['C1', 'C2', 'C3', 'C4'];

/** An account that bought OLD on Monday, and a second config file that differs in one key. */
async function released(paths: Record<string, Path> = {}, more: object = {}) {
  const t = await trading({ OLD: RISING, ...Object.fromEntries(CANARYS.map((symbol) => [symbol, RISING])), ...paths });
  const configure = (file: string, settings: object) =>
    t.write(file, JSON.stringify({ ...t.config, ...more, ...settings }));
  configure('bullpen.yml', {});
  configure('new.yml', { vote: { buyAbove: 0.15 } });
  const app = {
    ports: t.ports,
    selection: { cwd: t.folder },
    settings: (_, file) => loadConfig({ cwd: t.folder, file }),
    hasConfigFile: () => true,
    joinRedis: async () => {},
  } as AppContext;
  await t.buy(MON, 'OLD', 50);
  /** Enters the day's runs as the desk and the first activity do, and gives the function that carries each out. */
  async function open(asOf: string, id?: string) {
    const { runId } = await startRun(app, { kind: 'run', asOf, id });
    const trials = await enterTrials(t.ports, (await loadRun(t.ports, runId)).run);
    return [runId, ...trials].map((one) => (person?: () => Promise<'approve'>) => t.run(asOf, { runId: one, person }));
  }
  const day = async (asOf: string, id?: string) => Promise.all((await open(asOf, id)).map((run) => run()));
  const account = async () => (await t.ports.store.ledger.accounts()).find(({ project }) => project === 'demo');
  const roles = async () => Object.fromEntries((await listStrategies(app)).versions.map((one) => [one.role, one]));
  return { ...t, app, configure, open, day, account, roles };
}

test('a canary never passes its budget under concurrent runs, and each version keeps to its own symbols', async () => {
  const t = await released({ FREE: RISING });
  await startCanary(t.app, { name: 'new.yml', budget: 0.25, symbols: [...CANARYS, 'OLD'] }, 'Ann');
  const views = (await Promise.all([1, 2, 3, 4, 5].map((n) => t.day(TUE, `run-${n}`)))).flat();
  const { canary, stable } = await t.roles();
  const claimed = (await t.orders()).filter(({ claimedAtMs }) => claimedAtMs !== null);
  const of = (version: string) => claimed.filter(({ strategyVersion }) => strategyVersion === version);
  const spent = sum(of(canary.version).map(({ limitPrice, quantity }) => dec(limitPrice).times(quantity)));
  const budget = dec((await portfolio(t.app)).equity).times(0.25);
  expect(spent.div(budget).toNumber()).toBeGreaterThan(0.95);
  const base = (await t.ports.store.runs.load('run-1-canary'))?.steps.find(({ update }) => update.book)?.update.book
    ?.base;
  expect(spent.lte(dec(base).times(0.25))).toBe(true);
  expect(views.flatMap(({ decisions }) => decisions.flatMap(rulesOf))).toContain('canary-budget');
  expect(CANARYS).toEqual(expect.arrayContaining(canary.positions));
  expect(stable.positions.sort()).toEqual(['FREE', 'OLD']);
});

test('one rollback hands the positions over, keeps each version its own profit, and stops a plan in flight', async () => {
  const t = await released();
  t.configure('new.yml', { approval: { mode: 'always' } });
  await startCanary(t.app, { name: 'new.yml', budget: 0.25, symbols: ['C1', 'C2'] }, 'Ann');
  t.configure('bullpen.yml', { risk: { restricted: ['C2'] } });
  await t.day(TUE);
  t.configure('bullpen.yml', {});
  const [stableRun, canaryRun] = await t.open(WED);
  await stableRun();
  const { canary, stable } = await t.roles();
  expect(canary.positions).toEqual(['C1']);

  const stopped = await canaryRun(() => rollback(t.app, 'Ann', 'a drill').then(() => 'approve'));
  expect(stopped.orders.map((order) => [order.symbol, order.status, rulesOf(order)])).toEqual([
    ['C2', 'denied', ['version-owner']],
  ]);
  const after = await listStrategies(t.app);
  expect(after.trials).toEqual([]);
  expect(after.versions).toMatchObject([
    { role: 'stable', profit: stable.profit, positions: expect.arrayContaining(['C1', 'OLD']) },
    { role: null, profit: canary.profit, positions: [] },
  ]);
  expect(await t.day(THU)).toHaveLength(1);
  const account = await t.account();
  expect(sum(after.versions.map(({ version }) => profitBy(account, version))).toString()).toBe(
    profitOf(account).toString(),
  );
  expect(await auditOf(t.ports)).toMatchObject({ ok: true });
});

test('a canary past its drawdown rolls back by itself before it buys again', async () => {
  const t = await released({ C1: { ...RISING, days: { [WED]: { close: 158 } } } }, { canary: { maxDrawdown: 0.02 } });
  await startCanary(t.app, { name: 'new.yml', symbols: ['C1'] }, 'Ann');
  await t.day(TUE);
  const [, canary] = await t.day(WED);
  expect(canary.errors).toEqual([
    { code: 'canary_rolled_back', message: expect.stringContaining('canary.maxDrawdown') },
  ]);
  expect((await t.account()).release.canary).toBeNull();
  expect((await t.roles()).stable.positions).toContain('C1');
});

test('a shadow trades an account of its own, asks nobody, and is compared with the stable version', async () => {
  const t = await released();
  t.configure('new.yml', { approval: { mode: 'always' }, exits: { takeProfit: 0.5 } });
  await startShadow(t.app, 'new.yml', 'Ann');
  const [stable, shadow] = await t.day(TUE);
  expect(shadow).toMatchObject({ role: 'shadow', outcome: 'executed', answer: { by: 'shadow' } });
  expect(shadow.account).not.toBe(stable.account);
  await t.day(WED);
  expect((await portfolio(t.app)).account).toBe(stable.account);
  const [trial] = (await listStrategies(t.app)).trials;
  expect(trial).toMatchObject({ role: 'shadow', days: 2, drift: 0, trial: { fills: shadow.orders.length } });
  expect(trial.trial.return).not.toBe(0);
});

test('a pinned version ignores edits of the file until they are promoted, and a rollback returns to it', async () => {
  const t = await released();
  t.configure('bullpen.yml', { scanner: { top: 1 } });
  const { from, to, changes } = await diffStrategies(t.app, []);
  expect(changes).toEqual([{ path: 'scanner.top', change: 'changed', before: 5, after: 1 }]);
  const { trials } = await startCanary(t.app, {}, 'Ann');
  expect(trials[0].scope).toMatchObject({ budget: 0.05, symbols: [expect.any(String)] });
  const versionsOn = async (asOf: string) => (await t.day(asOf)).map(({ strategyVersion }) => strategyVersion);
  expect(await versionsOn(TUE)).toEqual([from, to]);
  await promote(t.app, undefined, 'Ann');
  expect(await versionsOn(WED)).toEqual([to]);
  expect((await t.roles()).stable.positions).toContain('OLD');
  await rollback(t.app, 'Ann', 'too few picks');
  const { events } = t.ports.store;
  const [{ event }] = await events.after((await events.lastSeq()) - 1, { limit: 1 });
  expect(event).toMatchObject({ event_type: 'STRATEGY_ROLLED_BACK', payload: { by: 'Ann', reason: 'too few picks' } });
  expect(await versionsOn(THU)).toEqual([from]);
  await expect(rollback(t.app, 'Ann')).rejects.toThrow('no canary, shadow or earlier version');
});

test.each([
  [{}, 'is the stable one'],
  [{ name: 'new.yml', budget: 0.2 }, '1% to 5%'],
  [{ name: 'new.yml', symbols: ['NOPE'] }, 'not in the universe'],
  [{ name: 'new.yml', sectors: ['Nope'] }, 'not in the universe'],
  [{ name: 'abcdef' }, 'names no version'],
  [{ name: 'absent.yml' }, 'does not exist'],
])('the canary %j is refused, and nothing is pinned', async (request, cause) => {
  const t = await released();
  await expect(startCanary(t.app, request, 'Ann')).rejects.toThrow(cause);
  expect((await listStrategies(t.app)).pinned).toBe(false);
});

test('each threshold is passed on its own, and slippage and drift only on enough evidence', () => {
  const limits = { maxDrawdown: 0.1, maxLag: 0.1, maxSlippageBps: 100, maxDrift: 0.5 };
  const mark = (profit: number, score = 0, count = 1) => ({
    profit: String(profit),
    capital: '100',
    scores: Object.fromEntries(
      CANARYS.concat('C5')
        .slice(0, count)
        .map((symbol) => [symbol, score]),
    ),
  });
  const fill = { side: 'buy', filledQuantity: 1, referencePrice: '100', filledValue: '102', fees: '0' };
  const judged = (stable: object, trial: object, fills = 0) => {
    const days = { [MON]: { stable: mark(0, 0, 0), trial: mark(0, 0, 0) }, [TUE]: { stable, trial } };
    return breachOf(compareTrial(days, { stable: [], trial: Array(fills).fill(fill) }), limits)?.match(
      /canary\.(\w+)/,
    )?.[1];
  };
  expect([judged(mark(-9), mark(-9)), judged(mark(-11), mark(-11))]).toEqual([undefined, 'maxDrawdown']);
  expect([judged(mark(9), mark(0)), judged(mark(11), mark(0))]).toEqual([undefined, 'maxLag']);
  expect([4, 5].map((fills) => judged(mark(0), mark(0), fills))).toEqual([undefined, 'maxSlippageBps']);
  expect([4, 5].map((count) => judged(mark(0, 0, count), mark(0, 0.6, count)))).toEqual([undefined, 'maxDrift']);
});
