import { expect, test } from 'vitest';
import { listeningHome } from './knowing.js';

const FILE = 'market/fundamentals/financials.csv';
const REPORTS = `symbol,timeframe,end_date,filing_date,acceptance_datetime,revenues,net_income_loss
AAA,quarterly,2024-09-30,2024-10-30,,1111000,10
AAA,quarterly,2024-12-31,2025-01-30,,2222000,10
AAA,quarterly,2024-06-30,,,6666000,10
AAA,quarterly,2025-03-31,2025-05-15,2025-05-15T20:00:01Z,7777000,10
AAA,quarterly,2024-09-30,2025-05-15,,8888000,10
`;

test('a later, restated or undated report is in no prompt, also through the tool, until it is known', async () => {
  const { run, model } = await listeningHome({ AAA: {} }, { [FILE]: REPORTS });
  model.tool = { name: 'earlier_filings', input: { count: 8 } };

  const before = (await run('2025-05-15')).shown;
  expect(before).toContain('[F2] Revenue 2.222M');
  expect(before).toMatch(/\[X1\] Quarter to 2024-09-30.*1\.111M/);
  expect(before).not.toMatch(/6\.666|7\.777|8\.888|2025-03-31/);

  const after = (await run('2025-05-16')).shown;
  expect(after).toContain('[F2] Revenue 7.777M');
  expect(after).toContain('8.888M');
  expect(after).not.toMatch(/6\.666|1\.111M/);
});

test('an unreadable file is one error on a run that goes on without the fundamental analyst', async () => {
  const { run } = await listeningHome({ AAA: {}, BBB: {} }, { [FILE]: REPORTS.replace('2222000', 'lots') });
  const { outcome, errors, shown } = await run('2025-05-15', { symbols: ['AAA', 'BBB'] });
  expect(outcome).toBe('analysed');
  expect(errors).toEqual([{ code: 'filings_failed', message: expect.stringContaining('line 3: revenues "lots"') }]);
  expect(shown).toContain('Role: technical');
  expect(shown).not.toContain('Role: fundamental');
});
