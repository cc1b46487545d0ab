import { readFileSync } from 'node:fs';
import { DefaultLogger, Runtime, Worker } from '@temporalio/worker';
import { expect, test } from 'vitest';
import { workflowBundle } from '../../src/platform/temporal/connection.js';
import { fakeAlpaca } from '../support/brokers/alpaca.js';
import { GUARD_HISTORY, HISTORIES, historyFile, ORDER_HISTORY, readable, SCHEDULE_HISTORY } from './histories.js';

Runtime.install({ logger: new DefaultLogger('ERROR', () => {}), telemetryOptions: { logging: { forward: {} } } });

const code = readFileSync(workflowBundle().codePath, 'utf8');
const names = [...Object.keys(HISTORIES), ORDER_HISTORY, GUARD_HISTORY, SCHEDULE_HISTORY];
const textOf = (name: string) => readFileSync(historyFile(name), 'utf8');

async function replayFaults(code: string) {
  const histories = names.map((workflowId) => ({ workflowId, history: JSON.parse(textOf(workflowId)) }));
  const faults: Record<string, string | null> = {};
  for await (const { workflowId, error } of Worker.runReplayHistories({ workflowBundle: { code } }, histories)) {
    faults[workflowId] = error?.name ?? null;
  }
  return faults;
}

test('every committed history replays on the built workflow', async () => {
  expect(await replayFaults(code)).toEqual(Object.fromEntries(names.map((name) => [name, null])));
});

const UNREACHED = ['bad-data', 'awaited-orders', ORDER_HISTORY, GUARD_HISTORY, SCHEDULE_HISTORY];

test('a workflow that drops a node fails the replay of every history that reached it', async () => {
  const changed = code.replace('await nodes.news_collector();', '');
  expect(changed.length).toBeLessThan(code.length);
  expect(await replayFaults(changed)).toEqual(
    Object.fromEntries(names.map((name) => [name, UNREACHED.includes(name) ? null : 'DeterminismViolationError'])),
  );
});

test.each([
  [['awaited-orders'], '(() => woken, pauseMs)'],
  [[ORDER_HISTORY, GUARD_HISTORY], '(() => woken, waitMs)'],
])('a wait that loses its timer fails the replay of %s, and of no other', async (broken, wait) => {
  const faults = await replayFaults(code.replace(wait, '(() => woken)'));
  expect(names.filter((name) => faults[name] !== null)).toEqual(broken);
});

test.each(Object.entries(HISTORIES))('the %s history holds its outcome', (name, outcome) => {
  expect(readable(textOf(name))).toContain(`"outcome":"${outcome}"`);
});

test.each(names)('the %s history holds no path, host name or key', (name) => {
  const text = readable(textOf(name));
  for (const secret of Object.values(fakeAlpaca().env)) expect(text).not.toContain(secret);
  expect(text).not.toMatch(/["\s(]\/\w+\/|file:|\d@\w/);
});
