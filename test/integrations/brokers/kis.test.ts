import { expect, test } from 'vitest';
import { InputError, UnavailableError } from '../../../src/domain/errors.js';
import { kisBroker } from '../../../src/integrations/kis/broker.js';
import type { HttpRequest } from '../../../src/platform/http/context.js';
import { sendHttp } from '../../../src/platform/http/send.js';
import { testHttp } from '../../support/brokers/fake.js';
import { BUY, configOf, orderOf, rig, SAMSUNG, SESSION, seoul } from './kis-rig.js';

/** Real HTTP, with the replies of one path rewritten. */
const rewriting = (path: string, edit: (body: Record<string, unknown>) => object, status = 200) => ({
  async send(request: HttpRequest) {
    const reply = await sendHttp(request);
    if (!request.url.includes(path)) return reply;
    return { ...reply, status, text: JSON.stringify(edit(JSON.parse(reply.text))) };
  },
});

test.each([false, true])('submit, find and list give one id for a filled order (real: %s)', async (real) => {
  const { fake, broker, submit } = await rig({ real });
  const brokerId = '20250516:101';
  expect(await submit()).toMatchObject({ brokerId, status: 'working', filledQuantity: 0 });
  expect(fake.orders).toMatchObject([{ ...BUY, id: brokerId }]);
  const report = { brokerId, status: 'filled', filledQuantity: 10, filledValue: '568000', fees: '85' };
  expect(await broker.find(orderOf({ brokerId }))).toMatchObject(report);
  const placedAtMs = Math.floor(Number(fake.orders[0]?.placedAtMs) / 1000) * 1000;
  expect(await broker.list(SESSION)).toMatchObject([{ ...BUY, key: null, limitPrice: '57000', placedAtMs, report }]);
  expect(broker).toMatchObject({ live: real, dedupes: false, simulated: false });
});

test('the same order sent twice is two orders', async () => {
  const { fake, submit } = await rig();
  await Promise.all([submit(), submit()]);
  expect(fake.orders).toHaveLength(2);
});

test.each([
  ['drop-reply', 1],
  ['html', 1],
  ['fail-after', 1],
  [{ delayReplyMs: 2500 }, 1],
  ['fail-before', 0],
  ['drop-request', 0],
] as const)('under %j a submit throws, is not repeated, and the list tells', async (fault, placed) => {
  const { broker, submit, faults, count } = await rig({ timeoutSeconds: 2 });
  faults.submit = [fault];
  await expect(submit()).rejects.toThrow('KIS did not confirm the order');
  expect(count('submit')).toBe(1);
  expect(await broker.find(orderOf())).toBeNull();
  expect(await broker.list(SESSION)).toHaveLength(placed);
});

test('a success with no order number is not taken for one', async () => {
  const { another } = await rig();
  const broker = another(rewriting('order-cash', (body) => ({ ...body, output: {} })));
  await expect(broker.submit(orderOf(), Date.now() + 60_000)).rejects.toThrow('no order number');
});

test('a throttled order is turned away, and a late one is never sent', async () => {
  const { fake, broker, submit, faults, count } = await rig();
  faults.submit = ['throttle'];
  expect(await submit()).toEqual({ turnedAway: expect.stringContaining('EGW00201') });
  expect(await broker.submit(orderOf(), Date.now() - 1)).toHaveProperty('turnedAway');
  expect([count('submit'), fake.orders]).toEqual([1, []]);
});

test("the ledger's own throttle turns an order away too", async () => {
  const { another } = await rig();
  const broker = another(rewriting('order-cash', () => ({ rt_cd: '1', msg_cd: 'EGW00215', msg1: '초과' }), 500));
  expect(await broker.submit(orderOf(), Date.now() + 60_000)).toEqual({ turnedAway: 'EGW00215 초과' });
});

test.each([
  [{ limitPrice: '57050' }, '40030000'],
  [{ limitPrice: '73900' }, '40270000'],
  [{ quantity: 1_000_000 }, 'APBK0952'],
  [{ side: 'sell' }, '40240000'],
] as const)('%j is rejected under HTTP 200', async (terms, code) => {
  const { fake, submit } = await rig();
  expect(await submit(terms)).toMatchObject({ status: 'rejected', brokerId: null, note: expect.stringMatching(code) });
  expect(fake.orders).toEqual([]);
});

test('a sale at 16:15 is rejected and the holding stays', async () => {
  const { fake, broker, submit } = await rig();
  fake.positions.set(SAMSUNG, 10);
  fake.setTime(seoul('16:15'));
  expect(await submit({ side: 'sell' })).toMatchObject({ status: 'rejected', note: 'APBK0919 장운영시간이 아닙니다.' });
  expect((await broker.statement()).positions).toMatchObject([{ quantity: 10 }]);
});

test("KIS's words come as one plain line with no secret", async () => {
  const { fake, submit } = await rig();
  fake.settings.refuse = `no\n\u001b[2J${fake.env.KIS_APP_KEY} ${fake.env.KIS_APP_SECRET} fake-kis-token-1`;
  expect(await submit()).toMatchObject({ note: 'APBK9999 no [2J… … …' });
});

test('real ids are refused by the paper server', async () => {
  const { broker, submit } = await rig({ live: true });
  expect(await submit()).toMatchObject({ status: 'rejected', note: expect.stringContaining('EGW02006') });
  await expect(broker.statement()).rejects.toThrow(InputError);
});

test('an order is not found until its row shows, and another process can cancel it meanwhile', async () => {
  const { fake, broker, http, another, rest, skip } = await rig();
  fake.settings.lookupLagMs = 600_000;
  const order = await rest();
  expect(await broker.find(order)).toBeNull();
  expect(await another({ documents: http.documents }).cancel([order])).toEqual(
    new Map([['bp-1', 'KIS does not list it yet']]),
  );
  expect(await another({ sharedCache: http.sharedCache }).cancel([order])).toEqual(new Map());
  skip(600_000);
  expect(await broker.find(order)).toMatchObject({ status: 'cancelled' });
});

test('shares that fill during a cancel count, and the cancel is no order of its own', async () => {
  const { fake, broker, http, another, rest } = await rig();
  fake.positions.set(SAMSUNG, 100);
  fake.settings.fillOnCancel = 24;
  const order = await rest({ side: 'sell', quantity: 100 });
  expect(await another({ documents: http.documents }).cancel([order])).toEqual(new Map());
  const report = { status: 'cancelled', filledQuantity: 24, filledValue: '1368000', fees: '2257' };
  expect(await broker.list(SESSION)).toMatchObject([{ side: 'sell', report }]);
});

test('each cancel is tried whatever becomes of the others', async () => {
  const { fake, broker, rest, faults, count } = await rig();
  const orders = [await rest({ key: 'a' }), await rest({ key: 'b' }), await rest({ key: 'c' })];
  fake.settings.failCancels = 1;
  faults.cancel = ['drop-request'];
  const refusals = await broker.cancel([...orders, orderOf({ key: 'lost' })]);
  const stillOpen = orders.filter((_, at) => fake.orders[at]?.state === 'open').map(({ key }) => key);
  expect([stillOpen.length, count('cancel')]).toEqual([2, 3]);
  expect([...refusals.keys()].sort()).toEqual([...stillOpen, 'lost']);
});

test("cancelling yesterday's order leaves today's order of the same number alone", async () => {
  const { fake, broker, rest, skip } = await rig();
  const old = await rest();
  skip(3 * 86_400_000);
  expect(fake.placeByHand(BUY).id).toBe('20250519:101');
  expect(await broker.cancel([old])).toEqual(new Map([['bp-1', 'it is already expired']]));
  expect(fake.orders[1]?.state).toBe('open');
});

test('an order expires by the calendar, whether or not KIS clears it', async () => {
  const { fake, broker, rest } = await rig();
  const order = await rest();
  for (const each of fake.orders) fake.fill(each, 4);
  fake.setTime(seoul('15:31'));
  expect(await broker.find(order)).toMatchObject({ status: 'working', filledQuantity: 4 });
  fake.quirks.clearsAtClose = true;
  expect(await broker.find(order)).toMatchObject({ status: 'expired' });
  fake.quirks.clearsAtClose = false;
  fake.setTime(seoul('15:36'));
  expect(await broker.find(order)).toMatchObject({ status: 'expired', filledQuantity: 4 });
  expect((await broker.statement()).orders).toEqual([]);
});

test('an order that the exchange rejects later reads as rejected', async () => {
  const { fake, broker, rest } = await rig();
  const order = await rest();
  for (const each of fake.orders) each.state = 'rejected';
  expect(await broker.find(order)).toMatchObject({ status: 'rejected' });
});

test("the owner's look-alike is listed, and a revision is open but not listed", async () => {
  const { fake, broker, rest } = await rig();
  await rest();
  fake.reviseByHand(fake.placeByHand(BUY), 56_000);
  expect((await broker.list(SESSION)).map(({ report }) => report.status)).toEqual(['working', 'cancelled']);
  expect((await broker.statement()).orders.map(({ limitPrice }) => limitPrice)).toEqual(['57000', '56000']);
});

test('a statement reads every page, adds up rows, drops what is sold out and counts unsettled trades', async () => {
  const { fake, broker, submit, count } = await rig();
  fake.quirks.sharesPerRow = 1;
  fake.positions.set(SAMSUNG, 10).set('000660', 45);
  fake.prices.set('000660', 204_500);
  await submit({ side: 'sell', limitPrice: '56000' });
  for (let placed = 0; placed < 31; placed++) fake.placeByHand(BUY);
  const { cash, positions, orders } = await broker.statement();
  expect([cash, positions]).toEqual(['100568000', [{ symbol: '000660', quantity: 45, price: '204500' }]]);
  expect([orders.length, count('statement'), count('lookup')]).toEqual([31, 3, 3]);
});

test('a cursor that never advances is an error', async () => {
  const { fake, broker, count } = await rig();
  for (let placed = 0; placed < 16; placed++) fake.placeByHand(BUY);
  fake.quirks.stuckCursor = true;
  await expect(broker.list(SESSION)).rejects.toThrow('cursor does not advance');
  expect(count('lookup')).toBe(2);
});

test('pages without end are an error', async () => {
  const { fake, broker } = await rig();
  fake.quirks.sharesPerRow = 1;
  fake.positions.set(SAMSUNG, 2001);
  await expect(broker.statement()).rejects.toThrow('more than 100 pages');
});

test('17 shares held and a throttled balance: 17 or an error, never an empty account', async () => {
  const { fake, broker, faults } = await rig();
  fake.positions.set(SAMSUNG, 17);
  faults.statement = ['throttle', 'html', 'drop-reply'];
  expect((await broker.statement()).positions).toMatchObject([{ quantity: 17 }]);
  faults.statement = Array(4).fill('throttle');
  await expect(broker.statement()).rejects.toThrow(UnavailableError);
});

test.each(['output1', 'output2'])('a balance with no %s is an error', async (field) => {
  const { another } = await rig();
  const broker = another(rewriting('inquire-balance', (body) => ({ ...body, [field]: undefined })));
  await expect(broker.statement()).rejects.toThrow(`no readable ${field}`);
});

test('a quote has its base and band; there is none when suspended or unpriced', async () => {
  const { fake, broker } = await rig();
  fake.bases.set(SAMSUNG, 57_300);
  const band = { lower: '40200', upper: '74400' };
  expect(await broker.quote(SAMSUNG)).toEqual({ price: '56800', previousClose: '57300', band });
  fake.suspended.add(SAMSUNG);
  expect([await broker.quote(SAMSUNG), await broker.quote('999999')]).toEqual([null, null]);
});

test("the clock is KIS's and is asked again once it is old", async () => {
  const { fake, broker, skip } = await rig();
  expect(await broker.clock()).toMatchObject({ isOpen: true, session: SESSION, previous: '2025-05-15' });
  skip(3000);
  fake.setTime(seoul('16:15'));
  expect(await broker.clock()).toMatchObject({ isOpen: false, opensAtMs: seoul('09:00', '2025-05-19') });
});

test('with no Date header the clock is ours', async () => {
  const { another } = await rig();
  const send = async (request: HttpRequest) => ({ ...(await sendHttp(request)), headers: {} });
  expect(await another({ send, nowMs: () => seoul('08:00') }).clock()).toMatchObject({ nowMs: seoul('08:00') });
});

test('the real server is asked for holidays once a day, and our calendar stands in if it fails', async () => {
  const { fake, broker, http, another, calls, faults } = await rig({ real: true });
  fake.holidays.add(SESSION);
  const closed = { isOpen: false, session: '2025-05-19', previous: '2025-05-15' };
  expect(await broker.clock()).toMatchObject(closed);
  expect(await another({ sharedCache: http.sharedCache }).clock()).toMatchObject(closed);
  expect(calls.filter(({ url }) => url.includes('chk-holiday'))).toHaveLength(1);
  faults.clock = [{ delayReplyMs: 0 }, ...Array(4).fill('fail-before')];
  expect(await another({ documents: http.documents }).clock()).toMatchObject({ isOpen: true, session: SESSION });
});

const KEYS = { KIS_APP_KEY: 'key', KIS_APP_SECRET: 'secret' };

/** Nothing leaves it. */
function offline(env: Record<string, string>, broker: object = {}) {
  const urls: string[] = [];
  const send = ({ url }: HttpRequest) => Promise.reject(new Error(`offline ${urls.push(url)}`));
  return { urls, broker: kisBroker(configOf(broker), testHttp(env, { send })) };
}

test.each([
  [{ KIS_ACCOUNT: '12345678-22' }, {}, '12345678-22'],
  [{ KIS_ACCOUNT_NO: '1234567822' }, {}, '12345678-22'],
  [{ KIS_ACCOUNT: '12345678-22' }, { account: '87654321' }, '87654321-01'],
])('the account of %j and %j is known with no call', async (env, settings, account) => {
  const { broker, urls } = offline({ ...KEYS, ...env }, settings);
  expect([await broker.identify(), urls]).toEqual([account, []]);
});

test.each([
  [{ KIS_APP_SECRET: 'secret' }, {}, 'KIS_APP_KEY is not set'],
  [{ ...KEYS, KIS_APP_SECRET: 'two\nlines' }, {}, 'KIS_APP_SECRET holds'],
  [KEYS, {}, 'account number is not set'],
  [{ ...KEYS, KIS_ACCOUNT: '1234' }, {}, 'not eight digits'],
  [KEYS, { baseUrl: 'https://openapi.koreainvestment.com:9443' }, 'real money'],
])('%j with %j fails at the first call, with the cure', async (env, settings, cause) => {
  const { broker, urls } = offline(env, settings);
  const error = await broker.statement().catch((thrown) => thrown);
  expect(error).toBeInstanceOf(InputError);
  expect([error.message, urls]).toEqual([expect.stringContaining(cause), []]);
});

test.each([
  [false, 'https://openapivts.koreainvestment.com:29443'],
  [true, 'https://openapi.koreainvestment.com:9443'],
])('live: %s picks the host', async (live, host) => {
  const { broker, urls } = offline(KEYS, { live, account: '12345678' });
  await expect(broker.quote(SAMSUNG)).rejects.toThrow('offline');
  expect(urls).toEqual([`${host}/oauth2/tokenP`]);
});
