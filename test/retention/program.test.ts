import { join } from 'node:path';
import { expect, test } from 'vitest';
import { retentionSchema } from '../../src/domain/retention.js';
import { RISING } from '../agents/fixtures.js';
import { testRig } from '../durability/test-rig.js';
import { MON } from '../runs/fixtures.js';
import { testApi } from '../support/api.js';
import { workspace } from '../support/cli.js';
import { marketFiles } from '../support/market.js';
import { runPlainly } from '../support/ports.js';

test('after `prune` the same command gives the same result, and the API serves the run or says that it was pruned', async () => {
  const files = {
    ...marketFiles({ AAA: RISING }),
    'bullpen.yml': 'data: { path: market }\nretention: { tradedDays: 0 }',
  };
  const { app, cwd, get, post } = await testApi({ files });
  const { config } = app.settings();
  const { orders, decisions } = await runPlainly(app.ports, { runId: 'r', asOf: MON, config });
  const user = workspace({}, { BULLPEN_HOME: app.home });
  const flags = ['--config', join(cwd, 'bullpen.yml')];

  expect((await user.run('prune', '--older-than', '0', ...flags)).stdout).toMatch(/^Pruned 1 run and [\d,]+ bytes/);
  const again = await user.json('run', '--id', 'r', ...flags);
  expect(again).toMatchObject({ outcome: 'executed', orders, decisions, pruned: ['checkpoints', 'snapshots'] });
  expect(orders).toHaveLength(1);

  for (const path of ['', '/report', '/checkpoints', '/events'])
    expect((await get(`/api/runs/r${path}`)).http).toBe(200);
  expect((await get('/api/overview')).equityCurve).toHaveLength(1);
  const refused = ['/checkpoints/1', '/diff?from=0&to=1', '/prices/AAA'].map((path) => get(`/api/runs/r${path}`));
  for (const reply of await Promise.all([...refused, post('/api/runs/r/fork', {})]))
    expect([reply.http, JSON.stringify(reply)]).toEqual([409, expect.stringMatching(/of run r were pruned/)]);
});

test("a reset of a pruned run's workflow returns its result and orders nothing", async () => {
  const { launch, closed, worker, client, ports } = await testRig();
  await worker.startStock();
  await launch('r');
  await closed('r');
  const policy = retentionSchema.parse({ checkpointDays: 0, tradedDays: 0 });
  const pruned = await ports.store.pruner?.prune({ policy, nowMs: Date.now(), caches: [], dryRun: false });
  const record = async () => ({ orders: await ports.store.ledger.orders({}), seq: await ports.store.events.lastSeq() });
  const before = await record();
  expect([pruned?.runs, before.orders.length > 0]).toEqual([1, true]);

  const { runId } = await client.workflow.getHandle('r').describe();
  const { events } = await client.workflow.getHandle('r').fetchHistory();
  const tasks = (events ?? []).filter((event) => event.workflowTaskCompletedEventAttributes);
  // From the start, and from just before the executor.
  for (const task of [tasks.at(0), tasks.at(-3)]) {
    await client.workflowService.resetWorkflowExecution({
      namespace: 'default',
      workflowExecution: { workflowId: 'r', runId },
      workflowTaskFinishEventId: task?.eventId,
      requestId: `reset-${task?.eventId}`,
    });
    expect(await client.workflow.getHandle('r').result()).toMatchObject({ status: 'succeeded', outcome: 'executed' });
  }
  expect(await record()).toEqual(before);
});
