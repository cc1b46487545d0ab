import { expect, test } from 'vitest';
import { auditOf, MON, rulesOf, THU, TUE, trading, WED } from '../../runs/fixtures.js';
import type { Day } from '../../support/market.js';

const flatAt = (price: number) => ({ open: price, high: price, low: price, close: price });
const UNTIL_MONDAY = { ACME: { to: MON }, SPY: { to: MON } };

test('a buy fills at the next open plus slippage, and reports its shortfall with fees', async () => {
  const t = await trading({ ACME: { days: { [TUE]: { open: 102, close: 99 } } } }, { broker: { commissionBps: 10 } });
  expect((await t.buy(MON, 'ACME', 20)).orders).toMatchObject([
    { status: 'filled', session: TUE, limitPrice: '103', averagePrice: '102.051', fees: '2.05', shortfallBps: 215.35 },
  ]);
  expect((await t.account()).cash).toBe('97956.93');
});

test('slippage stops at the limit price', async () => {
  const t = await trading({ ACME: { days: { [TUE]: { open: 103 } } } });
  expect((await t.buy(MON, 'ACME', 20)).orders).toMatchObject([{ status: 'filled', averagePrice: '103' }]);
});

test('a fill takes at most its share of the volume, and the rest expires', async () => {
  const t = await trading({ ACME: { days: { [TUE]: { volume: 999 } } } });
  expect((await t.buy(MON, 'ACME', 90)).orders).toMatchObject([{ status: 'expired', filledQuantity: 24 }]);
  await t.run(WED);
  expect(await t.atBroker()).toEqual({ ACME: 24 });
});

test('a Korean sale pays commission and tax, and a buy only commission', async () => {
  const t = await trading({ '005930': { start: 50_000 } }, { broker: { slippageBps: 0 } }, 'krx');
  expect((await t.buy(MON, '005930', 100)).orders).toMatchObject([{ symbol: '005930', fees: '750' }]);
  expect((await t.sell(TUE, '005930', 100)).orders).toMatchObject([{ fees: '8250', shortfallBps: 16.5 }]);
  expect(await t.account()).toMatchObject({ cash: '99991000', realised: '-9000' });
});

test.each<[string, Day | null]>([
  ['trading was halted', { volume: 0 }],
  ['beyond the limit price', { open: 103.01 }],
  ['the data has a gap', null],
  ['the data has a gap', { open: 'null', close: 'null' }],
  ['too little volume', { volume: 39 }],
])('nothing fills, then or later, when the note is "%s" (%#)', async (note, day) => {
  const t = await trading({ ACME: { days: { [TUE]: day } } });
  expect((await t.buy(MON, 'ACME', 20)).orders).toMatchObject([
    { status: 'expired', filledQuantity: 0, reasons: [{ message: expect.stringContaining(note) }] },
  ]);
  expect(await t.atBroker()).toEqual({});
});

test.each([
  ['buy', 65_000, 'expired'],
  ['sell', 35_000, 'expired'],
  ['sell', 65_000, 'filled'],
] as const)('a %s on a bar locked at %i ends %s', async (side, price, status) => {
  const t = await trading(
    { '005930': { start: 50_000, days: { [WED]: flatAt(price) } } },
    { risk: { priceCollar: 0.3 } },
    'krx',
  );
  await t.buy(MON, '005930', 10);
  const [order] = (await t[side](TUE, '005930', 5)).orders;
  expect(order?.status).toBe(status);
  expect(order?.reasons.some(({ message }) => message.includes('locked'))).toBe(status === 'expired');
});

test('an order rests until a later run has its bar, and fills at that bar', async () => {
  const t = await trading(UNTIL_MONDAY);
  expect((await t.buy(MON, 'ACME', 20)).orders).toMatchObject([{ status: 'working' }]);
  t.setBars({ ACME: { days: { [TUE]: { open: 102 } } } });
  await t.run(THU);
  expect(await t.orders()).toMatchObject([{ status: 'filled', filledValue: '2041.02' }]);
  expect(await auditOf(t.ports)).toMatchObject({ ok: true });
});

test.each([
  ['has', { ACME: {} }],
  ['lacks', UNTIL_MONDAY],
])('another run of the day sees the order as working when the data %s its bar', async (_name, paths) => {
  const t = await trading(paths);
  await t.buy(MON, 'ACME', 20);
  expect(rulesOf((await t.sell(MON, 'ACME', 20)).decisions[0])).toEqual(['manual', 'open-order', 'no-short-sale']);
});

test('an order fills in the shares that it was placed in, when prices were adjusted for a later split while it rested', async () => {
  const t = await trading({ ACME: { to: TUE }, SPY: { to: TUE } });
  await t.buy(MON, 'ACME', 50);
  await t.sell(TUE, 'ACME', 50);
  t.setBars({ ACME: { start: 1000 } });
  t.declareSplit(`ACME,${THU},10,1`);
  await t.run(THU);
  expect((await t.orders())[1]).toMatchObject({ status: 'filled', filledQuantity: 50, filledValue: '4997.5' });
  expect([(await t.account()).positions, await t.atBroker()]).toEqual([{}, {}]);
});
