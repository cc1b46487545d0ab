import { expect, test } from 'vitest';
import { timeWeighted } from '../../../src/domain/backtest.js';
import { configSchema } from '../../../src/domain/config.js';
import { seriesOf } from '../../../src/domain/data/series.js';
import { dayOf } from '../../../src/domain/dates.js';
import { moneyWeightedReturn } from '../../../src/domain/portfolio/returns.js';
import { macd, sma } from '../../../src/domain/strategies/analysis/indicators.js';
import { csvLine } from '../../../src/domain/text.js';
import { randomStream } from '../../../src/integrations/sample/names.js';
import { cashReturnsOn, excessOver, metricsOf, skillsOf } from '../../../src/research/backtest/metrics.js';
import { averageRule, follow, macdRule, type Prices, pricesOn } from '../../../src/research/backtest/prices.js';

const DATES = ['2025-03-03', '2025-03-04', '2025-03-05', '2025-03-06'];

function walk(name: string, days: number, drift = 0) {
  const random = randomStream(1, name);
  let level = 100;
  return Array.from({ length: days }, () => (level *= 1 + drift + 0.01 * random.noise()));
}

function prices(bars: [open: number, close: number][], splits = []) {
  const rows = bars.map(([open, close], day) => ({ date: DATES[day], open, high: 0, low: 0, close, volume: 1 }));
  return pricesOn(DATES.map(dayOf), { series: seriesOf(rows), splits }) as Prices;
}

test('an account that never moves has no Sharpe or Sortino ratio', () => {
  expect(metricsOf([5, 5, 5])).toMatchObject({ totalReturn: 0, maxDrawdown: 0, sharpe: null, sortino: null });
});

test('a declared split is no loss, and an undeclared one is named', () => {
  const bars = [100, 100, 25, 30].map((price) => [price, price]);
  expect(prices(bars, [{ date: DATES[2], from: 1, to: 4 }]).closes).toEqual([25, 25, 25, 30]);
  expect(prices(bars).splitLikeJumps).toEqual([{ day: dayOf(DATES[2]), from: 1, to: 4 }]);
});

test('cash earns the rate of the day before, by calendar days, and never less than nothing', () => {
  const rates = [
    { date: '2025-03-06', rate: 0.0365 },
    { date: '2025-03-10', rate: -0.01 },
  ];
  const earned = cashReturnsOn(['2025-03-05', '2025-03-06', '2025-03-07', '2025-03-10', '2025-03-11'], rates);
  expect(earned).toEqual([0, 0.0001, 0.0003, 0].map((value) => expect.closeTo(value, 12)));
});

test('Sharpe and Sortino are over the return of cash, and the other figures are not', () => {
  // The returns are 3% and -1%, so 2% and -2% are left over a cash return of 1%.
  const [plain, over] = [metricsOf([100, 103, 101.97]), metricsOf([100, 103, 101.97], [0.5, 0.01, 0.01])];
  expect(plain.sharpe).toBeCloseTo((0.01 / Math.hypot(0.02, 0.02)) * Math.sqrt(252), 9);
  expect(over).toEqual({ ...plain, sharpe: expect.closeTo(0, 9), sortino: expect.closeTo(0, 9) });
  expect(metricsOf([5, 5, 5], [0.01, 0.03])).toMatchObject({ sharpe: null, sortino: null });
});

test('a deposit is no return, and does not hide a drawdown', () => {
  const values = timeWeighted([{ equity: '100' }, { equity: '1090', deposit: '1000' }, { equity: '981' }]);
  expect(values).toEqual([100, 90, 81].map((value) => expect.closeTo(value, 9)));
});

test('the money-weighted return is a spreadsheet’s XIRR', () => {
  const flows = [
    { date: '2008-01-01', amount: 10_000 },
    { date: '2008-03-01', amount: -2750 },
    { date: '2008-10-30', amount: -4250 },
    { date: '2009-02-15', amount: -3250 },
  ];
  expect(moneyWeightedReturn(flows, { date: '2009-04-01', amount: 2750 })).toBeCloseTo(0.37336253, 7);
  const after = (date: string, amount: number) => moneyWeightedReturn(flows.slice(0, 1), { date, amount });
  expect(after('2008-12-31', 4000)).toBeCloseTo(-0.6, 9);
  expect(after('2008-12-31', 10_000)).toBeCloseTo(0, 9);
  expect([after('2008-12-31', 0), after('2008-01-01', 10_000)]).toEqual([-1, null]);
});

test('a rule trades at the open after its signal, and pays slippage and commission', () => {
  const config = configSchema.parse({ broker: { cash: 10_000, slippageBps: 100, commissionBps: 10 } });
  const stock = prices([90, 95, 100, 120].map((open) => [open, open + 10]));
  const growth = follow(() => [false, true, true, false], stock, DATES, config);
  const cash = 10_000 - 98 * 101 - 9.9;
  expect(growth.map((value) => value * 10_000)).toEqual(
    [10_000, 10_000, cash + 98 * 110, cash + 98 * 130].map((value) => expect.closeTo(value, 1)),
  );
});

test("the rules agree with the analysts' indicators, which see no later close", () => {
  const closes = walk('rules', 400);
  const known = closes.map((_close, day) => Float64Array.from(closes.slice(0, day + 1)));
  expect(macdRule(closes).slice(150)).toEqual(known.slice(150).map((bars) => macd(bars).histogram > 0));
  expect(averageRule(closes)).toEqual(known.map((bars) => sma(bars, 20) > sma(bars, 50)));
});

test('a view is scored from the next open, and one with no outcome yet is left out', () => {
  // The gap after the first close goes the other way, and nobody could have had it.
  const stock = (open: number, close: number) => prices([[100, 100], ...Array(3).fill([open, close])]);
  const all = new Map([
    ['A', stock(90, 99)],
    ['B', stock(100, 101)],
    ['C', stock(110, 105)],
  ]);
  const said = (agent: string, day: number, ...signals: number[]) =>
    [...all.keys()].map((symbol, at) => ({ day, agent, symbol, signal: signals[at] }));
  const views = [...said('seer', 0, 0.9, 0.05, -0.5), ...said('tied', 0, -1, 1, 1), ...said('seer', 3, 1, 1, 1)];
  expect(skillsOf(views, all, 2)).toEqual([
    { agent: 'seer', views: 3, hitRate: 1, alwaysUpRate: 0.5, informationCoefficient: 1 },
    {
      agent: 'tied',
      views: 3,
      hitRate: 1 / 3,
      alwaysUpRate: 2 / 3,
      informationCoefficient: expect.closeTo(-Math.sqrt(3) / 2),
    },
  ]);
});

test('the interval calls luck noise about 19 times in 20, sees a real lead, and repeats', () => {
  const excess = (name: string, drift = 0) => excessOver('benchmark', walk(name, 500, drift), walk(`${name}'`, 500))[0];
  const noise = Array.from({ length: 200 }, (_none, at) => excess(`${at}`)).filter((one) => one.verdict === 'noise');
  expect(noise.length).toBeGreaterThan(178);
  expect(noise.length).toBeLessThan(198);
  expect([excess('up', 0.004).verdict, excess('down', -0.004).verdict]).toEqual(['ahead', 'behind']);
  expect(excess('same')).toEqual(excess('same'));
  expect(excessOver('benchmark', walk('a', 20), walk('b', 20))).toEqual([]);
});

test('a CSV cell cannot start a formula, and a negative amount stays a number', () => {
  expect(csvLine(['=1+1', '-2+3', '@a', 'a,"b"', '-12.5', null])).toBe(`'=1+1,'-2+3,'@a,"a,""b""",-12.5,`);
});
