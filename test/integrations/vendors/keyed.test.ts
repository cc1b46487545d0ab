import { expect, test } from 'vitest';
import { fakeAlpacaData } from '../../support/vendors/alpaca.js';
import { reply } from '../../support/vendors/fake.js';
import { fakeKisData } from '../../support/vendors/kis.js';
import { bar, KRX, NOW_MS, rig, stock, story, US, WEEK } from './rig.js';

const TODAY = '2025-05-16';
const alpaca = (market = US) =>
  rig(
    'alpaca',
    fakeAlpacaData(() => NOW_MS),
    { market },
  );
const kis = (market = KRX, real = true) =>
  rig('kis', fakeKisData({ real, nowMs: () => NOW_MS }), { market, live: real });

test.each([
  { open: alpaca, other: KRX, key: 'APCA_API_KEY_ID' },
  { open: kis, other: US, key: 'KIS_APP_KEY' },
])('with no $key, another market or an index, nothing is asked', async ({ open, other, key }) => {
  const [right, wrong] = [await open(), await open(other)];
  await expect(right.connect({ env: {} }).bars('X', TODAY, TODAY)).rejects.toThrow(key);
  await expect(wrong.vendor.bars('X', TODAY, TODAY)).rejects.toThrow(`no data on the ${other.id} market`);
  expect(await right.vendor.bars('VIX', TODAY, TODAY)).toBeNull();
  expect([...right.calls, ...wrong.calls]).toEqual([]);
});

test('Alpaca is not asked for the 15 minutes that its free plan refuses', async () => {
  const { vendor, fake } = await alpaca();
  fake.bars.set('ACME', [bar(TODAY)]);
  expect((await vendor.bars('ACME', TODAY, TODAY))?.bars).toEqual([bar(TODAY)]);
  expect((await vendor.bars('ACME', '2025-05-17', '2025-05-17'))?.bars).toEqual([]);
});

test("Alpaca's paging goes on after an empty page, and stops at a token that repeats", async () => {
  const { vendor, fake, faults } = await alpaca();
  const empty = reply(200, { bars: null, next_page_token: btoa('0') });
  fake.bars.set('ACME', [bar(TODAY)]);
  faults.push(empty);
  expect((await vendor.bars('ACME', TODAY, TODAY))?.bars).toHaveLength(1);
  faults.push(empty, empty);
  await expect(vendor.bars('ACME', TODAY, TODAY)).rejects.toThrow('pages without end');
});

test.each([
  { open: alpaca, symbol: 'ACME' },
  { open: kis, symbol: '005930' },
])('the news of $symbol can be asked for a past window', async ({ open, symbol }) => {
  const { vendor, fake } = await open();
  fake.news.set(symbol, [story('Later', 1), story('Then', 50)]);
  expect(await vendor.news(stock(symbol), WEEK[0], NOW_MS - 86_400_000)).toEqual([story('Then', 50)]);
});

test("KIS's paper server gives bars, and says what it lacks", async () => {
  const { vendor, fake } = await kis(KRX, false);
  fake.bars.set('005930', [bar(TODAY)]);
  fake.names.set('005930', '삼성전자');
  expect(await vendor.bars('005930', TODAY, TODAY)).toMatchObject({ bars: [bar(TODAY)], name: '삼성전자' });
  await expect(vendor.mostActive(5)).rejects.toThrow('paper server has no volume rank');
  await expect(vendor.news(stock('005930'), ...WEEK)).rejects.toThrow('paper server has no news');
});

test('a KIS chart that ignores the range is not asked for ever', async () => {
  const { vendor, faults } = await kis();
  faults.push(...Array(2).fill(reply(200, { rt_cd: '0', output2: [{ stck_bsop_date: '20250516' }] })));
  await expect(vendor.bars('005930', '2025-01-02', TODAY)).rejects.toThrow('pages without end');
});
