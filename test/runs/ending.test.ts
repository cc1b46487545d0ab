import { expect, test } from 'vitest';
import { enforceKill } from '../../src/app/kill-switch/enforce.js';
import { createRun } from '../../src/app/runs/journal.js';
import { AS_OF, CONFIG } from '../risk/fixtures.js';
import { testPorts } from '../support/ports.js';

test('the record of a flattening whose command died is ended, and is not counted as a halted run', async () => {
  const ports = await testPorts();
  const request = { asOf: AS_OF, symbols: [], order: null, config: CONFIG, path: '', prompts: {} };
  await createRun(ports, { ...request, runId: 'f', kind: 'flatten' });
  expect((await enforceKill(ports)).runs).toEqual([]);
  expect(await ports.store.runs.list({ limit: 1 })).toMatchObject([{ status: 'succeeded', outcome: 'executed' }]);
});
