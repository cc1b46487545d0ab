import { describe, expect, test } from 'vitest';
import { guardAccount } from '../../src/app/guard/guard.js';
import { resumeTrading, tripKillSwitch } from '../../src/app/kill-switch/kill.js';
import { tryTrading } from '../../src/app/operations/trial-trade.js';
import { statement } from '../../src/app/portfolio/books.js';
import { reconcileNow } from '../../src/app/portfolio/reconcile-now.js';
import { portfolio } from '../../src/app/portfolio/view.js';
import { fireSchedule } from '../../src/app/schedules/fire.js';
import { changeSchedules } from '../../src/app/schedules/records.js';
import { loadConfig } from '../../src/platform/config/load.js';
import { atBroker } from '../brokers/rig.js';
import { FRI, KINDS, type Kind, MON, TUE } from '../brokers/venues.js';

const QUIET = { broker: { commissionBps: 0 }, vote: { buyAbove: 1, sellBelow: -1, rebalanceBand: 1 } };

/** Holds 95 shares of the first symbol, bought at 100 on Friday. */
async function holding(kind: Kind, settings: object = {}) {
  const t = await atBroker(kind, { ...QUIET, ...settings });
  const [A, B, C] = t.symbols;
  await t.buy(A, 95);
  const events = async (type: string) =>
    (await t.ports.store.events.after(0, { limit: 99_999 })).flatMap(({ event }) =>
      event.event_type === type ? event.payload : [],
    );
  const codes = async () => (await portfolio(t.app)).attention.map(({ code }) => code);
  return { ...t, A, B, C, events, codes, sales: () => t.sent().filter((line) => line.startsWith('sell')) };
}

describe.each(KINDS)('at %s', (kind) => {
  test('a fall at midday sells the holdings and halts buying, with no config file, bars or Redis', async () => {
    const t = await holding(kind);
    for (const symbol of [t.B, t.C]) await t.buy(symbol, 80);
    t.write('bullpen.yml', 'exist: {');
    Object.assign(t.ports, { bus: null, sourceFor: () => expect.unreachable() });
    for (const symbol of t.symbols) t.setPrice(symbol, 71);
    await t.guard();
    expect([t.fake.positions.size, t.fake.openOrders(), (await t.account()).halt?.rule]).toEqual([0, [], 'daily-loss']);
  });

  test('one price that no second quote agrees with sells nothing', async () => {
    const t = await holding(kind);
    const { handle } = t.fake;
    t.fake.handle = (request) => {
      t.setPrice(t.A, t.fake.kindOf(request) === 'statement' ? 10 : 100);
      return handle(request);
    };
    for (const _ of [1, 2]) await t.guard();
    expect([t.sales(), (await t.account()).halt]).toEqual([[], null]);
  });

  test.each(['refused', 'without a quote'])(
    'an exit that is %s is told of once, and tried until it fills',
    async (fault) => {
      const t = await holding(kind);
      t.nextDay(FRI, MON, { [t.A]: 90 });
      if (fault === 'refused') t.fake.settings.refuse = 'not now';
      else t.fake.prices.delete(t.A);
      await t.run();
      await t.sleep(60_000);
      await t.guard();
      expect([await t.codes(), (await t.events('EXIT_UNFINISHED')).length]).toEqual([['exit-unfinished'], 1]);
      t.fake.settings.refuse = null;
      t.setPrice(t.A, 99);
      await t.sleep(300_000);
      await t.guard();
      expect([t.sales(), await t.codes()]).toEqual([[`sell ${t.A} 95/95 filled`], []]);
    },
  );

  test('a thin stock is sold bit by bit until nothing is left, and the owner is told', async () => {
    const t = await holding(kind);
    const thin = Object.fromEntries(t.fake.calendar.between('2025-04-01', FRI).map((date) => [date, { volume: 4000 }]));
    t.setBars(FRI, { [t.A]: { days: { ...thin, [FRI]: { close: 90 * t.unit, volume: 4000 } } } });
    t.setPrice(t.A, 90);
    t.jump(MON);
    await t.run();
    expect(await t.codes()).toEqual(['exit-unfinished', 'guard-off']);
    for (const _ of [1, 2, 3]) await t.guard();
    expect(t.sales()).toEqual([40, 40, 15].map((shares) => `sell ${t.A} ${shares}/${shares} filled`));
  });

  test('an exit that the price has fallen through is sent again lower', async () => {
    const t = await holding(kind);
    t.fake.settings.autoFill = false;
    t.setPrice(t.A, 91);
    await t.guard();
    t.fake.settings.autoFill = true;
    t.setPrice(t.A, 75);
    await t.sleep(120_000);
    await t.guard();
    await t.sleep(60_000);
    await t.guard();
    expect(t.sales()).toEqual([`sell ${t.A} 0/95 cancelled`, `sell ${t.A} 95/95 filled`]);
  });

  test('the kill switch says what is unguarded, nothing sells under it, and resume asks before a sale', async () => {
    const t = await holding(kind);
    expect((await tripKillSwitch(t.app, 'ann')).unguarded).toMatchObject([{ symbol: t.A }]);
    t.setPrice(t.A, 90);
    await t.guard();
    expect([t.stops(), t.sales(), await t.codes()]).toEqual([[], [], ['kill-switch', 'no-stop']]);
    expect((await resumeTrading(t.app, 'ann', false)).wouldSell).toMatchObject([{ symbol: t.A }]);
    await t.guard();
    expect([t.sales(), await t.codes()]).toEqual([[], ['exits-held']]);
    await reconcileNow(t.app, 'ann', { agree: [t.A] });
    await t.guard();
    expect(t.sales()).toHaveLength(1);
  });

  test('a guard that cannot work says so, and the day ends with one digest', async () => {
    const t = await holding(kind);
    await t.guard();
    t.server.faults.statement = Array(500).fill('fail-before');
    for (const _ of [1, 2, 3]) await t.sleep(120_000).then(t.guard);
    expect([await t.codes(), (await t.events('GUARD_FAILED')).length]).toEqual([['guard-failing'], 1]);
    t.server.faults.statement = [];
    t.setPrice(t.A, 101);
    t.jump(FRI, '16:05');
    for (const _ of [1, 2]) await t.guard();
    expect(await t.events('DAY_DIGEST')).toMatchObject([
      { date: FRI, change: expect.closeTo(0.00095, 4), fills: [{ quantity: 95 }], attention: [] },
    ]);
  });

  test('doctor --trade tries each call, and leaves nothing', async () => {
    const t = await atBroker(kind);
    const findings = await tryTrading(t.app);
    const stops = kind === 'alpaca' ? ['stop', 'replace'] : [];
    expect(findings.map(({ name, ok, detail }) => (ok ? name : detail))).toEqual([
      'account',
      'quote',
      'order',
      'look-up',
      'cancel',
      'fill',
      ...stops,
      'activities',
      'clean-up',
    ]);
    expect([t.fake.openOrders(), t.fake.positions.size]).toEqual([[], 0]);
    await expect(tryTrading((await atBroker(kind, { broker: { live: true } })).app)).rejects.toThrow(
      'refuses real money',
    );
  });

  test('sixty days on a schedule, with outages, a typo, a dividend and a split, need nobody and end as the broker has it', async () => {
    const t = await atBroker(kind, { broker: { commissionBps: 0 } });
    const [A, B] = t.symbols;
    const days = t.fake.calendar.between('2025-03-31', '2025-06-30').slice(0, 61);
    const [dividendDay, splitDay, crashDay] = [days[12], days[20], days[42]];
    const config = JSON.stringify(t.app.settings().config);
    const growth = (index: number) => 100 * 1.003 ** (index + 140) * (1 + 0.006 * Math.sin(index * 2));
    const priceOf = (symbol: string, index: number) =>
      Math.round(
        (growth(index) * (symbol === A && index >= 20 ? 0.5 : 1) * (symbol === B && index >= 42 ? 0.8 : 1)) / 0.5,
      ) * 0.5;
    const pathOf = (symbol: string) => ({
      drift: 0.003,
      days: Object.fromEntries(
        days.map((date, index) => [
          date,
          { open: priceOf(symbol, index) * t.unit, close: priceOf(symbol, index) * t.unit },
        ]),
      ),
    });
    const started: string[] = [];
    const engine = { start: async ({ runId }) => void started.push(runId) };
    t.jump(days[0], '17:00');
    const schedule = {
      name: 'daily',
      project: 'demo',
      market: t.fake.market,
      moment: { anchor: 'open', minutes: 30 },
    } as const;
    await changeSchedules(t.ports, () => [
      { ...schedule, selection: t.app.selection, paused: false, throughMs: t.ports.nowMs(), last: null },
    ]);

    for (const [index, date] of [...days.entries()].slice(1)) {
      t.setBars(days[index - 1], { [A]: pathOf(A), [B]: pathOf(B) });
      t.write('bullpen.yml', index >= 41 && index <= 43 ? 'exist: {}' : config);
      t.jump(date, '08:00');
      if (date === dividendDay) t.fake.post({ kind: 'dividend', symbol: A, date, amount: String(t.unit) });
      if (date === splitDay) {
        for (const order of t.fake.openOrders().filter(({ symbol }) => symbol === A)) order.state = 'cancelled';
        t.fake.post({ kind: 'split', symbol: A, date, from: 1, to: 2 });
      }
      t.jump(date, '10:01');
      for (const symbol of [A, B]) t.fake.trade(symbol, priceOf(symbol, index) * t.unit);
      if (date === crashDay) expect((await t.account()).positions[B]).toBeDefined();
      if (index % 13 === 0) continue; // The machine is off all day.
      for (const time of ['10:01', '10:30', '12:00']) {
        t.jump(date, time);
        const outage = index % 7 === 0 && time === '10:01' ? Array(200).fill('fail-before') : [];
        for (const call of ['statement', 'clock']) t.server.faults[call] = [...outage];
        await fireSchedule({ ...t.ports, engine }, loadConfig, 'daily');
        for (const runId of started.splice(0)) await t.finish(await t.host(runId, 'run'));
        const [account] = await t.ports.store.ledger.accounts();
        if (account) await t.guard();
      }
      if (date === crashDay) expect(t.fake.positions.has(B)).toBe(false);
    }
    const view = await portfolio(t.app);
    const held = view.positions.map(({ symbol, quantity }) => [symbol, quantity]);
    expect([new Map(held), Number(view.cash), view.attention]).toEqual([
      t.fake.positions,
      expect.closeTo(t.fake.cash, 2),
      [],
    ]);
    expect(Number(view.equity)).toBeCloseTo(t.fake.equity(), 2);
    expect((await t.account()).actions.map((action) => action.kind)).toContain('split');
    expect(await t.ports.store.runs.list({ limit: 99, kinds: ['run'], status: 'succeeded' })).toHaveLength(53);
  }, 300_000);
});

describe('a stop at Alpaca', () => {
  test('rests for each holding, makes way for a trade, returns for the new size and follows the high', async () => {
    const t = await holding('alpaca', { risk: { maxPosition: 0.2 } });
    expect([t.stops(), (await portfolio(t.app)).positions[0].stop]).toEqual([
      ['ACME 95 at 92'],
      { price: '92', rule: 'stop-loss', kind: 'resting' },
    ]);
    t.fake.cancelDelayMs = 3000;
    expect((await t.buy(t.A, 5)).outcome).toBe('executed');
    expect(t.stops()).toEqual(['ACME 100 at 92']);
    t.nextDay(FRI, MON, { [t.A]: 110 });
    await t.run();
    await t.guard();
    expect([t.stops(), (await t.reconcile()).ok]).toEqual([['ACME 100 at 96.8'], true]);
  });

  test('sells while nothing runs, and is booked on its own day', async () => {
    const t = await holding('alpaca');
    t.jump(MON);
    t.fake.trade(t.A, 91);
    t.jump('2025-05-22');
    expect(await t.reconcile()).toMatchObject({ ok: true, positions: [], cash: t.fake.cash.toFixed(2) });
    expect([(await statement(t.app)).sales, (await statement(t.app)).flows]).toMatchObject([
      [{ sold: MON, quantity: 95 }],
      [{}],
    ]);
  });

  test('is placed again when it is dropped or replaced for a split, and renewed before it expires', async () => {
    const t = await holding('alpaca');
    t.fake.openOrders()[0].state = 'cancelled';
    await t.guard();
    expect(t.stops()).toEqual(['ACME 95 at 92']);
    t.jump(MON, '08:00');
    t.fake.post({ kind: 'split', symbol: t.A, date: MON, from: 1, to: 2 });
    t.setPrice(t.A, 50);
    Object.assign(t.fake.replace(t.fake.openOrders()[0]), { quantity: 190, limitPrice: 46 });
    await t.guard();
    expect([t.stops(), await t.codes()]).toEqual([['ACME 190 at 46'], []]);
    t.jump('2025-08-12');
    await t.guard();
    expect(t.fake.openOrders()).toMatchObject([{ isStop: true, placedAtMs: expect.closeTo(t.fake.nowMs(), -6) }]);
  });

  test("moves before an ex-date's open", async () => {
    const t = await holding('alpaca');
    t.fake.announce({ kind: 'dividend', symbol: t.A, date: MON, payDate: TUE, amount: '15' });
    t.jump(MON, '08:00');
    await t.guard();
    expect(t.stops()).toEqual(['ACME 95 at 78.2']);
  });

  test('that the broker refuses is on the attention list until one rests', async () => {
    const t = await holding('alpaca');
    t.fake.openOrders()[0].state = 'cancelled';
    t.fake.settings.refuse = 'not now';
    await t.guard();
    expect((await portfolio(t.app)).attention).toMatchObject([
      { code: 'no-stop', message: expect.stringContaining('not now') },
    ]);
    t.fake.settings.refuse = null;
    await t.sleep(20 * 60_000);
    await t.guard();
    expect(await t.codes()).toEqual([]);
  });

  test('outlives a kill with --keep-stops, and is put back by resume after any other', async () => {
    const t = await holding('alpaca');
    expect((await tripKillSwitch(t.app, 'ann', '', false, true)).unguarded).toEqual([]);
    await t.guard();
    expect(t.stops()).toHaveLength(1);
    await tripKillSwitch(t.app, 'ann');
    expect(t.stops()).toEqual([]);
    await resumeTrading(t.app, 'ann', false);
    expect(t.stops()).toHaveLength(1);
  });

  test.each([{ trigger: 'close' }, { stopLoss: null, trailingStop: null }])('does not rest with %j', async (exits) => {
    const t = await holding('alpaca', { exits });
    t.setPrice(t.A, 85);
    expect([await guardAccount(t.ports, (await t.account()).id), t.stops(), t.sales()]).toEqual([45_000, [], []]);
  });
});
