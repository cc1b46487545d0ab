import { describe, expect, test } from 'vitest';
import { stepOrder } from '../../src/app/orders/execute.js';
import { atBroker } from './rig.js';
import { FRI, MON, TUE, VENUES } from './venues.js';

describe.each(['alpaca', 'kis'] as const)('at %s', (kind) => {
  const [A, B] = VENUES[kind].symbols;

  /** Holds A from Friday. At the end of that week it wants B. */
  async function rotating(more = {}) {
    const t = await atBroker(kind, { strategy: { use: './rotate.mjs', rebalance: 'weekly' }, ...more });
    t.write(
      'rotate.mjs',
      `export default { name: 'r', history: 1, weights: ({ date }) => ({ [date < '${FRI}' ? '${A}' : '${B}']: 1 }) };`,
    );
    await t.run();
    const weightOf = async (symbol: string) => {
      const { positions, cash } = await t.account();
      const worth = (one: string) => (positions[one]?.quantity ?? 0) * 100 * t.unit;
      return worth(symbol) / (worth(A) + worth(B) + Number(cash));
    };
    return { ...t, weightOf };
  }

  test('the buy waits for the sale, and what a part fill leaves is finished the next day', async () => {
    const t = await rotating({ broker: { fillMinutes: 2 } });
    t.nextDay(FRI, MON);
    t.fake.settings.autoFill = false;
    const begun = await t.begin({ kind: 'run' });
    expect(begun.orders).toMatchObject([
      { side: 'sell', status: 'working' },
      { side: 'buy', note: 'waiting for the sales that pay for it' },
    ]);
    const [sale] = t.fake.openOrders();
    t.fake.fill(sale, Math.floor(sale.quantity / 2));
    t.fake.cancel(sale);
    // The store alone carries the rest on, as after a worker's death.
    await stepOrder(t.ports, begun.orders[0].key);
    t.fake.settings.autoFill = true;
    await t.finish(begun);
    expect(await t.weightOf(B)).toBeCloseTo(0.5, 1);

    t.nextDay(MON, TUE);
    await t.run();
    expect(await t.weightOf(A)).toBe(0);
    expect(await t.weightOf(B)).toBeGreaterThan(0.95);
  });

  test("a period's end that was missed is decided by the next run", async () => {
    const t = await rotating();
    t.nextDay(MON, TUE);
    await t.run();
    expect((await t.account()).targets.stable).toMatchObject({ date: FRI, weights: { [B]: 1 } });
    expect(await t.weightOf(B)).toBeGreaterThan(0.93);
  });

  test('orders past the limit for a minute wait for their turn', async () => {
    const strategy = { use: 'allocation', params: { weights: { [A]: 0.4, [B]: 0.4 } } };
    const t = await atBroker(kind, { strategy, risk: { maxOrdersPerMinute: 1 } });
    expect((await t.run()).orders).toMatchObject([{ status: 'filled' }, { status: 'filled' }]);
    expect(t.fake.orders[1].placedAtMs - t.fake.orders[0].placedAtMs).toBeGreaterThanOrEqual(60_000);
  });
});

test('at Alpaca a fraction is bought, left out of the resting stop, and agrees with the broker', async () => {
  const [A] = VENUES.alpaca.symbols;
  const strategy = { use: 'allocation', params: { weights: { [A]: 0.01234 } } };
  const t = await atBroker('alpaca', { strategy, broker: { fractional: true }, exits: { stopLoss: 0.1 } });
  await t.run();
  expect([t.sent(), t.stops()]).toEqual([[`buy ${A} 12.34/12.34 filled`], [`${A} 12 at 90`]]);
  expect(await t.reconcile()).toMatchObject({ ok: true, positions: [{ quantity: 12.34, stop: { kind: 'guard' } }] });
});
