import type { Browser, Page } from 'playwright-core';
import { afterAll, afterEach, beforeAll, describe, expect, test } from 'vitest';
import type { OrderView } from '../../src/domain/runs/view.js';
import { hasBrowser, launchBrowser } from '../support/browser.js';
import { figure, openTab } from './browse.js';
import { markup, startConsole } from './rig.js';

const RUN = 'demo-us-2025-05-15';

type Tab = Awaited<ReturnType<typeof openTab>>;

// One operator's day on one server, so each test starts where the one before it ended.
describe.skipIf(!hasBrowser)('the console', () => {
  let rig: Awaited<ReturnType<typeof startConsole>>;
  let browser: Browser;
  let page: Page;
  let server: string;
  let link: string;
  let errors: Tab['errors'];
  let see: Tab['see'];
  let button: Tab['button'];
  let node: Tab['node'];
  let open: Tab['open'];
  let visit: Tab['visit'];
  let expectSound: Tab['expectSound'];

  beforeAll(async () => {
    [rig, browser] = await Promise.all([startConsole(), launchBrowser()]);
    ({ server, console: link } = await rig.bullpen('up', '--detach'));
    ({ page, errors, see, button, node, open, visit, expectSound } = await openTab(browser, server));
  });
  afterEach(() => expect(errors.splice(0)).toEqual([]));
  afterAll(() => Promise.all([browser?.close(), rig?.stop()]));

  test('asks for a token, refuses a wrong one, and takes the right one out of the address', async () => {
    await page.goto(server);
    await page.getByLabel('Token').fill('wrong');
    await page.keyboard.press('Enter');
    await see('That token is unknown or revoked.');
    expect(errors.splice(0).filter((error) => !error.includes('401'))).toEqual([]);
    await expectSound();

    await page.goto(link);
    await see('Nothing is held');
    expect(page.url()).toBe(`${server}/#/`);
    await page.reload();
    await see('Nothing is held');
  });

  test('starts a run, and lights up its nodes as they finish', async () => {
    await visit('start');
    await expectSound();
    await page.getByLabel('Symbols').first().fill('aapl');
    await page.getByLabel('As of').first().fill('2025-05-15');
    await button('Start the run').click();
    await node('quant_analyst', '✓');
    await node('llm_analyst', 'running');
    await node('ensemble_voter', 'to come');
    rig.letModelsSpeak();
    await node('ensemble_voter', '✓');
    await node('person', 'waiting');
    expect(await rig.bullpen('orders')).not.toContainEqual(expect.objectContaining({ status: 'filled' }));
  });

  test('shows a viewer the plan, and why the buttons are off', async () => {
    const { token } = await rig.bullpen('token', 'add', 'guest');
    await page.goto(`${server}/#token=${token}`);
    await open('Approvals');
    await see('Needs the approver role; yours is viewer.');
    expect(await button('Approve and send').isDisabled()).toBe(true);
    await button('Kill switch').click();
    await see('Needs the operator role; yours is viewer.');
    expect(await button('Stop all trading').isDisabled()).toBe(true);
    await page.goto(link);
    await see('1 plan waiting for an answer');
  });

  test('sends exactly the orders that the inbox showed, and shows a fill', async () => {
    await open('Approvals');
    await expectSound();
    const rows = await page.locator('tbody tr').all();
    const shown = await Promise.all(rows.map((row) => row.getByRole('cell').allTextContents()));
    await page.getByLabel('Note for the log').fill(markup('note'));
    await button('Approve and send').click();
    await see('Orders were sent.');
    await node('person', 'approved');

    const orders: OrderView[] = await rig.bullpen('orders');
    const sent = orders.map(({ side, symbol, quantity, limitPrice }) => [`${side} ${symbol}`, quantity, +limitPrice]);
    const read = shown.map(([order, shares, , limit]) => [
      order.split(' ', 2).join(' '),
      figure(shares),
      figure(limit),
    ]);
    expect(read.sort()).toEqual(sent.sort());
    const price = Number(orders.find(({ symbol }) => symbol === 'AAPL')?.averagePrice);
    const fill = await page
      .getByRole('row', { name: /^buy AAPL .* filled/ })
      .getByRole('cell')
      .allTextContents();
    expect(Math.abs(figure(fill[5]) - price)).toBeLessThan(0.0051);
  });

  test('keeps markup in a headline, a reply, a name and a note as text', async () => {
    await button('AAPL').click();
    await page.getByRole('heading', { name: `AAPL · ${markup('name')}` }).waitFor();
    const text = await page.locator('main').textContent();
    for (const where of ['headline', 'reply', 'name', 'note']) expect(text).toContain(markup(where));
    expect(await page.locator('main img').count()).toBe(0);
  });

  test("shows a run's chart, cost and checkpoint differences, and forks it", async () => {
    expect(await page.getByRole('slider', { name: 'AAPL close' }).getAttribute('aria-valuetext')).toMatch(
      /^2025-05-15, Close/,
    );
    await see('Model calls and cost');
    expect(await page.getByRole('link', { name: 'Open in Temporal' }).getAttribute('href')).toContain(RUN);
    await page.getByRole('button', { name: /ensemble_voter$/ }).click();
    await see('working.proposals.0');
    await page.getByLabel('Changes').fill('vote.buyAbove=0.99');
    await button('Fork').click();
    await page.getByRole('row', { name: /^AAPL .* Decision: action buy hold$/ }).waitFor();
    await expectSound();
  });

  test('trips the kill switch by keyboard, says what is still held, and clears it', async () => {
    await open('Overview');
    await page.getByRole('cell', { name: /^AAPL/ }).first().waitFor();
    await button('Kill switch').press('Enter');
    await page.keyboard.type(markup('reason'));
    await expectSound();
    await page.keyboard.press('Enter');
    await see(markup('reason'));
    await see(/Orders still open in .*: none\. Still held: .*AAPL/);
    expect(await rig.bullpen('portfolio')).toMatchObject({ killed: true });
    await expectSound();

    await button('Clear the switch and any halt').click();
    await page.getByText('The kill switch is on.').waitFor({ state: 'detached' });
    expect(await rig.bullpen('portfolio')).toMatchObject({ killed: false });
  });

  test('lists runs and strategy versions', async () => {
    await open('Runs');
    await page.getByRole('row', { name: `${RUN} executed` }).waitFor();
    await expectSound();
    await button('Failed').click();
    await see('No run fits this filter');
    await open('Strategies');
    await page.getByRole('row', { name: /stable.*AAPL/ }).waitFor();
    await expectSound();
  });

  test('analyses a symbol, and orders nothing', async () => {
    await visit('start');
    await page.getByLabel('Symbols').last().fill('AAPL');
    await page.getByLabel('As of').last().fill('2025-05-16');
    await button('Analyse').click();
    await see('Analysis only: nothing was ordered.');
    await node('trade_executor', 'not run');
  });

  test('says what is wrong with a schedule, then adds, pauses and removes one', async () => {
    await open('Schedules');
    await page.getByLabel('When').fill('noon');
    await button('Add').click();
    await see('"noon" is not a time for a schedule');
    expect(errors.splice(0)).toEqual([expect.stringContaining('400')]);
    await page.getByLabel('When').fill('close+1h');
    await button('Add').click();
    await button('Pause').click();
    await see('paused');
    await expectSound();
    await button('Remove').click();
    await see('Nothing is scheduled');
  });

  test('runs a backtest, and draws its result', async () => {
    await open('Research');
    await page.getByLabel('From', { exact: true }).fill('2025-05-13');
    await page.getByLabel('To', { exact: true }).fill('2025-05-16');
    await page.getByLabel('Symbols').fill('AAPL');
    await button('Run the backtest').click();
    await see('This backtest would call models for every day. To go on, change “Models”.');
    expect(errors.splice(0)).toEqual([expect.stringContaining('400')]);
    await page.getByLabel('Models').selectOption('yes');
    await button('Run the backtest').click();
    await page.getByRole('link', { name: /^team, .*fake, AAPL$/ }).click();
    await page.getByRole('slider', { name: 'Equity, USD' }).waitFor();
    await expectSound();
  });

  test("shows the model's memo on the symbol's page", async () => {
    await visit('symbols/AAPL');
    await see('The latest memo, of 2025-05-16');
    await see(markup('reply'));
    await expectSound();
  });

  test('says so when the server has gone, and how to stop trading without it', async () => {
    await rig.bullpen('down');
    await open('Runs');
    await see('"bullpen kill" works without it');
    await page.close();
    expect(errors.splice(0).filter((error) => !error.includes('net::ERR_'))).toEqual([]);
  });
});
