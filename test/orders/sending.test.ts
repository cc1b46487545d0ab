import { expect, test } from 'vitest';
import { enforceKill } from '../../src/app/kill-switch/enforce.js';
import { cancelOrder } from '../../src/app/orders/cancel.js';
import { followOrder } from '../../src/app/orders/follow.js';
import { contextFor } from '../../src/app/runs/context.js';
import { loadRun } from '../../src/app/runs/journal.js';
import { UnavailableError } from '../../src/domain/errors.js';
import type { OrderReport } from '../../src/domain/orders/report.js';
import { draftEvent } from '../../src/domain/runs/event.js';
import type { Ports } from '../../src/ports/index.js';
import { auditOf, MON, TUE, trading, WED } from '../runs/fixtures.js';

const ASKING = { approval: { mode: 'always' } };
const RESTING = { ACME: { to: MON }, SPY: { to: MON } };
const NOTHING: OrderReport = {
  brokerId: 'b',
  status: 'working',
  filledQuantity: 0,
  filledValue: '0',
  fees: '0',
  atMs: 0,
  note: null,
};

const kill = ({ store }: Ports) =>
  store.kill.set(
    { id: 'k', by: 'Ann', reason: null, atMs: 0 },
    draftEvent({ runId: 'k', projectId: 'demo', market: 'us' }, 'test', 'KILL_TRIPPED', {}),
  );

test('an order whose reply is lost is unknown, and the retry finds it without sending again', async () => {
  const t = await trading({ ACME: {} });
  let sends = 0;
  t.wrapBroker((real) => ({
    async submit(order) {
      sends++;
      await real.submit(order);
      throw new Error('connection reset');
    },
  }));
  await expect(t.buy(MON, 'ACME', 10)).rejects.toMatchObject({ code: 'order_unknown' });
  expect(await t.orders()).toMatchObject([{ status: 'unknown' }]);
  expect((await t.buy(MON, 'ACME', 10)).orders).toMatchObject([{ status: 'filled' }]);
  expect([sends, await t.atBroker()]).toEqual([1, { ACME: 10 }]);
});

test('a send that lands after its retry makes one order and one fill', async () => {
  const t = await trading({ ACME: {} });
  t.wrapBroker((real) => ({
    async submit(order) {
      t.wrapBroker(() => ({}));
      expect((await t.buy(MON, 'ACME', 10)).outcome).toBe('executed');
      return real.submit(order);
    },
  }));
  await t.buy(MON, 'ACME', 10);
  expect(await t.atBroker()).toEqual({ ACME: 10 });
  expect((await t.account()).positions).toMatchObject({ ACME: { quantity: 10 } });
});

test('an order that never arrived is cancelled by the next day, and its retry sends nothing', async () => {
  const t = await trading({ ACME: {} });
  t.wrapBroker(() => ({ submit: () => Promise.reject(new Error('timeout')) }));
  await expect(t.buy(MON, 'ACME', 10)).rejects.toThrow('timeout');
  t.wrapBroker(() => ({}));
  await t.run(TUE);
  expect((await t.buy(MON, 'ACME', 10)).orders).toMatchObject([{ status: 'cancelled' }]);
  expect(await t.atBroker()).toEqual({});
});

test('when 24 of 100 fill while the cancel is in flight, the follow-up is for 76', async () => {
  const t = await trading({ ACME: { start: 50 } });
  await t.buy(MON, 'ACME', 100);
  let report = NOTHING;
  t.wrapBroker(() => ({ submit: async () => report, find: async () => report, cancel: async () => new Map() }));
  const ctx = contextFor(t.ports, (await loadRun(t.ports, (await t.sell(TUE, 'ACME', 100)).runId)).run);
  const [, sale] = await t.orders();
  if (sale === undefined) throw new Error('nothing was sold');
  expect((await cancelOrder(ctx, sale, { rule: 'test', message: '' })).status).toBe('working');
  report = { ...NOTHING, status: 'cancelled', filledQuantity: 24, filledValue: '1200' };
  await Promise.all([followOrder(ctx, sale), followOrder(ctx, sale)]);
  expect((await t.account()).positions).toMatchObject({ ACME: { quantity: 76 } });

  t.wrapBroker(() => ({
    statement: async () => ({
      cash: (await t.account()).cash,
      positions: [{ symbol: 'ACME', quantity: 76, price: '50' }],
      orders: [],
    }),
  }));
  expect((await t.sell(WED, 'ACME', 100)).orders).toMatchObject([{ quantity: 76, status: 'filled' }]);
});

test("a broker's refusal is rejected, with its words, and the holding is unchanged", async () => {
  const t = await trading({ ACME: {} });
  await t.buy(MON, 'ACME', 10);
  t.wrapBroker(() => ({ submit: async () => ({ ...NOTHING, status: 'rejected', note: 'the market is closed' }) }));
  expect(await t.sell(TUE, 'ACME', 10)).toMatchObject({
    outcome: 'rejected',
    orders: [{ status: 'rejected', reasons: [{ message: 'the market is closed' }] }],
  });
  expect((await t.account()).positions).toMatchObject({ ACME: { quantity: 10 } });
});

test('a throttled statement fails the sensor, and the retry still has the 17 shares', async () => {
  const t = await trading({ ACME: {} });
  await t.buy(MON, 'ACME', 17);
  t.wrapBroker(() => ({ statement: () => Promise.reject(new UnavailableError('throttled', 'Too many requests.')) }));
  await expect(t.run(TUE)).rejects.toThrow('Too many requests');
  t.wrapBroker(() => ({}));
  expect((await t.run(TUE)).alerts).toEqual([]);
  expect((await t.account()).positions).toMatchObject({ ACME: { quantity: 17 } });
});

test("a later day's run that fails half way leaves no false deposit or foreign shares", async () => {
  const t = await trading({ ...RESTING, BOLT: { to: MON } });
  for (const symbol of ['ACME', 'BOLT']) await t.buy(MON, symbol, 10);
  t.setBars({ ACME: {}, BOLT: {} });
  t.wrapBroker(() => ({ statement: () => Promise.reject(new Error('throttled')) }));
  await expect(t.run(TUE)).rejects.toThrow('throttled');
  t.wrapBroker(() => ({}));
  await t.run(MON);
  const { cash, foreign, differences } = await t.account();
  expect([cash, foreign, differences]).toEqual(['97999', {}, {}]);
});

test.each([
  ['risk: { maxPosition: 0.02 }', { quantity: 19, status: 'filled' }],
  ['risk: { maxPosition: 0.2 }', { quantity: 97, status: 'filled' }],
  ['risk: { restricted: [ACME] }', { status: 'denied' }],
])('a config changed to "%s" during the wait can only shrink the order', async (text, expected) => {
  const t = await trading({ ACME: {} }, ASKING);
  const person = () => {
    t.write('bullpen.yml', text);
    return 'approve' as const;
  };
  expect(await t.buy(MON, 'ACME', 150, { person })).toMatchObject({
    decisions: [{ quantity: 97 }],
    orders: [expected],
  });
});

test('of two waiting runs, the one approved twice trades once and the rejected one not at all', async () => {
  const t = await trading({ ACME: {}, BOLT: {} }, ASKING);
  const person = async () => {
    for (const _ of [1, 2]) await t.buy(MON, 'BOLT', 10);
    return 'reject' as const;
  };
  expect((await t.buy(MON, 'ACME', 10, { person })).outcome).toBe('declined');
  expect((await t.buy(MON, 'ACME', 10)).outcome).toBe('declined');
  expect(await t.atBroker()).toEqual({ BOLT: 10 });
});

test('a plan approved after the account has moved on expires', async () => {
  const t = await trading({ ACME: {} }, ASKING);
  const run = await t.buy(MON, 'ACME', 10, { person: () => t.run(TUE).then(() => 'approve') });
  expect(run).toMatchObject({ outcome: 'expired', answer: { decision: 'expire' }, orders: [] });
});

test.each([
  ['quote', 'denied'],
  ['submit', 'cancelled'],
] as const)('a kill just before the %s leaves the order %s', async (moment, status) => {
  const t = await trading(RESTING);
  t.wrapBroker((real) => ({
    [moment]: (given: never) => kill(t.ports).then((): Promise<unknown> => real[moment](given)),
  }));
  expect(await t.buy(MON, 'ACME', 10)).toMatchObject({ outcome: 'halted', orders: [{ status }] });
});

test('a resting order that a kill cancelled does not fill when its bar comes', async () => {
  const t = await trading(RESTING);
  await t.buy(MON, 'ACME', 10);
  await kill(t.ports);
  await enforceKill(t.ports);
  t.setBars({ ACME: {} });
  expect([await t.orders(), await t.atBroker()]).toMatchObject([
    [{ status: 'cancelled' }],
    expect.not.objectContaining({ ACME: 10 }),
  ]);
});

test('twenty runs at once fill the gross limit and do not pass it', async () => {
  const symbols = Array.from({ length: 20 }, (_, n) => `S${n}`);
  const t = await trading(Object.fromEntries(symbols.map((symbol) => [symbol, {}])));
  await Promise.all(symbols.map((symbol) => t.buy(MON, symbol, 90)));
  const shares = Object.values(await t.atBroker()).reduce((a, b) => a + b, 0);
  expect(shares).toBe(Math.floor(95_000 / 103));
  expect(await auditOf(t.ports)).toMatchObject({ ok: true });
});
