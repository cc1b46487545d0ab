import { join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { filingFacts } from '../../../src/agents/filing-facts.js';
import { filingsKnownAt } from '../../../src/domain/data/filings.js';
import { marketOf } from '../../../src/domain/markets/index.js';
import { readFinancials } from '../../../src/integrations/files/financials.js';
import { filesSource } from '../../../src/integrations/files/source.js';
import { sampleSource } from '../../../src/integrations/sample/source.js';
import { hasSharedData, SHARED_DATA } from '../../support/shared.js';

const us = marketOf({ market: 'us', closures: [] });
const HEADER =
  'symbol,timeframe,end_date,filing_date,acceptance_datetime,revenues,net_income_loss,assets,current_assets,current_liabilities';
const read = (...rows: string[]) =>
  readFinancials(Buffer.from([HEADER, ...rows].join('\n')), 'financials.csv', us).get('AAA') ?? [];
const factsOn = (date: string, filings: ReturnType<typeof read>) =>
  filingFacts(filingsKnownAt(filings, us.calendar.closeMs(date)), date);

test('a report is known from its acceptance, or else the end of its filing day, and never without either', () => {
  const filings = read(
    'AAA,quarterly,2024-12-31,2025-01-31,2025-01-30T23:00:00Z,1,1,,,',
    'AAA,quarterly,2025-03-31,2025-05-01,,1,1,,,',
    'AAA,annual,2024-12-31,,,1,1,,,',
  );
  expect(filings.map(({ knownMs, filedOn }) => [new Date(knownMs).toISOString(), filedOn])).toEqual([
    ['2025-01-30T23:00:00.000Z', '2025-01-30'],
    ['2025-05-02T04:00:00.000Z', '2025-05-01'],
  ]);
});

test.each([
  ['filing_date "soon"', 'AAA,quarterly,2025-03-31,soon,,1,1,,,'],
  ['acceptance_datetime "noon"', 'AAA,quarterly,2025-03-31,2025-05-01,noon,1,1,,,'],
  ['end_date "2025-03-31" is not before', 'AAA,quarterly,2025-03-31,2025-03-31,,1,1,,,'],
  ['timeframe "weekly"', 'AAA,weekly,2025-03-31,2025-05-01,,1,1,,,'],
  ['symbol "AAA" has an earlier row', 'AAA,annual,2024-12-31,2025-02-01,,2,1,,,'],
])('a row is refused by its line: %s', (fault, row) => {
  const sound = ['AAA,quarterly,2024-12-31,,,1,1,,,', 'AAA,annual,2024-12-31,2025-02-01,,1,1,,,'];
  expect(() => read(...sound, row)).toThrow(`line 4: ${fault}`);
});

test('the latest report is set against the same kind of period a year before', () => {
  const filings = read(
    'AAA,annual,2024-03-30,2024-05-01,,9000,900,,,',
    'AAA,quarterly,2024-03-30,2024-05-01,,1000,-50,,,',
    'AAA,quarterly,2025-03-29,2025-05-01,,1250,125,900,300,200',
  );
  expect(factsOn('2025-05-15', filings)).toEqual([
    expect.stringContaining('quarter to 2025-03-29, filed 2025-05-01, 14 days ago'),
    'Revenue 1.25K (+25.0% on the year), net income 125 (from -50 on the year).',
    'Net margin 10.0% (-5.0%).',
    'Current ratio 1.50.',
  ]);
});

test('missing revenue gives no margin, and a balance sheet not split by term no current ratio', () => {
  const facts = factsOn('2025-05-15', read('AAA,quarterly,2025-03-29,2025-05-01,,,125,900,900,800'));
  expect(facts.slice(1)).toEqual(['Revenue not reported, net income 125.']);
});

test('a sample company has a full report with a year to compare on the first day, and an index has none', async () => {
  const source = sampleSource(2, us);
  const facts = factsOn('2024-01-02', await source.filings('DEMO01'));
  expect(facts).toHaveLength(5);
  expect(facts[1]).toContain('on the year');
  expect(await source.filings('DEMOIDX')).toEqual([]);
});

describe.skipIf(!hasSharedData)('real reports', () => {
  test("Apple's March quarter appears on the day it was filed", async () => {
    const filings = await filesSource(join(SHARED_DATA, 'us'), us).filings('AAPL');
    expect(factsOn('2025-05-01', filings)[0]).toContain('quarter to 2024-12-28');
    expect(factsOn('2025-05-02', filings)[1]).toContain('Revenue 95.36B (+5.1% on the year)');
  });
});
