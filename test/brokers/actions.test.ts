import { describe, expect, test } from 'vitest';
import { tripKillSwitch } from '../../src/app/kill-switch/kill.js';
import { declareAction, statement } from '../../src/app/portfolio/books.js';
import { reconcileNow } from '../../src/app/portfolio/reconcile-now.js';
import { portfolio } from '../../src/app/portfolio/view.js';
import { riskViewOf } from '../../src/domain/portfolio/risk-view.js';
import { atBroker } from './rig.js';
import { FRI, KINDS, type Kind, MON, TUE } from './venues.js';

const WED = '2025-05-21';

/** Holds `shares` of the first symbol at 100, with no commission, and analysts who never buy. */
async function holding(kind: Kind, shares = 95, settings: object = {}) {
  const broker = { commissionBps: 0, live: kind === 'kis' };
  const t = await atBroker(kind, { broker, vote: { buyAbove: 1, sellBelow: -1, rebalanceBand: 1 }, ...settings });
  const [A, B, C] = t.symbols;
  await t.buy(A, shares);
  const view = () => portfolio(t.app);
  const inUnits = (amount: string) => Number(amount) / t.unit;
  const figures = async () => {
    const { equity, realisedPnl, unrealisedPnl, income } = await view();
    return { equity: inUnits(equity), profit: inUnits(realisedPnl) + inUnits(unrealisedPnl) + inUnits(income) };
  };
  return {
    ...t,
    A,
    B,
    C,
    shown: view,
    figures,
    inUnits,
    sales: () => t.sent().filter((line) => line.startsWith('sell')),
  };
}
const EVEN = { equity: 100_000, profit: 0 };

describe.each(KINDS)('at %s', (kind) => {
  test.each(['a stop', 'a manual sale', 'a flatten'])('a crash shows in the equity, and %s sells it', async (how) => {
    const t = await holding(kind, 95, how === 'a stop' ? {} : { exits: { stopLoss: null, trailingStop: null } });
    t.nextDay(FRI, MON, { [t.A]: 55 });
    if (how !== 'a stop') {
      await t.run();
      t.setBars(MON, { [t.A]: { days: { [FRI]: { close: 55 * t.unit }, [MON]: { close: 40 * t.unit } } } });
      t.setPrice(t.A, 40);
      t.jump(TUE);
      await t.run();
      expect((await t.figures()).equity).toBe(100_000 - 95 * 60);
    }
    await (how === 'a stop' ? t.run() : how === 'a flatten' ? tripKillSwitch(t.app, 'ann', '', true) : t.sell(t.A, 95));
    expect(t.sales()).toEqual([`sell ${t.A} 95/95 filled`]);
  });

  test('96 shares that become 128 at 75 are a split, with no activity to say so', async () => {
    const t = await holding(kind, 96);
    t.fake.positions.set(t.A, 128);
    t.nextDay(FRI, MON, { [t.A]: 75 });
    expect(await t.run()).toMatchObject({ alerts: [], orders: [] });
    expect([(await t.shown()).positions[0].quantity, await t.figures()]).toEqual([128, EVEN]);
  });

  test('32 more shares that were bought by hand after a fall to 75 are no split', async () => {
    const t = await holding(kind, 96);
    t.setPrice(t.A, 75);
    t.fake.tradeByHand(t.A, 32);
    expect(Object.keys((await t.reconcile()).blocked)).toEqual([t.A]);
  });

  test('a split with a real fall of 14% is a split, and then a stop', async () => {
    const t = await holding(kind);
    t.fake.positions.set(t.A, 190);
    t.nextDay(FRI, MON, { [t.A]: 43 });
    expect(t.inUnits((await t.reconcile()).positions[0].value)).toBe(8170);
    await t.run();
    expect(t.sales()).toEqual([`sell ${t.A} 190/190 filled`]);
  });

  test('a bonus issue that cuts the price before the shares come sets off no stop, and no sale by the analysts', async () => {
    const t = await holding(kind, 95, { vote: { buyAbove: 1 } });
    const action = {
      kind: 'stock-dividend',
      symbol: t.A,
      date: MON,
      payDate: '2025-06-10',
      from: 100,
      to: 200,
    } as const;
    t.fake.announce(action);
    t.nextDay(FRI, MON);
    t.setPrice(t.A, 50);
    expect((await t.run()).orders).toEqual([]);
    t.setBars(MON, { [t.A]: { days: { [MON]: { open: 50 * t.unit, close: 50 * t.unit } } } });
    t.jump(TUE);
    expect(await t.run()).toMatchObject({ alerts: [], orders: [] });
    expect(await t.shown()).toMatchObject({ blocked: {}, positions: [{ quantity: 95, receivable: 95 }] });
    expect(await t.figures()).toEqual(EVEN);
    expect((await t.sell(t.A, 190)).decisions).toMatchObject([{ quantity: 95 }]);
    t.fake.post(action, { held: 95 });
    expect(await t.reconcile()).toMatchObject({ ok: true, positions: [{ quantity: 95, receivable: 0 }] });
  });

  test.each(['listed', 'late'])('a dividend is income from its ex-date, and cash once it is paid (%s)', async (row) => {
    const t = await holding(kind);
    const action = { kind: 'dividend', symbol: t.A, date: MON, payDate: TUE, amount: String(15 * t.unit) } as const;
    t.fake.announce(action);
    t.nextDay(FRI, MON);
    t.setPrice(t.A, 85);
    expect((await t.run()).orders).toEqual([]);
    const due = await t.shown();
    expect([t.inUnits(due.cash), t.inUnits(due.receivable), await t.figures()]).toEqual([90_500, 1425, EVEN]);

    t.nextDay(MON, TUE, { [t.A]: 85 });
    const posting = t.fake.post(action, { taxRate: 0.2 });
    if (row === 'late') posting.state = 'hidden';
    const taxed = { equity: 100_000 - 285, profit: -285 };
    expect([(await t.run()).orders, await t.figures()]).toEqual([[], taxed]);
    posting.state = 'listed';
    await t.reconcile();
    expect([await t.figures(), (await statement(t.app)).flows.length]).toEqual([taxed, 1]);
    expect(t.inUnits((await t.shown()).positions[0].averageCost)).toBe(100);
  });

  test('a dividend that is never paid is written off', async () => {
    const t = await holding(kind);
    t.fake.announce({ kind: 'dividend', symbol: t.A, date: MON, payDate: TUE, amount: String(t.unit) });
    t.jump(MON);
    expect(t.inUnits((await t.reconcile()).income)).toBe(95);
    t.jump('2025-06-10');
    expect(t.inUnits((await t.reconcile()).income)).toBe(0);
  });

  test('a withdrawal leaves the drawdown and the return as they were', async () => {
    const t = await holding(kind, 19, { exits: { stopLoss: 0.5, trailingStop: 0.5 } });
    t.nextDay(FRI, MON, { [t.A]: 70 });
    await t.run();
    t.fake.moveCash('transfer', -97_000 * t.unit);
    const { totalReturn, halt } = await t.reconcile();
    expect([totalReturn, riskViewOf(await t.account(), [], 0, null).drawdown, halt]).toEqual([
      expect.closeTo(-0.0057, 4),
      expect.closeTo(0.0057, 4),
      null,
    ]);
  });

  test('shares that the owner sold by hand count once, and what is left can be flattened', async () => {
    const t = await holding(kind);
    t.fake.tradeByHand(t.A, -40);
    expect(t.inUnits((await t.reconcile()).equity)).toBe(100_000);
    await tripKillSwitch(t.app, 'ann', '', true);
    expect(t.sales()).toEqual([`sell ${t.A} 55/55 filled`]);
  });

  test("adopted shares keep the broker's cost, have a sector, and are sold only once a person agrees", async () => {
    const t = await atBroker(kind, { broker: { commissionBps: 0 }, vote: { buyAbove: 1 } });
    const [A] = t.symbols;
    t.fake.positions.set(A, 80);
    t.fake.costs.set(A, 80 * 40 * t.unit);
    expect(await t.reconcile(A)).toMatchObject({
      totalReturn: 0,
      positions: [{ averageCost: String(40 * t.unit), sector: `Sector ${A}` }],
      wouldSell: [{ symbol: A, quantity: 80, rule: 'take-profit' }],
      attention: [{ code: 'exits-held' }],
    });
    t.nextDay(FRI, MON);
    expect((await t.run()).orders).toEqual([]);
    const { attention } = await reconcileNow(t.app, 'ann', { agree: [A] });
    expect(attention.map(({ code }) => code)).toEqual(kind === 'kis' ? ['guard-off'] : []);
    await t.run('agreed');
    expect(t.sent()).toEqual([`sell ${A} 80/80 filled`]);
    expect((await statement(t.app)).sales).toMatchObject([{ acquired: null, term: 'unknown' }]);
  });
});

describe('at Alpaca', () => {
  test.each([true, false])('a rename and a takeover keep their results (announced: %s)', async (announced) => {
    const t = await holding('alpaca');
    await t.buy(t.B, 95);
    t.nextDay(FRI, MON);
    t.setPrice('NEW', 80);
    for (const action of [
      { kind: 'rename', symbol: t.A, date: MON, into: { symbol: 'NEW', from: 1, to: 1 } },
      { kind: 'merger', symbol: t.B, date: MON, amount: '130', into: null },
    ] as const) {
      if (announced) t.fake.announce(action);
      t.fake.post(action);
    }
    expect(await t.reconcile()).toMatchObject({
      ok: true,
      equity: '100950.00',
      realisedPnl: '2850.00',
      positions: [{ symbol: 'NEW', quantity: 95, managed: true, unrealisedPnl: '-1900.00' }],
    });
    await t.run();
    expect(t.sales()).toEqual(['sell NEW 95/95 filled']);
  });

  test.each(['announced', 'posted', 'declared'])('a spin-off that the data calls a split, once %s', async (how) => {
    const t = await holding('alpaca', 95);
    const action = { kind: 'spin-off', symbol: t.A, date: MON, into: { symbol: 'KID', from: 5, to: 1 } } as const;
    t.write('market/fundamentals/splits.csv', `symbol,execution_date,split_from,split_to\n${t.A},${MON},1000,1250\n`);
    if (how === 'announced') t.fake.announce(action);
    t.setBars(MON, { [t.A]: { days: { [MON]: { open: 80, close: 80 } } } });
    t.setPrice(t.A, 80);
    t.jump(TUE);
    expect((await t.run()).orders).toEqual([]);
    expect([(await t.shown()).positions[0].quantity, await t.figures()]).toEqual([95, EVEN]);

    t.setPrice('KID', 100);
    t.jump(WED);
    const posting = t.fake.post(action);
    if (how === 'declared') {
      posting.state = 'hidden';
      await declareAction(t.app, action, 'ann');
    }
    expect(await t.reconcile()).toMatchObject({
      ok: true,
      attention: [],
      positions: [
        { symbol: t.A, quantity: 95, receivable: 0, averageCost: '80' },
        { symbol: 'KID', quantity: 19, managed: true, averageCost: '100' },
      ],
    });
    expect([await t.figures(), (await statement(t.app)).sales]).toEqual([EVEN, []]);
  });

  test("interest, a corrected dividend and the dividend of the owner's shares are each booked for what they are", async () => {
    const t = await holding('alpaca');
    t.fake.positions.set(t.B, 10);
    await t.reconcile();
    t.jump(MON);
    t.fake.moveCash('interest', 7);
    const ours = t.fake.post({ kind: 'dividend', symbol: t.A, date: MON, amount: '1' });
    t.fake.post({ kind: 'dividend', symbol: t.B, date: MON, amount: '1' });
    expect((await t.reconcile()).income).toBe('102.00');
    t.fake.correct(ours, 90);
    expect(await t.reconcile()).toMatchObject({ income: '97.00', cash: t.fake.cash.toFixed(2) });
  });
});

describe('at KIS', () => {
  test('a merger goes to the shares that have arrived, which KIS does not name', async () => {
    const t = await holding('kis', 90);
    t.nextDay(FRI, MON);
    t.setPrice(t.B, 200);
    t.fake.post({ kind: 'merger', symbol: t.A, date: MON, amount: '0', into: { symbol: t.B, from: 2, to: 1 } });
    expect(await t.reconcile()).toMatchObject({ ok: true, positions: [{ symbol: t.B, quantity: 45, managed: true }] });
    expect(await t.figures()).toEqual(EVEN);
  });

  test.each([
    [12_345, '12345'],
    [50_000, '0'],
    [5_000_001, '0'],
  ])('a credit of %d won that nothing lists is income of %s', async (won, income) => {
    const t = await holding('kis');
    t.jump(MON);
    t.fake.moveCash('interest', won);
    expect((await t.reconcile()).income).toBe(income);
  });
});
