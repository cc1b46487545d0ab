import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { resumeTrading } from '../../src/app/kill-switch/kill.js';
import { startWatchdog } from '../../src/app/operations/watchdog.js';
import { draftEvent } from '../../src/domain/runs/event.js';
import { fakeAlpaca } from '../support/brokers/alpaca.js';
import { atBroker, UNTHROTTLED } from './at-broker.js';
import { openRig, type Rig } from './rig.js';

let rig: Rig;
beforeAll(async () => {
  rig = await openRig({});
});
afterAll(() => rig.close());

/** Starts a run that buys 10 AAA at an Alpaca of its own, where nothing fills by itself. */
async function buying(runId: string, fake = fakeAlpaca()) {
  fake.settings.autoFill = false;
  const server = await atBroker(rig, fake, { AAA: {} });
  onTestFinished(server.close);
  if (!rig.worker.isAlive()) await rig.worker.startStock();
  await rig.launch(runId, {
    order: { side: 'buy', symbol: 'AAA', quantity: 10 },
    config: { ...server.config(UNTHROTTLED), exits: { trigger: 'close' } },
  });
  await rig.wait(async () => (await rig.ports.store.runs.load(runId))?.steps.at(-1)?.key === 'market', 'the executor');
  const order = async () => (await rig.ports.store.ledger.orders({ runId }))[0];
  const { key } = await order();
  const submits = () => server.calls.filter(({ kind }) => kind === 'submit').length;
  return { fake, order, key, submits, life: rig.client.workflow.getHandle(key) };
}

async function endsFilled(runId: string, key: string) {
  expect(await rig.closed(runId)).toMatchObject({
    outcome: 'executed',
    orders: [{ status: 'filled', filledQuantity: 10 }],
  });
  expect(await rig.wait(() => rig.engine.closedAs(key), 'its life to end')).toBe('completed');
}

test('an order waits for the open, and goes once although its worker was killed meanwhile', async () => {
  const stopped = Date.parse('2025-05-16T09:29:59-04:00');
  const { fake, order, key, submits } = await buying('early', fakeAlpaca({ nowMs: () => stopped }));
  expect(await order()).toMatchObject({ status: 'planned', note: expect.stringContaining('waiting for the open') });

  await rig.worker.kill();
  expect(submits()).toBe(0);
  fake.settings.autoFill = true;
  fake.setTime(stopped + 60_000);
  await rig.worker.startStock();
  await endsFilled('early', key);
  expect(submits()).toBe(1);
});

test('a long life continues as new, and still sees its order through', async () => {
  const { fake, key, life, submits } = await buying('long');
  const first = rig.client.workflow.getHandle(key, (await life.describe()).runId);
  await rig.wait(async () => (await rig.engine.wake(key)) && (await first.describe()).closeTime, 'a new history');
  expect((await first.describe()).status.name).toBe('CONTINUED_AS_NEW');
  expect((await life.describe()).historyLength).toBeLessThan(100);

  fake.fill(fake.orders[0]);
  await rig.engine.wake(key);
  await endsFilled('long', key);
  expect(submits()).toBe(1);
});

test('the watchdog starts a terminated life again, also one that it has seen running', async () => {
  const { fake, key, life, submits } = await buying('terminated');
  await rig.worker.kill();
  let [aheadMs, checks] = [0, 0];
  const startOrder: typeof rig.engine.startOrder = (order) => rig.engine.startOrder(order).then(() => void checks++);
  const stop = startWatchdog({ ...rig.ports, nowMs: () => Date.now() + aheadMs }, { ...rig.engine, startOrder });
  onTestFinished(stop);
  await rig.wait(() => checks > 0, 'the first check');

  await life.terminate();
  expect(await rig.engine.closedAs(key)).toBe('terminated');
  aheadMs = 61_000;
  await rig.wait(async () => (await rig.engine.closedAs(key)) === null, 'the life to be started again');
  fake.fill(fake.orders[0]);
  await rig.worker.startStock();
  await endsFilled('terminated', key);
  expect(submits()).toBe(1);
});

test('a worker that starts books a fill that came while none ran, on an order that no workflow follows', async () => {
  const { fake, order, key } = await buying('missed');
  const [booked] = fake.orders;
  fake.cancel(booked);
  await rig.closed('missed');
  await rig.wait(() => rig.engine.closedAs(key), 'its life to end');
  await rig.worker.kill();

  // The broker reports late that 4 shares overtook the cancel.
  booked.state = 'open';
  fake.fill(booked, 4);
  fake.cancel(booked);
  expect(await order()).toMatchObject({ status: 'cancelled', filledQuantity: 0 });
  await rig.worker.startStock();
  const { accountId, filledQuantity } = await rig.wait(
    () => order().then((now) => (now.filledQuantity > 0 ? now : null)),
    'the fill',
  );
  expect(filledQuantity).toBe(4);
  expect((await rig.ports.store.ledger.read({ accountId })).account).toMatchObject({
    cash: String(fake.cash),
    positions: { AAA: { quantity: 4 } },
  });
});

test('a worker leaves a resting order to the command that trips the switch, and cancels it if that has died', async () => {
  const { fake, order, key } = await buying('killed');
  const kill = { id: 'kill-1', by: 'ada', reason: null, atMs: Date.now() };
  const scope = { runId: kill.id, projectId: 'killed', market: 'us' } as const;
  await rig.ports.store.kill.set(kill, draftEvent(scope, 'kill_switch', 'KILL_TRIPPED', kill));
  onTestFinished(() => resumeTrading(rig.app, 'ada', false).then(() => {}));

  expect(await rig.wait(() => rig.engine.closedAs(key), 'its life to end')).toBe('completed');
  expect(fake.orders[0].state).toBe('cancelled');
  const { status, cancelAtMs } = await order();
  expect(status).toBe('cancelled');
  expect(cancelAtMs).toBeGreaterThanOrEqual(kill.atMs + 5000);
});
