import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { monthsBefore } from '../../../src/domain/dates.js';
import { marketOf } from '../../../src/domain/markets/index.js';
import { fallsOf, returnsBy, rollingReturns } from '../../../src/report/performance.js';
import { metricsOf } from '../../../src/research/backtest/metrics.js';
import { excessOf } from '../../../src/research/sweep/excess.js';
import { gridOf } from '../../../src/research/sweep/grid.js';
import {
  deflatedSharpe,
  overfitProbability,
  probabilisticSharpe,
  ranksOutOfSample,
} from '../../../src/research/sweep/luck.js';
import { judgeTrials } from '../../../src/research/sweep/verdict.js';
import { hasSharedData, SHARED_DATA } from '../../support/shared.js';
import { DATES, randomMarket } from './markets.js';

test.each([
  [0, 3, 0.981675],
  [-2.448, 10.164, 0.913361],
])('the probabilistic Sharpe ratio with skewness %d and kurtosis %d is %d', (skewness, kurtosis, wanted) => {
  expect(probabilisticSharpe({ sharpe: 0.458, periods: 24, skewness, kurtosis })).toBeCloseTo(wanted, 6);
});

test.each([
  [100, -3, 10, 0.900397],
  [46, -3, 10, 0.950502],
  [88, 0, 3, 0.950491],
])('the deflated Sharpe ratio of %d tries', (tries, skewness, kurtosis, wanted) => {
  const moments = { sharpe: 2.5 / Math.sqrt(250), periods: 1250, skewness, kurtosis };
  expect(deflatedSharpe(moments, tries, 0.002)).toBeCloseTo(wanted, 6);
});

test.skipIf(!hasSharedData)('the ranks and the probability of overfitting match the reference', () => {
  const lines = readFileSync(`${SHARED_DATA}/reference/overfitting_returns.csv`, 'utf8').trim().split('\n');
  const rows = lines.map((line) => line.split(',').map((cell) => Number(cell) - 0.03 / 252));
  const trials = rows[0].map((_, trial) => rows.map((row) => row[trial]));
  expect(ranksOutOfSample(trials, 4)).toEqual([38, 2, 34, 28, 14, 14]);
  expect(overfitProbability(trials, 4)).toBe(0.5);
});

const backdropOf = (market: number[]) => ({ dates: DATES, symbol: 'SPY', market, cash: market.map(() => 0) });

function judged(market: number[], trials: number[][], earlier: number[] = []) {
  const runs = trials.map((returns, at) => ({
    returns,
    settings: { at },
    metrics: metricsOf([1]),
    allocation: [],
    tradingCost: 0,
  }));
  const tried = trials.map((returns) => excessOf(returns, backdropOf(market)).sharpe);
  return judgeTrials(runs, backdropOf(market), [...tried, ...earlier]);
}

test('a levered market with noise shows a high Sharpe ratio and no skill', () => {
  const { market, stocks } = randomMarket(1, 10);
  const booming = market.map((change) => change + 0.002);
  const { skill, best, verdict } = judged(
    booming,
    stocks.map((returns, at) =>
      booming.map((change, day) => 2 * change + (returns[day] - stocks.at(at - 1)[day]) / 20),
    ),
  );
  expect([skill, verdict[0].slice(0, 20)]).toEqual([false, 'No evidence of skill']);
  expect(best.beta).toBeCloseTo(2, 0);
});

test('earlier tries lower the deflated ratio, and the verdict counts them', () => {
  const { market, stocks } = randomMarket(2, 5, { edge: 0.001 });
  const earlier = Array.from({ length: 200 }, (_, at) => 0.05 * Math.sin(at));
  const [fresh, later] = [judged(market, stocks), judged(market, stocks, earlier)];
  expect(later.deflatedSharpe).toBeLessThan(fresh.deflatedSharpe);
  expect(later.verdict[1]).toContain('5 trials and 200 more');
});

test('a trial that only holds cash scores zero, however high the rate', () => {
  const { market } = randomMarket(3, 2);
  const cash = market.map((_, day) => (day % 5 === 0 ? 0.0004 : 0.00014));
  expect(
    excessOf(
      market.map(() => 0),
      { ...backdropOf(market), cash: cash.map((rate) => rate / 2) },
    ).sharpe,
  ).toBe(0);
});

test.each([
  [['a=3..5'], [3, 4, 5]],
  [['a=0.05..0.15..0.05,null'], [0.05, 0.1, 0.15, null]],
  [['a= equal , inverse-volatility,equal'], ['equal', 'inverse-volatility']],
  [['a=069500,005930'], ['069500', '005930']],
  [['a={SPY: 1},[A, B]'], [{ SPY: 1 }, ['A', 'B']]],
])('%j gives its values', (vary, values) => {
  expect(gridOf(vary).map(({ settings }) => settings.a)).toEqual(values);
});

test.each([
  [['a=1..999999999999'], 'takes up to 1,000'],
  [['a=1..40', 'b=1..40'], '1,600 trials'],
  [['a=5..3'], 'not a range'],
  [['a=0.1..0.3'], 'with a step'],
  [['a='], 'no list of values'],
  [['a=1', 'a=2'], 'varied twice'],
  [['benchmark=SPY,QQQ'], 'cannot vary'],
])('%j is refused', (vary, words) => {
  expect(() => gridOf(vary)).toThrow(words);
});

test('falls run from a peak to its recovery, and months compound from the close before', () => {
  const dates = ['2024-01-30', '2024-01-31', '2024-02-01', '2024-02-29', '2024-03-01'];
  const values = [100, 80, 100, 120, 108];
  expect(fallsOf(dates, values)).toEqual([
    { peak: dates[0], trough: dates[1], recovered: dates[2], depth: expect.closeTo(-0.2) },
    { peak: dates[3], trough: dates[4], recovered: null, depth: expect.closeTo(-0.1) },
  ]);
  expect([...returnsBy(7, dates, values).values()]).toEqual([-0.2, 0.5, -0.1].map((one) => expect.closeTo(one)));
});

/** Monthly momentum on the returns alone, as fifty trials of a sweep would trade it before costs. */
function momentumTrials(stocks: number[][]) {
  const sums = stocks.map((returns) => {
    let total = 0;
    return returns.map((change) => {
      total += Math.log1p(change);
      return total;
    });
  });
  const trial = (top: number, lookback: number) => {
    let held = stocks.map((_, at) => at);
    return stocks[0].map((_, day) => {
      const gain = (at: number) => sums[at][day - 1] - sums[at][day - 1 - lookback];
      if (day > lookback && day % 21 === 0) held = [...stocks.keys()].sort((a, b) => gain(b) - gain(a)).slice(0, top);
      return held.reduce((total, at) => total + stocks[at][day], 0) / held.length;
    });
  };
  return Array.from({ length: 50 }, (_, at) => trial(1 + (at % 5), 12 * Math.ceil((at + 1) / 5)));
}

test('fifty trials claim skill on at most one random market in ten, and find a planted edge', () => {
  const claims = (markets: number, edge: number) =>
    Array.from({ length: markets }, (_, seed) => randomMarket(seed + 1, 12, { edge })).filter(
      ({ market, stocks }) => judged(market, momentumTrials(stocks)).skill,
    ).length;
  expect(claims(30, 0)).toBeLessThanOrEqual(3);
  expect(claims(5, 0.003)).toBe(5);
});

test("the past 12 months' return on a year's last day is that year's return", () => {
  const dates = marketOf({ market: 'us', closures: [] }).calendar.between('2023-06-01', '2025-12-31');
  const values = dates.map((_, day) => 100 + day);
  const rolling = rollingReturns(dates, [{ name: 'Strategy', values }]);
  expect(rolling.dates[0]).toBe('2024-06-03');
  expect(rolling.series[0].values).toHaveLength(rolling.dates.length);
  expect(rolling.series[0].values.at(-1)).toBeCloseTo(returnsBy(4, dates, values).get('2025'), 12);
});

test.each([
  ['2025-03-31', 1, '2025-02-28'],
  ['2024-02-29', 12, '2023-02-28'],
  ['2025-01-15', 3, '2024-10-15'],
])('from %s, %i months back is %s', (date, months, earlier) => expect(monthsBefore(date, months)).toBe(earlier));
