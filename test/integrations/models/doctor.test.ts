import { expect, onTestFinished, test } from 'vitest';
import type { AppContext } from '../../../src/app/context.js';
import { checkModels } from '../../../src/app/operations/doctor.js';
import { configSchema } from '../../../src/domain/config.js';
import { type Scripted, startModelServer } from '../../support/model-server.js';
import { testPorts } from '../../support/ports.js';

async function check(models: object) {
  const settings = { config: configSchema.parse({ models }) } as ReturnType<AppContext['settings']>;
  return checkModels({ ports: await testPorts(), settings: () => settings });
}

test('with no model, doctor says that the analysts are rule-based', async () => {
  expect(await check({})).toMatchObject([{ ok: true, detail: expect.stringContaining('rule-based') }]);
});

test('doctor calls each distinct model once, and gives its latency or the cause of its failure', async () => {
  const faults: Record<string, Scripted> = {
    down: { status: 503 },
    mute: { text: '' },
    shy: { refusal: true },
    wordy: { cutOff: true },
  };
  const server = await startModelServer(({ model }) => faults[model]);
  onTestFinished(() => server.close());
  const spec = (model: string) => server.spec('ollama', model);
  const findings = await check({
    default: spec('good'),
    roles: { judge: { ...spec('good'), temperature: 0 } },
    fallbacks: Object.keys(faults).map(spec),
  });
  expect(findings.map(({ ok, detail }) => [ok, detail])).toEqual([
    [true, expect.stringMatching(/^ollama:good answered in \d+ ms$/)],
    [false, expect.stringContaining('ollama:down: HTTP 503')],
    [false, 'ollama:mute: the reply was empty'],
    [false, 'ollama:shy: the model refused'],
    [false, expect.stringContaining('raise maxOutputTokens')],
  ]);
  expect(server.calls).toHaveLength(5);
});
