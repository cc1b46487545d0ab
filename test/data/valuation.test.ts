import { join } from 'node:path';
import { expect, test } from 'vitest';
import { multiplesOn } from '../../src/domain/data/valuation.js';
import { marketOf } from '../../src/domain/markets/index.js';
import { filesSource } from '../../src/integrations/files/source.js';
import { barsCsv, historyOf } from '../support/market.js';
import { scratch } from '../support/scratch.js';
import { hasSharedData, SHARED_DATA } from '../support/shared.js';

const US = marketOf({ market: 'us', closures: [] });
const REPORTS = [
  ['2023-12-31', '2024-02-01'],
  ['2024-03-31', '2024-05-01'],
  ['2024-06-30', '2024-08-01'],
  ['2024-09-30', '2024-11-01'],
  ['2024-12-31', '2025-02-03'],
  ['2025-03-31', '2025-05-01'],
];
const SPLIT = 'symbol,execution_date,split_from,split_to\nAAA,2025-03-03,1,4\n';
/** It is worth 100 million throughout, and earns 5 million a year. It splits four for one on 2025-03-03. */
const AS_QUOTED = barsCsv({ days: { '2025-03-03': { open: 25, close: 25 } } });
const ADJUSTED = barsCsv({ start: 25 });
const COUNTS = [1e6, 1e6, 1e6, 1e6, 1e6, 4e6];

async function valued(path: string, symbol: string, date: string) {
  const source = filesSource(path, US);
  return multiplesOn(await historyOf(source, symbol), await source.filings(symbol), date, US.calendar.closeMs(date));
}

async function earningsMultiples(bars: string, counts: number[], splits?: string) {
  const rows = REPORTS.map(([end, filed], at) => `AAA,quarterly,${end},${filed},1e7,1250000,${counts[at]}`);
  const path = scratch({
    'bars/AAA.csv': bars,
    'fundamentals/financials.csv': `symbol,timeframe,end_date,filing_date,revenues,net_income_loss,diluted_average_shares\n${rows.join('\n')}\n`,
    ...(splits && { 'fundamentals/splits.csv': splits }),
  });
  const found = await Promise.all(
    ['2024-11-15', '2025-02-28', '2025-03-10', '2025-05-15'].map((date) => valued(path, 'AAA', date)),
  );
  return found.map((one) => (typeof one === 'string' ? null : Number(one.earnings.toFixed(6))));
}

test.each([
  ['as quoted', AS_QUOTED, COUNTS],
  ['already adjusted for the later split', ADJUSTED, COUNTS],
  ["beside one count on the wrong basis, a vendor's slip", ADJUSTED, [1e6, 1e6, 4e6, 1e6, 1e6, 4e6]],
])('a listed split leaves the valuation alone, with prices %s', async (_name, bars, counts) => {
  expect(await earningsMultiples(bars, counts, SPLIT)).toEqual([20, 20, 20, 20]);
});

test.each([
  ['adjusted', ADJUSTED],
  ['as quoted', AS_QUOTED],
])('a split that nothing lists gives no valuation rather than a wrong one, with prices %s', async (_name, bars) => {
  expect((await earningsMultiples(bars, COUNTS)).filter((multiple) => multiple !== null && multiple !== 20)).toEqual(
    [],
  );
});

test.skipIf(!hasSharedData).each([
  ['AAPL', '2020-08-14', 1.99e12],
  ['AAPL', '2020-09-15', 2.0e12],
  ['AMZN', '2022-05-16', 1.13e12],
  ['AMZN', '2022-06-15', 1.1e12],
  ['UNH', '2025-05-15', 2.5e11],
])('%s on %s is worth about what the market then paid', async (symbol, date, value) => {
  const { marketValue } = await valued(join(SHARED_DATA, 'us'), symbol, date);
  expect(Math.abs(marketValue / value - 1)).toBeLessThan(0.03);
});
