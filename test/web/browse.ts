import axe from 'axe-core';
import type { Browser } from 'playwright-core';
import { expect, onTestFinished } from 'vitest';
import { launchBrowser } from '../support/browser.js';
import { workspace } from '../support/cli.js';

export const [DESKTOP, PHONE] = [
  { width: 1280, height: 800 },
  { width: 360, height: 740 },
];

/** A tab with the helpers that every test uses. `errors` collects what the browser complains of. */
export async function openTab(browser: Browser, server: string) {
  const page = await browser.newPage({ viewport: DESKTOP, reducedMotion: 'reduce' });
  const errors: string[] = [];
  const dialogs = { accept: true, asked: [] as string[] };
  page.on('console', (message) => message.type() === 'error' && errors.push(message.text()));
  page.on('pageerror', (error) => errors.push(error.message));
  page.on('request', (request) => request.url().includes(`${server}/`) || errors.push(request.url()));
  page.on('dialog', (dialog) => {
    dialogs.asked.push(dialog.message());
    return dialogs.accept ? dialog.accept() : dialog.dismiss();
  });

  const see = (text: string | RegExp) => page.getByText(text).filter({ visible: true }).first().waitFor();
  const button = (name: string) => page.getByRole('button', { name, exact: true });
  const field = (label: string) => page.getByLabel(label, { exact: true });
  const row = (name: string | RegExp) => page.getByRole('row', { name }).first();
  const node = (name: string, state: string) => page.getByTitle(name).getByText(state).waitFor();
  const visit = (path: string) => page.goto(`${server}/#/${path}`);
  async function open(name: string) {
    await page.getByRole('navigation').getByRole('link', { name }).click();
    await page.getByRole('heading', { name, level: 1 }).waitFor();
  }
  /** The figure under a heading in a row of them. */
  const stat = (name: string) =>
    page
      .locator('.stats div')
      .filter({ has: page.getByText(name, { exact: true }) })
      .locator('dd')
      .first()
      .innerText();
  /** Takes the browser's complaints of these statuses, which the test has brought about. */
  const expectRefusals = (...statuses: number[]) =>
    expect(errors.splice(0)).toEqual(statuses.map((status) => expect.stringContaining(String(status))));

  /** Dark at phone width, then light at desktop width. */
  async function expectSound() {
    await page.locator('[aria-busy]').first().waitFor({ state: 'detached' });
    if (await page.evaluate('window.axe === undefined')) await page.evaluate(axe.source);
    for (const [colorScheme, size] of [
      ['dark', PHONE],
      ['light', DESKTOP],
    ] as const) {
      await Promise.all([page.emulateMedia({ colorScheme }), page.setViewportSize(size)]);
      const { violations } = await page.evaluate<axe.AxeResults>(
        "axe.run({ preload: false, resultTypes: ['violations'] })",
      );
      const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
      expect(serious.map(({ id, nodes }) => `${id}: ${nodes[0]?.html} ${nodes[0]?.failureSummary}`)).toEqual([]);
      expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(size.width);
    }
    expect(errors).toEqual([]);
  }
  return { page, errors, dialogs, see, button, field, row, node, visit, open, stat, expectRefusals, expectSound };
}

/** A folder with these files and settings, `bullpen up` in it, and a tab that has signed in. */
export async function signedIn(files: Record<string, string>, settings: object, env: Record<string, string> = {}) {
  const configOf = (more: object) =>
    JSON.stringify({ data: { source: 'files', path: 'market' }, ...settings, ...more });
  const home = workspace({ ...files, 'bullpen.yml': configOf({}) }, env);
  const [up, browser] = await Promise.all([home.json('up', '--detach'), launchBrowser()]);
  onTestFinished(() => browser.close());
  async function another(link: string = up.console) {
    const tab = await openTab(browser, new URL(link).origin);
    await tab.page.goto(link);
    return tab;
  }
  const trade = (asOf: string) => home.json('run', '--as-of', asOf, '--no-wait');
  return { ...home, ...(await another()), up, another, trade, configOf };
}

export const figure = (text = '') => Number(text.replace(/[^\d.-]/g, ''));
