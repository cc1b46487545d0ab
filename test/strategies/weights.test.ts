import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { marketOf } from '../../src/domain/markets/index.js';
import { nextRebalance } from '../../src/domain/strategies/weights.js';
import { loadConfig } from '../../src/platform/config/load.js';
import { workspace } from '../support/cli.js';
import { marketFiles } from '../support/market.js';
import { scratch } from '../support/scratch.js';
import { hasSharedData, SHARED_DATA, sharedRows } from '../support/shared.js';

const MARKET = marketFiles({ AAA: { drift: 0.002 }, BBB: { start: 40 }, CCC: { start: 700 } });
const SPLIT = { use: 'allocation', params: { weights: { AAA: 0.6, BBB: 0.4 } } };
const configOf = (strategy: object, more = {}) => JSON.stringify({ data: { path: 'market' }, strategy, ...more });
const userWith = (strategy: object, more = {}, files = {}) =>
  workspace({ ...MARKET, 'bullpen.yml': configOf(strategy, more), ...files });
const RANGE = ['--from', '2025-01-15', '--to', '2025-04-15'];
const file = (body: string) => ({
  'mine.js': `export default { name: 'mine', history: 5, weights({ date, closes }) { ${body} } };`,
});
const OWN = { use: './mine.js' };

test('an allocation is fully invested, and trades only at its rebalances and just after them', async () => {
  const { strategy, trades, rebalances } = await userWith(SPLIT).json('backtest', ...RANGE, '--deposit', '5000');
  expect(rebalances.map(({ date }) => date)).toEqual(['2025-01-15', '2025-01-31', '2025-02-28', '2025-03-31']);
  expect(strategy.exposure).toBeGreaterThan(0.93);
  const allowed = ['01-16', '01-17', '01-21', '02-03', '02-04', '03-03', '03-04', '04-01', '04-02'];
  expect(trades.filter(({ date }) => !allowed.includes(date.slice(5)))).toEqual([]);
  // February's deposit came after January's rebalance, and waits for the next.
  const bought = (month: string) =>
    trades.reduce(
      (sum, one) => sum + (one.date.startsWith(month) ? (one.side === 'buy' ? 1 : -1) * one.price * one.quantity : 0),
      0,
    );
  expect(bought('2025-02')).toBeLessThan(300);
  expect(bought('2025-03')).toBeGreaterThan(4700);
});

test("a rotation pays for its buys with the same open's sales, and never overdraws when they bring in less", async () => {
  const crash = marketFiles({ AAA: { days: { '2025-02-03': { open: 80, close: 80 } } }, BBB: {} });
  const user = userWith(OWN, {}, { ...crash, ...file("return date < '2025-01-31' ? { AAA: 1 } : { BBB: 1 };") });
  const { trades, curve } = await user.json('backtest', ...RANGE, '--check-lookahead');
  expect(trades.filter(({ date }) => date >= '2025-02')).toMatchObject([
    { date: '2025-02-03', symbol: 'AAA', side: 'sell' },
    { date: '2025-02-03', symbol: 'BBB', side: 'buy' },
  ]);
  expect(Math.min(...curve.map(({ cash }) => Number(cash)))).toBeGreaterThanOrEqual(0);
  expect(Number(curve.at(-1).cash)).toBeLessThan(200);
});

test('with fractions $500 holds a share that costs more, through a split, and the books add up', async () => {
  const files = {
    ...marketFiles({ AAA: {}, CCC: { start: 700, days: { '2025-01-22': { open: 700 / 3, close: 700 / 3 } } } }),
    'market/splits.csv': 'symbol,execution_date,split_from,split_to\nCCC,2025-01-22,1,3\n',
  };
  const user = userWith(
    { use: 'allocation', params: { weights: { CCC: 0.7, AAA: 0.3 } } },
    { broker: { cash: 500, fractional: true } },
    files,
  );
  await user.json('up', '--detach');
  for (const day of ['15', '16', '17', '23']) await user.json('run', '--as-of', `2025-01-${day}`);
  const { positions, cash, attention, nextRebalance } = await user.json('portfolio');
  expect(positions).toMatchObject([
    { symbol: 'AAA', targetWeight: 0.3 },
    { symbol: 'CCC', quantity: 1.5, targetWeight: 0.7 },
  ]);
  expect([Number(cash) < 2, attention, nextRebalance]).toEqual([true, [], '2025-01-31']);
  expect(await user.json('audit')).toMatchObject({ ok: true });
  expect((await user.json('replay', 'demo-us-2025-01-16')).exit).toBe(0);
  const forked = await user.run('fork', 'demo-us-2025-01-15', '--set', 'strategy.params.weights.CCC=0.35');
  expect([forked.status, forked.stdout]).toEqual([0, expect.stringContaining('0.25')]);
});

test('three month-ends through Temporal give the orders of the backtest', async () => {
  const user = userWith(OWN, {}, file('return Number(date.slice(5, 7)) % 2 ? { AAA: 0.5, CCC: 0.5 } : { BBB: 1 };'));
  await user.json('up', '--detach');
  const days = ['01-31', '02-03', '02-04', '02-28', '03-03', '03-04', '03-31', '04-01', '04-02'];
  const orders = [];
  for (const day of days) orders.push(...(await user.json('run', '--as-of', `2025-${day}`)).orders);
  const { trades } = await user.json('backtest', '--from', '2025-01-31', '--to', '2025-04-15');
  expect(trades.length).toBeGreaterThan(7);
  expect(orders.map((one) => [one.session, one.symbol, one.side, one.filledQuantity, one.averagePrice])).toEqual(
    trades.map(({ date, symbol, side, quantity, price }) => [date, symbol, side, quantity, price]),
  );
});

test('a rejected rebalance is not finished by the next run', async () => {
  const user = userWith(SPLIT, { approval: { mode: 'always' } });
  await user.json('up', '--detach');
  await user.json('run', '--as-of', '2025-01-15', '--no-wait');
  await user.json('reject', 'demo-us-2025-01-15');
  expect(await user.json('run', '--as-of', '2025-01-16', '--no-wait')).toMatchObject({ outcome: 'held' });
});

test.each([
  ["throw new Error('oops');", 'oops'],
  ['for (;;);', 'without a pause'],
  ['return { AAA: 0.7, BBB: 0.7 };', 'add up to 1.4'],
  ['return { AAA: NaN };', 'the weight of "AAA"'],
  ['return Promise.resolve({});', 'no promise'],
  ["return { AAA: closes('NOPE').length };", 'NOPE is not in the universe'],
])('a strategy that does %s trades nothing and says why', async (body, words) => {
  const { status, stderr } = await userWith(OWN, {}, file(body)).run('backtest', ...RANGE);
  expect([status, stderr]).toEqual([2, expect.stringContaining(words)]);
});

test('a strategy that fails keeps the holdings, and is on the attention list', async () => {
  const user = userWith(OWN, {}, file("if (date > '2025-01-20') throw new Error('oops'); return { AAA: 1 };"));
  await user.json('run', '--as-of', '2025-01-15');
  expect(await user.json('run', '--as-of', '2025-01-31')).toMatchObject({
    orders: [],
    errors: [{ code: 'strategy_failed' }],
  });
  expect(await user.json('portfolio')).toMatchObject({
    positions: [{ symbol: 'AAA' }],
    attention: [{ code: 'rebalance-overdue' }],
  });
});

test('a fault in the data holds a rebalance up, and sells nothing', async () => {
  const files = marketFiles({ AAA: { drift: 0.004 }, BBB: { days: { '2025-01-31': null, '2025-02-03': null } } });
  const { trades, rebalances } = await userWith(SPLIT, {}, files).json('backtest', ...RANGE);
  expect(rebalances[1].date).toBe('2025-01-31');
  expect(trades.find(({ date }) => date > '2025-01-31')).toMatchObject({
    date: '2025-02-05',
    symbol: 'AAA',
    side: 'sell',
  });
});

test('a limit that the user sets applies, and the backtest says so', async () => {
  const user = userWith({ use: 'momentum', params: { top: 1, lookback: 30 } }, { risk: { maxPosition: 0.5 } });
  const { strategy, limits, warnings } = await user.json('backtest', ...RANGE);
  expect(strategy.exposure).toBeLessThan(0.56);
  expect(limits.map(({ rule }) => rule)).toContain('position-cap');
  expect(warnings).toContainEqual(expect.stringContaining('position-cap cut'));
});

test.each([
  [{ ...SPLIT }, { risk: { maxPosition: 0.5 } }, 'give AAA 0.6, and risk.maxPosition is 0.5'],
  [{ use: 'allocation', params: { weights: { AAA: 0.6, BBB: 0.6 } } }, {}, 'over 1'],
  [{ use: 'momentum', params: { tpo: 3 } }, {}, 'tpo'],
  [{ use: 'momentun' }, {}, 'expected team, allocation'],
  [{ ...SPLIT, review: 'veto' }, {}, 'only a model can veto'],
])('%j with %j is refused at once', (strategy, more, words) => {
  expect(() => loadConfig({ cwd: scratch({ 'bullpen.yml': configOf(strategy, more) }) })).toThrow(words);
});

test('with review: advise the analysts study what is traded, and change nothing', async () => {
  const { signals, orders } = await userWith({ ...SPLIT, review: 'advise' }).json('run', '--as-of', '2025-01-15');
  expect(new Set(signals.map(({ symbol }) => symbol))).toEqual(new Set(['AAA', 'BBB']));
  expect(orders).toHaveLength(2);
});

test.each(['allocation', 'momentum', 'trend', 'mine.mjs'])(
  'init --strategy %s writes a config that trades',
  async (use) => {
    const user = workspace();
    await user.json('strategy', 'new', 'mine.mjs');
    await user.json('init', '--strategy', use);
    expect(readFileSync(join(user.cwd, 'bullpen.yml'), 'utf8')).not.toMatch(/^risk:/m);
    expect((await user.json('backtest')).trades.length).toBeGreaterThan(1);
  },
);

test.each([
  ['weekly', '2025-04-14', '2025-04-17'],
  ['monthly', '2025-05-01', '2025-05-30'],
  ['quarterly', '2025-03-31', '2025-06-30'],
  ['yearly', '2025-03-31', '2025-12-31'],
] as const)('the next %s rebalance after %s is on %s', (period, date, next) => {
  expect(nextRebalance(marketOf({ market: 'us', closures: [] }).calendar, date, period)).toBe(next);
});

describe.skipIf(!hasSharedData)('on real bars', () => {
  const backtest = (strategy: object, data: string, more: object, ...range: string[]) =>
    userWith(strategy, more).json('backtest', '--data', join(SHARED_DATA, data), ...range);

  test.each([
    ['sixty_forty', { use: 'allocation', params: { weights: { SPY: 0.6, AGG: 0.4 } } }, 'us_funds', 0.002],
    ['momentum_top_8', { use: 'momentum', params: { top: 8 } }, 'us', 0.006],
  ])('%s meets its reference', async (name, strategy, data, slack) => {
    const [, from, to, , yearly] = sharedRows('reference/portfolios.csv').find(([first]) => first === name);
    const result = await backtest(strategy, data, { broker: { fractional: true } }, '--from', from, '--to', to);
    expect(Math.abs(result.strategy.annualReturn - Number(yearly))).toBeLessThan(slack);
    if (data !== 'us') return;
    const picks = result.rebalances
      .slice(0, -1)
      .map(({ date, weights }) => [date, Object.keys(weights).sort().join(' ')]);
    expect(picks).toEqual(sharedRows('reference/momentum_picks.csv'));
  });

  test('a Korean allocation trades whole shares, and no rule but cash cuts an order', async () => {
    const strategy = { use: 'allocation', params: { weights: { '069500': 0.5, '360750': 0.5 } } };
    const result = await backtest(strategy, 'krx_funds', { market: 'krx' });
    expect(result.strategy.exposure).toBeGreaterThan(0.98);
    expect(result.trades.every(({ quantity }) => Number.isInteger(quantity))).toBe(true);
    expect(result.limits.filter(({ rule }) => rule !== 'cash')).toEqual([]);
  });
});

test('with rest, the team keeps its idle cash in a fund that no cap or stop touches, and still buys', async () => {
  const files = marketFiles({
    AAA: { drift: 0.003 },
    BBB: {},
    CCC: {},
    SPY: { days: { '2025-02-10': { close: 90 } } },
  });
  const user = userWith({ rest: 'spy' }, { risk: { maxDailyLoss: 1 } }, files);
  const { strategy, trades } = await user.json('backtest', ...RANGE);
  expect(strategy.exposure).toBeGreaterThan(0.88);
  expect(new Set(trades.flatMap(({ symbol, purpose }) => (symbol === 'SPY' ? [purpose] : [])))).toEqual(
    new Set(['plan']),
  );
  expect(trades.filter(({ symbol, side }) => symbol === 'AAA' && side === 'buy').length).toBeGreaterThan(0);
});

test('the team skips a buy that a limit has cut to a remnant', async () => {
  const files = marketFiles({ AAA: { drift: 0.003 } });
  const user = userWith({}, { risk: { maxGross: 0.003 } }, files);
  const { orders, decisions } = await user.json('run', '--as-of', '2025-01-15');
  expect([orders, decisions[0].reasons.at(-1).rule]).toEqual([[], 'too-small']);
});

test('a buy that maxOrderValue makes as small still goes', async () => {
  const user = userWith({}, { risk: { maxOrderValue: 0.003 } }, marketFiles({ AAA: { drift: 0.003 } }));
  const { orders } = await user.json('run', '--as-of', '2025-01-15');
  expect(orders).toMatchObject([{ symbol: 'AAA', side: 'buy' }]);
});
