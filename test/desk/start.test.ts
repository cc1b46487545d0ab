import { expect, test } from 'vitest';
import { endRun } from '../../src/activities/run/ending.js';
import { loadConfig } from '../../src/adapters/config/load.js';
import { listOrders, portfolio } from '../../src/desk/account.js';
import type { Desk } from '../../src/desk/desk.js';
import { checkpointAt, findRun } from '../../src/desk/inspect.js';
import { startRun } from '../../src/desk/start.js';
import { runPlainly, testPorts } from '../support/ports.js';
import { scratch } from '../support/scratch.js';

const AS_OF = '2025-06-30';
const DEFAULT_ID = `demo-us-sample-${AS_OF}`;
const ORDER = { side: 'buy', symbol: 'DEMO01', quantity: 10 } as const;

/** A desk on the sample market, for the use cases that start no service. */
async function sampleDesk() {
  const selection = { cwd: scratch() };
  return {
    ports: await testPorts(),
    selection,
    settings: () => loadConfig(selection),
    hasConfigFile: () => false,
  } as Desk;
}

test('a repeated request finds its run, however the symbol is spelt; an analysis is always new', async () => {
  const desk = await sampleDesk();
  const runId = `${DEFAULT_ID}-buy-DEMO01-10`;
  expect(await startRun(desk, { kind: 'order', order: ORDER })).toEqual({ runId, known: false });
  expect(await startRun(desk, { kind: 'order', order: { ...ORDER, symbol: 'demo01' } })).toEqual({
    runId,
    known: true,
  });
  const analyse = () => startRun(desk, { kind: 'analyze', symbols: ['DEMO01'] });
  expect((await analyse()).runId).not.toBe((await analyse()).runId);
});

test('a known id with other arguments is refused', async () => {
  const desk = await sampleDesk();
  await startRun(desk, { kind: 'run', id: 'mine' });
  await expect(startRun(desk, { kind: 'run', id: 'mine', asOf: '2025-07-01' })).rejects.toThrow(/with date.*--id/);
  await expect(startRun(desk, { kind: 'run', id: 'mine', symbols: ['DEMO02'] })).rejects.toThrow(/with symbols/);
  await expect(startRun(desk, { kind: 'order', id: 'mine', order: ORDER })).rejects.toThrow(/with command run/);
});

test('a failed run is retried under a number, unless its id was chosen', async () => {
  const desk = await sampleDesk();
  await startRun(desk, { kind: 'run' });
  const errors = [{ code: 'broken', message: 'It broke.' }];
  await endRun(desk.ports, (await findRun(desk, DEFAULT_ID)).run, { outcome: null, errors });
  expect(await startRun(desk, { kind: 'run' })).toEqual({ runId: `${DEFAULT_ID}-retry-1`, known: false });
  expect(await startRun(desk, { kind: 'run', id: DEFAULT_ID })).toEqual({ runId: DEFAULT_ID, known: true });
});

test("a date before the account's last can be analysed but not traded", async () => {
  const desk = await sampleDesk();
  await runPlainly(desk.ports, { asOf: AS_OF, order: ORDER });
  await expect(startRun(desk, { kind: 'run', asOf: '2025-06-27' })).rejects.toThrow(/cannot go back.*analyze/);
  const analysis = await startRun(desk, { kind: 'analyze', symbols: ['DEMO01'], asOf: '2025-06-27' });
  expect(analysis.known).toBe(false);
});

test('with no config, the account on show is the one that was traded', async () => {
  const desk = await sampleDesk();
  const config = { project: 'other' };
  const { orders, account } = await runPlainly(desk.ports, { asOf: AS_OF, order: ORDER, config });
  expect(await portfolio(desk)).toMatchObject({ account, positions: [{ symbol: 'DEMO01', quantity: 10 }] });
  expect((await listOrders(desk, {})).orders).toEqual(orders);
});

test('a mistyped id suggests the near one, and a step out of range names the range', async () => {
  const desk = await sampleDesk();
  await startRun(desk, { kind: 'run', id: 'monday' });
  await expect(findRun(desk, 'mondya')).rejects.toThrow('Did you mean monday?');
  await expect(checkpointAt(desk, 'monday', 9)).rejects.toThrow('from 0 to 0');
});
