import { describe, expect, test } from 'vitest';
import { statement } from '../../src/app/portfolio/books.js';
import { atBroker } from './rig.js';
import { FRI, KINDS, type Kind, MON, TUE } from './venues.js';

const [WED, THU, NEXT_FRI] = ['2025-05-21', '2025-05-22', '2025-05-23'];

/** On the eve of Monday's ex-date. A share pays 1.01, so that no sum is round in won. */
async function sharing(kind: Kind, ours: number, owners: number) {
  const broker = { commissionBps: 0, live: kind === 'kis' };
  const t = await atBroker(kind, { broker, risk: { maxPosition: 0.2 } });
  const [A] = t.symbols;
  if (owners > 0) t.fake.positions.set(A, owners);
  await t.reconcile();
  if (ours > 0) await t.buy(A, ours);
  const rate = 1.01 * t.unit;
  const dividend = { kind: 'dividend', symbol: A, date: MON, payDate: WED, amount: String(rate) } as const;
  /** The income after a comparison on that day, as the number of shares whose dividend it is. */
  async function earned(date: string) {
    t.jump(date);
    const { cash, receivable } = await t.reconcile();
    expect([Number(cash), Number(receivable)]).toEqual([t.fake.cash, 0]);
    // The fake takes no tax on a sale, which corrects the day's estimated fees.
    const lines = (await statement(t.app)).income.filter((line) => line.kind !== 'fee' || line.date > TUE);
    return Number((lines.reduce((total, { amount }) => total + Number(amount), 0) / rate).toFixed(1));
  }
  return { ...t, A, rate, dividend, earned };
}
type Rig = Awaited<ReturnType<typeof sharing>>;

const AFTER_THE_EX_DATE: [string, number, number, (t: Rig) => unknown][] = [
  ['nothing changes', 90, 10, () => {}],
  ['ours are sold', 90, 10, (t) => t.sell(t.A, 90)],
  ['some of ours are sold', 90, 0, (t) => t.sell(t.A, 40)],
  ['more are bought', 50, 10, (t) => t.buy(t.A, 40)],
  ['our first are bought', 0, 10, (t) => t.buy(t.A, 90)],
  ['the owner sells', 90, 10, (t) => t.fake.tradeByHand(t.A, -10)],
  ['the owner, who alone held it, sells', 0, 10, (t) => t.fake.tradeByHand(t.A, -10)],
  ['the owner buys', 90, 0, (t) => t.fake.tradeByHand(t.A, 30)],
  ["the owner's are adopted", 50, 40, (t) => t.reconcile(t.A)],
  ['all are adopted', 0, 90, (t) => t.reconcile(t.A)],
];

describe.each(KINDS)('at %s', (kind) => {
  describe.each([true, false])('a dividend (announced: %s) is shared as on its ex-date', (announced) => {
    test.each(AFTER_THE_EX_DATE)('with a later tax and correction, when %s', async (_, ours, owners, change) => {
      const t = await sharing(kind, ours, owners);
      if (announced) t.fake.announce(t.dividend);
      t.nextDay(FRI, MON);
      await t.reconcile();
      await change(t);
      t.jump(TUE);
      await t.reconcile();
      t.jump(WED);
      const posting = t.fake.post(t.dividend, { held: ours + owners });
      expect(await t.earned(WED)).toBe(ours);
      t.fake.withhold(posting, posting.cash / 10);
      expect(await t.earned(THU)).toBe(ours * 0.9);
      t.fake.correct(posting, posting.cash * 2);
      expect(await t.earned(NEXT_FRI)).toBe(ours * 1.9);
    });
  });

  test('a shared dividend whose row is late is found in the cash, and counts once', async () => {
    const t = await sharing(kind, 90, 30);
    t.fake.announce(t.dividend);
    t.nextDay(FRI, MON);
    await t.reconcile();
    t.jump(WED);
    const posting = t.fake.post(t.dividend, { taxRate: 0.1 });
    posting.state = 'hidden';
    expect(await t.earned(WED)).toBe(81);
    posting.state = 'listed';
    expect(await t.earned(THU)).toBe(81);
    expect((await statement(t.app)).flows.slice(1).map(({ amount }) => Number(amount) / t.rate)).toEqual([
      expect.closeTo(27, 1),
    ]);
  });

  test('a dividend that nobody announced counts once when its row is late', async () => {
    const t = await sharing(kind, 90, 30);
    t.jump(WED);
    const posting = t.fake.post(t.dividend);
    posting.state = 'hidden';
    await t.reconcile();
    posting.state = 'listed';
    expect(await t.earned(THU)).toBe(90);
  });

  test.each([1, 0.4])('a row that is ahead of %d of its cash counts once', async (late) => {
    const t = await sharing(kind, 100, 0);
    t.jump(WED);
    const { cash } = t.fake.post(t.dividend);
    t.fake.cash -= cash * late;
    await t.reconcile();
    t.fake.cash += cash * late;
    expect(await t.earned(WED)).toBe(100);
    if (late === 1) expect((await statement(t.app)).flows).toHaveLength(1);
  });

  test("the cash of a takeover is shared with the owner's shares", async () => {
    const t = await sharing(kind, 90, 10);
    t.nextDay(FRI, TUE);
    t.fake.post({ kind: 'merger', symbol: t.A, date: MON, amount: String(130 * t.unit), into: null });
    const { realisedPnl, receivable, equity } = await t.reconcile();
    expect([realisedPnl, receivable, equity].map(Number)).toEqual([2700 * t.unit, 0, t.fake.equity()]);
  });

  test.each([true, false])(
    'what sold shares earned does not lower the stop of the rest (heard late: %s)',
    async (heard) => {
      const t = await sharing(kind, 90, 0);
      t.nextDay(FRI, MON);
      await t.sell(t.A, 80);
      if (heard) t.fake.announce(t.dividend);
      t.jump(TUE);
      await t.reconcile();
      t.jump(WED);
      t.fake.post(t.dividend, { held: 90 });
      expect(await t.earned(WED)).toBe(90);
      expect(Number((await t.account()).positions[t.A].payout)).toBeCloseTo(10 * t.rate);
    },
  );

  test('a small sale by hand is no income', async () => {
    const t = await sharing(kind, 90, 10);
    t.setPrice(t.A, 100.1);
    t.fake.tradeByHand(t.A, -1);
    expect(await t.earned(MON)).toBe(0);
  });
});

describe('at Alpaca', () => {
  /** Leaves these fields out of every activity. */
  function without(t: Rig, ...fields: string[]) {
    const list = t.fake.routes['GET /v2/account/activities'];
    t.fake.routes['GET /v2/account/activities'] = (...request) => {
      const reply = list(...request);
      const blank = Object.fromEntries(fields.map((field) => [field, undefined]));
      return { ...reply, text: JSON.stringify(JSON.parse(reply.text).map((row) => ({ ...row, ...blank }))) };
    };
  }

  test.each([[['qty']], [['description']], [['qty', 'description']]])(
    'rows without %j are shared too',
    async (fields) => {
      const t = await sharing('alpaca', 90, 10);
      without(t, ...fields);
      t.nextDay(FRI, MON);
      await t.sell(t.A, 90);
      t.jump(WED);
      t.fake.post(t.dividend, { held: 100, taxRate: 0.1 });
      expect(await t.earned(WED)).toBe(81);
    },
  );

  test.each([[[]], [['description']], [['qty', 'description']]])(
    'a tax that comes months after its dividend is shared as that was, in rows without %j',
    async (fields) => {
      const t = await sharing('alpaca', 90, 10);
      without(t, ...fields);
      t.jump(WED);
      const { cash } = t.fake.post(t.dividend);
      await t.reconcile();
      t.nextDay(WED, THU);
      await t.sell(t.A, 80);
      t.jump('2025-09-02');
      await t.reconcile();
      t.fake.chargeOn(t.A, cash, cash / 10);
      expect(await t.earned('2025-09-02')).toBe(81);
    },
  );

  test('a tax on an earlier dividend is not shared as the latest was', async () => {
    const t = await sharing('alpaca', 90, 10);
    t.jump(WED);
    const { cash } = t.fake.post(t.dividend);
    t.nextDay(WED, THU);
    await t.sell(t.A, 80);
    t.jump('2025-08-20');
    t.fake.post({ ...t.dividend, date: '2025-08-18', payDate: undefined });
    expect(await t.earned('2025-08-20')).toBe(100);
    t.fake.chargeOn(t.A, cash, cash / 10);
    expect(await t.earned('2025-08-21')).toBe(91);
  });

  test("a takeover of the owner's shares is not ours for a split that we once held through", async () => {
    const t = await sharing('alpaca', 40, 10);
    t.nextDay(FRI, MON, { [t.A]: 50 });
    t.fake.post({ kind: 'split', symbol: t.A, date: MON, from: 1, to: 2 });
    await t.reconcile();
    await t.sell(t.A, 80);
    expect(t.fake.positions.get(t.A)).toBe(20);
    t.jump(WED);
    t.fake.post({ kind: 'merger', symbol: t.A, date: WED, amount: '60', into: null });
    expect(await t.earned(WED)).toBe(0);
  });

  test('a dividend on the shares of a split of the same day is all ours', async () => {
    const t = await sharing('alpaca', 90, 0);
    t.nextDay(FRI, MON, { [t.A]: 50 });
    t.fake.post({ kind: 'split', symbol: t.A, date: MON, from: 1, to: 2 });
    await t.reconcile();
    t.jump(WED);
    t.fake.post(t.dividend);
    expect(await t.earned(WED)).toBe(180);
  });

  test('a dividend that is paid under a new name is ours', async () => {
    const t = await sharing('alpaca', 90, 0);
    t.fake.announce(t.dividend);
    t.nextDay(FRI, MON);
    await t.reconcile();
    t.jump(TUE);
    t.setPrice('NEW', 100);
    t.fake.post({ kind: 'rename', symbol: t.A, date: TUE, into: { symbol: 'NEW', from: 1, to: 1 } });
    await t.reconcile();
    t.jump(WED);
    t.fake.post({ ...t.dividend, symbol: 'NEW' });
    expect(await t.earned(WED)).toBe(90);
  });

  test('the cash for a fraction of a spin-off settles what was owed for it', async () => {
    const t = await sharing('alpaca', 92, 0);
    const action = { kind: 'spin-off', symbol: t.A, date: MON, into: { symbol: 'KID', from: 5, to: 1 } } as const;
    t.fake.announce(action);
    t.nextDay(FRI, MON);
    t.setPrice(t.A, 80);
    t.setPrice('KID', 100);
    t.fake.post(action);
    expect(await t.earned(MON)).toBe(0);
  });

  test('a large dividend that goes ex after its record date belongs to shares bought in between', async () => {
    const t = await sharing('alpaca', 90, 0);
    t.fake.announce({ ...t.dividend, payDate: undefined });
    t.nextDay(FRI, MON);
    await t.reconcile();
    t.jump(WED);
    t.fake.post({ ...t.dividend, date: '2025-05-06' });
    expect(await t.earned(WED)).toBe(90);
  });
});
