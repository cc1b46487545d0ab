import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { SendMessageRequest, type Task, TaskState } from '@a2a-js/sdk';
import { ClientFactory, DefaultAgentCardResolver, JsonRpcTransportFactory } from '@a2a-js/sdk/client';
import { afterEach, expect, test, vi } from 'vitest';
import { followRun } from '../../src/app/runs/follow.js';
import { listRuns, showRun } from '../../src/app/runs/inspect.js';
import { startRun } from '../../src/app/runs/start-command.js';
import { testApi } from '../support/api.js';
import { marketFiles } from '../support/market.js';

const data = { source: 'files', path: 'market' };
const files = {
  ...marketFiles({ AAA: { drift: 0.003 }, BBB: { drift: -0.003 } }),
  'bullpen.yml': JSON.stringify({ data }),
};
const asOf = '2025-05-15';
afterEach(() => vi.unstubAllEnvs());

async function clientOf(url: string, token: string) {
  const fetchImpl: typeof fetch = (input, init) =>
    fetch(input, { ...init, headers: { ...init?.headers, authorization: `Bearer ${token}` } });
  const client = await new ClientFactory({
    transports: [new JsonRpcTransportFactory({ fetchImpl })],
    cardResolver: new DefaultAgentCardResolver({ fetchImpl }),
  }).createFromUrl(url);
  const send = async (messageId: string, part: object, configuration = {}) =>
    (await client.sendMessage(
      SendMessageRequest.fromJSON({ message: { messageId, role: 'ROLE_USER', parts: [part] }, configuration }),
    )) as Task;
  const get = (id: string) => client.getTask({ tenant: '', id });
  return { send, get, cancel: (id: string) => client.cancelTask({ tenant: '', id, metadata: undefined }) };
}

test('the official client gets an analysis, and the same message gets the same task', async () => {
  const { url, tokens, app } = await testApi({ files });
  const { send, get, cancel } = await clientOf(url, tokens.operator);
  const text = `I want you to buy AAA, and sell BBB, as of ${asOf}.`;
  const task = await send('one', { text });
  expect(task.status?.state).toBe(TaskState.TASK_STATE_COMPLETED);
  const [answer, summary] = task.artifacts[0]?.parts.map(({ content }) => content?.value) ?? [];
  expect(answer).toMatchObject({ asOf, invented: false, views: [{ symbol: 'AAA' }, { symbol: 'BBB' }] });
  expect(answer.views.map(({ signal }: { signal: number }) => Math.sign(signal))).toEqual([1, -1]);
  expect(summary).toMatch(/^AAA: \+0\.\d\d, confidence 0\.\d\d\.$/m);

  expect(await send('one', { data: { symbols: ['AAA', 'BBB'], asOf } })).toEqual(task);
  expect(await get(task.id)).toEqual(task);
  await expect(send('one', { text: 'BBB' })).rejects.toThrow('exists with');
  await expect(cancel(task.id)).rejects.toThrow('ended already');
  expect(await listRuns(app, 10)).toMatchObject([{ runId: task.id, kind: 'analyze' }]);
  expect(await app.ports.store.ledger.orders({})).toEqual([]);
});

test('a bad message and a low role start nothing', async () => {
  const { url, tokens, app, post } = await testApi({ files });
  const { send } = await clientOf(url, tokens.operator);
  for (const body of ['{', 'null']) expect(await post('/a2a', body)).toMatchObject({ jsonrpc: '2.0', error: {} });
  await expect(send('a', { text: 'hello' })).rejects.toThrow('must name');
  await expect(send('b', { data: { symbols: ['AAA'], market: 'krx' } })).rejects.toThrow('the us market');
  await expect((await clientOf(url, tokens.viewer)).send('c', { text: 'AAA' })).rejects.toThrow();
  await expect(clientOf(url, 'wrong')).rejects.toThrow('401');
  expect(await listRuns(app, 10)).toEqual([]);
});

test("a caller cancels its own task, and can reach neither another's nor a trading run", async () => {
  const { url, tokens, app } = await testApi({ files });
  (await app.session()).engine.start = async () => {};
  const [ours, theirs] = [await clientOf(url, tokens.operator), await clientOf(url, tokens.approver)];
  const task = await ours.send('one', { text: 'AAA' }, { returnImmediately: true });
  expect(task.status?.state).toBe(TaskState.TASK_STATE_WORKING);
  const { runId } = await startRun(app, { kind: 'run', asOf });
  await expect(ours.cancel(runId)).rejects.toThrow('no task');
  await expect(theirs.cancel(task.id)).rejects.toThrow('no task');
  expect((await ours.cancel(task.id)).status?.state).toBe(TaskState.TASK_STATE_CANCELED);
  expect((await showRun(app, runId)).status).toBe('running');
});

test('one Bullpen is the analyst of another, and two that name each other do not loop', async () => {
  const [near, far] = [await testApi({ files }), await testApi({ files })];
  for (const [home, peer, tokenEnv] of [
    [near, far, 'FAR_TOKEN'],
    [far, near, 'NEAR_TOKEN'],
  ] as const) {
    vi.stubEnv(tokenEnv, peer.tokens.operator);
    const outside = { agents: [{ name: 'peer', url: peer.url, tokenEnv }] };
    writeFileSync(join(home.cwd, 'bullpen.yml'), JSON.stringify({ data, outside }));
  }
  const { runId } = await startRun(near.app, { kind: 'analyze', symbols: ['AAA', 'BBB'], asOf });
  const { signals, errors } = await followRun(near.app, runId, {});
  const votes = signals.filter(({ agent }) => agent === 'peer');
  expect(votes.map(({ symbol, signal, method }) => [symbol, Math.sign(signal), method])).toEqual([
    ['AAA', 1, 'remote'],
    ['BBB', -1, 'remote'],
  ]);
  expect(errors.map(({ code }) => code)).toEqual(['not_point_in_time']);
  expect(await listRuns(near.app, 10)).toHaveLength(1);
  expect(await listRuns(far.app, 10)).toMatchObject([{ status: 'succeeded' }]);
  expect(JSON.stringify(await near.app.ports.store.events.ofRun(runId))).not.toContain(far.tokens.operator);
});
