// How soon each page of the console can be used, for an account that has run on every trading day of five years.
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { startRun } from '../src/app/runs/start-command.js';
import { openApp } from '../src/wiring/app.js';
import { hasBrowser, launchBrowser } from '../test/support/browser.js';
import { hostPlainly } from '../test/support/ports.js';
import { hasSharedData, SHARED_DATA } from '../test/support/shared.js';
import { against, bullpen, inScratch, percentile, timed, UNATTENDED, US } from './support.js';

const [FROM, TO] = ['2021-01-04', '2025-12-30'];
const ROUNDS = 5;
const TARGET_MS = 1000;

/** The real pipeline and store, hosted in this process. Resolves to the id of the last run. */
export async function tradeForYears(folder: string): Promise<string> {
  const config = { ...UNATTENDED, data: { source: 'files', path: join(SHARED_DATA, 'us') } };
  writeFileSync(join(folder, 'bullpen.yml'), JSON.stringify(config));
  process.env.BULLPEN_HOME = join(folder, '.bullpen');
  const app = await openApp({ cwd: folder }, () => {}, { makeHome: true });
  delete process.env.BULLPEN_HOME;
  let runId = '';
  for (const asOf of US.calendar.between(FROM, TO)) {
    ({ runId } = await startRun(app, { kind: 'run', asOf }));
    await hostPlainly(app.ports, { runId, kind: 'run' });
    await app.ports.store.runs.markClosed(runId);
  }
  await app.close();
  return runId;
}

export async function consolePages(): Promise<void> {
  if (!hasSharedData || !hasBrowser) return console.log(`Skipped: it needs a browser, and the data at ${SHARED_DATA}.`);
  await inScratch(async (folder) => {
    const json = async (...args: string[]) => JSON.parse(await bullpen(folder, [...args, '--json']));
    const runId = await tradeForYears(folder);
    const { id } = await json('backtest', '--from', FROM, '--to', TO);
    const [{ symbol }] = (await json('portfolio')).positions;
    const browser = await launchBrowser();
    try {
      const { server, console: link } = await json('up', '--detach');
      const page = await browser.newPage();
      await page.goto(link);
      /** Each page's address, and the last thing that it draws. */
      const pages = {
        Overview: ['', 'canvas'],
        Symbol: [`symbols/${symbol}`, 'text=The latest memo'],
        Activity: ['activity', 'tbody tr'],
        Approvals: ['approvals', 'text=Nothing waits for you'],
        Runs: ['runs', 'tbody tr'],
        Run: [`runs/${runId}`, 'canvas'],
        Research: ['backtests', 'text=Run the backtest'],
        Backtest: [`backtests/${id}`, 'canvas'],
        Strategies: ['strategies', 'tbody tr'],
        Schedules: ['schedules', 'text=Nothing is scheduled'],
      };
      console.log(
        `${US.calendar.between(FROM, TO).length} runs. From a fresh load until the page is drawn, ${ROUNDS} times.`,
      );
      for (const [name, [path, drawn = '']] of Object.entries(pages)) {
        const times: number[] = [];
        for (let round = 0; round < ROUNDS; round++) {
          await page.goto(`${server}/healthz`);
          await page.waitForTimeout(500);
          times.push(await timed(() => page.goto(`${server}/#/${path}`).then(() => page.waitForSelector(drawn))));
        }
        const [median, worst] = [percentile(times, 0.5), Math.max(...times)];
        const verdict = `target ${TARGET_MS} ms: ${against(median, TARGET_MS)}`;
        console.log(`${name}: median ${median.toFixed(0)} ms, worst ${worst.toFixed(0)} ms (${verdict})`);
      }
    } finally {
      await browser.close();
      await bullpen(folder, ['down']);
    }
  });
}
