import { historyToJSON } from '@temporalio/common/lib/proto-utils';
import { expect, test } from 'vitest';
import { answerRun } from '../../src/app/runs/answer.js';
import { showRun } from '../../src/app/runs/inspect.js';
import type { RunView } from '../../src/domain/runs/view.js';
import { DAY, MARKET } from '../durability/rig.js';
import { testRig } from '../durability/test-rig.js';
import { barsCsv } from '../support/market.js';
import { runPlainly, testPorts } from '../support/ports.js';
import { readable } from './histories.js';

const untimed = (view: RunView) => ({
  ...view,
  nodes: view.nodes.map(({ name }) => name),
  approval: view.approval?.digest,
});

test('the plain host and Temporal give the same signals, decisions and orders, day after day in both markets', async () => {
  const [rig, ports] = await Promise.all([testRig(), testPorts()]);
  await rig.worker.start();
  for (const market of ['us', 'krx']) {
    const config = { project: 'parity', market, data: { source: 'sample' } };
    const views = [];
    for (const asOf of ['2025-05-13', '2025-05-14', DAY]) {
      const runId = `${market}-${asOf}`;
      await rig.launch(runId, { asOf, config });
      await rig.wait(async () => (await showRun(rig.app, runId)).status !== 'running', runId);
      if ((await showRun(rig.app, runId)).approval)
        await answerRun(rig.app, runId, { decision: 'approve', by: 'tester' });
      const view = await rig.closed(runId);
      expect(untimed(view)).toEqual(untimed(await runPlainly(ports, { runId, asOf, config })));
      views.push(view);
    }
    expect(views.flatMap(({ orders }) => orders)).not.toEqual([]);
  }
});

test('history holds no bars', async () => {
  const marked = barsCsv({ drift: 0.003, days: { '2025-05-01': { volume: 2_345_671, high: 171.2345 } } });
  const rig = await testRig({ ...MARKET, 'market/bars/AAA.csv': marked });
  await rig.worker.start();
  expect((await rig.run('marked')).orders).toContainEqual(expect.objectContaining({ symbol: 'AAA' }));

  const history = readable(historyToJSON(await rig.client.workflow.getHandle('marked').fetchHistory()));
  expect(history).toContain('"rsi_14"');
  expect(history).not.toMatch(/2345671|171\.2345|2025-05-01/);
  expect(history, 'a series of numbers').not.toMatch(/\[(-?[\d.]+,){5}/);
});
