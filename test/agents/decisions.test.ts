import { expect, test } from 'vitest';
import { vouching } from '../../src/agents/figures.js';
import { runFacts } from '../../src/agents/run-report.js';
import { composeReport } from '../../src/report/compose.js';
import { toMarkdown } from '../../src/report/markdown.js';
import { runHistory } from '../../src/research/backtest/host.js';
import { onFiles, planOf, sandbox } from '../research/backtest/host-rig.js';
import { THU } from '../runs/fixtures.js';
import { marketFiles } from '../support/market.js';
import { RISING, team } from './fixtures.js';

const trader = (answer: object) => team(({ role }) => (role === 'trader' ? { answer } : undefined));
const promptOf = (calls, role: string) => calls.findLast((call) => call.role === role).prompt;
const memoOf = async (ports, runId: string) => toMarkdown(composeReport(await runFacts({ ports }, runId)));
const closeOf = (calls) => Number(/Close ([\d.]+)\./.exec(calls[0].prompt)[1]);

test.each([
  [{ rating: 'sell', strength: 0.1, confidence: 0.1 }, 'avoid', 'stay out'],
  [{ entry: 'wait' }, 'wait', 'says to wait'],
  [{ maxPrice: 50 }, 'wait', 'no more than 50'],
])('a trader who answers %j stops a buy that the vote has earned', async (answer, advice, words) => {
  const view = await (await trader(answer)).run();
  expect([view.orders, view.advice]).toEqual([[], { AAA: advice }]);
  expect(view.decisions[0].reasons[0].message).toContain(words);
});

test("the trader's price and stop count where they are stricter, and the stop stays with the holding", async () => {
  const plain = await team();
  const usual = (await plain.run()).orders[0];
  const close = closeOf(plain.calls);
  const loose = await (await trader({ maxPrice: close * 1.2, stopPrice: close * 0.7 })).run();
  expect(loose.orders[0]).toMatchObject({ limitPrice: usual.limitPrice, quantity: usual.quantity });
  expect(loose.decisions[0].reasons.map(({ rule }) => rule)).not.toContain('trader-stop');

  const home = await trader({ maxPrice: close + 1, stopPrice: close * 0.97 });
  expect(Number((await home.run()).orders[0].limitPrice)).toBeCloseTo(close + 1, 6);
  const files = marketFiles({ AAA: { ...RISING, days: { '2025-05-19': { low: close * 0.955 } } } });
  home.write('market/bars/AAA.csv', files['market/bars/AAA.csv']);
  const later = await home.run({}, { asOf: '2025-05-19' });
  expect(later.orders.find(({ purpose }) => purpose === 'stop').reasons[0].message).toContain('3.0% below cost');
});

test("the roles are told of the owner's own shares, and a unanimous sell is advice to sell them", async () => {
  const home = await team(() => ({ answer: { rating: 'sell', strength: 0.9, confidence: 0.9 } }), {
    AAA: { drift: -0.003 },
  });
  expect((await home.analyze()).advice).toEqual({ AAA: 'avoid' });
  expect(promptOf(home.calls, 'trader')).toContain('We do not hold AAA');

  const { account: accountId } = await home.run();
  const foreign = { AAA: { quantity: 100, price: '60', sector: null } };
  await home.ports.store.ledger.transact({ accountId }, ({ account }) => ({
    account: { ...account, foreign },
    result: null,
  }));
  const view = await home.analyze();
  expect(promptOf(home.calls, 'trader')).toMatch(/The owner holds AAA at \d/);
  expect([view.advice, view.orders]).toEqual([{ AAA: 'sell' }, []]);
  expect(await memoOf(home.ports, view.runId)).toContain("Bullpen never sells the owner's own shares");

  await home.analyze({}, { asOf: '2025-05-01' });
  expect(promptOf(home.calls, 'trader')).toContain('What the account held on this date is not known');
});

test('a source with no reports is not said to prove that none was filed', async () => {
  const home = await team();
  const { runId } = await home.analyze();
  const { summary } = (await home.opinions(runId)).find(({ role }) => role === 'fundamental');
  expect(summary).toBe('The data source has no reports of AAA up to this date.');
  expect(await memoOf(home.ports, runId)).toContain('The data source has no financial reports of it');
});

test('an analysis never returns as a past decision, and the thesis of a holding does', async () => {
  const ruling = { summary: 'Orders are growing.', wouldChange: 'Orders stop growing.', thesis: 'weakened' };
  const home = await team(({ role }) => (role === 'judge' ? { answer: ruling } : undefined));
  await home.analyze({}, { asOf: '2025-05-01' });
  const first = await home.run();
  expect(promptOf(home.calls, 'judge')).not.toMatch(/past decision|We bought/);
  expect(await memoOf(home.ports, first.runId)).not.toContain('weakened');

  const later = await home.run({}, { asOf: '2025-05-23' });
  expect(promptOf(home.calls, 'judge')).toMatch(
    /\[K1\] We bought on 2025-05-15\. Since then it has returned \+\d.*Orders are growing\. It would fail if: Orders stop/,
  );
  expect(await memoOf(home.ports, later.runId)).toContain('Our thesis when we bought on 2025-05-15: weakened');
});

test('by default each side answers the other', async () => {
  const home = await team();
  await home.run();
  const bulls = home.calls.filter(({ role }) => role === 'bull').map(({ prompt }) => prompt.includes('The bear role'));
  expect(bulls).toEqual([false, true]);
});

test('with no model, a buy before earnings is put off, and made after them though the scanner would miss it', async () => {
  const paths = {
    AAA: { ...RISING, days: { '2025-05-13': { volume: 9e6 } } },
    BBB: { days: { '2025-05-14': { volume: 9e6 }, '2025-05-15': { volume: 9e6 }, '2025-05-16': { volume: 9e6 } } },
  };
  const firstBuy = async (earnings: string) => {
    const files = {
      ...marketFiles(paths),
      'market/fundamentals/earnings.csv': `symbol,date,announced\nAAA,${earnings}\n`,
    };
    const { trades } = await runHistory(
      sandbox(),
      onFiles(files, { scanner: { top: 1 } }),
      planOf('2025-05-13', '2025-05-20'),
    );
    return trades.find(({ symbol }) => symbol === 'AAA')?.date;
  };
  expect(await firstBuy('2025-05-15,')).toBe('2025-05-19');
  expect(await firstBuy('2025-05-16,')).toBe('2025-05-14');
  // A date that had not been announced could not have been avoided.
  expect(await firstBuy('2025-05-15,2025-05-14')).toBe('2025-05-14');
});

test('with a model too, and the roles and the memo are told why', async () => {
  const home = await team();
  home.write('market/earnings.csv', 'symbol,date\nAAA,2025-02-12\nAAA,2025-05-16\nAAA,2025-08-14\n');
  const view = await home.run();
  expect([view.asOf, view.orders, view.advice]).toEqual([THU, [], { AAA: 'wait' }]);
  expect(promptOf(home.calls, 'trader')).toMatch(/Next earnings: 2025-05-16, in 1 trading day\.\n.*2025-02-12 [+-]\d/);
  expect(home.calls.map(({ prompt }) => prompt).join()).not.toContain('2025-08-14');
  expect(await memoOf(home.ports, view.runId)).toContain('put off until after its earnings on 2025-05-16');
});

test('a fund is studied by three analysts with no headlines, from its risk and the market', async () => {
  const home = await team(undefined, { AAA: RISING, SPY: { drift: 0.001 } });
  await home.analyze({}, { symbols: ['SPY'] });
  const asked = home.calls.map(({ role }) => role);
  expect(['fundamental', 'news', 'sentiment', 'technical'].filter((role) => asked.includes(role))).toHaveLength(3);
  expect(promptOf(home.calls, 'fundamental')).toMatch(/It is a fund\. Over \d+ days: volatility/);
});

test.each([
  ['Revenue rose 9.8% to $109.6 billion.', true],
  ['Revenue rose about 10% to 110B in 3 of 4 quarters (F2).', true],
  ['주가는 5만 7,300원이다.', true],
  ['Revenue rose 19.8%.', false],
  ['Revenue was $109.6 million.', false],
  ['The margin is 109.6%.', false],
  ['It has 9.8 stores.', false],
])('the figures in %j are in the evidence: %s', (text, isBacked) => {
  const evidence = [{ fact: 'Revenue 109.6B (+9.8% on the year). Close 57300.', quote: null }];
  expect(vouching(text, evidence) !== undefined).toBe(isBacked);
});

test('a claim with a figure that its own evidence lacks is dropped, and so is such a sentence of the thesis', async () => {
  const claims = [
    { text: 'Volume is 1.0 times its average.', evidence: ['P2'] },
    { text: 'Sales grew 73.1%.', evidence: ['P1'] },
  ];
  const home = await team(() => ({ answer: { claims, summary: 'The trend is up. Margins are 41.7%.' } }));
  const { runId } = await home.analyze();
  const ruling = (await home.opinions(runId)).find(({ role }) => role === 'judge');
  expect(ruling).toMatchObject({ summary: 'The trend is up.', claims: claims.slice(0, 1), droppedClaims: 2 });
  expect(await memoOf(home.ports, runId)).not.toMatch(/73\.1|41\.7%\./);
});
