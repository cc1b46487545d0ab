import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { statement } from '../../src/app/portfolio/books.js';
import { reconcileNow } from '../../src/app/portfolio/reconcile-now.js';
import { fallToday } from '../../src/domain/portfolio/returns.js';
import { atBroker } from './rig.js';
import { KINDS, type Kind, MON, TUE } from './venues.js';

const [WED, WEEKS_LATER] = ['2025-05-21', '2025-06-16'];

/** Holds 90 shares at a flat price, so that the profit is the income less the fees. KIS takes a little less than we estimate. */
async function holding(kind: Kind) {
  const t = await atBroker(kind, { broker: { commissionBps: 10, live: kind === 'kis' }, risk: { maxPosition: 0.3 } });
  const [A, B, C] = t.symbols;
  const truth = { profit: 0, atFill: () => {} };
  const { fill } = t.fake;
  t.fake.fill = (order, quantity) => {
    const before = order.filledValue;
    fill(order, quantity);
    const value = order.filledValue - before;
    if (value === 0) return;
    const estimate = Math.floor(value / 1000) + (order.side === 'sell' ? Math.floor(value * 0.0015) : 0);
    const fee = kind === 'kis' ? t.fake.moveCash('fee', (order.byHand ? 0 : 37) - estimate).cash : 0;
    if (order.byHand) return;
    truth.profit += fee;
    truth.atFill();
  };
  t.setPrice(C, 100.1);
  t.fake.positions.set(C, 10);
  await t.buy(A, 90);
  await t.reconcile();
  t.nextDay(MON, TUE);
  const doubts = async () => (await t.reconcile()).attention.filter(({ code }) => code === 'unexplained-cash');
  async function profit() {
    const { cash, receivable, income, realisedPnl, unrealisedPnl } = await t.reconcile();
    expect([Number(cash), Number(receivable)]).toEqual([t.fake.cash, 0]);
    return Number(income) + Number(realisedPnl) + Number(unrealisedPnl);
  }
  const dividend = (rate: number) =>
    ({ kind: 'dividend', symbol: A, date: MON, amount: String(rate * t.unit) }) as const;
  const answer = (cash) => reconcileNow(t.app, 'ann', { cash: { date: TUE, ...cash } });
  return { ...t, A, B, C, truth, doubts, profit, dividend, answer };
}
type Rig = Awaited<ReturnType<typeof holding>>;

const compared = (also: (t: Rig) => unknown) => async (t: Rig, happen: () => void) => {
  happen();
  also(t);
  await t.reconcile();
};

/** Each lets something `happen` in one comparison with something else. */
const WITH: Record<string, (t: Rig, happen: () => void) => Promise<void>> = {
  nothing: compared(() => {}),
  'a deposit': compared((t) => t.fake.moveCash('transfer', 2000 * t.unit)),
  'a small deposit': compared((t) => t.fake.moveCash('transfer', 5 * t.unit)),
  'a withdrawal': compared((t) => t.fake.moveCash('transfer', -3000 * t.unit)),
  'a purchase by hand': compared((t) => t.fake.tradeByHand(t.C, 1)),
  'a sale by hand': compared((t) => t.fake.tradeByHand(t.C, -1)),
  interest: compared((t) => {
    t.truth.profit += t.fake.moveCash('interest', 12.34 * t.unit).cash;
  }),
  async 'a fill'(t, happen) {
    t.truth.atFill = happen;
    await t.buy(t.B, t.fake.positions.has(t.B) ? 80 : 90);
    t.truth.atFill = () => {};
    await t.reconcile();
  },
};

interface Timing {
  kind: Kind;
  first: 'cash' | 'row';
  withFirst: string;
  withSecond: string;
  later: string;
  rate: number;
}

/** A dividend's cash and its row come apart. Resolves to the error in the profit, and whether the owner is asked. */
async function apart({ kind, first, withFirst, withSecond, later, rate }: Timing) {
  const t = await holding(kind);
  await t.reconcile();
  let posting: ReturnType<typeof t.fake.post>;
  await WITH[withFirst](t, () => {
    posting = t.fake.post(t.dividend(rate));
    t.truth.profit += posting.cash;
    if (first === 'cash') posting.state = 'hidden';
    else t.fake.moveCash('fee', -posting.cash).state = 'hidden';
  });
  if (later > TUE) t.nextDay(later === WED ? TUE : '2025-06-13', later);
  await WITH[withSecond](t, () => {
    if (first === 'cash') posting.state = 'listed';
    else t.fake.moveCash('fee', posting.cash).state = 'hidden';
  });
  t.jump('2025-06-18');
  return {
    error: Number(((await t.profit()) - t.truth.profit).toFixed(2)) + 0,
    isAsked: (await t.doubts()).length > 0,
  };
}

const USUAL = { first: 'cash', withFirst: 'nothing', withSecond: 'nothing', later: WED, rate: 0.03 } as const;

describe.each(KINDS)('at %s', (kind) => {
  test.each<Partial<Timing>>([
    { withSecond: 'a deposit' },
    { withSecond: 'a sale by hand' },
    { withFirst: 'a fill', withSecond: 'a withdrawal' },
    { withFirst: 'a deposit', withSecond: 'a fill' },
    { later: WEEKS_LATER },
    { first: 'row', withSecond: 'a fill' },
    { first: 'row', withFirst: 'a deposit', later: TUE },
  ])('a dividend whose cash and row come apart counts once, and nobody is asked: %j', async (timing) => {
    expect(await apart({ kind, ...USUAL, ...timing })).toEqual({ error: 0, isAsked: false });
  });

  test('whatever comes with them, the profit is right, or beside interest that is not listed the owner is asked', () => {
    const company = fc.constantFrom(...Object.keys(WITH));
    const timings = fc.record({
      first: fc.constantFrom('cash', 'row'),
      withFirst: company,
      withSecond: company,
      later: fc.constantFrom(TUE, WED),
      rate: fc.constantFrom(0.03, 1.01),
    });
    const isRight = async (timing) => {
      const { error, isAsked } = await apart({ kind, ...timing });
      const isHidden = kind === 'kis' && [timing.withFirst, timing.withSecond].includes('interest');
      expect(isHidden && isAsked ? 0 : error).toBe(0);
    };
    return fc.assert(fc.asyncProperty(timings, isRight), { numRuns: 10 });
  });

  test('a payment that was found in the cash counts once when its row is weeks late', async () => {
    const t = await holding(kind);
    t.fake.announce(t.dividend(1.01));
    const posting = t.fake.post(t.dividend(1.01));
    posting.state = 'hidden';
    await t.reconcile();
    t.jump('2025-06-13');
    await t.reconcile();
    t.jump(WEEKS_LATER);
    posting.state = 'listed';
    await t.reconcile();
    const paid = (await statement(t.app)).income.filter((line) => line.kind === 'dividend');
    expect(paid.map(({ amount }) => Number(amount))).toEqual([posting.cash]);
  });

  test('a comparison that another has overtaken does not let a payment be booked again', async () => {
    const t = await holding(kind);
    const { ledger } = t.ports.store;
    const transact = ledger.transact.bind(ledger);
    vi.spyOn(ledger, 'transact').mockImplementationOnce(async (...args) => {
      t.truth.profit += t.fake.post(t.dividend(1.01)).cash;
      await t.reconcile();
      return transact(...args);
    });
    await t.reconcile();
    await t.reconcile();
    t.jump(WED);
    expect(await t.profit()).toBeCloseTo(t.truth.profit);
  });

  test('a row that comes while an order is open counts once', async () => {
    const t = await holding(kind);
    const posting = t.fake.post(t.dividend(0.03));
    posting.state = 'hidden';
    await t.reconcile();
    t.fake.settings.autoFill = false;
    const run = await t.place('buy', t.B, 90);
    posting.state = 'listed';
    await t.reconcile();
    t.fake.fill(t.fake.openOrders().find(({ isStop }) => !isStop));
    await t.finish(run);
    expect(await t.profit()).toBeCloseTo(t.truth.profit + posting.cash);
  });

  test.each(['a small deposit', 'a purchase by hand', 'interest'])(
    '%s on a day of trading is told from fees',
    async (what) => {
      const t = await holding(kind);
      await WITH[what](t, () => {});
      await WITH['a fill'](t, () => {});
      await WITH[what](t, () => {});
      expect(await t.profit()).toBeCloseTo(t.truth.profit);
    },
  );

  test('interest is told from a trade by hand in the same comparison', async () => {
    const t = await holding(kind);
    await WITH.interest(t, () => t.fake.tradeByHand(t.C, -1));
    expect(await t.profit()).toBeCloseTo(t.truth.profit);
  });
});

test('at Alpaca the estimate of fees gives way to the row, also beside a trade by hand', async () => {
  const t = await holding('alpaca');
  await WITH['a fill'](t, () => t.fake.tradeByHand(t.C, 1));
  t.fake.moveCash('fee', -0.21);
  expect([await t.profit(), await t.doubts()]).toEqual([expect.closeTo(-0.21), []]);
  expect((await statement(t.app)).flows.map(({ amount }) => amount)).toEqual(['100000.00', '-100.10']);
});

test('at Alpaca a fee whose row is a day ahead of its cash counts once', async () => {
  const t = await holding('alpaca');
  t.fake.moveCash('fee', -1.5);
  t.fake.moveCash('transfer', 1.5).state = 'hidden';
  t.nextDay(TUE, WED);
  await WITH['a fill'](t, () => {});
  t.fake.moveCash('transfer', -1.5).state = 'hidden';
  expect([await t.profit(), await t.doubts()]).toEqual([expect.closeTo(-1.5), []]);
});

test('at Alpaca small cash that no row lists is put to the owner until a row does', async () => {
  const t = await holding('alpaca');
  const posting = t.fake.moveCash('transfer', 25);
  posting.state = 'hidden';
  expect(await t.doubts()).toHaveLength(1);
  posting.state = 'listed';
  expect([await t.profit(), await t.doubts()]).toEqual([0, []]);
  expect((await statement(t.app)).flows).toHaveLength(2);
});

describe('the owner says what cash at KIS was', () => {
  test.each([
    [12_345, 'interest', { kind: 'transfer' }, 0],
    [12_345, 'interest', { kind: 'interest' }, 12_345],
    [555, 'interest', { kind: 'transfer' }, 0],
    [50_000, 'a transfer', { kind: 'interest' }, 50_000],
    [112_345, 'interest', { kind: 'transfer', amount: '100000' }, 12_345],
    [112_345, 'interest', { kind: 'interest', amount: '12345' }, 12_345],
    [1_012_345, 'a transfer', { kind: 'interest', amount: '12345' }, 12_345],
    [-987_655, 'a transfer', { kind: 'interest', amount: '12345' }, 12_345],
    [-44_100, 'a transfer', { kind: 'fee' }, -44_100],
    [-4_500, 'a correction of fees', { kind: 'transfer' }, 0],
  ])('%d won that counts as %s: %j', async (won, guess, said, income) => {
    const t = await holding('kis');
    t.fake.moveCash('transfer', won);
    expect(await t.doubts()).toMatchObject([{ message: expect.stringContaining(`on ${TUE}. It counts as ${guess}`) }]);
    t.jump(WED);
    await t.answer(said);
    const { totalReturn } = await t.answer(said);
    expect([await t.profit(), await t.doubts()]).toEqual([t.truth.profit + income, []]);
    expect(totalReturn).toBeCloseTo((t.truth.profit + income) / 1e8, 4);
    const { flows } = await statement(t.app);
    expect(flows.reduce((total, { date, amount }) => total + (date === TUE ? Number(amount) : 0), 0)).toBe(
      won - income,
    );
  });

  test('interest that hid a round dividend, whose row came with a deposit, is set right by its amount', async () => {
    const t = await holding('kis');
    const posting = t.fake.post(t.dividend(1));
    posting.state = 'hidden';
    await WITH.interest(t, () => {});
    await WITH['a deposit'](t, () => Object.assign(posting, { state: 'listed' }));
    await t.answer({ kind: 'interest', amount: '12340' });
    expect([await t.profit(), await t.doubts()]).toEqual([t.truth.profit + posting.cash, []]);
  });

  test("taking back an earlier day's interest is no loss of today", async () => {
    const t = await holding('kis');
    t.fake.moveCash('transfer', 400_001);
    await t.reconcile();
    t.nextDay(WED, '2025-05-22');
    await t.buy(t.B, 90);
    await t.reconcile();
    await t.guard();
    const before = fallToday(await t.account(), null);
    await t.answer({ kind: 'transfer' });
    expect(fallToday(await t.account(), null)).toBeCloseTo(before, 6);
  });

  test('an answer that fits no sum changes nothing, and one that was wrong can be taken back', async () => {
    const t = await holding('kis');
    await expect(t.answer({ kind: 'interest' })).rejects.toThrow(`No unexplained cash is on record for ${TUE}`);
    for (const won of [12_345, -54_321]) await WITH.nothing(t, () => t.fake.moveCash('transfer', won));
    await expect(t.answer({ kind: 'fee' })).rejects.toThrow('-54,321 (transfer), 12,345 (interest). Give --amount');
    await expect(t.answer({ kind: 'fee', amount: '60000' })).rejects.toThrow('Give --amount');
    await expect(t.answer({ kind: 'interest', amount: '54321' })).rejects.toThrow('so it was no interest');
    await t.answer({ kind: 'transfer', amount: '12345' });
    await t.answer({ kind: 'interest', amount: '12345' });
    expect([await t.profit(), await t.doubts()]).toMatchObject([t.truth.profit + 12_345, [{}]]);
  });

  test('a large round transfer needs no answer, and a question lapses after 30 days', async () => {
    const t = await holding('kis');
    await WITH['a deposit'](t, () => {});
    expect(await t.doubts()).toEqual([]);
    await WITH.interest(t, () => {});
    t.nextDay('2025-06-20', '2025-06-23');
    await t.buy(t.B, 90);
    expect(await t.doubts()).toEqual([]);
    expect((await t.answer({ kind: 'transfer' })).income).toBe('74');
  });
});
