// The pages about the account, held to the command line's figures.

import { readFileSync } from 'node:fs';
import { userInfo } from 'node:os';
import { Client, Connection } from '@temporalio/client';
import { describe, expect, onTestFinished, test } from 'vitest';
import { VENUES } from '../brokers/venues.js';
import { serveFake } from '../support/brokers/fake.js';
import { hasBrowser } from '../support/browser.js';
import { until } from '../support/cli.js';
import { clockAt } from '../support/clock.js';
import { marketFiles } from '../support/market.js';
import { figure, PHONE, signedIn } from './browse.js';

const [THU, FRI, MON, TUE] = ['2025-05-15', '2025-05-16', '2025-05-19', '2025-05-20'];
const weights = (held: object) => ({ strategy: { use: 'allocation', params: { weights: held } } });

describe.skipIf(!hasBrowser)('the console', () => {
  test("gives the command line's figures on the overview, a symbol's page and in a statement", async () => {
    const files = {
      ...marketFiles({ AAA: { drift: 0.003 }, BBB: { drift: -0.002 }, SPY: { drift: 0.001 } }),
      'market/dividends.csv': `symbol,ex_dividend_date,cash_amount\nAAA,${MON},0.5\n`,
    };
    const data = { source: 'files', path: 'market', dividends: 'paid' };
    const t = await signedIn(files, { ...weights({ AAA: 0.5, BBB: 0.3 }), data, exits: { stopLoss: 0.1 } });
    for (const day of [THU, FRI]) await t.trade(day);
    await t.json('deposit', '5000');
    await t.trade(MON);
    const shares = (await t.json('portfolio')).positions[1].quantity;

    await t.open('Activity');
    await t.field('Side').selectOption('sell');
    await t.field('Symbol').fill('bbb');
    await t.field('Shares').fill('some');
    await t.button('Place the order').click();
    await t.see(/^“Shares” is not valid: [^/]*$/);
    t.expectRefusals(400);
    await t.field('Shares').fill(String(shares));
    expect(await t.field('As of').inputValue()).toBe(MON);
    await t.field('As of').fill(TUE);
    await t.button('Place the order').click();
    await t.see('What became of the orders: 1 filled.');

    const held = await t.json('portfolio');
    const [own] = held.positions;
    await t.open('Overview');
    await t.row(/^BBB .*\(sold\)/).waitFor();
    const stats = ['Equity, USD', 'Cash', 'Unrealised profit', 'Realised profit', 'Income', 'Account', 'SPY'];
    expect((await Promise.all(stats.map(t.stat))).map(figure)).toEqual([
      ...[held.equity, held.cash, held.unrealisedPnl, held.realisedPnl, held.income].map(Number),
      ...[held.totalReturn, held.benchmarkReturn].map((value) => Number((value * 100).toFixed(2))),
    ]);
    expect(Number(held.income)).toBeGreaterThan(0);
    const cells = (
      await t
        .row(/^AAA .*resting/)
        .getByRole('cell')
        .allInnerTexts()
    )
      .slice(1)
      .map(figure);
    const weight = (100 * own.value) / held.equity;
    const wanted = [own.quantity, own.averageCost, own.price, own.value, own.unrealisedPnl, weight, 50, own.stop.price];
    expect(cells).toEqual(wanted.map((value) => expect.closeTo(Number(value), value === weight ? 1 : 1.99)));
    const totals = await t.page.locator('[data-name=Total]').allInnerTexts();
    const profit = Number(held.unrealisedPnl) + Number(held.realisedPnl) + Number(held.income);
    expect(totals.map(figure).reduce((a, b) => a + b)).toBeCloseTo(profit, 1);
    await t.see('The strategy next decides at the close of 2025-05-30.');

    const chart = t.page.getByRole('slider', { name: 'Return' });
    await chart.press('ArrowLeft');
    expect(await chart.getAttribute('aria-valuetext')).toMatch(/^2025-05-19, Account [-+][\d.]+%, SPY/);
    await t.page.locator('.u-over').hover({ position: { x: 2, y: 50 } });
    await expect.poll(() => t.page.locator('figcaption').innerText()).toMatch(/^2025-05-15\s.*Account 0.00%/s);
    await t.expectSound();

    await t.page.getByRole('link', { name: 'AAA', exact: true }).first().click();
    await t.see('AAA · AAA Inc.');
    await t.row(/Dividend AAA/).waitFor();
    await t.row(new RegExp(`^${THU} Buy \\d+ Trading run .*50`)).waitFor();
    expect(figure(await t.stat('Stop'))).toBe(Number(own.stop.price));
    await t.see(/Bought/);
    await t.expectSound();

    await t.open('Activity');
    await t.field('Show').selectOption('transfer');
    await t.button('Filter').click();
    await expect.poll(() => t.page.locator('[data-name=Cash]').allInnerTexts()).toEqual(['+5,000.00', '+100,000.00']);
    const saved = t.page.waitForEvent('download');
    await t.button('Download CSV').click();
    await t.run('statement', '--out', 'own.csv');
    expect(readFileSync(await (await saved).path(), 'utf8')).toBe(readFileSync(`${t.cwd}/own.csv`, 'utf8'));
    await t.expectSound();

    const buffer = Buffer.from('Account Number,Symbol,Quantity\nZ12345678,AAA,10\nZ12345678,NOPE,5\n');
    await t.field('Positions file').setInputFiles({ name: 'Z12345678.csv', mimeType: 'text/csv', buffer });
    await t.button('Review').click();
    await t.row(/^AAA AAA Inc. 10 /).waitFor();
    await t.see('NOPE: it has no prices');
    await t.expectSound();
  });

  test('shows won whole, finds a Korean name, fits a phone, keeps a filter, and takes a pasted link', async () => {
    const files = {
      ...marketFiles({ '005930': { start: 57_000 }, '000660': { start: 200_000 } }, 'krx'),
      'market/universe.csv': 'symbol,name,sector\n005930,삼성전자,IT\n000660,SK하이닉스,IT\n',
    };
    const t = await signedIn(files, { market: 'krx', ...weights({ '005930': 0.5 }) });
    for (const day of [THU, FRI]) await t.trade(day);
    for (const name of ['Strategies', 'Activity', 'Overview']) {
      await t.open(name);
      await t.row(/005930/).waitFor();
      expect(await t.page.locator('main').innerText()).not.toMatch(/\d,\d{3}\.\d|-0(\.0+)?(?![\d.,])/);
    }
    await t.page.setViewportSize(PHONE);
    for (const link of await t.page.getByRole('navigation').getByRole('link').all()) {
      const { x = 0, width = Number.NaN } = (await link.boundingBox()) ?? {};
      expect(x + width).toBeLessThanOrEqual(PHONE.width);
    }
    await t.field('Find a symbol').fill('삼성'.normalize('NFD'));
    await t.page.keyboard.press('Enter');
    await t.see('005930 · 삼성전자');
    await t.field('Find a symbol').fill('00');
    await t.page.keyboard.press('Enter');
    await t.row('000660 SK하이닉스').waitFor();
    await t.expectSound();

    await t.open('Runs');
    await t.button('Trading').click();
    await t.page.getByRole('link', { name: `demo-krx-${THU}` }).click();
    await t.see(`Trading run, ${THU}`);
    await t.page.goBack();
    await t.page.getByRole('button', { name: 'Trading', pressed: true }).waitFor();

    const refused = await t.run('token', 'add', userInfo().username);
    expect(refused).toMatchObject({ status: 2, stderr: expect.stringContaining('the owner signs in') });
    await t.button('Sign out').click();
    await t.field('Token').fill(t.up.console);
    await t.button('Sign in').click();
    await t.see(`Signed in as ${userInfo().username}`);

    await t.open('Schedules');
    await t.button('Add').click();
    await t.see('The data ends on 2025-06-30, so each run will be missed.');
    await t.see('cannot run');
    await t.button('Pause').click();
    await t.see('paused');
    await t.button('Resume').click();
    await t.see('cannot run');
    // The second click of a double click, which comes after the page has changed.
    await t.button('Resume').click({ force: true });
    expect(await t.json('schedule', 'list')).toMatchObject([{ paused: false }]);
    await t.expectSound();
  });

  test("shows a stop that rests at Alpaca's fake, and a cancel that fails", async () => {
    const { zone, symbols, open } = VENUES.alpaca;
    const [symbol] = symbols;
    const clock = clockAt(`${FRI}T11:00${zone}`);
    const fake = open({ nowMs: clock.nowMs });
    const server = await serveFake(fake);
    onTestFinished(server.close);
    fake.prices.set(symbol, 100);
    const broker = { kind: 'alpaca', baseUrl: server.url, requestsPerMinute: 60_000 };
    const files = marketFiles({ [symbol]: { to: THU }, SPY: { to: THU } });
    const t = await signedIn(
      files,
      { broker, ...weights({ [symbol]: 0.1 }), exits: { stopLoss: 0.08 } },
      { ...fake.env, ...clock.env },
    );
    await t.json('reconcile');
    t.errors.splice(0);
    await t.visit('start');
    await t.button('Start the run').click();
    await t.see('What became of the orders: 1 filled.');
    const stop = await until(() => fake.orders.find(({ isStop }) => isStop), 'the stop');
    await t.open('Overview');
    await t.row(new RegExp(`^${symbol} .* ${stop.limitPrice.toFixed(2)} resting`)).waitFor();
    await t.expectSound();

    fake.settings.failCancels = 1e6;
    await t.button('Kill switch').click();
    await t.button('Stop all trading').click();
    await t.see(new RegExp(`It could not end at once: sell \\d+ ${symbol}`));
    expect(stop.state).toBe('open');
    fake.settings.failCancels = 0;
    await t.see(`No stop guards ${symbol}`);
    await until(() => stop.state === 'cancelled', 'the cancel');
    await t.expectSound();
  });

  test('shows a scheduled run that trades', async () => {
    const files = marketFiles({ AAA: { to: THU }, SPY: { to: THU } });
    const t = await signedIn(files, weights({ AAA: 0.5 }), clockAt(`${FRI}T08:00-04:00`).env);
    await t.open('Schedules');
    await t.button('Add').click();
    await t.page.getByText('on', { exact: true }).waitFor();
    await t.open('Overview');
    await t.see(`The schedule demo-us runs at ${FRI} 09:00`);
    await t.page.close();

    // Temporal keeps the real time, so the worker comes back at nine and the schedule is fired by hand.
    await t.run('down');
    Object.assign(t.env, clockAt(`${FRI}T09:00-04:00`).env);
    const { temporal: address, console: link } = await t.json('up', '--detach');
    const connection = await Connection.connect({ address });
    onTestFinished(() => connection.close());
    const { schedule } = new Client({ connection });
    await until(async () => {
      for await (const { scheduleId } of schedule.list()) await schedule.getHandle(scheduleId).trigger();
      return (await t.json('runs')).length > 0;
    });
    const later = await t.another(link);
    await later.open('Schedules');
    await later.see(`${FRI}: executed`);
    await later.page.getByRole('link', { name: `demo-us-${THU}` }).click();
    await later.row(/^buy AAA .* working/).waitFor();
    await later.expectSound();
  });
});
