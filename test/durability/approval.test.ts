import { expect, test } from 'vitest';
import { answerRun } from '../../src/app/runs/answer.js';
import { followRun } from '../../src/app/runs/follow.js';
import { startRun } from '../../src/app/runs/start-command.js';
import { dec } from '../../src/domain/money.js';
import { ASK, DAY, MARKET } from './rig.js';
import { testRig } from './test-rig.js';

test('of two waiting runs, one approved twice trades once and one rejected does not; silence and lateness expire', async () => {
  const rig = await testRig();
  await rig.worker.start();
  const brief = (timeoutMinutes: number) => ({ config: { approval: { mode: 'always', timeoutMinutes } } });
  await rig.launch('silent', brief(0.01));
  for (const runId of ['a', 'b']) await rig.launch(runId, { config: { project: 'both', ...ASK } });
  await Promise.all([rig.waiting('a'), rig.waiting('b')]);
  expect(await rig.closed('silent')).toMatchObject({ status: 'succeeded', outcome: 'expired', orders: [] });

  await rig.worker.kill();
  await answerRun(rig.app, 'b', { decision: 'approve', by: 'ada' });
  await answerRun(rig.app, 'b', { decision: 'approve', by: 'bob' });
  await answerRun(rig.app, 'a', { decision: 'reject', by: 'ada' });
  // This worker stops once the request is stored, so the late answer arrives before the workflow has set a timer.
  await rig.worker.start({ late: 'after-approval' });
  await rig.launch('late', brief(0.001));
  await rig.worker.holding();
  const { approval } = await rig.waiting('late');
  await rig.wait(() => Date.now() > Date.parse(approval?.expiresAt ?? ''), 'the deadline');
  await answerRun(rig.app, 'late', { decision: 'approve', by: 'ada' });
  rig.worker.release();

  expect(await rig.closed('late')).toMatchObject({ outcome: 'expired', orders: [] });
  expect(await rig.closed('a')).toMatchObject({ outcome: 'declined', orders: [] });
  const b = await rig.closed('b');
  expect(b).toMatchObject({ outcome: 'executed', answer: { by: 'ada' } });
  expect(rig.worker.sent).toEqual(b.orders.map(({ key }) => key));
  await expect(answerRun(rig.app, 'a', { decision: 'approve', by: 'bob' })).rejects.toThrow('first answer stands');
});

test('a run keeps the config it began with across a worker restart, but meets tighter limits at sending', async () => {
  const data = 'data: { source: files, path: market }\n';
  const rig = await testRig({ ...MARKET, 'bullpen.yml': `${data}approval: { mode: always }` });
  await rig.worker.start();
  const { runId } = await startRun(rig.app, { kind: 'run', asOf: DAY });
  const planned = await followRun(rig.app, runId, { onWaiting: async () => false });
  expect(planned.status).toBe('awaiting_human');

  rig.write('bullpen.yml', `${data}broker: { slippageBps: 100 }\nrisk: { maxOrderValue: 0.01, restricted: [BBB] }`);
  await rig.worker.start();
  await answerRun(rig.app, runId, { decision: 'approve', by: 'ada' });
  const done = await rig.closed(runId);

  const [aaa, bbb] = ['AAA', 'BBB'].map((name) => done.orders.find(({ symbol }) => symbol === name));
  expect(done.decisions).toEqual(planned.decisions);
  expect(bbb?.status).toBe('denied');
  expect(aaa?.status).toBe('filled');
  expect(aaa?.quantity).toBeLessThan(planned.decisions.find(({ symbol }) => symbol === 'AAA')?.quantity ?? 0);
  expect(
    dec(aaa?.limitPrice ?? '0')
      .times(aaa?.quantity ?? 0)
      .toNumber(),
  ).toBeLessThanOrEqual(1000);
  // The pinned slippage is 5 bps, and the invented market opens where it closed.
  expect(aaa?.shortfallBps).toBeLessThan(10);
});

test("a worker refuses another store's run", async () => {
  const rig = await testRig();
  await rig.worker.start();
  const args = [{ asOf: DAY, storeId: 'another' }];
  const options = { workflowId: 'foreign', taskQueue: 'bullpen', args, memo: { storeId: 'another' } };
  const handle = await rig.client.workflow.start('tradingPipeline', options);

  const failure = await rig.wait(async () => (await handle.describe()).raw.pendingActivities?.[0]?.lastFailure, 'it');
  expect(failure.message).toContain('another store');
  expect(await rig.ports.store.runs.load('foreign')).toBeNull();
  await expect(rig.engine.start({ runId: 'foreign', asOf: DAY })).rejects.toThrow('Another home has a run foreign');
});
