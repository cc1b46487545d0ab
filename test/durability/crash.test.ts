import { expect, test } from 'vitest';
import { answerRun } from '../../src/app/runs/answer.js';
import { NODE_NAMES } from '../../src/domain/runs/nodes.js';
import { ASK, type Rig, trades } from './rig.js';
import { testRig } from './test-rig.js';

const pointsAround = (names: readonly string[]) => names.flatMap((name) => [`before-${name}`, `after-${name}`]);

async function eventsOf({ ports }: Rig, runId: string) {
  const events = await ports.store.events.ofRun(runId);
  return events.map(({ event_type, payload }) => `${event_type} ${(payload as { symbol?: string }).symbol}`).sort();
}

test('kill -9 of the worker around any write or send changes no order and repeats no event', async () => {
  const rig = await testRig();
  const plain = pointsAround([...NODE_NAMES, 'send', 'end']);
  const asking = pointsAround(['approval', 'answer']);
  await rig.worker.start(Object.fromEntries([...plain, ...asking].map((point) => [point, point])));
  const approve = async (runId: string) => {
    await rig.waiting(runId);
    await answerRun(rig.app, runId, { decision: 'approve', by: 'ada' });
  };

  for (const runId of ['calm', ...plain]) await rig.launch(runId);
  for (const runId of ['calm-asking', ...asking]) await rig.launch(runId, { config: ASK });
  await Promise.all(['calm-asking', ...pointsAround(['answer'])].map(approve));
  await rig.worker.holding();
  const calm = await rig.closed('calm');
  const calmAsking = await rig.closed('calm-asking');
  expect(calm.orders.map(({ symbol, status }) => `${symbol} ${status}`).sort()).toEqual(['AAA filled', 'BBB filled']);

  await rig.worker.kill();
  await rig.worker.start();
  await Promise.all(pointsAround(['approval']).map(approve));

  for (const runId of [...plain, ...asking]) {
    const [view, twin] = [await rig.closed(runId), asking.includes(runId) ? calmAsking : calm];
    expect(view.outcome, runId).toBe('executed');
    expect(trades(view), runId).toEqual(trades(twin));
    expect(await eventsOf(rig, runId), runId).toEqual(await eventsOf(rig, twin.runId));
  }
  const orders = await rig.ports.store.ledger.orders({});
  expect(rig.worker.sent.toSorted()).toEqual(orders.map(({ key }) => key).sort());
  expect((await rig.ports.store.events.verify(() => {})).fault).toBeNull();
});
