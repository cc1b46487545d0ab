import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { expect, test } from 'vitest';
import type { RunView } from '../../src/domain/runs/view.js';
import { until, workspace } from '../support/cli.js';

const EXAMPLES = fileURLToPath(new URL('../../examples/bullpen.yml', import.meta.url));

test('the entry point exports three functions and nothing else', async () => {
  expect(Object.keys(await import('../../src/index.js')).sort()).toEqual([
    'defineAnalyst',
    'defineRiskRule',
    'defineStrategy',
  ]);
});

test('one worker runs the examples and takes up edited files, and a bad file is reported first', async () => {
  const { cwd, run, json, start } = workspace({ 'own.yml': 'plugins: [./a.mjs, ./b.cjs]' });
  const missing = await run('run', '--config', 'own.yml');
  expect(missing.status).toBe(2);
  expect(missing.stderr.trim().split('\n')).toEqual([expect.stringContaining('a.mjs is missing')]);

  const up = start('up');
  await until(() => up.output.stdout, 'the services');
  const doctor = await run('doctor', '--config', 'own.yml');
  expect(doctor.status).not.toBe(0);
  expect(doctor.stdout).toMatch(/plugins .*The plug-in/);

  const planned: RunView = await json('run', '--config', EXAMPLES, '--no-wait');
  const view: RunView = planned.approval ? await json('approve', planned.runId) : planned;
  expect(view.outcome).toBe('executed');
  expect(view.signals).toContainEqual(expect.objectContaining({ agent: 'breakout', abstained: false }));
  expect(view.decisions.flatMap(({ reasons }) => reasons.map(({ rule }) => rule))).toContain('round-lots');
  expect(new Set(view.orders.map(({ quantity }) => quantity % 10))).toEqual(new Set([0]));

  for (const reason of ['first', 'second']) {
    const plugin = (name: string) =>
      `{ name: '${name}', analyze: () => ({ signal: 0, confidence: 0, reason: '${reason}' }) }`;
    writeFileSync(join(cwd, 'a.mjs'), `export default ${plugin('a')};`);
    writeFileSync(join(cwd, 'b.cjs'), `module.exports = ${plugin('b')};`);
    const { signals }: RunView = await json('analyze', String(view.signals[0]?.symbol), '--config', 'own.yml');
    expect(signals.filter(({ agent }) => agent.length === 1)).toMatchObject([{ reason }, { reason }]);
  }
});
