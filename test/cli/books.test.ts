import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { workspace } from '../support/cli.js';
import { barsCsv, marketFiles } from '../support/market.js';

const CONFIG = 'data: { path: ./market }\nbroker: { slippageBps: 0 }\nvote: { buyAbove: 1, sellBelow: -1 }\n';

test('cash is paid in before the first run and taken out later, and neither is a return', async () => {
  const w = workspace({ ...marketFiles({ ACME: {} }), 'bullpen.yml': CONFIG });
  expect(await w.json('deposit', '1,000.50')).toMatchObject({ asOf: null, cash: '101000.50', totalReturn: 0 });
  await w.json('order', 'buy', 'ACME', '90', '--as-of', '2025-05-12');
  expect(await w.run('withdraw', '95000')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('in cash is free'),
  });
  for (const amount of ['0', '1.234', '1e3', 'all']) expect((await w.run('deposit', amount)).status).toBe(2);
  await w.json('withdraw', '90000');
  await w.json('run', '--as-of', '2025-05-13');
  // The purchase cost a cent in fees.
  expect(await w.json('portfolio')).toMatchObject({
    equity: '11000.49',
    totalReturn: expect.closeTo(0, 5),
    benchmarkReturn: 0,
    halt: null,
  });
  expect((await w.json('statement')).flows.map(({ amount }) => amount).sort()).toEqual([
    '-90000.00',
    '1000.50',
    '100000.00',
  ]);
  expect(await w.json('audit')).toMatchObject({ ok: true });
});

test('a close-out is an estimate that declare corrects, and the statement follows', async () => {
  const w = workspace({ ...marketFiles({ ACME: { to: '2025-05-14' }, B: {}, C: {} }), 'bullpen.yml': CONFIG });
  await w.json('order', 'buy', 'ACME', '90', '--as-of', '2025-05-12');
  await w.json('run', '--as-of', '2025-06-02');
  expect(await w.json('portfolio')).toMatchObject({ cash: '100000.00', attention: [{ code: 'closed-out' }] });
  expect(await w.json('declare', 'acme', '--on', '2025-05-15', '--cash', '130')).toMatchObject({ booked: true });
  expect(await w.json('portfolio')).toMatchObject({ cash: '102700.00', positions: [], attention: [] });
  expect((await w.run('declare', 'ACME', '--on', '2025-05-15', '--cash', '13')).stderr).toContain('is booked');

  expect((await w.json('statement', '--year', '2025')).sales).toMatchObject([{ quantity: 90, gain: '2700.00' }]);
  expect((await w.run('statement')).stdout).toMatch(/ACME +90 +2025-05-13 +2025-05-15 +11,700.00.*not tax advice/s);
  for (const name of ['s.csv', 's.html']) {
    await w.run('statement', '--out', name);
    expect(readFileSync(join(w.cwd, name), 'utf8')).toMatch(/2,?700\.00/);
    expect(readFileSync(join(w.cwd, name), 'utf8')).toContain('not tax advice');
  }
  expect(await w.json('audit')).toMatchObject({ ok: true });
});

test.each([
  [['--split', '10:1'], { equity: '100000.00', positions: [{ quantity: 900 }], halt: null }],
  [['--real'], { equity: '91900.00', positions: [{ quantity: 90 }] }],
])('a fall that looks like a split waits for declare %j', async (answer, settled) => {
  const w = workspace({ ...marketFiles({ ACME: {}, B: {}, C: {} }), 'bullpen.yml': CONFIG });
  await w.json('order', 'buy', 'ACME', '90', '--as-of', '2025-05-12');
  writeFileSync(join(w.cwd, 'market/bars/ACME.csv'), barsCsv({ days: { '2025-05-14': { open: 10, close: 10 } } }));
  expect((await w.json('run', '--as-of', '2025-05-15')).orders).toEqual([]);
  const asked = await w.json('portfolio');
  expect([asked.equity, asked.blocked.ACME]).toEqual([
    '91900.00',
    expect.stringContaining('declare ACME --on 2025-05-14'),
  ]);
  await w.json('declare', 'ACME', '--on', '2025-05-14', ...answer);
  const view = await w.json('portfolio');
  expect([view, view.blocked]).toEqual([expect.objectContaining({ equity: settled.equity }), {}]);
  expect(view).toMatchObject(settled);
});

test.each([
  [['--on', '2025-05-14'], 'Say what happened'],
  [['--on', '14/05/2025', '--real'], 'YYYY-MM-DD'],
  [['--on', '2025-05-14', '--split', '2'], 'such as 2:1'],
  [['--on', '2025-05-14', '--spin-off', 'KID'], '--ratio'],
  [['--on', '2025-05-14', '--real', '--dividend', '1'], 'one of'],
])('declare %j is refused with its cure', async (args, cure) => {
  expect(await workspace().run('declare', 'ACME', ...args)).toMatchObject({
    status: 2,
    stderr: expect.stringContaining(cure),
  });
});
