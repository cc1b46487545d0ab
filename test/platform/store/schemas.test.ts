import { readdirSync, readFileSync } from 'node:fs';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect, test } from 'vitest';
import { loadRun } from '../../../src/app/runs/journal.js';
import { checkpointOf } from '../../../src/domain/runs/steps.js';
import { jsonSchemas } from '../../../src/server/schemas.js';
import { runPlainly, testPorts } from '../../support/ports.js';

const folder = new URL('../../../schemas/', import.meta.url);
const read = (name: string) => JSON.parse(readFileSync(new URL(name, folder), 'utf8'));

test('schemas/ is what "npm run schemas" writes', () => {
  expect(Object.fromEntries(readdirSync(folder).map((name) => [name, read(name)]))).toEqual(jsonSchemas());
});

test('a real run, its orders, events and checkpoints fit the published schemas, and fail them with a key less', async () => {
  const ports = await testPorts();
  const run = await runPlainly(ports, { asOf: '2025-06-30', config: { approval: { mode: 'always' } } });
  const { steps } = await loadRun(ports, run.runId);
  const shapes = {
    run: [run],
    order: run.orders,
    event: await ports.store.events.ofRun(run.runId),
    checkpoint: steps.map((_, index) => checkpointOf(steps.slice(0, index + 1))),
  };
  for (const [name, values] of Object.entries(shapes)) {
    // The schemas spell each format out as a pattern too.
    const fits = new Ajv2020({ validateFormats: false }).compile(read(`${name}.schema.json`));
    expect(values.length).toBeGreaterThan(0);
    for (const value of JSON.parse(JSON.stringify(values))) {
      expect(fits(value) ? null : fits.errors).toBeNull();
      expect(fits(Object.fromEntries(Object.entries(value).slice(1)))).toBe(false);
    }
  }
});
