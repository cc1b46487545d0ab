import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test } from 'vitest';
import { hasBrowser } from '../support/browser.js';
import { marketFiles } from '../support/market.js';
import { startModelServer } from '../support/model-server.js';
import { figure, signedIn } from './browse.js';

const [THU, FRI, MON, TUE] = ['2025-05-15', '2025-05-16', '2025-05-19', '2025-05-20'];
const weights = (held: object) => ({ strategy: { use: 'allocation', params: { weights: held } } });
const MARKET = marketFiles({ AAA: { drift: 0.002 }, BBB: { days: { [TUE]: { close: 80 } } }, SPY: { drift: 0.001 } });

type Tab = Awaited<ReturnType<typeof signedIn>>;

async function backtest(t: Tab, name: string, button = 'Run the backtest') {
  await t.field('Name').fill(name);
  await t.button(button).click();
  await t.page.getByRole('link', { name, exact: true }).waitFor();
}

describe.skipIf(!hasBrowser)('the console', () => {
  test('edits settings, backtests, sweeps, compares, and goes on to a shadow and a canary', async () => {
    const t = await signedIn(MARKET, weights({ AAA: 0.5 }));
    await t.trade(THU);
    await t.trade(FRI);
    await t.open('Research');
    expect(await t.field('Weights').inputValue()).toBe('AAA: 0.5');
    await t.field('From').fill('2025-01-02');
    await t.field('To').fill('2024-12-02');
    await t.button('Run the backtest').click();
    await t.see('“From” 2025-01-02 is after “To” 2024-12-02. Swap them.');
    await t.field('To').fill(THU);
    await t.field('Band').fill('7');
    await t.button('Run the backtest').click();
    await t.see(/^“Band” is 7/);
    t.expectRefusals(400, 400);
    await t.field('Band').fill('0');
    await backtest(t, 'as it is');
    await t.field('Weights').fill('AAA: 20%, BBB: 50%');
    await backtest(t, 'with BBB');
    await t.page.getByText('Sweep', { exact: true }).click();
    await t.field('First setting').selectOption('strategy.rebalance');
    await t.field('Values of the first').fill('weekly, monthly');
    await backtest(t, 'how often', 'Run the sweep');
    await t.row(/^how often best of 2/).waitFor();
    await t.expectSound();
    const same = await t.json('backtest', '--from', '2025-01-02', '--to', THU);
    const shown = await t
      .row(/^as it is/)
      .locator('[data-name=Return]')
      .innerText();
    expect(figure(shown)).toBeCloseTo(100 * same.strategy.totalReturn, 1);

    for (const name of [/^as it is/, /^with BBB/]) await t.row(name).getByRole('checkbox').check();
    await t.button('Compare 2 results').click();
    await t.row(/^strategy.params.weights.BBB/).waitFor();
    await t.expectSound();
    await t.open('Research');
    await t.page.getByRole('link', { name: 'how often' }).click();
    await t.see('Verdict');
    await t.expectSound();
    await t.open('Research');
    await t.page.getByRole('link', { name: 'with BBB' }).click();
    await t.page.getByRole('heading', { name: /^Trades/ }).click();
    await t.row(/buy.* BBB|BBB .*buy/).waitFor();
    await t.expectSound();

    await t.button('Start a shadow').click();
    await t.see('The shadow beside the stable version');
    await t.row('strategy.params.weights.BBB none 0.5').waitFor();
    const before = await t.json('portfolio');
    for (const day of [MON, TUE]) await t.trade(day);
    const { versions, trials } = await t.json('strategy', 'list');
    const { profit } = versions.find(({ role }) => role === 'shadow');
    expect(Number(profit)).toBeLessThan(-9000);
    expect(trials[0].trial.return).toBeCloseTo(profit / before.equity, 4);
    expect(trials[0].stable.return).toBeCloseTo((await t.json('portfolio')).equity / before.equity - 1, 4);
    const shadow = t.row(/shadow allocation .* AAA, BBB/).locator('[data-name=Profit]');
    await expect.poll(async () => figure(await shadow.innerText()), { timeout: 20_000 }).toBe(Number(profit));
    await t.see(`2 days since ${FRI}`);

    await t.field("Canary's share, %").fill('50');
    await t.button('Start a canary').click();
    await t.see("Change “Canary's share, %”.");
    t.expectRefusals(400);
    await t.field("Canary's share, %").fill('5');
    await t.button('Start a canary').click();
    await t.see('It is rolled back if it falls by more than');
    await t.button('Promote').click();
    await t.row(/Promoted by/).waitFor();
    await t.expectSound();

    // The config file still holds AAA alone.
    await t.open('Research');
    await expect.poll(() => t.field('Weights').inputValue()).toBe('AAA: 0.2, BBB: 0.5');
    await backtest(t, 'promoted');
    await t.row(new RegExp(`^promoted allocation, AAA BBB · version ${trials[0].version}`)).waitFor();
  });

  test('says when and why a canary rolled back by itself', async () => {
    const t = await signedIn(MARKET, weights({ AAA: 0.5 }));
    await t.trade(THU);
    writeFileSync(join(t.cwd, 'new.yml'), t.configOf(weights({ BBB: 1 })));
    await t.json('strategy', 'canary', 'new.yml', '--symbols', 'BBB');
    for (const day of [FRI, MON, TUE]) await t.trade(day);
    await t.open('Strategies');
    await t.see(/Canary rolled back by itself: its drawdown is/);
    await t.row(/^[0-9a-f]{12} rolled back allocation/).waitFor();
    await t.expectSound();
  });

  test('marks a backtest whose model always fails, and gives it no figures', async () => {
    const models = await startModelServer(() => ({ status: 400 }));
    onTestFinished(models.close);
    const t = await signedIn(MARKET, { models: { default: models.spec() } });
    await t.open('Research');
    await t.field('From').fill(THU);
    await t.field('To').fill(MON);
    await t.field('Models').selectOption('yes');
    await t.button('Run the backtest').click();
    const failed = t.row(/failed/);
    await failed.waitFor();
    expect(await failed.locator('[data-name=Return]').innerText()).toBe('');
    await t.expectSound();
  });
});
