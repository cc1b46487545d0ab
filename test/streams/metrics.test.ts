import { expect, onTestFinished, test, vi } from 'vitest';
import { tripKillSwitch } from '../../src/app/kill-switch/kill.js';
import { readMetrics } from '../../src/app/operations/metrics.js';
import { checkReadiness } from '../../src/app/operations/readiness.js';
import { redisBus } from '../../src/platform/redis/bus.js';
import { testApi } from '../support/api.js';
import { startModelServer } from '../support/model-server.js';
import { runPlainly, testPorts } from '../support/ports.js';
import { startRedis } from '../support/servers.js';

const asOf = '2025-05-15';

test('metrics count what any worker did, and a restart reads no event twice', async () => {
  const api = await testApi();
  const worker = await testPorts(api.app.home);
  const symbol = 'DEMO01';
  async function scrape() {
    const text = await (await api.send('get', '/metrics', { as: 'viewer' })).text();
    const lines = text.split('\n').filter((line) => /^[^#]/.test(line));
    for (const line of lines) expect(line).toMatch(/^bullpen_\w+(\{(\w+="([^"\\]|\\["\\n])*",?)+\})? [\d.]+$/);
    return Object.fromEntries(lines.map((line) => line.slice('bullpen_'.length).split(/ (?=\S+$)/)));
  }
  expect(await scrape()).toMatchObject({ kill_switch: '0', 'orders_total{outcome="filled"}': '0' });

  await runPlainly(worker, {
    asOf,
    config: { approval: { mode: 'always' } },
    order: { side: 'buy', symbol, quantity: 1 },
    async person() {
      expect(await scrape()).toMatchObject({ 'runs{status="awaiting_human"}': '1' });
      return 'approve' as const;
    },
  });
  const models = await startModelServer();
  onTestFinished(models.close);
  const spec = { ...models.spec('ollama', 'a"b\\c'), price: { input: 3, output: 15 } };
  const config = { models: { default: spec }, agents: { profile: 'lean' } };
  const { usage, nodes } = await runPlainly(worker, { asOf, kind: 'analyze', symbols: [symbol], config });
  await tripKillSwitch(api.app, 'kim');

  const model = 'model="ollama:a\\"b\\\\c"';
  const llm = 'node="llm_analyst",models="true"';
  const scraped = await scrape();
  expect(scraped).toMatchObject({
    'runs{status="succeeded"}': '2',
    'runs{status="awaiting_human"}': '0',
    'orders_total{outcome="filled"}': '1',
    [`model_calls_total{${model},outcome="answered"}`]: String(usage.calls),
    [`model_tokens_total{${model},direction="input"}`]: String(usage.inputTokens),
    [`node_duration_seconds_bucket{${llm},le="+Inf"}`]: '1',
    [`node_duration_seconds_count{${llm}}`]: '1',
    'node_target_seconds{node="llm_analyst"}': '8',
    kill_switch: '1',
    kills_total: '1',
    orders_unknown: '0',
  });
  expect(Number(scraped[`model_spend_total{${model}}`])).toBeCloseTo(
    (usage.inputTokens * 3 + usage.outputTokens * 15) / 1e6,
    5,
  );
  const ms = nodes.find(({ name }) => name === 'llm_analyst')?.ms;
  expect(Number(scraped[`node_duration_seconds_sum{${llm}}`]) * 1000).toBeCloseTo(Number(ms));

  const restarted = await testPorts(api.app.home);
  const reads = vi.spyOn(restarted.store.events, 'after');
  expect(await readMetrics({ ports: restarted })).toEqual(await readMetrics(api.app));
  expect(reads.mock.calls.map(([seq]) => seq)).toEqual([await restarted.store.events.lastSeq()]);
});

test('the probes need no token, and readiness names what is down', async () => {
  const { app, get } = await testApi();
  const { engine } = await app.session();
  const temporal = vi.spyOn(engine, 'closedAs').mockResolvedValue('lost');
  expect((await get('/healthz', { as: null })).http).toBe(200);
  const idle = await get('/readyz', { as: null });
  expect([idle.http, idle.parts]).toEqual([503, { store: 'up', temporal: 'up', redis: 'absent', worker: 'down' }]);

  const redis = await startRedis();
  onTestFinished(redis.stop);
  app.ports.bus = redisBus(redis.url, app.ports.store.id);
  vi.spyOn(app.services, 'status').mockResolvedValue({ serving: true } as never);
  expect((await checkReadiness(app)).ready).toBe(true);
  await redis.stop();
  temporal.mockRejectedValue(new Error('down'));
  expect(await checkReadiness(app)).toMatchObject({ ready: false, parts: { temporal: 'down', redis: 'down' } });
});
