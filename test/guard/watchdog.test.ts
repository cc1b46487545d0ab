import { expect, test } from 'vitest';
import { Watchdog } from '../../src/app/operations/watchdog.js';
import { endRun } from '../../src/app/runs/ending.js';
import { createRun, latest, loadRun } from '../../src/app/runs/journal.js';
import { configSchema } from '../../src/domain/config.js';
import type { Engine } from '../../src/ports/engine.js';
import { testPorts } from '../support/ports.js';

/** A real store with these runs. Temporal is a table of how each workflow stands. */
async function watching(workflows: Record<string, string | null>) {
  const ports = await testPorts();
  let nowMs = Date.now();
  ports.nowMs = () => nowMs;
  const terms = {
    kind: 'run',
    asOf: '2025-06-27',
    symbols: [],
    order: null,
    path: '',
    prompts: {},
    config: configSchema.parse({}),
  } as const;
  for (const runId of Object.keys(workflows)) await createRun(ports, { ...terms, runId });
  const calls: string[] = [];
  const engine = {
    closedAs: async (id) => (workflows[id] === 'stalled' ? null : workflows[id]),
    isStalled: async (id) => workflows[id] === 'stalled',
    terminate: async (id) => void Object.assign(workflows, { [id]: 'terminated' }),
    start: async ({ runId }) => void calls.push(`start ${runId}`),
    wake: async (id) =>
      id === 'broken' ? Promise.reject(new Error('too many signals')) : Boolean(calls.push(`wake ${id}`)),
  } as Engine;
  const watchdog = new Watchdog(ports, engine);
  const after = (seconds: number) => {
    nowMs += seconds * 1000;
    return watchdog.round();
  };
  return { ports, calls, after };
}

test('a workflow that was terminated, lost or stalled starts again from the store, and one that failed ends its run', async () => {
  const { ports, calls, after } = await watching({ a: 'terminated', b: 'lost', c: 'stalled', d: null, e: 'failed' });
  await after(61);
  expect(calls.sort()).toEqual(['start a', 'start b', 'start c']);
  expect(latest(await loadRun(ports, 'e')).status).toBe('failed');
});

test('a run that has ended is woken once and then terminated, and trouble with one holds up no other', async () => {
  const workflows = { broken: null, deaf: null };
  const { ports, calls, after } = await watching(workflows);
  for (const runId of Object.keys(workflows))
    await endRun(ports, (await loadRun(ports, runId)).run, { outcome: null, cancelled: true });
  for (const seconds of [0, 2, 2, 60]) await after(seconds);
  expect([calls, workflows, await ports.store.runs.toWake()]).toEqual([
    ['wake deaf'],
    { broken: 'terminated', deaf: 'terminated' },
    [],
  ]);
});
