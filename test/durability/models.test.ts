import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Client, Connection } from '@temporalio/client';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { resumeTrading, tripKillSwitch } from '../../src/app/kill-switch/kill.js';
import { cancelRun } from '../../src/app/runs/answer.js';
import { until, workspace } from '../support/cli.js';
import { type Script, type SeenCall, startModelServer } from '../support/model-server.js';
import { DAY, MARKET, openRig, type Rig, trades } from './rig.js';

async function serving(script?: Script) {
  const server = await startModelServer(script);
  onTestFinished(server.close);
  return { ...server, config: { models: { default: server.spec() } } };
}

const names = (calls: SeenCall[]) => calls.map(({ role, symbol }) => `${role} ${symbol}`).sort();

describe('on one worker', () => {
  let rig: Rig;
  beforeAll(async () => {
    rig = await openRig();
    await rig.worker.start();
  });
  afterAll(() => rig.close());

  async function resetToStart(workflowId: string) {
    const { events } = await rig.client.workflow.getHandle(workflowId).fetchHistory();
    const { runId } = await rig.client.workflowService.resetWorkflowExecution({
      namespace: 'default',
      workflowExecution: { workflowId },
      workflowTaskFinishEventId: events?.find((event) => event.workflowTaskCompletedEventAttributes)?.eventId,
      requestId: `reset-${workflowId}`,
      reason: 'a drill',
    });
    return rig.client.workflow.getHandle(workflowId, runId).result();
  }

  test('kill -9 in mid-debate repeats only the calls in flight, and a reset repeats none', async () => {
    const calm = await serving();
    const expected = await rig.run('calm', { config: calm.config });
    expect(expected.orders).not.toEqual([]);

    let hang = true;
    const { calls, config } = await serving(({ role }) => ({ hang: hang && role === 'bear' }));
    await rig.launch('crashed', { config });
    const ofRole = (name: string) => calls.filter(({ role }) => role === name);
    await rig.wait(async () => {
      const stored = await rig.ports.store.modelCalls.ofRun('crashed');
      return ofRole('bear').length === 3 && stored.filter(({ role, ending }) => role === 'bull' && ending).length === 3;
    }, 'the middle of the debate');
    const inFlight = ofRole('bear');
    await rig.worker.kill();
    hang = false;
    await rig.worker.start();
    const view = await rig.closed('crashed');
    expect(view).toMatchObject({ errors: [], signals: expected.signals, usage: { calls: calls.length } });
    expect(trades(view)).toEqual(trades(expected));
    expect(names(calls)).toEqual(names([...calm.calls, ...inFlight]));

    expect(await resetToStart('crashed')).toMatchObject({ outcome: 'executed' });
    expect(calls).toHaveLength(view.usage.calls);
  });

  test('a reset in mid-debate hangs up on the call in flight, and pays again for no finished one', async () => {
    let hang = true;
    const { calls, config } = await serving(({ role, symbol }) => ({
      hang: hang && role === 'judge' && symbol === 'AAA',
    }));
    await rig.launch('reset', { config });
    await rig.wait(async () => {
      const stored = await rig.ports.store.modelCalls.ofRun('reset');
      const ruled = stored.filter(({ role, ending }) => role === 'judge' && ending).length;
      return ruled === 2 && names(calls).includes('judge AAA');
    }, 'two rulings');
    hang = false;
    expect(await resetToStart('reset')).toMatchObject({ outcome: 'executed' });
    const asked = calls.map(({ role, symbol, prompt }) => [`${role} ${symbol}`, prompt]);
    const repeats = asked.filter(([, prompt], at) => asked.findIndex((one) => one[1] === prompt) < at);
    expect(repeats.map(([name]) => name)).toEqual(['judge AAA']);
    await rig.wait(() => calls.some(({ hungUp }) => hungUp), 'the hang-up');
  });

  test.each(['technical', 'bull', 'trader', 'manager'])(
    'cancel and the kill switch hang up on the %s, and ask no other model',
    async (hanging) => {
      const server = await serving(({ role }) => ({ hang: role === hanging }));
      const out = (model: string) => server.calls.filter((call) => call.role === hanging && call.model === model);
      const hungUp = (model: string) => rig.wait(() => out(model).every((call) => call.hungUp), 'the hang-up');
      const spec = (model: string) => server.spec('openai-compatible', model);
      const [cancelled, killed] = [`cancelled-${hanging}`, `killed-${hanging}`];
      for (const runId of [cancelled, killed])
        await rig.launch(runId, { config: { models: { default: spec(runId), fallbacks: [spec('spare')] } } });
      await rig.wait(() => out(cancelled).length > 1 && out(killed).length > 1, 'the calls');

      await cancelRun(rig.app, cancelled, 'ada');
      await hungUp(cancelled);
      expect(out(killed).filter((call) => call.hungUp)).toEqual([]);
      await tripKillSwitch(rig.app, 'ada');
      await hungUp(killed);
      expect(await rig.closed(cancelled)).toMatchObject({ status: 'cancelled', outcome: null, orders: [] });
      expect(await rig.closed(killed)).toMatchObject({ status: 'cancelled', outcome: 'halted', orders: [] });
      expect(server.calls.map(({ model }) => model)).not.toContain('spare');
      await resumeTrading(rig.app, 'ada', false);
    },
  );
});

test('a worker stopped in mid-call leaves the call to the next, and an echoed key is written nowhere', async () => {
  const key = 'sk-test-4f9c1e7ab2d84630b5aa';
  let hang = true;
  const server = await serving(({ model, role, headers }) =>
    model === 'echo' ? { status: 401, message: `Bad key ${headers.authorization}` } : { hang: hang && role === 'bull' },
  );
  const spec = (model: string) => ({ ...server.spec('openai-compatible', model), apiKeyEnv: 'MODEL_KEY' });
  const settings = { data: { path: 'market' }, models: { default: spec('fake'), roles: { bear: spec('echo') } } };
  const user = workspace({ ...MARKET, 'bullpen.yml': JSON.stringify(settings) }, { MODEL_KEY: key });
  const up = await user.json('up', '--detach');
  const running = user.start('run', '--as-of', DAY, '--json');
  await until(() => server.calls.filter(({ role }) => role === 'bull').length === 3, 'the debate');
  hang = false;
  process.kill(up.pids.worker, 'SIGTERM');
  const { stdout, stderr } = await running.done;
  const view = JSON.parse(stdout);
  expect(view.outcome).toBe('executed');
  expect(view.errors).toEqual([{ code: 'model_failed', message: expect.stringContaining('echo') }]);
  expect(server.calls.filter(({ role }) => role === 'bull').map(({ hungUp }) => hungUp)).toEqual(
    [true, false, false].flatMap((hungUp) => Array(3).fill(hungUp)),
  );
  expect(server.calls[0]?.headers.authorization).toContain(key);

  const connection = await Connection.connect({ address: up.temporal });
  const { events } = await new Client({ connection }).workflow.getHandle(view.runId).fetchHistory();
  await connection.close();
  const history = JSON.stringify(events?.map(payloadsIn));
  expect(history).toContain('model_failed');
  for (const { system, prompt } of server.calls) {
    expect(history).not.toContain(system.slice(0, 40));
    expect(history).not.toContain(prompt.slice(0, 40));
  }

  await user.run('down');
  const files = readdirSync(user.home, { recursive: true, withFileTypes: true }).filter((entry) => entry.isFile());
  const written = files.map(({ parentPath, name }) => readFileSync(join(parentPath, name), 'latin1'));
  expect(written.some((text) => text.includes('MODEL_FAILED'))).toBe(true);
  expect([stdout, stderr, history, ...written].filter((text) => text.includes(key))).toHaveLength(0);
});

/** Every text and payload in a history event, decoded. */
function payloadsIn(value: unknown): string[] {
  if (value instanceof Uint8Array) return [Buffer.from(value).toString()];
  return typeof value === 'object' && value !== null ? Object.values(value).flatMap(payloadsIn) : [String(value)];
}
