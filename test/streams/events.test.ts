import { setTimeout } from 'node:timers/promises';
import { expect, onTestFinished, test, vi } from 'vitest';
import { tripKillSwitch } from '../../src/app/kill-switch/kill.js';
import { revokeToken } from '../../src/app/operations/tokens.js';
import { endRun } from '../../src/app/runs/ending.js';
import { checkpointAt } from '../../src/app/runs/inspect.js';
import { commit, createRun, loadRun } from '../../src/app/runs/journal.js';
import type { StreamItem } from '../../src/app/streams/items.js';
import { openStream, streamRun } from '../../src/app/streams/stream.js';
import { streamWriter } from '../../src/cli/render/stream.js';
import { penFor } from '../../src/cli/terminal.js';
import { configSchema } from '../../src/domain/config.js';
import { draftEvent } from '../../src/domain/runs/event.js';
import { NODE_NAMES } from '../../src/domain/runs/nodes.js';
import { parseModes } from '../../src/domain/runs/stream.js';
import { redisBus } from '../../src/platform/redis/bus.js';
import type { Ports } from '../../src/ports/index.js';
import { testApi } from '../support/api.js';
import { until, workspace } from '../support/cli.js';
import { type Frame, framesIn } from '../support/event-stream.js';
import { startModelServer } from '../support/model-server.js';
import { runPlainly, testPorts } from '../support/ports.js';
import { startRedis } from '../support/servers.js';

type Api = Awaited<ReturnType<typeof testApi>>;
const asOf = '2025-05-15';
const order = { side: 'buy', symbol: 'DEMO01', quantity: 1 } as const;

function begin(ports: Ports, runId: string) {
  const config = configSchema.parse({});
  return createRun(ports, { runId, asOf, kind: 'run', symbols: [], order: null, path: '', prompts: {}, config });
}

async function connect(api: Api, query: string, lastId?: string) {
  const headers = lastId === undefined ? undefined : { 'last-event-id': lastId };
  const response = await api.send('get', `/api/events?${query}`, { as: 'viewer', headers });
  const frames: Frame[] = [];
  const ended = (async () => {
    for await (const frame of framesIn(response)) frames.push(frame);
  })().catch(() => undefined);
  const items = () => frames.flatMap(({ event, data }) => (data && event !== 'ready' ? [JSON.parse(data)] : []));
  await until(() => frames.length > 0);
  return { frames, items, ended };
}

const mark = (ports: Ports, ...names: string[]) =>
  ports.store.events.append(
    names.map((name) => draftEvent({ runId: 'm', projectId: 'p', market: 'us' }, 'test', 'MARK', { name }, name)),
  );

async function withRedis(api: Api) {
  const redis = await startRedis();
  const worker = await testPorts(api.app.home);
  for (const ports of [worker, api.app.ports]) ports.bus = redisBus(redis.url, ports.store.id);
  onTestFinished(async () => {
    await worker.bus?.close();
    await redis.stop();
  });
  return { redis, worker };
}

test('a run gives the same items live and replayed, and a client resumes after any one of them', async () => {
  const api = await testApi();
  const { ports } = api.app;
  const live = await connect(api, 'mode=debug');
  const config = { approval: { mode: 'always' } };
  await runPlainly(ports, { runId: 'r', asOf, config, order });
  await until(() => live.items().some(({ mode, data }) => mode === 'checkpoints' && data.node === 'end'));
  const all = live.items();

  const replayed: StreamItem[] = [];
  await streamRun(api.app, 'r', parseModes(['debug']), (item) => replayed.push(item));
  expect(JSON.parse(JSON.stringify(replayed))).toEqual(all);

  const of = (mode: string) => all.filter((item) => item.mode === mode).map(({ data }) => data);
  const steps = (await ports.store.runs.load('r'))?.steps ?? [];
  expect(of('updates').map(({ update }) => update)).toEqual(steps.map(({ update }) => update));
  expect(of('checkpoints')[2]).toEqual(await checkpointAt(api.app, 'r', 2));
  expect(of('values').map(({ state }) => state)).toEqual(of('checkpoints').map(({ working }) => working));
  expect(of('custom').map(({ event_type }) => event_type)).toEqual(
    expect.arrayContaining(['RUN_STARTED', 'APPROVAL_REQUESTED', 'APPROVAL_GRANTED', 'FILL_BOOKED', 'RUN_ENDED']),
  );

  const ids = all.map(({ id }) => id);
  for (const [index, id] of ids.slice(0, -1).entries()) {
    const again = await connect(api, index % 2 ? 'mode=debug' : 'mode=debug&runId=r', id);
    await until(() => again.frames.at(-1)?.id === ids.at(-1));
    expect(again.frames.slice(1).flatMap(({ id }) => id ?? [])).toEqual(ids.slice(index + 1));
  }
});

test('a step with no event is sent once, before the step that follows it', async () => {
  const { app } = await testApi();
  await begin(app.ports, 'r');
  const nodes: string[] = [];
  const watching = streamRun(app, 'r', parseModes([]), ({ mode, data }) => mode === 'updates' && nodes.push(data.node));
  await commit(app.ports, 'r', 'tool-done:1', { update: {}, events: [] });
  await tripKillSwitch(app, 'kim');
  expect((await watching).outcome).toBe('halted');
  expect(nodes).toEqual(['start', 'tool-done:1', 'end']);
});

test('the whole home is streamed from now, and a client cut off before its first item misses nothing', async () => {
  const api = await testApi();
  await mark(api.app.ports, 'before');
  const [ready] = (await connect(api, 'mode=custom')).frames;
  const names = Array.from({ length: 450 }, (_, index) => `a\n\ndata: ${index}`);
  await mark(api.app.ports, ...names.slice(0, 350));
  const again = await connect(api, 'mode=custom', ready?.id);
  for (const name of names.slice(350)) await mark(api.app.ports, name);
  await until(() => again.items().at(-1)?.data.payload.name === names.at(-1));
  expect(again.items().map(({ data }) => data.payload.name)).toEqual(names);
});

test('a wrong mode, run or id is refused before the stream begins', async () => {
  const { get } = await testApi();
  const refusal = async (query: string, id = '') =>
    (await get(`/api/events?${query}`, { headers: { 'last-event-id': id } })).error.message;
  expect(await refusal('mode=updates,tokens')).toContain('"tokens" is not a stream mode');
  expect(await refusal('runId=nothing')).toContain('There is no run nothing');
  expect(await refusal('', 'x')).toContain('not an id from this stream');
  expect(await refusal('', '999-0')).toContain('past the end');
});

test('a quiet stream is kept alive, and ends when its token is revoked', async () => {
  const api = await testApi();
  const { frames, ended } = await connect(api, '');
  await until(() => frames.length > 1);
  expect(frames[1]).toEqual({});
  await revokeToken(api.app, 'viewer');
  await ended;
  expect((await api.get('/api/events', { as: 'viewer' })).http).toBe(401);
});

test('a client that stops reading is dropped and the others go on, all on one reader of the log', async () => {
  const api = await testApi();
  const { ports } = api.app;
  const slow = await openStream(api.app, { modes: ['custom'] });
  const first = slow.items.next();
  const others = await Promise.all([1, 2, 3].map(() => connect(api, 'mode=custom')));
  const reads = vi.spyOn(ports.store.events, 'after');
  await mark(ports, ...Array.from({ length: 2100 }, (_, index) => String(index)));
  await first;
  await until(() => others.every(({ frames }) => frames.some(({ data }) => data?.includes('"name":"2099"'))));
  expect(slow.over.aborted).toBe(true);
  expect(reads.mock.calls.filter(([seq]) => seq === 100)).toHaveLength(1);
});

test('the server lets go of the socket of a client that has stalled', async () => {
  const api = await testApi();
  const said = vi.spyOn(console, 'error').mockImplementation(() => {});
  onTestFinished(() => said.mockRestore());
  const stalled = await api.send('get', '/api/events?mode=custom');
  const scope = { runId: 'm', projectId: 'p', market: 'us' } as const;
  const text = 'x'.repeat(4000);
  for (let page = 0; said.mock.calls.length === 0; page++) {
    expect(page).toBeLessThan(200);
    await api.app.ports.store.events.append(
      Array.from({ length: 100 }, (_, index) => draftEvent(scope, 'test', 'MARK', { text }, `${page}/${index}`)),
    );
    await setTimeout(10);
  }
  await expect(stalled.text()).rejects.toThrow('terminated');
});

test('tokens are streamed only to a listener, add up to the stored reply, and come back after Redis does', async () => {
  const api = await testApi();
  const { redis, worker } = await withRedis(api);
  const summary = 'Up\u001b[2J <b>강세</b>';
  const models = await startModelServer(() => ({ answer: { summary } }));
  onTestFinished(models.close);
  const config = { models: { default: models.spec() }, agents: { profile: 'lean' } };
  const symbols = [order.symbol];
  const analyze = (runId: string) => runPlainly(worker, { runId, asOf, kind: 'analyze', symbols, config });

  const tasks = await connect(api, 'mode=tasks');
  const unheard = await analyze('unheard');
  expect(models.calls.splice(0).map(({ streamed }) => streamed)).not.toContain(true);
  const started = () => tasks.items().flatMap(({ data }) => (data.phase === 'start' ? [data.node] : []));
  await until(() => started().includes('risk_sentinel'));
  expect(started()).toEqual(expect.arrayContaining(NODE_NAMES.slice(0, -1)));

  const client = await connect(api, 'mode=messages,custom');
  await redis.stop();
  await mark(worker, 'while Redis is down');
  await until(() => client.items().length > 0);
  await redis.restart();
  await until(() => worker.bus?.live.hasListener('messages'));
  const heard = await analyze('heard');
  expect(models.calls.map(({ streamed }) => streamed)).not.toContain(false);
  expect([heard.errors, heard.usage.calls]).toEqual([[], unheard.usage.calls]);

  await until(() => client.items().some(({ data }) => data.event_type === 'RUN_ENDED'));
  const said = (phase: string) => client.items().filter(({ data }) => data.phase === phase);
  expect(said('reply')).toHaveLength(heard.usage.calls);
  for (const { data: reply } of said('reply')) {
    const tokens = () => said('token').filter(({ data }) => data.call === reply.call);
    await expect.poll(() => tokens().reduce((text, { data }) => text + data.text, '')).toBe(reply.text);
    expect(tokens().length).toBeGreaterThan(1);
  }
});

test('an order, a kill and any other event nudge those who listen', async () => {
  const api = await testApi();
  const { worker } = await withRedis(api);
  const notified: (string | null)[] = [];
  await api.app.ports.bus?.listen(({ runId }) => notified.push(runId));
  const draft = (runId: string) => draftEvent({ runId, projectId: 'p', market: 'us' }, 'test', 'MARK', {});
  await worker.store.ledger.transact({ accountId: 'a' }, () => ({ result: null }));
  await worker.store.ledger.transact({ accountId: 'a' }, () => ({ events: [draft('order')], result: null }));
  await worker.store.kill.set({ id: 'kill', by: 'kim', reason: null, atMs: 0 }, draft('kill'));
  await worker.store.events.append([draft('other')]);
  await expect.poll(() => notified).toEqual(['order', 'kill', 'other']);
});

test('the terminal types out one call at a time, shows each reply once, and obeys nothing in it', () => {
  const write = streamWriter(penFor({ isTTY: false } as NodeJS.WriteStream), parseModes(['messages']));
  const item = (phase: string, role: string, text: string) =>
    ({ mode: 'messages', data: { phase, call: role, role, symbol: 'A', text, toolCalls: [] } }) as never;
  const items = [
    item('token', 'bull', 'It is '),
    item('token', 'bear', 'Down'),
    item('reply', 'bear', 'Down\r\n\u009b.'),
    item('token', 'bull', '\u001b[2Jup'),
    item('reply', 'bull', 'It is \u001b[2Jup.'),
    item('token', 'bull', '.'),
    null,
  ];
  expect(items.map(write).join('')).toBe('bull on A: It is  [2Jup.\nbear on A: Down .\n');
});

test('watch follows a run from its start, starts no service, and exits as the run does', async () => {
  const { home, start, run } = workspace();
  const ports = await testPorts(home);
  let watching: ReturnType<typeof start> | undefined;
  await runPlainly(ports, {
    runId: 'r',
    asOf,
    config: { approval: { mode: 'always' } },
    order,
    async person() {
      watching = start('watch', 'r');
      await until(() => watching?.output.stdout.includes('waiting for a person'));
      return 'approve' as const;
    },
  });
  expect(await watching?.done).toMatchObject({
    status: 0,
    stdout: expect.stringMatching(/data_quality_gate.*risk_sentinel.*trade_executor/s),
    stderr: expect.not.stringMatching(/Temporal|Starting/),
  });

  await begin(ports, 'bad');
  await endRun(ports, (await loadRun(ports, 'bad')).run, { outcome: 'bad_data' });
  const failed = await run('watch', 'bad', '--mode', 'custom', '--json');
  expect(failed.status).toBe(1);
  expect(JSON.parse(failed.stdout.trim().split('\n').at(-1) ?? '').data.event_type).toBe('RUN_ENDED');
});
