import { fileURLToPath } from 'node:url';
import { Client, StreamableHTTPClientTransport, type Transport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { expect, onTestFinished, test } from 'vitest';
import { testApi } from '../support/api.js';
import { workspace } from '../support/cli.js';
import { marketFiles } from '../support/market.js';

const BIN = fileURLToPath(new URL('../../bin/bullpen.js', import.meta.url));
const QUESTION = { symbols: ['AAA'], asOf: '2025-05-15' };
const files = (more = {}) => ({
  ...marketFiles({ AAA: { drift: 0.003 } }),
  'bullpen.yml': JSON.stringify({ data: { source: 'files', path: 'market' }, ...more }),
});

async function connect(transport: Transport) {
  const client = new Client({ name: 'test', version: '1' });
  await client.connect(transport);
  onTestFinished(() => client.close());
  const raw = (name: string, input = {}) => client.callTool({ name, arguments: input }, { timeout: 110_000 });
  const call = async (name: string, input = {}) => {
    const { content, structuredContent, isError } = await raw(name, input);
    if (isError) throw new Error(JSON.stringify(content));
    return JSON.parse(JSON.stringify(structuredContent));
  };
  return { client, call };
}

const overHttp = (url: string, token: string) =>
  connect(
    new StreamableHTTPClientTransport(new URL('/mcp', url), {
      requestInit: { headers: { authorization: `Bearer ${token}` } },
    }),
  );

test('even an approver gets no tool that approves, orders, resumes or takes a path', async () => {
  const { url, tokens } = await testApi();
  const { tools } = await (await overHttp(url, tokens.approver)).client.listTools();
  const offered = tools.map(({ name, inputSchema, annotations }) => [
    name,
    Object.keys(inputSchema.properties ?? {}),
    annotations?.readOnlyHint,
  ]);
  expect(offered).toEqual([
    ['analyze', ['symbols', 'asOf'], false],
    ['list_runs', ['limit'], true],
    ['get_run', ['runId'], true],
    ['portfolio', [], true],
    ['backtest', ['from', 'to', 'symbols', 'deposit', 'callModels'], false],
    ['trip_kill_switch', ['reason'], false],
  ]);
});

test('a viewer only reads, and a wrong token gets nothing', async () => {
  const { url, tokens, app } = await testApi();
  const { client, call } = await overHttp(url, tokens.viewer);
  expect((await client.listTools()).tools.map(({ name }) => name)).toEqual(['list_runs', 'get_run', 'portfolio']);
  await expect(call('trip_kill_switch')).rejects.toThrow(/not found/);
  expect(await app.ports.store.kill.get()).toBeNull();
  await expect(overHttp(url, 'wrong')).rejects.toThrow();
});

test('a token over its rate can still connect and kill, however long the reason', async () => {
  const { url, tokens, app, get } = await testApi({ server: { requestsPerMinute: 1 } });
  await get('/api/me', { as: 'operator' });
  const { client, call } = await overHttp(url, tokens.operator);
  await client.listTools();
  await expect(call('portfolio')).rejects.toThrow('requests a minute');
  await call('trip_kill_switch', { reason: 'x'.repeat(2000) });
  expect(await app.ports.store.kill.get()).toMatchObject({ by: 'operator' });
});

test('over HTTP an operator analyses, reads, backtests and kills', async () => {
  const outside = { agents: [{ name: 'peer', url: 'http://127.0.0.1:2' }] };
  const { url, tokens, app } = await testApi({ files: files({ outside }) });
  const { call } = await overHttp(url, tokens.operator);
  const run = await call('analyze', QUESTION);
  expect(run).toMatchObject({ status: 'succeeded', outcome: 'analysed', orders: [], errors: [] });
  expect(await call('get_run', { runId: run.runId })).toEqual(run);
  expect((await call('list_runs')).runs).toMatchObject([{ runId: run.runId }]);
  await expect(call('analyze', { symbols: ['NOPE'] })).rejects.toThrow('There are no bars for NOPE');

  const backtest = await call('backtest', { from: '2025-05-12', to: '2025-05-16' });
  expect(backtest.days).toBe(5);
  expect(backtest.warnings).toContainEqual(expect.stringMatching(/not point-in-time.*: peer\.$/));

  await expect(call('trip_kill_switch', { flatten: true })).rejects.toThrow(/flatten/);
  await call('trip_kill_switch', { reason: 'A test' });
  expect(await app.ports.store.kill.get()).toMatchObject({ by: 'operator', reason: 'A test' });
  expect(await call('portfolio')).toMatchObject({ killed: true, positions: [] });
});

test('"bullpen mcp" analyses on real servers, with nothing but protocol on standard output', async () => {
  const plugin = "console.log('{\"noise\": 1}'); export default { name: 'loud', analyze() {} };";
  const { cwd, env } = workspace({ ...files({ plugins: ['loud.mjs'] }), 'loud.mjs': plugin });
  const { client, call } = await connect(
    new StdioClientTransport({ command: process.execPath, args: [BIN, 'mcp'], cwd, env, stderr: 'ignore' }),
  );
  const faults: Error[] = [];
  client.onerror = (error) => faults.push(error);
  const run = await call('analyze', QUESTION);
  expect(run).toMatchObject({ status: 'succeeded', decisions: [{ symbol: 'AAA', action: 'buy' }], orders: [] });
  expect((await call('backtest', { from: '2025-05-12', to: '2025-05-16' })).days).toBe(5);
  expect(faults).toEqual([]);
});
