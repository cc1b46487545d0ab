import { join } from 'node:path';
import { beforeEach, describe, expect, test } from 'vitest';
import { InputError } from '../../../src/domain/errors.js';
import { activity } from '../../../src/report/backtest-blocks.js';
import { runHistory } from '../../../src/research/backtest/host.js';
import { summarise } from '../../../src/research/backtest/summary.js';
import { type Request, termsOf } from '../../../src/research/backtest/terms.js';
import { barsCsv, marketFiles } from '../../support/market.js';
import { hasSharedData, SHARED_DATA, sharedRows } from '../../support/shared.js';
import { onFiles, planOf, RISING, sandbox, settingsOf } from './host-rig.js';

const [FROM, DAY, TO] = ['2025-04-01', '2025-04-15', '2025-05-09'];
const CLEAN = marketFiles({ AAA: RISING, FLAT: {} });
const [HEADER, ...LINES] = barsCsv(RISING).trim().split('\n');
const ROWS = LINES.map((line) => line.split(','));
const closeOn = (date: string) => Number(ROWS.find(([day]) => day === date)[4]);

async function backtest(settings: ReturnType<typeof settingsOf>, request: Request = {}) {
  const terms = await termsOf(sandbox(), settings, { from: FROM, to: TO, ...request });
  const plan = planOf(terms.from, terms.to, { deposit: terms.deposit, symbols: terms.symbols, ...terms.answers });
  return summarise(terms, await runHistory(sandbox(), settings, plan), null);
}

/** The clean market with other prices for AAA. `column` is 0 for the open and 3 for the close. */
function withPrices(change: (price: number, date: string, column: number) => number, splitColumn?: number) {
  const lines = ROWS.map(([date, ...cells]) => [
    date,
    ...cells.slice(0, 4).map((price, column) => change(Number(price), date, column).toFixed(2)),
    cells[4],
    ...(splitColumn ? [date === DAY ? splitColumn : 1] : []),
  ]);
  const header = splitColumn ? `${HEADER},split_coefficient` : HEADER;
  return { ...CLEAN, 'market/bars/AAA.csv': [header, ...lines].join('\n') };
}

const scaledFromDay = (factor: number, splitColumn?: number) =>
  withPrices((price, date) => (date < DAY ? price : price * factor), splitColumn);

let clean: Awaited<ReturnType<typeof backtest>>;
let bought: (typeof clean.trades)[number];
let cost: number;
beforeEach(async () => {
  clean ??= await backtest(onFiles(CLEAN));
  [bought] = clean.trades;
  cost = bought.quantity * Number(bought.price);
});
const sales = ({ trades }: typeof clean) => trades.filter(({ side }) => side === 'sell');

test('with no fault in the data, the strategy buys once before the day and holds', () => {
  expect(clean.trades).toMatchObject([{ symbol: 'AAA', side: 'buy', date: '2025-04-02' }]);
  expect(clean.strategy.totalReturn).toBeCloseTo((bought.quantity * closeOn(TO) - cost) / 100_000, 9);
});

test('a real fall of 60% is a loss, and the stop sells', async () => {
  const result = await backtest(onFiles(scaledFromDay(0.4)));
  expect(sales(result)).toMatchObject([{ date: '2025-04-16', quantity: bought.quantity }]);
  expect(result.strategy.totalReturn).toBeCloseTo((bought.quantity * closeOn(DAY) * 0.4 - cost) / 100_000, 3);
});

describe('a fall of exactly 90%, in a file that says nothing of splits', () => {
  const files = scaledFromDay(0.1);
  const declaring = (to: number) =>
    onFiles({
      ...files,
      'market/fundamentals/splits.csv': `symbol,execution_date,split_from,split_to\nAAA,${DAY},1,${to}`,
    });

  test.each([TO, DAY])('is refused up to %s, with the row and how to declare it', async (to) => {
    const refusal = backtest(onFiles(files), { to });
    await expect(refusal).rejects.toThrow(InputError);
    await expect(refusal).rejects.toThrow(`bullpen declare AAA --on ${DAY} --split 10:1`);
  });

  test('is a loss once it is declared real, and none once it is declared a split', async () => {
    const real = await backtest(declaring(1));
    expect(real.strategy.totalReturn).toBeCloseTo((bought.quantity * closeOn(DAY) * 0.1 - cost) / 100_000, 3);
    expect((await backtest(declaring(10))).strategy.totalReturn).toBeCloseTo(clean.strategy.totalReturn, 4);
  });

  test('only earns a warning in a stock that is not held', async () => {
    const { warnings } = await backtest(onFiles(files, { approval: { mode: 'always' } }), {
      from: DAY.replace('15', '14'),
      to: DAY,
      approvals: 'reject',
    });
    expect(warnings.join()).toContain(`bullpen declare AAA --on ${DAY} --split 10:1`);
  });
});

test.each([
  ['a close and high 100 times too large', 100, [1, 3]],
  ['a close and low 100 times too small', 0.01, [2, 3]],
  ['a whole bar at a tenth of its price', 0.1, [0, 1, 2, 3]],
  ['a whole bar at ten times its price', 10, [0, 1, 2, 3]],
  ['a high 100 times too large', 100, [1]],
])('%s does no harm', async (_fault, factor, columns) => {
  const files = withPrices((price, date, column) =>
    date === DAY && columns.includes(column) ? price * factor : price,
  );
  const { trades, strategy, buyAndHold, counts, warnings } = await backtest(onFiles(files));
  expect([trades, counts.halts]).toEqual([clean.trades, 0]);
  expect(strategy.totalReturn).toBe(clean.strategy.totalReturn);
  expect(strategy.maxDrawdown).toBeCloseTo(clean.strategy.maxDrawdown, 2);
  expect(buyAndHold.AAA.maxDrawdown).toBeCloseTo(clean.buyAndHold.AAA.maxDrawdown, 2);
  if (columns.includes(3)) expect(warnings.join()).toContain(`AAA ${DAY}`);
});

test('a large dividend is income from its ex-date and cash from its pay date, and trips no stop', async () => {
  const result = await backtest(
    onFiles({
      ...withPrices((price, date) => (date < DAY ? price : price - 20)),
      'market/fundamentals/dividends.csv': `symbol,ex_dividend_date,pay_date,cash_amount\nAAA,${DAY},2025-05-01,20`,
    }),
  );
  expect([Number(result.income), sales(result)]).toEqual([bought.quantity * 20, []]);
  expect(result.curve.map(({ equity }) => equity)).toEqual(clean.curve.map(({ equity }) => equity));
  const extraCash = result.curve.map(({ cash }, day) => Math.round(Number(cash) - Number(clean.curve[day].cash)));
  expect(extraCash).toEqual(result.curve.map(({ date }) => (date < '2025-05-01' ? 0 : bought.quantity * 20)));
  const invested = result.curve.map(({ date, equity }, day) =>
    day === 0 ? 0 : (bought.quantity * (closeOn(date) - (date < DAY ? 0 : 20))) / Number(equity),
  );
  expect(result.strategy.exposure).toBeCloseTo(invested.reduce((a, b) => a + b) / invested.length, 9);
  const reinvested = (closeOn(DAY) / closeOn(FROM)) * ((closeOn(TO) - 20) / (closeOn(DAY) - 20));
  expect(result.buyAndHold.AAA.totalReturn).toBeCloseTo(reinvested - 1, 9);
});

test('a 3-for-2 split in a column is as no split', async () => {
  const result = await backtest(onFiles(scaledFromDay(2 / 3, 1.5)));
  expect([result.trades, result.counts.halts]).toEqual([clean.trades, 0]);
  expect(result.strategy.totalReturn).toBeCloseTo(clean.strategy.totalReturn, 4);
  expect(result.buyAndHold.AAA.totalReturn).toBeCloseTo(clean.buyAndHold.AAA.totalReturn, 3);
});

test('a holding whose bars end is closed out at its last close, and the warnings say so', async () => {
  const { curve, warnings } = await backtest(onFiles(marketFiles({ AAA: { ...RISING, to: DAY }, FLAT: {} })));
  const { cash, equity } = curve.at(-1);
  expect(cash).toBe(equity);
  expect(Number(cash)).toBeCloseTo(100_000 - cost + bought.quantity * closeOn(DAY), 2);
  expect(warnings.join()).toMatch(new RegExp(`AAA end.*closed out on 2025-04-30.*${closeOn(DAY)}`));
});

test('the sale of a Korean fund pays commission and no tax', async () => {
  const files = marketFiles({ 123450: { start: 30_000, ...RISING, days: { [DAY]: { close: 38_000 } } } }, 'krx');
  const chargeOn = async (type: string) => {
    const universe = `symbol,name,sector,type\n123450,Some,Other,${type}`;
    const [sale] = sales(await backtest(onFiles({ ...files, 'market/universe.csv': universe }, { market: 'krx' })));
    return Number(sale.fees) / (sale.quantity * Number(sale.price));
  };
  expect(await chargeOn('etf')).toBeCloseTo(0.00015, 6);
  expect(await chargeOn('stock')).toBeCloseTo(0.00165, 6);
});

test('monthly deposits are no return, and the benchmark gets them too', async () => {
  const result = await backtest(onFiles(marketFiles({ FLAT: {} })), { to: '2025-06-30', deposit: '1,000' });
  expect(result.curve.filter(({ deposit }) => deposit).map(({ date }) => date)).toEqual(['2025-05-01', '2025-06-02']);
  expect(result.curve.at(-1)).toMatchObject({ equity: '102000', cash: '102000', benchmark: '102000.00' });
  const zero = expect.closeTo(0, 9);
  expect(result).toMatchObject({ deposits: '2000', moneyWeightedReturn: zero });
  expect(result.strategy).toMatchObject({ totalReturn: zero, maxDrawdown: zero, sharpe: null });
  expect(activity({ ...result, models: null, lookahead: null }).join()).toContain('Deposits 2,000.00 USD');
});

test('a deposit between a gain and its end is weighed by time in one return and by money in the other', async () => {
  const { curve, strategy, moneyWeightedReturn } = await backtest(onFiles(CLEAN), { deposit: '50000' });
  const [paidIn, last] = [curve.find(({ deposit }) => deposit), curve.at(-1)].map(({ equity }) => Number(equity));
  expect(strategy.totalReturn).toBeCloseTo(((paidIn - 50_000) / 100_000) * (last / paidIn) - 1, 12);
  const grown = (amount: number, days: number) => amount * (1 + moneyWeightedReturn) ** (days / 365);
  expect(grown(100_000, 38) + grown(50_000, 8)).toBeCloseTo(last, 4);
});

test('cash earns the rate only when broker.interest is on', async () => {
  const files = { ...marketFiles({ FLAT: {} }), 'market/rates.csv': 'date,rate\n2025-01-02,3.65\n' };
  const [off, on] = [await backtest(onFiles(files)), await backtest(onFiles(files, { broker: { interest: true } }))];
  expect([off.income, off.strategy.totalReturn]).toEqual(['0', 0]);
  expect(Number(on.income)).toBeCloseTo(100_000 * (1.0001 ** 38 - 1), 0);
  expect(on.strategy.totalReturn).toBeCloseTo(Number(on.income) / 100_000, 9);
  expect(on.baselines.movingAverage.totalReturn).toBeCloseTo(on.strategy.totalReturn, 5);
});

test.skipIf(!hasSharedData)('twenty years of cash at interest match the reference', { timeout: 120_000 }, async () => {
  const [, from, to, total, yearly] = sharedRows('reference/portfolios.csv').find(([name]) => name === 'cash');
  const data = { source: 'files', path: join(SHARED_DATA, 'us_funds') };
  const settings = settingsOf({ data, broker: { interest: true }, risk: { restricted: ['AGG'] } });
  const { strategy } = await backtest(settings, { from, to, symbols: ['AGG'] });
  expect(strategy).toMatchObject({ trades: 0, maxDrawdown: 0 });
  expect([strategy.totalReturn, strategy.annualReturn]).toEqual(
    [total, yearly].map((one) => expect.closeTo(Number(one), 4)),
  );
});
