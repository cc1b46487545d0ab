import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Ajv2020 } from 'ajv/dist/2020.js';
import { expect, test } from 'vitest';
import { startRun } from '../../src/app/runs/start-command.js';
import { testApi } from '../support/api.js';
import { until } from '../support/cli.js';

const SAMPLE = 'data: { source: sample }\n';
const ASKING = `${SAMPLE}approval: { mode: always }\n`;
const keyed = (key: string) => ({ headers: { 'idempotency-key': key } });

/** Every successful GET and POST is also checked against the schema that the OpenAPI document gives for it. */
async function setUp(config = ASKING) {
  const api = await testApi({ files: { 'bullpen.yml': config } });
  const { paths } = await api.get('/api/openapi.json');
  const ajv = new Ajv2020({ strict: false, validateFormats: false });
  const conforming = (method: string, path: string, reply: Awaited<ReturnType<typeof api.get>>) => {
    if (reply.http !== 200) return reply;
    const template = Object.keys(paths).find((one) => RegExp(`^${one.replace(/{\w+}/g, '[^/]+')}(\\?|$)`).test(path));
    const { schema } = paths[String(template)][method].responses[200].content['application/json'];
    expect(ajv.validate(schema, reply) || ajv.errorsText(), path).toBe(true);
    return reply;
  };
  const get: typeof api.get = async (path, ...rest) => conforming('get', path, await api.get(path, ...rest));
  const post: typeof api.post = async (path, ...rest) => conforming('post', path, await api.post(path, ...rest));
  const { universe, latest } = await api.app.ports.sourceFor(api.app.settings().config).catalog();
  const symbol = String(universe[0]?.symbol);
  const buy = { kind: 'order', order: { side: 'buy', symbol, quantity: 5 } };
  const reach = (runId: string, status: string) =>
    until(async () => {
      const run = await get(`/api/runs/${runId}`);
      return run.status === status && run;
    }, status);
  const begin = async (body: object, status: string, key = 'key') =>
    reach((await post('/api/runs', body, keyed(key))).runId, status);
  return { ...api, get, post, symbol, latest, buy, reach, begin };
}

test('a key gives one run however often it is sent, and refuses another body', async () => {
  const { app, get, post, buy, reach } = await setUp(SAMPLE);
  expect((await post('/api/runs', buy)).error.message).toContain('idempotency-key');
  expect((await post('/api/runs', { ...buy, asOf: '2999-01-04' }, keyed('a'))).http).toBe(400);

  const replies = await Promise.all([1, 2, 3].map(() => post('/api/runs', buy, keyed('a'))));
  const [{ runId }] = replies;
  expect(replies.map((reply) => reply.runId)).toEqual([runId, runId, runId]);
  expect(replies.filter(({ known }) => !known)).toHaveLength(1);
  await reach(runId, 'succeeded');
  expect(await post('/api/runs', buy, keyed('a'))).toEqual({ runId, known: true });
  expect((await post('/api/runs', { kind: 'run' }, keyed('a'))).http).toBe(409);
  expect(await app.ports.store.ledger.orders({})).toHaveLength(1);
  expect((await get('/api/runs')).items).toHaveLength(1);
});

test("the day's run is the same run under any key, and by hand", async () => {
  const { app, post } = await setUp();
  const { runId } = await startRun(app, { kind: 'run' });
  for (const key of ['a', 'b'])
    expect(await post('/api/runs', { kind: 'run' }, keyed(key))).toEqual({ runId, known: true });
});

test("the inbox shows what would be sent, an answer must quote its digest, and the token's name is logged", async () => {
  const { get, post, buy, symbol, begin, reach } = await setUp();
  const { runId } = await begin({ ...buy, asOf: '2025-05-15' }, 'awaiting_human');
  const [asked] = (await get('/api/approvals', { as: 'viewer' })).items;
  expect(asked).toMatchObject({ runId, realMoney: false, orders: [{ symbol, side: 'buy', quantity: 5 }] });
  expect(asked.reasons).not.toEqual([]);
  expect(Number(asked.value)).toBeCloseTo(5 * asked.orders[0].limitPrice);

  const answer = (decision: string, body: object) => post(`/api/approvals/${runId}/${decision}`, body);
  expect((await answer('approve', {})).http).toBe(400);
  expect((await answer('approve', { digest: asked.digest, by: 'someone else' })).http).toBe(400);
  expect((await answer('approve', { digest: 'another' })).http).toBe(409);
  expect((await get('/api/orders')).items).toEqual([]);

  const { digest } = asked;
  expect((await answer('approve', { digest })).answer).toMatchObject({ decision: 'approve', by: 'approver' });
  await reach(runId, 'succeeded');
  expect([(await answer('approve', { digest })).http, (await answer('reject', { digest })).http]).toEqual([200, 409]);
  expect((await get('/api/orders')).items).toMatchObject([
    { status: 'filled', limitPrice: asked.orders[0].limitPrice },
  ]);
  expect((await get('/api/approvals')).items).toEqual([]);
  expect((await get(`/api/runs/${runId}/events`)).items).toContainEqual(
    expect.objectContaining({ event_type: 'APPROVAL_GRANTED', payload: expect.objectContaining({ by: 'approver' }) }),
  );

  const { portfolio, equityCurve, limits } = await get('/api/overview');
  expect(portfolio).toEqual(await get('/api/portfolio'));
  expect(equityCurve).toEqual([{ totalReturn: 0, benchmarkReturn: 0, date: '2025-05-15', equity: '100000', runId }]);
  const used = expect.closeTo(portfolio.positions[0].value / portfolio.equity, 5);
  expect(limits).toContainEqual({ name: 'maxPosition', unit: 'fraction', subject: symbol, used, limit: 0.1 });
});

test('a rejection, a cancel and the kill switch each end a waiting run with nothing sent', async () => {
  const { get, post, buy, begin, reach } = await setUp();
  const [first, second, third] = await Promise.all(['a', 'b', 'c'].map((key) => begin(buy, 'awaiting_human', key)));
  await post(`/api/approvals/${first.runId}/reject`, { digest: first.approval.digest, reason: 'too dear' });
  expect((await reach(first.runId, 'succeeded')).outcome).toBe('declined');
  expect((await post(`/api/runs/${second.runId}/cancel`)).status).toBe('cancelled');
  expect((await post('/api/kill', { reason: 'drill' }, { as: 'operator' })).haltedRuns).toEqual([third.runId]);
  expect(await get('/api/kill')).toMatchObject({ killed: true, kill: { by: 'operator', reason: 'drill' } });
  expect((await post(`/api/approvals/${third.runId}/approve`, { digest: third.approval.digest })).http).toBe(409);
  expect(await post('/api/resume')).toMatchObject({ killCleared: true, by: 'approver' });
  expect((await get('/api/orders')).items).toEqual([]);
});

test('a run can be read as checkpoints, differences, a report and prices', async () => {
  const { get, send, symbol, begin } = await setUp();
  const { runId } = await begin({ kind: 'analyze', symbols: [symbol], asOf: '2025-05-15' }, 'succeeded');
  const at = `/api/runs/${runId}`;
  const { items: steps } = await get(`${at}/checkpoints`);
  expect((await get(`${at}/checkpoints/1`)).checkpointId).toBe(steps[1].checkpointId);
  expect((await get(`${at}/diff?from=0&to=1`)).changes).toContainEqual(
    expect.objectContaining({ path: 'working.snapshot' }),
  );
  const { bars } = await get(`${at}/prices/${symbol}`);
  expect(bars.at(-1).date).toBe('2025-05-15');
  const blocks = (await get(`${at}/report`)).sections.flatMap((section: { blocks: object[] }) => section.blocks);
  expect(blocks).toContainEqual({ kind: 'chart', chart: expect.objectContaining({ symbol, bars }) });
  expect(await (await send('get', `${at}/report.html`)).text()).toContain('<svg');
  for (const path of [`${at}/checkpoints/99`, `${at}/prices/NONE`, '/api/runs/none', '/api/threads/none'])
    expect((await get(path)).http, path).toBe(404);
});

test('pages follow each other with no gap while runs are added, and filter by kind and status', async () => {
  const { app, get, symbol } = await setUp();
  const add = (id: string, kind: 'run' | 'analyze') => startRun(app, { kind, id, symbols: [symbol] });
  const ids = ({ items }: { items: { runId: string }[] }) => items.map(({ runId }) => runId).join('');
  for (const id of 'abcd') await add(id, id === 'b' ? 'run' : 'analyze');
  const first = await get('/api/runs?limit=2');
  await add('e', 'analyze');
  const second = await get(`/api/runs?limit=2&cursor=${first.next}`);
  expect([ids(first), ids(second), second.next]).toEqual(['dc', 'ba', null]);
  expect(ids(await get('/api/runs?kind=analyze&status=running&cursor=d'))).toBe('ca');
  expect(ids(await get('/api/runs?status=failed'))).toBe('');
  for (const query of ['limit=0', 'limit=many', 'cursor=none', 'kind=other', 'colour=red'])
    expect((await get(`/api/runs?${query}`)).http, query).toBe(400);
});

test('a fork joins its thread, and can name no file, model or variable', async () => {
  const { get, post, symbol, begin } = await setUp();
  const { runId } = await begin({ kind: 'analyze', symbols: [symbol] }, 'succeeded');
  const fork = (set: string) => post(`/api/runs/${runId}/fork`, { set: [set] });
  for (const set of [
    'plugins=[mine.js]',
    'agents.prompts.bull=bullpen.yml',
    'agents={prompts: {bull: bullpen.yml}}',
    'models.default.baseUrl=http://localhost',
    'models.default.apiKeyEnv=HOME',
    'data.path=.',
    'vote.x\nplugins=[mine.js]',
  ])
    expect((await fork(set)).http, set).toBe(400);
  expect((await fork('plugins=[mine.js]')).error.message).toContain('cannot be set from here');
  const made = await fork('vote.buyAbove=0.9');
  expect(made.forkOf.changes).toEqual([{ key: 'vote.buyAbove', before: 0.2, after: 0.9 }]);
  expect((await get('/api/threads')).items).toMatchObject([{ runId }]);
  expect((await get(`/api/threads/${runId}`)).items).toMatchObject([{ runId: made.runId }, { runId }]);
});

test('a strategy goes from shadow to canary to stable and back, named only as a kept version', async () => {
  const { cwd, get, post, buy, begin } = await setUp(SAMPLE);
  const { strategyVersion: old } = await begin(buy, 'succeeded');
  writeFileSync(join(cwd, 'bullpen.yml'), `${SAMPLE}vote: { buyAbove: 0.5 }\n`);
  for (const action of ['shadow', 'canary', 'promote'])
    expect((await post(`/api/strategies/${action}`, { version: 'bullpen.yml' })).error.message).toContain(
      'kept version',
    );
  expect((await get('/api/strategies/diff?to=bullpen.yml')).http).toBe(400);

  const { to: version, changes } = await get('/api/strategies/diff');
  expect(changes).toMatchObject([{ path: 'vote.buyAbove', after: 0.5 }]);
  expect((await post('/api/strategies/shadow', { version })).trials).toMatchObject([{ role: 'shadow', version }]);
  expect((await post('/api/strategies/canary', { budget: 0.02 })).trials).toMatchObject([{ role: 'canary', version }]);
  const stable = (one: string) => expect.objectContaining({ version: one, role: 'stable' });
  expect((await post('/api/strategies/promote')).versions).toContainEqual(stable(version));
  await post('/api/strategies/rollback');
  expect((await get('/api/strategies')).versions).toContainEqual(stable(old));
});

test('a note is added, listed and forgotten', async () => {
  const { get, post, json, symbol } = await setUp();
  const { id } = await post('/api/memory', { text: '<i>Thin</i> trading', symbol });
  expect((await get(`/api/memory?symbol=${symbol}`)).items).toMatchObject([{ id, text: '<i>Thin</i> trading' }]);
  expect((await post('/api/memory', '{"text":')).error.message).toContain('not JSON');
  expect((await post('/api/memory', { text: 'x', symbol: '../bullpen' })).http).toBe(400);
  expect(await json('delete', `/api/memory/${id}`)).toEqual({ id, forgotten: [id] });
  expect((await get('/api/memory')).items).toEqual([]);
});

test('backtests run one at a time, can be cancelled, and are kept', async () => {
  const { get, post, send, symbol } = await setUp(SAMPLE);
  const request = { from: '2025-05-01', to: '2025-05-15', symbols: [symbol] };
  for (const bad of [{ out: 'page.html' }, { data: '.' }, { model: 'openai:any' }, { to: '2025-04-01' }])
    expect((await post('/api/backtests', { ...request, ...bad })).http).toBe(400);
  const first = await post('/api/backtests', {});
  expect((await post('/api/backtests', request)).http).toBe(409);
  expect((await post(`/api/backtests/${first.id}/cancel`)).error).toBe('It was cancelled by approver.');
  expect((await get(`/api/backtests/${first.id}/result`)).http).toBe(409);

  const { id } = await post('/api/backtests', request);
  await until(async () => (await get(`/api/backtests/${id}`)).status !== 'running');
  expect((await get('/api/backtests')).items).toMatchObject([{ id, error: null }, { status: 'failed' }]);
  expect(await get(`/api/backtests/${id}/result`)).toMatchObject({ from: request.from, days: 11 });
  expect(await (await send('get', `/api/backtests/${id}/report.html`)).text()).toContain('<svg');
});

test('a backtest calls no model unless the request says so', async () => {
  const model = 'models: { default: { provider: ollama, model: any, baseUrl: "http://127.0.0.1:9" } }\n';
  const { post } = await testApi({ files: { 'bullpen.yml': SAMPLE + model } });
  expect((await post('/api/backtests', {})).error.message).toContain('callModels');
});
