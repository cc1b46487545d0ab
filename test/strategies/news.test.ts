import fc from 'fast-check';
import { expect, test } from 'vitest';
import { configSchema } from '../../src/domain/config.js';
import type { Headline } from '../../src/domain/data/types.js';
import { HOUR_MS } from '../../src/domain/dates.js';
import { marketOf } from '../../src/domain/markets/index.js';
import { credibilityOf } from '../../src/domain/strategies/analysis/credibility.js';
import { collectNews, newsWindow } from '../../src/domain/strategies/analysis/news.js';
import { config } from './fixtures.js';

const market = marketOf(config);
const decisionMs = Date.parse('2025-05-15T20:00:00Z');
const said = (text: string, hoursAgo: number, rest: Partial<Headline> = {}): Headline => ({
  symbol: 'A',
  text,
  source: null,
  origin: 'feed',
  publishedMs: decisionMs - hoursAgo * HOUR_MS,
  ...rest,
});
const collect = (headlines: Headline[], settings = config) => collectNews(headlines, settings, market, decisionMs);
const texts = (headlines: Headline[], settings = config) => collect(headlines, settings).map((n) => n.headline);

test('the window starts early by the longest delay', () => {
  expect(newsWindow(config, market, decisionMs)).toEqual({ fromMs: decisionMs - 77 * HOUR_MS, toMs: decisionMs });
});

test('a one-day window reaches over a long weekend', () => {
  const oneDay = configSchema.parse({ news: { lookbackDays: 1, delayHours: {} } });
  expect(newsWindow(oneDay, market, Date.parse('2025-05-27T20:00:00Z')).fromMs).toBe(Date.parse('2025-05-23T20:00Z'));
});

test('later, undated and stale headlines are dropped whatever the source returned', () => {
  const all = [said('later', -0.001), said('undated', Number.NaN), said('stale', 73), said('now', 0)];
  expect(texts(all)).toEqual(['now']);
});

test('a delayed origin is known only once its delay has passed', () => {
  const origin = 'StockBench';
  expect(collect([said('early', 4, { origin }), said('known', 6, { origin })])).toMatchObject([
    { headline: 'known', publishedAt: '2025-05-15T15:00:00.000-04:00' },
  ]);
});

test("newer chatter does not crowd out the morning's wire story", () => {
  const chatter = ['one', 'two', 'three'].map((text, age) => said(text, age, { source: 'Reddit' }));
  const two = configSchema.parse({ news: { maxPerSymbol: 2 } });
  expect(texts([...chatter, said('wire', 8, { source: 'Reuters' })], two)).toEqual(['one', 'wire']);
});

test('copies of a story are one item for each symbol, and the most credible stands for it', () => {
  const first = said('Acme opens a U.S. plant', 9);
  const news = collect([first, said('ACME opens a US plant!', 5), said(`${first.text} - Reuters`, 2)]);
  expect(news).toMatchObject([{ id: collect([first])[0]?.id, credibility: 0.9 }]);
  expect(new Set(collect([first, { ...first, symbol: 'B' }]).map(({ id }) => id)).size).toBe(2);
});

test('an ending that carries the story is not taken for a publisher', () => {
  expect(texts([said('Acme reports - shares fall', 1), said('Acme reports - shares rise', 2)])).toHaveLength(2);
});

test('only the newest headlines of each symbol are kept', () => {
  const all = [said('old', 3), said('new', 1), said('middle', 2), said('other', 9, { symbol: 'B' })];
  expect(texts(all, configSchema.parse({ news: { maxPerSymbol: 2 } }))).toEqual(['new', 'middle', 'other']);
});

test('a headline is one plain line of at most 300 characters', () => {
  expect(texts([said(`one\ntwo\u001b${'x'.repeat(400)}`, 1), said(' ', 1)])).toEqual([`one two ${'x'.repeat(291)}…`]);
});

test('the order in which headlines arrive changes nothing', () => {
  const all = ['Reuters', 'CNBC', 'BBC', null].flatMap((source) =>
    ['Acme wins', 'acme wins.', 'Acme loses'].map((text) => said(text, 1, { source })),
  );
  fc.assert(
    fc.property(fc.shuffledSubarray(all, { minLength: all.length }), (shuffled) => {
      expect(collect(shuffled)).toEqual(collect(all));
    }),
  );
});

test.each([
  ['Reuters', 0.9],
  ['연합뉴스', 0.9],
  ['cnbc.com', 0.75],
  ['Invented Wire', 0.75],
  ['Wired', 0.5],
  [null, 0.5],
  ['SeekingAlpha', 0.45],
  ['Business Wire', 0.45],
  ['Invented Forum', 0.2],
])('%s has a credibility of %d', (publisher, score) => {
  expect(credibilityOf(publisher, 'Acme opens a plant', {})).toBe(score);
});

test("rumour wording caps a publisher's score, unless the user has set that score", () => {
  expect(credibilityOf('Reuters', 'Acme rumoured to be for sale', {})).toBe(0.3);
  expect(credibilityOf('연합뉴스', '가나전자 매각설', {})).toBe(0.3);
  expect(credibilityOf('Reuters', 'Acme rumoured to be for sale', { reuters: 1 })).toBe(1);
});
