import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { expect, onTestFinished, test } from 'vitest';
import { InputError } from '../../src/domain/errors.js';
import { readPositions } from '../../src/integrations/files/positions.js';
import { workspace } from '../support/cli.js';
import { marketFiles } from '../support/market.js';
import { startModelServer } from '../support/model-server.js';

const FIDELITY = `\ufeffAccount Number,Account Name,Symbol,Description,Quantity,Last Price,Current Value,Cost Basis Total,Average Cost Basis,Type
Z98765432,Individual,SPAXX**,HELD IN MONEY MARKET,,,$512.10,,,Cash,
Z98765432,Individual,AAA,AAA INC,10.5,$160.00,$1680.00,$1050.00,$100.00,Cash,
Z98765432,Individual,BRKB,BERKSHIRE,2,$500.00,$1000.00,--,--,Cash,
Z98765432,Individual,912828ZT0,US TREASURY NOTE,1000,$99.00,$990.00,$980.00,--,Cash,
Z98765432,Individual,Pending Activity,,,,-$20.00,,,,
231456789,Roth IRA,AAA,AAA INC,4.5,$160.00,$720.00,$750.00,$166.67,Cash,
231456789,Roth IRA,BBB,BBB INC,20,$60.00,$1200.00,$2000.00,$100.00,Cash,

"The data in this spreadsheet is for information only, and is not an offer."
"Date downloaded 05/15/2025 4:10 PM ET"
`;
const SCHWAB = `"Positions for All-Accounts as of 04:10 PM ET, 05/15/2025"

"Individual ...123"
"Symbol","Description","Qty (Quantity)","Price","Market Value","Cost Basis","Security Type",
"BRK/B","BERKSHIRE","1,200","$500.00","$600,000.00","$1,234.50","Equity",
"AAA 06/20/2025 200.00 C","CALL AAA","1","$2.00","$200.00","N/A","Option",
"Cash & Cash Investments","--","--","--","$50.00","--","Cash and Money Market",
"Account Total","--","--","--","$600,250.00","$1,234.50","--",

"Roth ...456"
"Symbol","Description","Quantity","Price","Market Value","Cost Basis","Security Type",
"BBB","BBB INC","3","$60.00","$180.00","N/A","Equity",
`;
const VANGUARD = `Account Number,Investment Name,Symbol,Shares,Share Price,Total Value,
12345678,VANGUARD FEDERAL MONEY MARKET,VMFXX,100.5,1,100.5,
12345678,AAA INC,AAA,7,160,1120,


Account Number,Trade Date,Settlement Date,Transaction Type,Investment Name,Symbol,Shares,Share Price,
12345678,2025-05-01,2025-05-02,Buy,AAA INC,AAA,7,150,
`;

test.each([
  [
    'Fidelity',
    FIDELITY,
    [
      ['AAA', 15, '1800'],
      ['BRK-B', 2, null],
      ['BBB', 20, '2000'],
    ],
    [2, 5, 6],
  ],
  [
    'Schwab',
    SCHWAB,
    [
      ['BRK-B', 1200, '1234.5'],
      ['BBB', 3, null],
    ],
    [6, 7, 8],
  ],
  ['Vanguard', VANGUARD, [['AAA', 7, null]], [2]],
  [
    'a plain list',
    '# mine\naaa 10\nBBB, 5, 20.5\nCCC\nDDD 1,200 @ 3\n',
    [
      ['AAA', 10, null],
      ['BBB', 5, '102.5'],
      ['DDD', 1200, '3600'],
    ],
    [4],
  ],
  [
    'a Korean table',
    '종목코드\t종목명\t보유수량\t매입단가\n5930\t삼성전자\t10\t"57,300"\n',
    [['005930', 10, '573000']],
    [],
  ],
  ['decimal commas', 'Symbol;Quantity;Cost basis\nAAA;10,5;1.050,25\n', [['AAA', 10.5, '1050.25']], []],
])('%s is read, and the other rows are named', (_name, text, holdings, lines) => {
  const read = readPositions(Buffer.from(text), 'positions.csv');
  expect(read.holdings.map(({ symbol, quantity, cost }) => [symbol, quantity, cost])).toEqual(holdings);
  expect(read.skipped.map(({ line }) => line)).toEqual(lines);
});

test('any text gives holdings above zero, or a refusal', () => {
  const cell = fc.constantFrom(
    'AAA',
    'Symbol',
    'Shares',
    '10',
    '-3',
    '1e999',
    '1,5',
    '"',
    '',
    '$2.50',
    'Cost Basis',
    '005930',
  );
  const text = fc.array(
    fc.array(cell, { maxLength: 4 }).map((cells) => cells.join(',')),
    { maxLength: 6 },
  );
  fc.assert(
    fc.property(text, (lines) => {
      try {
        return readPositions(Buffer.from(lines.join('\n')), 'f').holdings.every(({ quantity }) => quantity > 0);
      } catch (error) {
        return error instanceof InputError;
      }
    }),
  );
});

test("review advises on a broker's file, with and without a model, and no account number reaches a prompt or the store", async () => {
  const server = await startModelServer();
  onTestFinished(server.close);
  const { json, run, home, cwd } = workspace({
    ...marketFiles({ AAA: { drift: 0.003 }, BBB: { drift: -0.003 }, SPY: { drift: 0.001 } }),
    'market/earnings.csv': 'symbol,date\nBBB,2025-05-28\n',
    'Portfolio_Z98765432.csv': FIDELITY,
    'models.yml': JSON.stringify({ models: { default: server.spec() } }),
  });
  const review = ['review', 'Portfolio_Z98765432.csv', '--data', 'market', '--as-of', '2025-05-15'];
  const { holdings, skipped, events, correlations } = await json(...review, '--out', 'review.html');
  expect(holdings).toMatchObject([
    { symbol: 'AAA', quantity: 15, advice: 'hold', gain: expect.closeTo(0.41, 1) },
    { symbol: 'BBB', quantity: 20, advice: 'sell', gain: expect.closeTo(-0.41, 1) },
  ]);
  expect(holdings[0].weight + holdings[1].weight).toBeCloseTo(1, 9);
  expect(skipped.map(({ symbol }) => symbol)).toEqual(['SPAXX**', '912828ZT0', 'Pending Activity', 'BRK-B']);
  expect([events, correlations.length]).toEqual([[{ symbol: 'BBB', date: '2025-05-28', kind: 'earnings' }], 1]);
  expect(readFileSync(join(cwd, 'review.html'), 'utf8')).toContain('Key figures');

  expect((await run(...review, '--config', 'models.yml')).stdout).toContain('The judge case rests on');
  const prompts = server.calls.map(({ prompt }) => prompt).join();
  expect(prompts).toContain('The owner holds BBB');
  await run('down');
  expect(prompts + readFileSync(join(home, 'bullpen.db'), 'latin1')).not.toMatch(/98765432|231456789/);
  expect(await json('orders', '--data', 'market')).toEqual([]);
  expect((await run('review', '--data', 'market')).stderr).toContain('The account holds nothing');

  await run('run', '--data', 'market', '--as-of', '2025-05-15');
  const own = await json('review', '--data', 'market', '--as-of', '2025-05-16');
  expect(own.holdings).toMatchObject([{ symbol: 'AAA', cost: expect.any(String) }]);
}, 240_000);
