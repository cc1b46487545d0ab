import fc from 'fast-check';
import iconv from 'iconv-lite';
import { expect, test } from 'vitest';
import { BullpenError } from '../../../src/domain/errors.js';
import { parseFeed } from '../../../src/integrations/rss/feed.js';
import { mentions } from '../../../src/integrations/rss/vendor.js';
import { reply } from '../../support/vendors/fake.js';
import { fakeFeed, rss } from '../../support/vendors/feed.js';
import { rig, stock, story, WEEK } from './rig.js';

const parse = (xml: string | Buffer) => parseFeed(Buffer.from(xml), 'The feed').map((item) => item.story);
const one = (fields: string) => parse(rss(`<item>${fields}</item>`, 'Daily'))[0];

test.each([
  ['<![CDATA[<b>Up</b> &amp; away]]>', 'Up & away'],
  ['&lt;p&gt;One&lt;/p&gt;&lt;p&gt;two&amp;nbsp;&#8364;&lt;/p&gt;', 'One two €'],
  ['AT&amp;T says 1 &lt; 2 &rsquo;', 'AT&T says 1 < 2 ’'],
  ['<![CDATA[Safe<script>run()</script>]]>', 'Safe'],
  ['&lt;Market&gt; &lt;특징주&gt; 상승', '<Market> <특징주> 상승'],
  ['007', '007'],
])('the title %s reads as plain text', (title, text) => {
  expect(one(`<title>${title}</title>`)).toEqual({ text, publisher: 'Daily', publishedMs: null });
});

test("a description stands in for a title, and an aggregator's source for the publisher", () => {
  expect(one('<description>Only this</description>')?.text).toBe('Only this');
  expect(one('<title>Up - Wire</title><source url="x">Wire</source>')).toMatchObject({ text: 'Up', publisher: 'Wire' });
});

test.each([
  ['Thu, 15 May 2025 12:00:00 GMT', true],
  ['15 May 2025 08:00 EDT', true],
  ['Mon, 15 May 2025 12:00:00 UTC', true],
  ['목, 15 May 2025 21:00:00 KST', true],
  ['Thu, 15 May 2025 21:00:00 +09:00', true],
  ['2025-05-15T21:00:00+09:00', true],
  ['2025-05-15 21:00:00 +0900', true],
  ['Thu, 15 May 2025 12:00:00', false],
  ['2025-05-15T12:00:00', false],
  ['2025-05-15', false],
  ['2025-02-31T12:00:00Z', false],
  ['yesterday', false],
])('the date %s can be trusted: %s', (date, isTrusted) => {
  expect(one(`<title>A</title><pubDate>${date}</pubDate>`)?.publishedMs).toBe(
    isTrusted ? Date.parse('2025-05-15T12:00Z') : null,
  );
});

test('an Atom entry is known from its last edit', () => {
  const entry = `<title type="xhtml"><div>Up <b>again</b></div></title><link href="x"/>
    <published>2025-05-14T00:00:00Z</published><updated>2025-05-15T00:00:00Z</updated>
    <source><id>urn:x</id><title>Wire</title><updated>2020-01-01T00:00:00Z</updated></source>`;
  expect(
    parse(`\ufeff<feed xmlns="http://www.w3.org/2005/Atom"><title>Daily</title><entry>${entry}</entry></feed>`),
  ).toEqual([{ text: 'Up again', publisher: 'Wire', publishedMs: Date.parse('2025-05-15') }]);
});

test.each([
  ['its declaration', ' encoding="EUC-KR"?>', {}],
  ['its header', '?>', { 'content-type': 'text/xml; charset=euc-kr' }],
  ['nothing', '?>', {}],
])('EUC-KR is read when %s says so', async (_, declared, headers) => {
  const { vendor, faults } = await rig('rss', fakeFeed());
  const bytes = iconv.encode(rss('<item><title>똠방각하 실적</title></item>').replace('?>', declared), 'cp949');
  faults.push({ ...reply(200, '', headers), bytes });
  expect(await vendor.news(stock('005930'), ...WEEK)).toMatchObject([{ text: '똠방각하 실적' }]);
});

test.each([
  [
    'declares entities',
    `<!DOCTYPE rss [<!ENTITY a "aa"><!ENTITY b "&a;&a;">]>${rss('<item><title>&b;</title></item>')}`,
  ],
  ['no whole feed', rss('<item><title>Cut short</title></item>').slice(0, -12)],
  ['over 100 deep', rss('<a>'.repeat(100_000))],
  ['over 5000 items', rss('<item/>'.repeat(5001))],
])('a feed is refused with "%s"', (words, xml) => {
  expect(() => parse(xml)).toThrow(words);
});

test('placeholders are encoded into the address, and the origin is only its host', async () => {
  const { vendor, calls, url } = await rig('rss', fakeFeed(), { path: '/{symbol}?q={name}&key=k' });
  await vendor.news(stock('T', 'AT&T #1 $& 삼'), ...WEEK);
  expect(calls[0]?.url).toBe(`${url}/T?q=AT%26T%20%231%20%24%26%20%EC%82%BC&key=k`);
  expect(vendor.name).toBe(new URL(url).host);
});

test('a feed with no placeholder is fetched once a minute, and its items go to the stocks that they name', async () => {
  const { vendor, fake, calls, time } = await rig('rss', fakeFeed(), { path: '/all' });
  const stories = [story('Acme wins'), story('BOLT falls'), story('Rates hold')];
  fake.news.set('', stories);
  const stocks = [stock('ACM', 'Acme, Inc.'), stock('BOLT'), stock('NONE')];
  expect(await Promise.all(stocks.map((each) => vendor.news(each, ...WEEK)))).toEqual([[stories[0]], [stories[1]], []]);
  await vendor.news(stock('LATE'), ...WEEK);
  expect(calls).toHaveLength(1);
  time.sleptMs += 60_000;
  await vendor.news(stock('LATE'), ...WEEK);
  expect(calls).toHaveLength(2);
});

test.each([
  ['TGT', 'Target Corporation', "Target's sales", 'A price target for Targeted ads'],
  ['A', 'Agilent', 'Maker (NYSE: A) gains', 'A good day for Plan A'],
  ['ON', 'ON', 'Buy $ON', 'GAME ON'],
  ['BRK-B', 'Berkshire (Class B)', 'BRK.B rises', 'BRK.A rises'],
  ['035720', '카카오', '카카오는 상승', '카카오뱅크 상승'],
])('%s (%s) is named in "%s" and not in "%s"', (symbol, name, yes, no) => {
  expect([yes, no].map(mentions(stock(symbol, name)))).toEqual([true, false]);
});

test('any bytes give plain stories or a refusal', () => {
  const markup = fc.constantFrom(
    ...'<item> </item> <title> </title> <pubDate> <![CDATA[ ]]> &#0; &#xffffff; &lt;b <!-- <?x \u001b'.split(' '),
  );
  const soup = fc.array(fc.oneof(markup, fc.string({ unit: 'binary' }))).map((parts) => parts.join(''));
  const feeds = fc
    .tuple(soup, soup)
    .map(([title, date]) => rss(`<item><title>${title}</title><pubDate>${date}</pubDate></item>`));
  const labelled = fc.tuple(fc.constantFrom('utf-16', 'iso-8859-1', 'utf-7', 'hex', 'cp0'), fc.uint8Array());
  const encoded = labelled.map(([label, bytes]) =>
    Buffer.from([...Buffer.from(`<?xml encoding="${label}"?>`), ...bytes]),
  );
  let read = 0;
  const property = fc.property(fc.oneof(soup, feeds, encoded, fc.uint8Array().map(Buffer.from)), (input) => {
    let stories: ReturnType<typeof parse>;
    try {
      stories = parse(input as string | Buffer);
    } catch (error) {
      return void expect(error).toBeInstanceOf(BullpenError);
    }
    read += stories.length;
    for (const { text } of stories) expect(text).toMatch(/^\P{Cc}{1,500}$/u);
  });
  fc.assert(property, { numRuns: 1000 });
  expect(read).toBeGreaterThan(50);
});
