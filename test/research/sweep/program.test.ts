import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { sweepSchema } from '../../../src/domain/sweep.js';
import { openStore } from '../../../src/platform/store/index.js';
import { until, workspace } from '../../support/cli.js';
import { startModelServer } from '../../support/model-server.js';
import { DATES, filesOf, randomMarket } from './markets.js';

const CONFIG = 'data: { path: market }\nstrategy: { use: momentum, params: { lookback: 60, skip: 0 } }';
const MARKET = randomMarket(7, 8, { days: 520 });
const FILES = { ...filesOf(MARKET), 'bullpen.yml': CONFIG };
const RANGE = ['--from', '2021-06-01'];
const SWEEP = ['sweep', ...RANGE, '--vary', 'strategy.params.top=1..2', '--vary', 'exits.stopLoss=null,0.05'];

test('each trial equals the same backtest run alone, on one core and on two', async () => {
  const [one, two] = [workspace(FILES), workspace(FILES)];
  const [alone, together] = [await one.json(...SWEEP, '--jobs', '1'), await two.json(...SWEEP, '--jobs', '2')];
  expect(sweepSchema.parse(together).trials).toEqual(alone.trials);
  expect(new Set(alone.trials.map(({ strategy }) => strategy.totalReturn)).size).toBe(4);
  for (const { settings, strategy } of alone.trials) {
    const set = Object.entries(settings).map((entry) => `${entry[0]}=${entry[1]}`);
    expect((await one.json('backtest', ...RANGE, '--set', ...set)).strategy).toEqual(strategy);
  }
  // Those four were the trials again. Another setting is another try.
  await one.json('backtest', ...RANGE, '--set', 'strategy.params.top=7');
  expect(await one.json(...SWEEP)).toMatchObject({ tries: 5, reused: 4 });
}, 240_000);

test('an interrupted sweep goes on from its saved trials, unless the data has changed', async () => {
  const user = workspace(FILES);
  const sweep = ['sweep', ...RANGE, '--vary', 'strategy.params.lookback=20..49'];
  await user.json('backtest', ...RANGE);
  const store = await openStore(join(user.home, 'bullpen.db'));
  onTestFinished(() => store.close());
  const policy = { snapshotDays: null, transcriptDays: null, checkpointDays: null, tradedDays: null };
  const saved = async () =>
    (await store.pruner.prune({ policy, nowMs: 0, caches: ['sweep-trial/%'], dryRun: true })).removed.caches.count;
  const { child, done } = user.start(...sweep, '--jobs', '1');
  await until(async () => (await saved()) >= 2);
  child.kill('SIGINT');
  expect((await done).status).toBe(130);
  const kept = await saved();
  expect(kept).toBeLessThan(30);
  expect(await user.json(...sweep)).toMatchObject({ reused: kept, trials: { length: 30 } });

  const file = join(user.cwd, 'market/bars/S0.csv');
  writeFileSync(file, readFileSync(file, 'utf8').replace('100000000', '100000001'));
  expect((await user.json('sweep', ...RANGE, '--vary', 'strategy.params.lookback=20,21')).reused).toBe(0);
}, 240_000);

test('changing the data after a date changes no earlier walk-forward pick', async () => {
  const [cut, other] = [380, randomMarket(8, 8, { days: 520, edge: 0.004 })];
  const spliced = (own: number[], others: number[]) => [...own.slice(0, cut), ...others.slice(cut)];
  const changed = {
    market: spliced(MARKET.market, other.market),
    stocks: MARKET.stocks.map((own, at) => spliced(own, other.stocks[at])),
  };
  const sweep = ['sweep', ...RANGE, '--vary', 'strategy.params.top=1..4', 'strategy.params.lookback=20,60'];
  const picks = async (files) => (await workspace({ ...FILES, ...files }).json(...sweep)).walkForward.periods;
  const [before, after] = [await picks({}), await picks(filesOf(changed))];
  const earlier = (periods) => periods.filter(({ from }) => from <= DATES[cut]).map(({ settings }) => settings);
  expect(earlier(before).length).toBeGreaterThan(2);
  expect(earlier(after)).toEqual(earlier(before));
  expect(after).not.toEqual(before);
});

test('results are saved with what was tested, listed, and compared', async () => {
  const { json, run, cwd } = workspace(FILES);
  const first = await json('backtest', ...RANGE, '--name', 'plain');
  const second = await json('backtest', ...RANGE, '--set', 'strategy.use=trend', 'strategy.params.average=50');
  expect(first).toMatchObject({
    name: 'plain',
    symbols: { length: 8 },
    settings: { strategy: { params: { top: 10 } } },
  });
  expect(second.settings.strategy.params).toEqual({ average: 50 });
  expect([second.dataHash === first.dataHash, second.strategyVersion === first.strategyVersion]).toEqual([true, false]);
  expect((await json('backtests')).backtests.map(({ id, tested }) => [id, tested])).toEqual([
    [second.id, 'trend, average=50, 8 symbols'],
    [first.id, 'momentum, 8 symbols'],
  ]);
  const { differences } = await json('compare', 'plain', second.id);
  expect(differences).toContainEqual({ key: 'strategy.use', values: ['momentum', 'trend'] });
  expect(differences.map(({ key }) => key)).not.toContain('from');
  expect(await json('backtests', first.id, '--out', 'again.html')).toEqual(first);
  expect(readFileSync(join(cwd, 'again.html'), 'utf8')).toContain('momentum wants');
  expect((await run('compare', 'plain', 'absent')).stderr).toContain('There is no backtest "absent"');
});

test('with dates in the universe, a symbol is bought only while it is a member', async () => {
  const rows = [
    'S0,2000-01-03,2021-09-01',
    'S0,2022-06-01,',
    'S1,2022-01-03,',
    'S2,,',
    'GONE,2010-01-04,',
    'OLD,2001-01-02,2005-01-03',
  ];
  const { json } = workspace({ ...FILES, 'market/universe.csv': `ticker,start_date,end_date\n${rows.join('\n')}\n` });
  const isMember = ({ symbol, date }) =>
    symbol === 'S2' || (symbol === 'S1' ? date >= '2022-01-03' : date < '2021-09-01' || date >= '2022-06-01');
  const fixed = ['--set', 'strategy.use=allocation', 'strategy.params.weights={S0: 0.4, S1: 0.4}'];
  for (const set of [[], fixed, ['--set', 'strategy.use=team', 'watchlist=[S0, S1]']]) {
    const { trades, members, warnings } = await json('backtest', ...RANGE, ...set);
    const buys = trades.filter(({ side }) => side === 'buy');
    expect(buys.filter((buy) => !isMember(buy))).toEqual([]);
    expect(buys.map(({ symbol }) => symbol)).toEqual(expect.arrayContaining(['S0', 'S1']));
    expect(members).toEqual({ count: 4, unpriced: ['GONE'] });
    expect(warnings[0]).toContain('1 of 4 members had no prices');
  }
});

test('with models, a sweep estimates the calls of all trials before it makes one', async () => {
  const server = await startModelServer();
  onTestFinished(() => server.close());
  const config = { data: { path: 'market' }, models: { default: server.spec() }, agents: { profile: 'lean' } };
  const { json, run } = workspace({ ...FILES, 'bullpen.yml': JSON.stringify(config) });
  const days = ['--from', '2021-06-01', '--to', '2021-06-03', '--symbols', 'S0'];
  const sweep = ['sweep', ...days, '--vary', 'vote.buyAbove=0.2,0.4'];
  const [one, both] = [await json('backtest', ...days, '--estimate'), await json(...sweep, '--estimate')];
  expect([both.calls, server.calls.length]).toEqual([2 * one.calls, 0]);
  expect((await run(...sweep)).stderr).toContain(`Estimate: ${both.calls} model calls`);
  expect(server.calls.length).toBeGreaterThan(0);
});
