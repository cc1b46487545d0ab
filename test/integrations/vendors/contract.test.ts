import { describe, expect, test } from 'vitest';
import { BullpenError, UnavailableError } from '../../../src/domain/errors.js';
import type { Vendor } from '../../../src/integrations/vendors/vendor.js';
import { fakeAlpacaData } from '../../support/vendors/alpaca.js';
import { companyFacts, fact, fakeEdgar } from '../../support/vendors/edgar.js';
import { type FakeVendor, reply, type VendorFault } from '../../support/vendors/fake.js';
import { fakeFeed } from '../../support/vendors/feed.js';
import { fakeKisData } from '../../support/vendors/kis.js';
import { fakeYahoo } from '../../support/vendors/yahoo.js';
import { bar, KRX, NOW_MS, rig, stock, story, US, WEEK } from './rig.js';

const [FROM, TO] = ['2024-05-02', '2025-05-15'];
const FEED_KEY = 'feed-key-123';
const clock = () => NOW_MS;

const IN_US = { market: US, symbol: 'BRK-B', unknown: 'NOPE' };
const IN_KOREA = { market: KRX, symbol: '005930', unknown: '999999' };
const VENDORS = [
  { source: 'yahoo', ...IN_US, fakeOf: fakeYahoo, gives: ['bars', 'news'] },
  { source: 'yahoo', ...IN_KOREA, fakeOf: fakeYahoo, gives: ['bars', 'news'] },
  { source: 'alpaca', ...IN_US, fakeOf: () => fakeAlpacaData(clock), gives: ['bars', 'news', 'mostActive'] },
  { source: 'kis', ...IN_KOREA, fakeOf: () => fakeKisData({ nowMs: clock }), gives: ['bars', 'news', 'mostActive'] },
  { source: 'edgar', ...IN_US, fakeOf: fakeEdgar, gives: ['filings'] },
  { source: 'rss', ...IN_US, fakeOf: fakeFeed, gives: ['news'] },
] as const;

const CALLS = {
  bars: (vendor: Required<Vendor>, symbol: string) => vendor.bars(symbol, FROM, TO).then((result) => result?.bars),
  news: (vendor: Required<Vendor>, symbol: string) => vendor.news(stock(symbol), ...WEEK),
  filings: (vendor: Required<Vendor>, symbol: string) => vendor.filings(symbol),
  mostActive: (vendor: Required<Vendor>) => vendor.mostActive(5),
};

describe.each(VENDORS)('$source on $market.id', ({ source, market, symbol, unknown, fakeOf, gives }) => {
  const offers = (method: string) => gives.some((each) => each === method);
  const open = () => rig<FakeVendor>(source, fakeOf(), { market, path: `/rss?s={symbol}&key=${FEED_KEY}` });

  /** With one item of every kind, or with none for a symbol that it knows. */
  async function stocked(count: 0 | 1 = 1) {
    const opened = await open();
    const { fake } = opened;
    fake.bars.set(symbol, [bar('2020-01-02'), bar(FROM)].slice(0, count + 1));
    fake.news.set(symbol, [story('Profit rises')].slice(0, count));
    fake.ranking = [symbol].slice(0, count);
    const Revenues = [
      fact('2024-01-01 2024-03-31', 10, '2024-05-01'),
      fact('2024-04-01 2024-06-30', null, '2024-08-01'),
    ];
    (fake as Partial<ReturnType<typeof fakeEdgar>>).facts?.set(
      symbol,
      companyFacts({ Revenues: Revenues.slice(1 - count) }),
    );
    return opened;
  }

  test('offers what it should, and calls nobody until it is asked', async () => {
    const { connect, calls } = await open();
    expect(
      Object.keys(CALLS)
        .filter((method) => method in connect({ env: {} }))
        .sort(),
      // Yahoo's statements need a session first, so companies.test.ts has their cases.
    ).toEqual([...gives, ...(source === 'yahoo' ? ['filings'] : [])].sort());
    expect(calls).toEqual([]);
  });

  describe.each(gives)('%s', (method) => {
    const call = (vendor: Required<Vendor>, asked: string = symbol) => CALLS[method](vendor, asked);

    async function failureUnder(fault: VendorFault) {
      const { vendor, faults, calls } = await stocked();
      faults.push(...Array(50).fill(fault));
      const error = await call(vendor).catch((thrown) => thrown);
      expect(error).toBeInstanceOf(BullpenError);
      expect(calls.length).toBeLessThanOrEqual(4);
      return error;
    }

    test('an empty reply is an empty list', async () => {
      expect(await call((await stocked(0)).vendor)).toEqual([]);
    });

    if (method !== 'mostActive')
      test('an unknown symbol is no failure', async () => {
        expect(await call((await stocked()).vendor, unknown)).toEqual(method === 'bars' ? undefined : []);
      });

    test.each(['throttle', 'down', 'drop'] as const)('waits and asks again after one %s', async (fault) => {
      const { vendor, faults, time } = await stocked();
      faults.push(fault);
      expect(await call(vendor)).toHaveLength(1);
      expect(time.sleptMs).toBeGreaterThan(0);
    });

    test.each(['throttle', 'html'] as const)('a lasting %s is an outage, never an empty list', async (fault) => {
      expect(await failureUnder(fault)).toBeInstanceOf(UnavailableError);
    });

    test.each(['', 'null', '{}', '[]', '{"chart":'])('the body "%s" with status 200 is an outage', async (body) => {
      expect(await failureUnder(reply(200, body))).toBeInstanceOf(UnavailableError);
    });

    test('an oversized reply is refused from its first bytes', async () => {
      expect((await failureUnder('oversized')).message).toMatch(/over \d+ MB/);
    });

    test.each([200, 400, 401, 403, 500])('keys echoed with status %i stay out of the error', async (status) => {
      const keys = [
        FEED_KEY,
        ...Object.entries(fakeOf().env).flatMap(([name, key]) => (/KEY|SECRET|AGENT/.test(name) ? [key] : [])),
      ];
      const echo = `Refused ${(source === 'rss' ? keys : keys.slice(1)).join(' ')}`;
      const { message } = await failureUnder(reply(status, { message: echo, msg1: echo, rt_cd: '1' }));
      for (const key of keys) expect(message).not.toContain(key);
    });

    test('a host that takes no connection is offline', async () => {
      const { vendor, close } = await stocked();
      await close();
      const error = await call(vendor).catch((thrown) => thrown);
      expect(error).toBeInstanceOf(UnavailableError);
      expect(error).toMatchObject({ code: 'offline', message: expect.not.stringContaining(FEED_KEY) });
    });
  });

  if (offers('bars'))
    describe('a history', () => {
      test('comes whole over as many pages as it takes, with both ends and nothing beyond', async () => {
        const { vendor, fake } = await open();
        const all = market.calendar.between('2024-04-01', '2025-05-16').map((date, day) => bar(date, 100.25 + day));
        fake.bars.set(symbol, all);
        const bars = all.filter(({ date }) => date >= FROM && date <= TO);
        expect(bars.length).toBeGreaterThan(200);
        expect(await vendor.bars(symbol, FROM, TO)).toMatchObject({ bars });
      });

      test('leaves out rows with nulls', async () => {
        const { vendor, fake } = await open();
        const holed = [
          { ...bar('2025-05-13'), close: null },
          { ...bar('2025-05-14'), volume: null },
        ];
        fake.bars.set(symbol, [bar('2025-05-12'), ...holed, bar(TO)]);
        expect(await vendor.bars(symbol, FROM, TO)).toMatchObject({ bars: [bar('2025-05-12'), bar(TO)] });
      });
    });

  if (offers('news'))
    describe('headlines', () => {
      test('come whole over as many pages as they take', async () => {
        const { vendor, fake } = await open();
        const stories = Array.from({ length: vendor.keepsNews ? 130 : 15 }, (_, n) =>
          story(`R&D 소식 ${n}`, 1 + (n >> 1)),
        );
        fake.news.set(symbol, stories);
        expect(await CALLS.news(vendor, symbol)).toEqual(stories);
      });

      test('keep a missing time or publisher as null, and are one plain line', async () => {
        const { vendor, fake } = await open();
        fake.news.set(symbol, [{ text: 'Two\n\u202elines', publisher: null, publishedMs: null }, story(' ')]);
        expect(await CALLS.news(vendor, symbol)).toEqual([{ text: 'Two lines', publisher: null, publishedMs: null }]);
      });
    });

  if (offers('mostActive'))
    test('a ranking keeps its order and only symbols that can be traded', async () => {
      const { vendor, fake } = await open();
      fake.ranking = ['Q500067/W.X', symbol, unknown, symbol];
      expect(await vendor.mostActive(2)).toEqual([stock(symbol), stock(unknown)]);
    });
});
