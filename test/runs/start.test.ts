import { expect, test } from 'vitest';
import type { AppContext } from '../../src/app/context.js';
import { listOrders, portfolio } from '../../src/app/portfolio/view.js';
import { endRun } from '../../src/app/runs/ending.js';
import { checkpointAt, findRun } from '../../src/app/runs/inspect.js';
import { startRun } from '../../src/app/runs/start-command.js';
import { loadConfig } from '../../src/platform/config/load.js';
import { runPlainly, testPorts } from '../support/ports.js';
import { scratch } from '../support/scratch.js';

const AS_OF = '2025-06-30';
const DEFAULT_ID = `demo-us-sample-${AS_OF}`;
const ORDER = { side: 'buy', symbol: 'DEMO01', quantity: 10 } as const;

/** A desk on the sample market, for the use cases that start no service. */
async function sampleApp() {
  const selection = { cwd: scratch() };
  return {
    ports: await testPorts(),
    selection,
    settings: () => loadConfig(selection),
    hasConfigFile: () => false,
  } as AppContext;
}

test('a repeated request finds its run, however the symbol is spelt; an analysis is always new', async () => {
  const app = await sampleApp();
  const runId = `${DEFAULT_ID}-buy-DEMO01-10`;
  expect(await startRun(app, { kind: 'order', order: ORDER })).toEqual({ runId, known: false });
  expect(await startRun(app, { kind: 'order', order: { ...ORDER, symbol: 'demo01' } })).toEqual({
    runId,
    known: true,
  });
  const analyse = () => startRun(app, { kind: 'analyze', symbols: ['DEMO01'] });
  expect((await analyse()).runId).not.toBe((await analyse()).runId);
});

test('a known id with other arguments is refused', async () => {
  const app = await sampleApp();
  await startRun(app, { kind: 'run', id: 'mine' });
  await expect(startRun(app, { kind: 'run', id: 'mine', asOf: '2025-07-01' })).rejects.toThrow(/with date.*--id/);
  await expect(startRun(app, { kind: 'run', id: 'mine', symbols: ['DEMO02'] })).rejects.toThrow(/with symbols/);
  await expect(startRun(app, { kind: 'order', id: 'mine', order: ORDER })).rejects.toThrow(/with command run/);
});

test('a failed run is retried under a number, unless its id was chosen', async () => {
  const app = await sampleApp();
  await startRun(app, { kind: 'run' });
  const errors = [{ code: 'broken', message: 'It broke.' }];
  await endRun(app.ports, (await findRun(app, DEFAULT_ID)).run, { outcome: null, errors });
  expect(await startRun(app, { kind: 'run' })).toEqual({ runId: `${DEFAULT_ID}-retry-1`, known: false });
  expect(await startRun(app, { kind: 'run', id: DEFAULT_ID })).toEqual({ runId: DEFAULT_ID, known: true });
});

test("a date before the account's last can be analysed but not traded", async () => {
  const app = await sampleApp();
  await runPlainly(app.ports, { asOf: AS_OF, order: ORDER });
  await expect(startRun(app, { kind: 'run', asOf: '2025-06-27' })).rejects.toThrow(/cannot go back.*analyze/);
  const analysis = await startRun(app, { kind: 'analyze', symbols: ['DEMO01'], asOf: '2025-06-27' });
  expect(analysis.known).toBe(false);
});

test('with no config, the account on show is the one that was traded', async () => {
  const app = await sampleApp();
  const config = { project: 'other' };
  const { orders, account } = await runPlainly(app.ports, { asOf: AS_OF, order: ORDER, config });
  expect(await portfolio(app)).toMatchObject({ account, positions: [{ symbol: 'DEMO01', quantity: 10 }] });
  expect((await listOrders(app, {})).orders).toEqual(orders);
});

test('a mistyped id suggests the near one, and a step out of range names the range', async () => {
  const app = await sampleApp();
  await startRun(app, { kind: 'run', id: 'monday' });
  await expect(findRun(app, 'mondya')).rejects.toThrow('Did you mean monday?');
  await expect(checkpointAt(app, 'monday', 9)).rejects.toThrow('from 0 to 0');
});
