import { ApplicationFailure } from '@temporalio/common';
import { DefaultLogger, NativeConnection, Runtime, Worker } from '@temporalio/worker';
import { expect, onTestFinished, test } from 'vitest';
import { createActivities } from '../../src/activities/index.js';
import { TASK_QUEUE } from '../../src/domain/runs/workflow-contract.js';
import { workflowBundle } from '../../src/platform/temporal/connection.js';
import { testRig } from '../durability/test-rig.js';

Runtime.install({ logger: new DefaultLogger('ERROR') });

test('a run whose store is away for all the attempts to open it is not lost', async () => {
  const rig = await testRig();
  const connection = await NativeConnection.connect({ address: rig.temporal.address });
  onTestFinished(() => connection.close());
  const { settings } = rig.app;
  const real = createActivities(rig.ports, { defaults: settings, settingsOf: settings, indexed: false });
  let attempts = 0;
  // The workflow sees the same failure as after its tenth attempt, without the half minute that those take.
  const open_run: typeof real.open_run = (...args) =>
    attempts++ > 0 ? real.open_run(...args) : Promise.reject(ApplicationFailure.nonRetryable('', 'store_unavailable'));
  const activities = { ...real, open_run };
  const worker = await Worker.create({
    connection,
    taskQueue: TASK_QUEUE,
    workflowBundle: workflowBundle(),
    activities,
  });
  await rig.launch('r');
  const result = await worker.runUntil(rig.client.workflow.getHandle('r').result());
  expect(result).toMatchObject({ status: 'succeeded', outcome: 'executed' });
});
