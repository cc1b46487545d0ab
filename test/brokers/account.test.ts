import { describe, expect, test } from 'vitest';
import { tripKillSwitch } from '../../src/app/kill-switch/kill.js';
import { portfolio } from '../../src/app/portfolio/view.js';
import { riskViewOf } from '../../src/domain/portfolio/risk-view.js';
import { rulesOf } from '../runs/fixtures.js';
import { atBroker } from './rig.js';
import { FRI, KINDS, MON, THU, TUE, VENUES } from './venues.js';

/** No commission, and analysts who never buy. */
const QUIET = { broker: { commissionBps: 0 }, vote: { buyAbove: 1 } };
const lossesOf = async (t) => {
  const { dayLoss, drawdown } = riskViewOf(await t.account(), [], 0, null);
  return { dayLoss, drawdown };
};
const NO_LOSS = { dayLoss: 0, drawdown: 0 };

describe.each(KINDS)('at %s', (kind) => {
  const [A, B, C] = VENUES[kind].symbols;

  test('an account that was never read, or whose balance is throttled, never shows as empty', async () => {
    const t = await atBroker(kind);
    t.fake.positions.set(A, 17);
    t.server.faults.statement = Array(100).fill('throttle');
    await expect(t.run('throttled')).rejects.toThrow();
    await expect(portfolio(t.app)).rejects.toThrow('has not read this');
    t.server.faults.statement = ['throttle'];
    expect((await t.reconcile()).positions).toMatchObject([{ symbol: A, quantity: 17 }]);
    t.server.faults.statement = Array(100).fill('throttle');
    await expect(t.reconcile()).rejects.toThrow();
    expect((await portfolio(t.app)).positions).toMatchObject([{ symbol: A, quantity: 17 }]);
  });

  test('shares held at the first run count toward the limits, and no stop, order or flatten sells them', async () => {
    const t = await atBroker(kind);
    t.fake.positions.set(A, 100);
    expect((await t.run()).alerts).toEqual([]);
    expect(rulesOf((await t.sell(A, 10)).decisions[0])).toContain('no-short-sale');
    expect((await t.buy(A, 50)).decisions).toMatchObject([{ verdict: 'REDUCE', quantity: 9 }]);
    t.nextDay(FRI, MON, { [A]: 85 });
    await t.run();
    await tripKillSwitch(t.app, 'ann', undefined, true);
    expect(t.sent()).toEqual([`buy ${A} 9/9 filled`, `sell ${A} 9/9 filled`]);
    expect(await t.reconcile()).toMatchObject({ ok: true, positions: [{ quantity: 100, managed: false }] });
  });

  test("the owner's own sale or split blocks nothing, and a purchase does", async () => {
    const t = await atBroker(kind);
    for (const symbol of [A, B, C]) t.fake.positions.set(symbol, 20);
    await t.reconcile();
    t.fake.positions.set(A, 12).set(B, 40).set(C, 40);
    t.setPrice(B, 51);
    expect(Object.keys((await t.reconcile()).blocked)).toEqual([C]);
    expect(rulesOf((await t.buy(C, 1)).decisions[0])).toContain('blocked');
  });

  test('an order by hand holds up its symbol, counts toward the limits, and outlives a kill', async () => {
    const t = await atBroker(kind, { risk: { maxGross: 0.1 } });
    const byHand = t.fake.placeByHand({ symbol: A, side: 'buy', quantity: 90, limitPrice: 90 * t.unit });
    expect(rulesOf((await t.buy(A, 1)).decisions[0])).toContain('open-order');
    t.fake.settings.autoFill = false;
    expect((await t.place('buy', B, 50)).orders).toMatchObject([{ quantity: 18 }]);
    expect((await t.reconcile()).otherOrders).toMatchObject([{ symbol: A, quantity: 90 }]);
    expect((await t.account()).foreignOrders).toMatchObject([{ sector: `Sector ${A}` }]);
    await tripKillSwitch(t.app, 'ann', undefined, true);
    expect([byHand.state, t.sent()]).toEqual(['open', [`buy ${B} 0/18 cancelled`]]);
  });

  test('a stop sells our shares under a surplus, and nothing under a shortfall until that is adopted', async () => {
    const t = await atBroker(kind);
    await t.buy(A, 10);
    await t.buy(B, 10);
    t.fake.positions.set(A, 13).set(B, 6);
    t.nextDay(FRI, MON, { [A]: 90, [B]: 90 });
    const blocked = (await t.run()).alerts.filter((alert) => alert.kind === 'blocked');
    expect(blocked.map(({ symbol }) => symbol).sort()).toEqual([A, B].sort());
    expect(t.sent().slice(2)).toEqual([`sell ${A} 10/10 filled`]);
    expect(Object.keys((await t.reconcile(B)).blocked)).toEqual([A]);
    await t.run('again');
    expect(t.sent().slice(3)).toEqual([`sell ${B} 6/6 filled`]);
    expect([...t.fake.positions]).toEqual([[A, 3]]);
  });

  test('a fill that came while nothing ran is booked days later, and is no difference', async () => {
    const t = await atBroker(kind, QUIET);
    t.fake.settings.autoFill = false;
    const { runId } = await t.place('buy', A, 10);
    t.fake.fill(t.fake.orders[0], 7);
    t.jump(TUE);
    expect(await t.reconcile()).toMatchObject({ ok: true, positions: [{ quantity: 7, managed: true }] });
    expect((await t.view(runId)).orders).toMatchObject([{ status: 'expired', filledQuantity: 7 }]);
    expect(Number((await t.account()).cash)).toBe(t.fake.cash);
  });

  test('a withdrawal is no loss, and estimated fees give way to the cash at the broker', async () => {
    const t = await atBroker(kind, { broker: { commissionBps: 10 } });
    await t.buy(A, 10);
    t.fake.cash -= 50_000 * t.unit;
    expect(Number((await t.reconcile()).cash)).toBe(t.fake.cash);
    // Alpaca lists no fee, so it took none. At KIS the estimate cannot be told from the withdrawal.
    expect((await lossesOf(t)).drawdown).toBeCloseTo(kind === 'kis' ? 1 / 100_000 : 0, 6);
  });

  test.each([
    ['at the broker before any bar shows it', FRI, false],
    ['at the broker and in raw bars', MON, false],
    ['at the broker and declared in the data', MON, true],
  ])('a split seen %s is booked once, with no profit, stop or block', async (_name, lastBar, declared) => {
    const t = await atBroker(kind, QUIET);
    t.fake.positions.set(A, 4);
    await t.buy(A, 10);
    const halved = { [A]: { days: { [MON]: { open: 50 * t.unit, close: 50 * t.unit } } } };
    if (declared)
      t.write('market/fundamentals/splits.csv', `symbol,execution_date,split_from,split_to\n${A},${MON},1,2\n`);
    t.fake.positions.set(A, 28);
    t.setPrice(A, 50);
    for (const [asOf, today] of [...(lastBar === FRI ? [[FRI, MON]] : []), [MON, TUE], [TUE, '2025-05-21']]) {
      t.setBars(asOf, halved);
      t.jump(today);
      expect((await t.run()).alerts).toEqual([]);
      expect(await t.account()).toMatchObject({
        realised: '0',
        positions: { [A]: { quantity: 20, price: `${50 * t.unit}` } },
      });
    }
    expect(await t.reconcile()).toMatchObject({ ok: true, positions: [{ quantity: 20 }, { quantity: 8 }] });
    expect([t.sent().length, await lossesOf(t)]).toEqual([1, NO_LOSS]);
  });

  test('a declared split is booked although the price has moved too far for the broker to show it', async () => {
    const t = await atBroker(kind, QUIET);
    await t.buy(A, 10);
    t.write('market/fundamentals/splits.csv', `symbol,execution_date,split_from,split_to\n${A},${MON},1,2\n`);
    t.setBars(MON, { [A]: { days: { [MON]: { open: 50 * t.unit, close: 60 * t.unit } } } });
    t.fake.positions.set(A, 20);
    t.setPrice(A, 60);
    t.jump(TUE);
    expect((await t.run()).alerts).toEqual([]);
    expect(await t.reconcile()).toMatchObject({ ok: true, positions: [{ quantity: 20, managed: true }] });
  });

  test("adopted shares whose cost the broker lacks cost the day's price, cause no loss, and are guarded from then on", async () => {
    const t = await atBroker(kind, QUIET);
    t.fake.positions.set(A, 50);
    t.setPrice(A, 110);
    const { cash, positions } = await t.reconcile(A);
    expect([Number(cash), positions]).toMatchObject([t.fake.cash, [{ managed: true, averageCost: `${110 * t.unit}` }]]);
    expect([(await t.run()).alerts, await lossesOf(t)]).toEqual([[], NO_LOSS]);
    t.nextDay(FRI, MON, { [A]: 110 });
    expect([(await t.run()).alerts, await lossesOf(t)]).toEqual([[], NO_LOSS]);
    expect((await t.account()).positions[A].sector).toBe(`Sector ${A}`);
    t.nextDay(MON, TUE, { [A]: 100 });
    t.setBars(MON, { [A]: { days: { [FRI]: { close: 110 * t.unit }, [MON]: { close: 100 * t.unit } } } });
    await t.run();
    expect(t.sent()).toEqual([`sell ${A} 50/50 filled`]);
  });

  test('nothing is adopted that is not held, or has an order open', async () => {
    const t = await atBroker(kind);
    t.fake.positions.set(A, 5);
    t.fake.settings.autoFill = false;
    await t.place('buy', A, 10);
    await expect(t.reconcile(A)).rejects.toThrow(`An order for ${A} is open`);
    await expect(t.reconcile(B)).rejects.toThrow(`holds no ${B}`);
    expect((await t.account()).positions).toEqual({});
  });

  test("a sale at a loss halts buying at once, and counts toward its own day's loss only", async () => {
    const t = await atBroker(kind, { ...QUIET, risk: { maxDailyLoss: 0.005 } });
    await t.buy(A, 90);
    t.nextDay(FRI, MON);
    t.setPrice(A, 93);
    await t.sell(A, 90);
    const { dayLoss } = await lossesOf(t);
    expect(dayLoss).toBeGreaterThanOrEqual(0.0063);
    expect((await t.buy(B, 1)).outcome).toBe('halted');
    t.nextDay(MON, TUE);
    await t.run();
    // The fake charges none of the fees that were estimated.
    expect((await lossesOf(t)).dayLoss).toBeCloseTo(0.0063, 5);
    t.nextDay(TUE, '2025-05-21');
    await t.run();
    expect((await lossesOf(t)).dayLoss).toBe(0);
  });

  test('a run buys what the analysts choose, and a repeat sends nothing', async () => {
    const t = await atBroker(kind);
    t.setBars(THU, { [B]: { drift: 0.003 } });
    t.setPrice(B, 168);
    expect(await t.run()).toMatchObject({ outcome: 'executed', orders: [{ symbol: B, status: 'filled' }] });
    await t.run('second');
    expect(t.sent()).toHaveLength(1);
  });
});
