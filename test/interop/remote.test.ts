import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { json } from 'node:stream/consumers';
import { afterEach, expect, onTestFinished, test, vi } from 'vitest';
import { runStage } from '../../src/activities/stage.js';
import { createRun, isRunEnded } from '../../src/app/runs/journal.js';
import { keepStrategy, strategyVersion, underVersion } from '../../src/app/strategies/versions.js';
import { configSchema } from '../../src/domain/config.js';
import { draftEvent } from '../../src/domain/runs/event.js';
import { delegatedTaskSchema } from '../../src/domain/team/outside-task.js';
import { loadConfig } from '../../src/platform/config/load.js';
import { traveller } from '../research/time-travel/traveller.js';
import { THU, trading } from '../runs/fixtures.js';
import { until } from '../support/cli.js';
import { hostPlainly, testPorts } from '../support/ports.js';
import { scratch } from '../support/scratch.js';

const VIEW = { symbol: 'AAA', signal: -0.9, confidence: 0.8, reason: 'Too\ndear.' };
const WORKING = { id: 'task-1', status: { state: 'TASK_STATE_WORKING' } };
const completed = (data: object) => ({
  id: 'task-1',
  status: { state: 'TASK_STATE_COMPLETED' },
  artifacts: [{ artifactId: 'a', parts: [{ data }] }],
});
afterEach(() => vi.unstubAllEnvs());

/** A loopback agent whose one task is whatever `task` holds. `seen` lists the requests. */
async function fakeAgent(task: object, elsewhere: { card?: string; redirect?: string } = {}) {
  const agent = { task, url: '', seen: [] as string[] };
  const server = createServer(async (request, response) => {
    const reply = (body: object) => response.setHeader('content-type', 'application/json').end(JSON.stringify(body));
    const { id, method } = request.method === 'GET' ? { id: 0, method: 'card' } : Object(await json(request));
    agent.seen.push(method);
    if (elsewhere.redirect) return response.writeHead(307, { location: elsewhere.redirect }).end();
    const url = elsewhere.card ?? agent.url;
    if (method === 'card')
      return reply({
        name: 'fake',
        supportedInterfaces: [{ url, protocolBinding: 'JSONRPC', protocolVersion: '1.0' }],
      });
    reply({ jsonrpc: '2.0', id, result: method === 'SendMessage' ? { task: agent.task } : agent.task });
  }).listen(0, '127.0.0.1');
  await once(server, 'listening');
  onTestFinished(() => void server.close().closeAllConnections());
  agent.url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  return agent;
}

async function asking({ url }: { url: string }, more = {}) {
  vi.stubEnv('PEER_TOKEN', 'the-peers-token');
  const outside = { agents: [{ name: 'peer', url, tokenEnv: 'PEER_TOKEN', ...more }] };
  const home = await trading({ AAA: { drift: 0.003 } }, { outside });
  const { ports } = home;
  const request = { runId: 'r', asOf: THU, kind: 'analyze' as const, symbols: ['AAA'], order: null };
  await createRun(ports, { ...request, path: '', prompts: {}, config: configSchema.parse(home.config) });
  async function finish() {
    const view = await hostPlainly(ports, request);
    return { ...view, vote: view.signals.find(({ agent }) => agent === 'peer') };
  }
  const tasks = async () =>
    (await ports.store.events.ofRun('r'))
      .filter(({ event_type }) => event_type.startsWith('TASK_'))
      .map(({ payload }) => delegatedTaskSchema.parse(payload));
  const taken = () => until(async () => (await tasks()).at(-1)?.status === 'working');
  return { ...home, finish, tasks, taken };
}

test('a vote is tracked by its envelope, and a retry, a replay and a fork delegate nothing', async () => {
  const agent = await fakeAgent(WORKING);
  const home = await asking(agent);
  for (const node of ['data_quality_gate', 'volume_scanner', 'news_collector', 'position_sensor'] as const)
    await runStage(home.ports, 'r', node);
  const worker = new AbortController();
  const first = runStage(home.ports, 'r', 'quant_analyst', worker.signal);
  await home.taken();
  worker.abort(new Error('The worker left'));
  await expect(first).rejects.toThrow('The worker left');

  agent.task = completed({ views: [VIEW, { ...VIEW, symbol: 'UNASKED' }] });
  const { vote, signals } = await home.finish();
  expect(vote).toMatchObject({ signal: -0.9, confidence: 0.8, reason: 'Too dear.', abstained: false });
  expect(agent.seen.filter((method) => /Send|Cancel/.test(method))).toEqual(['SendMessage']);
  const tasks = await home.tasks();
  expect(tasks.map(({ status }) => status)).toEqual(['submitted', 'working', 'succeeded']);
  expect(new Set(tasks.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(1);
  expect(tasks[2]).toMatchObject({ taskId: 'task-1', parentRunId: 'r', artifacts: [{ views: [{ symbol: 'AAA' }] }] });

  agent.seen.length = 0;
  const { fork, replay } = traveller(home);
  expect(await replay('r')).toMatchObject({ ok: true, differences: [] });
  expect((await fork('r', 'quant_analyst')).signals).toEqual(signals);
  expect((await fork('r', undefined, 'outside.agents=[]')).signals.map(({ agent }) => agent)).not.toContain('peer');
  expect(agent.seen).toEqual([]);
});

test('after its deadline an agent abstains and its task is cancelled', async () => {
  const agent = await fakeAgent(WORKING);
  const home = await asking(agent, { deadlineSeconds: 4 });
  const { vote, status, errors } = await home.finish();
  expect(status).toBe('succeeded');
  expect(vote).toMatchObject({ abstained: true, reason: 'peer gave no vote: its deadline of 4 s passed.' });
  expect(errors).toEqual([{ code: 'abstained', message: vote?.reason }]);
  expect((await home.tasks()).at(-1)?.status).toBe('expired');
  expect(agent.seen).toContain('CancelTask');
});

test('a kill ends the wait, and cancels the task', async () => {
  const agent = await fakeAgent(WORKING);
  const home = await asking(agent);
  const ended = home.finish().catch(isRunEnded);
  await home.taken();
  const event = draftEvent({ runId: 'k', projectId: 'demo', market: 'us' }, 'kill_switch', 'KILL_TRIPPED', {});
  await home.ports.store.kill.set({ id: 'k', by: 'tester', reason: null, atMs: 0 }, event);
  expect(await ended).toBe(true);
  expect((await home.tasks()).at(-1)?.steps.at(-1)).toMatchObject({ status: 'cancelled', note: 'the run was stopped' });
  expect(agent.seen).toContain('CancelTask');
});

test.each([
  ['malformed (views: 0: signal', completed({ views: [{ ...VIEW, signal: 7 }] })],
  ['no data part with views', completed({ opinion: 'buy' })],
  ['several views of AAA', completed({ views: [VIEW, VIEW] })],
  ['is not for 2025-05-15', completed({ asOf: '2025-06-30', views: [VIEW] })],
  ['invented sample market', completed({ invented: true, views: [VIEW] })],
  ['over 1 MB', completed({ views: [{ ...VIEW, reason: 'x'.repeat(2_000_000) }] })],
  ['gave no view', completed({ views: [] })],
  [
    'TASK_STATE_FAILED: No [secret]',
    { id: 't', status: { state: 'TASK_STATE_FAILED', message: { parts: [{ text: 'No the-peers-token' }] } } },
  ],
])('a bad answer is an abstention: %s', async (cause, task) => {
  const { vote, status } = await (await asking(await fakeAgent(task))).finish();
  expect(status).toBe('succeeded');
  expect(vote).toMatchObject({ abstained: true, reason: expect.stringContaining(cause) });
});

test.each(['card', 'redirect'])('a %s that points elsewhere is not followed', async (way) => {
  const other = await fakeAgent(completed({ views: [VIEW] }));
  const { vote } = await (await asking(await fakeAgent(WORKING, { [way]: other.url }))).finish();
  expect(vote).toMatchObject({ abstained: true, reason: expect.stringMatching(/it points to|redirect/) });
  expect(other.seen).toEqual([]);
});

test('agents are part of the version, and do not reach a pinned version that had none', async () => {
  const settings = (config: object) => ({ config: configSchema.parse(config), path: '', prompts: {} });
  const [plain, advised] = [settings({}), settings({ outside: { agents: [{ name: 'peer', url: 'https://a.test' }] } })];
  expect(strategyVersion(settings({ outside: { agents: [] } }))).toBe(strategyVersion(plain));
  expect(strategyVersion(advised)).not.toBe(strategyVersion(plain));
  const ports = await testPorts();
  expect(await underVersion(ports, advised, await keepStrategy(ports, plain))).toEqual({
    ...plain,
    version: strategyVersion(plain),
  });
  expect(await underVersion(ports, plain, await keepStrategy(ports, advised))).toEqual({
    ...advised,
    version: strategyVersion(advised),
  });
});

test.each([
  ['agents: [{ name: quant_analyst, url: "https://a.test" }]', 'built-in'],
  ['agents: [{ name: peer, url: "https://a.test", tokenEnv: s3cret-value }]', 'not the secret itself'],
  ['tools: [{ name: research, allow: [a] }]', 'either a command or a url'],
  ['tools: [{ name: research, command: [x] }]', 'allow'],
])('a wrong setting is refused: %s', (line, cause) => {
  const load = () => loadConfig({ cwd: scratch({ 'bullpen.yml': `outside:\n  ${line}\n` }) });
  expect(load).toThrow(cause);
  expect(load).not.toThrow('s3cret-value');
});
