import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { parse } from 'csv-parse/sync';
import { expect, onTestFinished, test } from 'vitest';
import { backtestSchema } from '../../../src/domain/backtest.js';
import { backtestReport } from '../../../src/report/backtest-report.js';
import { toHtml } from '../../../src/report/html.js';
import { hasBrowser, launchBrowser } from '../../support/browser.js';
import { workspace } from '../../support/cli.js';
import { marketFiles } from '../../support/market.js';
import { startModelServer } from '../../support/model-server.js';
import { hasSharedData, SHARED_DATA } from '../../support/shared.js';

const MARKET = marketFiles({ AAA: { drift: 0.003 }, BBB: { drift: -0.002 } });
const BACKTEST = ['backtest', '--data', 'market'];
const csv = (path: string) => parse(readFileSync(path), { columns: true });

const REFERENCE = {
  totalReturn: 'total_return',
  annualReturn: 'annual_return',
  volatility: 'annual_volatility',
  sharpe: 'sharpe',
  sortino: 'sortino',
  maxDrawdown: 'max_drawdown',
};

test.skipIf(!hasSharedData).each([
  ['us', 'AAPL,GOOGL,AMZN', 'SPY'],
  ['krx', '005930', 'KOSPI'],
])('buy-and-hold on %s matches the reference', { timeout: 120_000 }, async (market, symbols, index) => {
  const { json } = workspace();
  const rows = csv(join(SHARED_DATA, 'reference/buy_and_hold.csv'));
  const windows = rows.filter(({ symbol, price }) => symbol === index && price === 'close');
  expect(windows).toHaveLength(5);
  for (const { start, end, n_returns } of windows) {
    const data = ['--data', join(SHARED_DATA, market), '--market', market, '--symbols', symbols];
    const result = await json('backtest', ...data, '--from', start, '--to', end);
    expect(result.days).toBe(Number(n_returns) + 1);
    for (const symbol of [...symbols.split(','), index]) {
      // SPY's dividends are read from its adjusted close, and reinvested a day later than that assumes.
      const [price, digits] = symbol === 'SPY' ? ['adj_close', 2] : ['close', 6];
      const row = rows.find((each) => each.symbol === symbol && each.start === start && each.price === price);
      const wanted = Object.entries(REFERENCE).map(([ours, theirs]) => [
        ours,
        expect.closeTo(Number(row[theirs]), digits),
      ]);
      expect(symbol === index ? result.benchmark : result.buyAndHold[symbol]).toEqual(Object.fromEntries(wanted));
    }
  }
});

test('a backtest writes its files, adds up and warns', async () => {
  const { json, cwd } = workspace(MARKET);
  const outs = ['r.json', 'r.csv', 'r-trades.csv'].flatMap((name) => ['--out', name]);
  const result = await json(...BACKTEST, '--from', '2024-01-01', '--to', '2026-01-01', '--check-lookahead', ...outs);
  const { strategy, years, curve, trades, warnings, lookahead } = backtestSchema.parse(result);
  expect([result.exit, lookahead.days.length, lookahead.differences]).toEqual([0, 20, []]);
  expect(JSON.parse(readFileSync(join(cwd, 'r.json'), 'utf8'))).toEqual(result);
  expect(csv(join(cwd, 'r.csv')).map(({ equity }) => equity)).toEqual(curve.map(({ equity }) => equity));
  expect(csv(join(cwd, 'r-trades.csv')).map(({ price }) => price)).toEqual(trades.map(({ price }) => price));

  expect(years.reduce((growth, year) => growth * (1 + year.strategy.totalReturn), 1)).toBeCloseTo(
    Number(curve.at(-1).equity) / 100_000,
    9,
  );
  const profit = result.profits.reduce((all, { total }) => all + Number(total), 0);
  expect(profit).toBeCloseTo(Number(curve.at(-1).equity) - 100_000, 1);
  const traded = trades.reduce((total, { price, quantity }) => total + Number(price) * quantity, 0);
  expect(Number(strategy.costs.slippage) / traded).toBeCloseTo(0.0005, 4);
  for (const words of [
    'cut to the data: 2024-09-03 to 2025-06-30',
    'Survivorship',
    'Dividends: none are added to SPY',
    'refused 59 days',
  ])
    expect(warnings.join('\n')).toContain(words);
});

test('the default is the sample, and the summary says that it is invented and how approvals were answered', async () => {
  // Should the default source ever change, its requests stay here.
  const server = await startModelServer();
  onTestFinished(() => server.close());
  const { run } = workspace({ 'bullpen.yml': 'approval: { mode: always }' }, { BULLPEN_YAHOO_URL: server.baseUrl() });
  const { stdout } = await run('backtest', '--from', '2025-05-01', '--approvals', 'reject');
  expect(stdout).toMatch(/^0 trades.*\n.*\n[1-9]\d* approvals asked \(answer: reject\)/m);
  expect(stdout).toContain('The sample market is invented');
});

test.each([
  [['--from', '2025-02-30'], 'not a date'],
  [['--from', '2025-05-02', '--to', '2025-05-01'], 'is after --to'],
  [['--from', '2021-01-01', '--to', '2021-12-31'], 'runs from 2024-09-03 to 2025-06-30'],
  [['--symbols', 'AAA,ZZZ'], 'no bars for ZZZ'],
  [['--out', 'r.txt', '--model', 'ollama:none'], 'gives no format'],
  [['--out', 'nowhere/r.csv'], 'cannot be written'],
  [['--deposit', '-5'], 'above zero'],
  [['--deposit', '1,5'], 'above zero'],
  [['--set', 'exits.stopLos=0.1'], 'Did you mean exits.stopLoss?'],
  [['--set', 'exits.stopLoss'], 'Write KEY=VALUE'],
  [['--strategy-version', 'abcd'], 'names no version'],
  [['--mask'], 'no model is set'],
])('%j is refused in one line', async (flags, words) => {
  const { run, home } = workspace(MARKET);
  const { status, stdout, stderr } = await run(...BACKTEST, ...flags);
  expect([status, stdout, stderr.trim().split('\n'), existsSync(home)]).toEqual([
    2,
    '',
    [expect.stringContaining(words)],
    false,
  ]);
});

test.skipIf(!hasBrowser)(
  'the page draws both charts, loads nothing, keeps markup as text and fits a phone',
  async () => {
    const { json, cwd } = workspace(MARKET);
    const result = await json(...BACKTEST, '--out', 'r.html');
    const browser = await launchBrowser();
    onTestFinished(() => browser.close());
    const page = await browser.newPage({ viewport: { width: 360, height: 700 } });
    const [requests, complaints] = [[], []];
    page.on('request', (request) => requests.push(request.url()));
    page.on('console', (message) => complaints.push(message.text()));
    await page.goto(pathToFileURL(join(cwd, 'r.html')).href);
    for (const name of ['Equity', 'Drawdown'])
      expect((await page.getByRole('img', { name }).locator('path.s0').boundingBox()).height).toBeGreaterThan(50);
    expect(await page.evaluate('document.documentElement.scrollWidth')).toBe(360);
    expect([requests.length, complaints]).toEqual([1, []]);

    const markup = '<b>bold</b>';
    const agents = [{ ...result.agents[0], agent: markup }];
    await page.setContent(
      toHtml(backtestReport({ ...result, agents, name: markup, warnings: [markup], benchmarkSymbol: markup })),
    );
    expect(await page.locator('b').count()).toBe(0);
    expect(await page.getByText(markup).count()).toBeGreaterThan(7);
  },
);

test("a stop's slippage is measured from its level, not from the day's open", async () => {
  const user = workspace();
  const { strategy, trades } = await user.json('backtest', '--from', '2025-01-02', '--to', '2025-02-28');
  const traded = trades.reduce((total, { price, quantity }) => total + price * quantity, 0);
  expect(trades.map(({ purpose }) => purpose)).toContain('stop');
  expect(Number(strategy.costs.slippage) / traded).toBeCloseTo(0.0005, 4);
});
