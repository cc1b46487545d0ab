import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { isIsoDate } from '../../../src/domain/dates.js';
import { BullpenError } from '../../../src/domain/errors.js';
import { parseChart, parseSearch } from '../../../src/integrations/yahoo/replies.js';
import { reply } from '../../support/vendors/fake.js';
import { fakeYahoo } from '../../support/vendors/yahoo.js';
import { bar, KRX, RECORDINGS, rig, stock, story, WEEK } from './rig.js';

const [DAY, NEXT] = ['2025-05-14', '2025-05-15'];
const parse = (text: string) => parseChart(text, '1900-01-01', '2400-01-01');

function chart(timestamp: unknown[], close: unknown[], exchangeTimezoneName = 'America/New_York', events = {}) {
  const indicators = { quote: [{ open: close, high: close, low: close, close, volume: close }] };
  return JSON.stringify({ chart: { result: [{ meta: { exchangeTimezoneName }, timestamp, indicators, events }] } });
}

describe.skipIf(!existsSync(RECORDINGS))('recorded replies', () => {
  const recorded = (name: string) =>
    JSON.stringify(JSON.parse(readFileSync(join(RECORDINGS, `${name}.json`), 'utf8')).response.bodyJson);

  test('prices lose their float noise and are not adjusted for dividends', () => {
    expect(parse(recorded('chart-AAPL-2020-01-01-to-2020-01-03'))).toMatchObject({
      name: 'Apple Inc.',
      bars: [{ date: '2020-01-02', open: 74.06, high: 75.15, low: 73.7975, close: 75.0875, volume: 135_480_400 }],
    });
  });

  test('a split and a dividend come with their dates', () => {
    const { bars, ...rest } = parse(recorded('chart-AAPL-2020-08-31-to-2020-11-07'));
    expect(bars).toHaveLength(49);
    expect(rest).toMatchObject({
      splits: [{ date: '2020-08-31', from: 1, to: 4 }],
      dividends: [{ date: '2020-11-06', amount: 0.205 }],
    });
  });

  test('another exchange is read in its own zone', () => {
    const { bars } = parse(recorded('chart-WSU.DE-2023-08-04-to-2023-08-09'));
    expect(bars.map(({ date, close }) => `${date} ${close}`)).toEqual([
      '2023-08-04 34.45',
      '2023-08-07 34',
      '2023-08-08 33.2',
    ]);
  });

  test('a story about another company is left out', () => {
    const stories = parseSearch(recorded('search-AAPL'), ['AAPL']);
    expect(stories).toHaveLength(3);
    expect(stories[1]).toMatchObject({ publisher: 'Bloomberg', publishedMs: 1_740_462_887_000 });
  });
});

test("a bar's date is the exchange's, not UTC's", () => {
  const time = Date.parse('2025-05-14T23:30Z') / 1000;
  expect(parse(chart([time], [5], 'Asia/Seoul')).bars[0]?.date).toBe(NEXT);
  expect(parse(chart([time], [5])).bars[0]?.date).toBe(DAY);
});

test('a repeated last row replaces the first, unless it is empty', () => {
  const times = ['13:30', '20:00'].map((time) => Date.parse(`${DAY}T${time}Z`) / 1000);
  expect(parse(chart(times, [5, 6]))).toMatchObject({ bars: [{ close: 6 }] });
  expect(parse(chart(times, [5, null]))).toMatchObject({ bars: [{ close: 5 }] });
});

test('a story that names other tickers, or none, is left out', () => {
  const news = [
    { title: 'Ours', relatedTickers: ['X', 'ACME'] },
    { title: 'Theirs', relatedTickers: ['X'] },
    { title: 'Unsaid' },
  ];
  expect(parseSearch(JSON.stringify({ news }), ['ACME']).map(({ text }) => text)).toEqual(['Ours']);
});

test('a Korean code is tried on KOSPI, then on KOSDAQ, and the answer is remembered', async () => {
  const { vendor, fake, calls } = await rig('yahoo', fakeYahoo(), { market: KRX });
  fake.kosdaq.add('247540');
  fake.bars.set('247540', [bar(DAY)]);
  fake.splits.set('247540', [{ date: DAY, from: 5, to: 1 }]);
  fake.news.set('247540', [story('수주')]);
  expect(await vendor.bars('247540', DAY, DAY)).toMatchObject({
    bars: [bar(DAY)],
    splits: [{ date: DAY, from: 5, to: 1 }],
  });
  await vendor.bars('247540', DAY, DAY);
  expect(await vendor.news(stock('247540'), ...WEEK)).toHaveLength(1);
  expect(calls.map(({ url }) => /\.K[SQ]/.exec(url)?.[0])).toEqual(['.KS', '.KQ', '.KQ', '.KQ']);
});

test('an index needs no volume', async () => {
  const { vendor, fake } = await rig('yahoo', fakeYahoo());
  fake.bars.set('VIX', [{ ...bar(DAY), volume: null }]);
  expect((await vendor.bars('VIX', DAY, DAY))?.bars).toEqual([{ ...bar(DAY), volume: 0 }]);
});

test('a range before the listing is empty', async () => {
  const { vendor, faults } = await rig('yahoo', fakeYahoo());
  faults.push(reply(400, { chart: { error: { description: "Data doesn't exist for startDate = 1, endDate = 2" } } }));
  expect((await vendor.bars('ACME', DAY, DAY))?.bars).toEqual([]);
});

test('any chart gives clean bars in order, or a refusal', () => {
  const time = fc.oneof({ weight: 20, arbitrary: fc.integer({ min: 0, max: 2e9 }) }, fc.double());
  const price = fc.oneof({ weight: 20, arbitrary: fc.option(fc.double()) }, fc.jsonValue());
  const zone = fc.constantFrom('Asia/Seoul', 'America/New_York', 'UTC', 'Nowhere');
  const split = fc.record({ date: time, numerator: fc.nat(9), denominator: fc.nat(9) });
  const whole = fc
    .tuple(fc.array(fc.tuple(time, price)), zone, fc.array(split, { maxLength: 1 }))
    .map(([rows, name, splits]) =>
      chart(
        rows.map(([t]) => t),
        rows.map(([, p]) => p),
        name,
        { splits: { ...splits } },
      ),
    );
  const cut = fc.tuple(whole, fc.nat(300), fc.nat(9)).map(([text, at, n]) => text.slice(0, at) + text.slice(at + n));
  let read = 0;
  const property = fc.property(fc.oneof(whole, cut, fc.json()), (text) => {
    let bars: ReturnType<typeof parse>['bars'];
    try {
      bars = parse(text).bars;
    } catch (error) {
      return void expect(error).toBeInstanceOf(BullpenError);
    }
    read += bars.length;
    expect(bars.map(({ date }) => date)).toEqual([...new Set(bars.map(({ date }) => date))].sort());
    expect(bars.filter(({ date, close }) => !(isIsoDate(date) && close > 0 && Number.isFinite(close)))).toEqual([]);
  });
  fc.assert(property, { numRuns: 1000 });
  expect(read).toBeGreaterThan(50);
});

test("a last day with null prices is recovered from the reply's quote", async () => {
  const { vendor, fake } = await rig('yahoo', fakeYahoo());
  fake.bars.set('AAPL', [bar(DAY, 100.5), bar(NEXT, 103.25)]);
  fake.late.add('AAPL');
  expect((await vendor.bars('AAPL', DAY, NEXT)).bars).toEqual([bar(DAY, 100.5), { ...bar(NEXT, 103.25), open: 100.5 }]);
});

test('a KOSDAQ code is not taken from the fund that answers to its .KS spelling', async () => {
  const { vendor, fake } = await rig('yahoo', fakeYahoo(), { market: KRX });
  fake.bars.set('247540', [bar(NEXT)]);
  fake.kosdaq.add('247540');
  expect(await vendor.bars('247540', DAY, NEXT)).toMatchObject({ bars: [bar(NEXT)], name: null });
});
