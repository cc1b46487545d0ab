import { describe, expect, test } from 'vitest';
import { profitOf } from '../../src/domain/portfolio/account.js';
import { auditOf, MON, THU, TUE, trading, WED } from '../runs/fixtures.js';
import type { Path } from '../support/market.js';

/** Buys 90 ACME at Tuesday's open, for 100 each. Its stops are checked at the close. */
async function holding(
  acme: Path,
  { exits = {}, ...settings }: Record<string, object> = {},
  others: Record<string, Path> = {},
) {
  const t = await trading(
    { ACME: acme, ...others },
    { broker: { slippageBps: 0 }, exits: { trigger: 'close', ...exits }, ...settings },
  );
  await t.buy(MON, 'ACME', 90);
  return t;
}
const FALL = { days: { [WED]: { close: 90 } } };

describe('an exit', () => {
  test.each<[string, Path['days'], number, object]>([
    ['stop-loss', { [WED]: { close: 92 } }, 90, {}],
    ['trailing-stop', { [TUE]: { close: 120 }, [WED]: { close: 105 } }, 90, {}],
    ['take-profit', { [WED]: { close: 125 } }, 90, {}],
    ['concentration', { [WED]: { close: 120 } }, 6, { exits: { concentration: 1 } }],
  ])('for %s goes out without asking, and once', async (kind, days, quantity, settings) => {
    const t = await holding({ days }, { ...settings, approval: { mode: 'always' } });
    expect(await t.run(WED)).toMatchObject({
      outcome: 'executed',
      approval: null,
      alerts: [{ kind }],
      orders: [{ side: 'sell', purpose: 'exit', quantity, status: 'filled' }],
    });
    expect((await t.run(WED, { runId: 'again' })).orders).toEqual([]);
  });

  test('is at the broker while a buy waits for a person', async () => {
    const t = await holding(FALL, { approval: { mode: 'always' } }, { UP: { drift: 0.003 } });
    const person = async () => {
      expect(await t.atBroker()).toEqual({});
      return 'reject' as const;
    };
    expect(await t.run(WED, { person })).toMatchObject({ outcome: 'declined', orders: [{ purpose: 'exit' }] });
  });

  test('goes out under a drawdown halt, which refuses buys from then on', async () => {
    const t = await holding(FALL, { risk: { maxDrawdown: 0.005 } }, { BOLT: {} });
    expect(await t.run(WED)).toMatchObject({ outcome: 'halted', orders: [{ purpose: 'exit', status: 'filled' }] });
    const loosened = { config: { ...t.config, risk: {} } };
    expect(await t.buy(THU, 'BOLT', 1, loosened)).toMatchObject({
      outcome: 'halted',
      decisions: [{ verdict: 'HALT' }],
      orders: [],
    });
  });

  test('cancels a resting buy of its symbol first', async () => {
    const t = await holding({ ...FALL, to: WED }, {}, { SPY: { to: WED } });
    await t.buy(WED, 'ACME', 5);
    await t.run(WED);
    expect((await t.orders()).slice(1)).toMatchObject([
      { status: 'cancelled' },
      { purpose: 'exit', status: 'working', quantity: 90 },
    ]);
  });

  test('sells the rest beside a manual sale of one share', async () => {
    const t = await holding(FALL);
    await t.sell(WED, 'ACME', 1);
    expect((await t.run(WED)).orders).toMatchObject([{ quantity: 89, status: 'filled' }]);
  });

  test('goes out when the config file is broken', async () => {
    const t = await holding(FALL);
    t.write('bullpen.yml', 'risk: [');
    expect((await t.run(WED)).orders).toMatchObject([{ status: 'filled' }]);
  });

  test.each([false, true])('counts toward the loss of the day on which it fills (rested: %s)', async (rested) => {
    const days = { ...FALL.days, [THU]: { open: 80 } };
    const to = rested ? WED : THU;
    const t = await holding({ days, to }, { risk: { maxDailyLoss: 0.00905 } }, { SPY: { to } });
    expect((await t.run(WED)).outcome).toBe('executed');
    t.setBars({ ACME: { days } });
    await t.run(THU);
    expect((await t.account()).halt?.rule).toBe('daily-loss');
  });
});

describe('a holding with bad data', () => {
  const sound = { B: {}, C: {} };

  test.each([
    [sound, 'held'],
    [{}, 'bad_data'],
  ])('and no quote is reported as unprotected (%#)', async (others, outcome) => {
    const t = await holding({ days: { [WED]: null } }, {}, others);
    expect(await t.run(WED)).toMatchObject({ outcome, alerts: [{ symbol: 'ACME', kind: 'unprotected' }], orders: [] });
  });

  test.each([
    [sound, 'executed'],
    [{}, 'bad_data'],
  ])('is stopped out on a fresh quote (%#)', async (others, outcome) => {
    const t = await holding({ days: { [WED]: { close: 90, high: 'null' } } }, {}, others);
    expect(await t.run(WED)).toMatchObject({
      outcome,
      excluded: [{ symbol: 'ACME' }],
      orders: [{ purpose: 'exit', status: 'filled' }],
    });
  });

  test('in the benchmark alone is still stopped out', async () => {
    const t = await holding(FALL, {}, { SPY: { days: { [WED]: null } } });
    expect(await t.run(WED)).toMatchObject({ outcome: 'bad_data', orders: [{ purpose: 'exit' }] });
  });
});

describe.each<[string, Path]>([
  ['raw', { days: { [WED]: { open: 50, close: 50 } } }],
  ['re-adjusted', { start: 50 }],
])('a 2:1 split in %s prices', (name, after) => {
  async function split() {
    const t = await holding({}, {}, { B: {}, C: {} });
    await t.run(TUE);
    t.setBars({ ACME: after, B: {}, C: {} });
    return t;
  }

  test('when declared doubles the shares once, with no profit, loss or stop', async () => {
    const t = await split();
    t.declareSplit(`ACME,${WED},1,2`);
    for (const day of [WED, THU]) expect(await t.run(day)).toMatchObject({ alerts: [], orders: [] });
    expect([profitOf(await t.account()).toString(), await t.atBroker()]).toEqual(['0', { ACME: 180 }]);
    expect(await auditOf(t.ports)).toMatchObject({ ok: true });
  });

  test('when undeclared sets off no stop, and is no profit or loss once it is declared', async () => {
    const t = await split();
    const asked = [{ kind: 'unprotected', message: expect.stringContaining(`declare ACME --on ${WED} --split 2:1`) }];
    expect(await t.run(WED)).toMatchObject({ alerts: name === 'raw' ? asked : [], orders: [] });
    t.declareSplit(`ACME,${WED},1,2`);
    expect((await t.sell(THU, 'ACME', 180)).orders).toMatchObject([{ filledQuantity: 180, fees: '0.03' }]);
    expect(await t.account()).toMatchObject({ realised: '-0.03', halt: null });
  });
});

test('a history that is adjusted again for a 10% stock dividend is no profit, loss or stop', async () => {
  const t = await holding({});
  await t.run(TUE);
  t.setBars({ ACME: { start: 90.91 } });
  expect(await t.run(WED)).toMatchObject({ alerts: [], orders: [] });
  expect([profitOf(await t.account()).toNumber(), await t.atBroker()]).toEqual([expect.closeTo(0, 0), { ACME: 99 }]);
});

test('the audit rebuilds positions from the log, and names a ledger that differs', async () => {
  const t = await holding({});
  await t.sell(TUE, 'ACME', 30);
  expect(await auditOf(t.ports)).toMatchObject({ ok: true, accounts: 1 });
  const account = { ...(await t.account()), positions: {} };
  await t.ports.store.ledger.transact({ accountId: account.id }, () => ({ account, result: null }));
  expect((await auditOf(t.ports)).faults).toEqual([expect.stringContaining('ACME none and the log 60 costing 6000')]);
});
