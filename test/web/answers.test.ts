// What the console says of plans and of runs that have ended, against real servers.
import { describe, expect, onTestFinished, test } from 'vitest';
import { hasBrowser } from '../support/browser.js';
import { until } from '../support/cli.js';
import { marketFiles } from '../support/market.js';
import { figure, signedIn } from './browse.js';

const [THU, FRI, MON, TUE] = ['2025-05-15', '2025-05-16', '2025-05-19', '2025-05-20'];
const runOf = (date: string) => `demo-us-${date}`;
const HALVES = { strategy: { use: 'allocation', params: { weights: { AAA: 0.5, BBB: 0.5 } }, rebalance: 'daily' } };
const ASKING = { ...HALVES, approval: { mode: 'always' } };
const MARKET = marketFiles({ AAA: { days: { [FRI]: { close: 120 } } }, BBB: {} });

describe.skipIf(!hasBrowser)('the console', () => {
  test('tells the loser of two answers what happened, and shows a first answer that no worker has taken', async () => {
    const ann = await signedIn(MARKET, ASKING);
    const { token } = await ann.json('token', 'add', 'bob', '--role', 'approver');
    /** Bob's inbox stays as it was when he opened it. */
    async function bobLooks() {
      const bob = await ann.another(`${ann.up.server}/#token=${token}`);
      await bob.open('Approvals');
      await bob.button('Reject').waitFor();
      await bob.page.route('**/api/approvals?*', () => {});
      return bob;
    }
    await ann.trade(THU);
    let bob = await bobLooks();
    await ann.open('Approvals');
    await ann.button('Approve and send').click();
    await ann.see('What became of the orders: 2 filled.');
    await bob.button('Reject').click();
    await bob.see('What became of the orders: 2 filled.');
    await bob.see(/Your answer, to reject, did not count\. .* was approved by .*, and the first answer stands\.$/);
    bob.expectRefusals(409);

    // AAA has risen, so some of it pays for more BBB.
    const { decisions } = await ann.trade(FRI);
    await ann.open('Approvals');
    const [sale, buy] = decisions.map(({ quantity, limitPrice }) => quantity * Number(limitPrice));
    const title = await ann.page.getByRole('heading', { name: /^2 orders/ }).innerText();
    const sums = /sell for at least (.*) USD, and buy for at most (.*) USD/.exec(title)?.slice(1).map(figure);
    expect(sums).toEqual([expect.closeTo(sale, 2), expect.closeTo(buy, 2)]);
    await ann.row(/^sell AAA .* at least [\d.]+ .*50/).waitFor();
    await ann.row(/^buy BBB .* at most [\d.]+ .*50/).waitFor();
    await ann.expectSound();

    bob = await bobLooks();
    const { worker } = ann.up.pids;
    process.kill(worker, 'SIGSTOP');
    onTestFinished(() => void process.kill(worker, 'SIGCONT'));
    await ann.button('Approve and send').click();
    const fresh = await ann.another();
    await fresh.open('Approvals');
    await until(() =>
      fresh.page
        .reload()
        .then(() => fresh.page.getByText(/^Approved by/).waitFor({ timeout: 2000 }))
        .then(
          () => true,
          () => false,
        ),
    );
    expect(await fresh.button('Reject').count()).toBe(0);
    await bob.button('Reject').click();
    await bob.see('Your answer, to reject, did not count.');
    expect(await ann.run('reject', runOf(FRI))).toMatchObject({
      stderr: expect.stringContaining('the first answer stands'),
    });
    process.kill(worker, 'SIGCONT');
    await bob.see('What became of the orders: 2 filled.');
    await fresh.expectSound();
  });

  test('expires a plan that the account has passed, confirms skipped days, and tells of ended runs truly', async () => {
    const t = await signedIn(MARKET, ASKING);
    await t.trade(THU);
    await t.trade(FRI);
    expect(await t.json('show', runOf(THU))).toMatchObject({ outcome: 'expired', answer: { decision: 'expire' } });
    await t.open('Approvals');
    await t.see(runOf(FRI));
    expect(await t.button('Reject').count()).toBe(1);

    await t.json('kill');
    await t.json('resume');
    await t.visit(`runs/${runOf(FRI)}`);
    await t.see('The kill switch stopped this run.');
    await t.node('person', 'unanswered');
    await t.see('The run ended before anyone had answered.');
    expect(await t.page.locator('main').innerText()).not.toMatch(/kill switch is on/i);
    await t.expectSound();

    // The files go on to 2025-06-30.
    expect(await t.run('run', '--no-wait')).toMatchObject({
      status: 2,
      stderr: expect.stringMatching(/next day is 2025-05-19.*skips\s+28\s+trading\s+days/s),
    });
    await t.visit('start');
    const date = t.field('As of').first();
    await expect.poll(() => date.inputValue()).toBe(MON);
    await date.fill('');
    t.dialogs.accept = false;
    await t.button('Start the run').click();
    await expect.poll(() => t.dialogs.asked).toEqual([expect.stringContaining('2025-06-30 skips 28 trading days')]);
    expect(await t.json('portfolio')).toMatchObject({ asOf: FRI });

    await t.field('Symbols').last().fill('AAA AAB');
    await t.button('Analyse').click();
    await t.see('The data has no prices for AAB.');
    await date.fill('2099-01-05');
    await t.button('Start the run').click();
    await t.see('Pass a completed day with “As of”.');
    t.expectRefusals(400);
    t.dialogs.accept = true;
    await date.fill(TUE);
    await t.button('Start the run').click();
    await t.see(`Trading run, ${TUE}`);
    await t.expectSound();
  });

  test('says that a day has run and what a kill did to its orders', async () => {
    // The data ends on that day, so its orders rest.
    const t = await signedIn(marketFiles({ AAA: { to: THU }, BBB: { to: THU }, SPY: { to: THU } }), HALVES);
    await t.trade(THU);
    await t.see(`An order to buy`);
    await t.json('kill');
    await t.json('resume');
    await t.visit('start');
    await t.button('Start the run').click();
    await t.see('This day has run already, so nothing was ordered again.');
    await t.see('What became of the orders: 2 cancelled.');
    await t.see('the kill switch was tripped');
    await t.expectSound();
  });

  test('shows that a stop sold, offers to reset the peak, and keeps a fork on both runs', async () => {
    const t = await signedIn(marketFiles({ AAA: { days: { [MON]: { close: 80 } } }, BBB: { drift: 0.003 } }), {
      risk: { maxDrawdown: 0.004 },
    });
    await t.json('order', 'buy', 'AAA', '90', '--as-of', THU);
    await t.trade(FRI);
    await t.trade(MON);
    await t.visit(`runs/${runOf(MON)}`);
    await t.see('sell AAA');
    await t.page
      .getByTitle('trade_executor')
      .getByText(/✓|an exit sold/)
      .waitFor();
    await t.visit('symbols/AAA');
    await t.row(/Sold AAA .* stop was/).waitFor();

    await t.open('Overview');
    await t.see('the next run halts it again');
    await t.expectSound();
    await t.button('Clear it and reset the peak').click();
    await t.page.getByText('The account is halted').waitFor({ state: 'detached' });
    await t.trade(TUE);
    expect(await t.json('portfolio')).toMatchObject({ halt: null });

    await t.visit(`runs/${runOf(FRI)}`);
    await t.field('Changes').fill('risk.priceCollar=0.031');
    await t.button('Fork').click();
    const expectCompared = async () => {
      await t.see('What if: risk.priceCollar from 0.03 to 0.031');
      const [before, after] = (
        await t
          .row(/Decision: limit price/)
          .getByRole('cell')
          .allInnerTexts()
      ).slice(2);
      expect(figure(after)).toBeGreaterThan(figure(before));
    };
    await expectCompared();
    await t.page.getByRole('link', { name: `${runOf(FRI)}-fork-1` }).click();
    await t.see(`Fork, ${FRI}`);
    await expectCompared();
    await t.page.goBack();
    await t.see(`Trading run, ${FRI}`);
    await expectCompared();
    await t.expectSound();
  });
});
