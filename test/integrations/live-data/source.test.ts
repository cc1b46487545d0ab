import { expect, test } from 'vitest';
import { configSchema } from '../../../src/domain/config.js';
import { barAt, barOn } from '../../../src/domain/data/series.js';
import { UnavailableError } from '../../../src/domain/errors.js';
import { marketOf } from '../../../src/domain/markets/index.js';
import { toSymbol } from '../../../src/domain/markets/symbol.js';
import { feedOf } from '../../../src/integrations/live-data/feed.js';
import { liveSource } from '../../../src/integrations/live-data/source.js';
import { defaultUniverse } from '../../../src/integrations/live-data/universe.js';
import type { Story, Vendor, VendorBars } from '../../../src/integrations/vendors/vendor.js';
import type { HttpContext } from '../../../src/platform/http/context.js';
import { at, quietBars } from '../../support/live.js';
import { testPorts } from '../../support/ports.js';

const US = marketOf({ market: 'us', closures: [] });

/** Knows every symbol but NOPE, and notes what it is asked. */
function stub(name: string, more: Partial<Vendor> = {}) {
  const data: VendorBars = { bars: quietBars(), splits: [], dividends: [], name: null };
  const state = { data, stories: [] as Story[], asked: [] as string[], down: false, open: 0, mostOpen: 0 };
  async function note(request: string) {
    state.asked.push(request);
    state.mostOpen = Math.max(state.mostOpen, ++state.open);
    await new Promise(setImmediate);
    state.open--;
    if (state.down || request.startsWith('BAD')) throw new UnavailableError('down', `${name} is down.`);
  }
  const vendor: Vendor = {
    listsActions: true,
    name,
    async bars(symbol, from, to) {
      await note(`${symbol} ${from}`);
      const within = <T extends { date: string }>(rows: T[]) => rows.filter(({ date }) => date >= from && date <= to);
      const { bars, splits, dividends } = data;
      const found = { ...data, bars: within(bars), splits: within(splits), dividends: within(dividends) };
      return symbol === 'NOPE' ? null : found;
    },
    news: ({ symbol }) => note(`${symbol} news`).then(() => state.stories),
    ...more,
  };
  return Object.assign(state, { vendor });
}

async function rig(...stubs: ReturnType<typeof stub>[]) {
  const clock = { ms: at('06-10 17:00') };
  const http = { documents: (await testPorts()).store.documents, nowMs: () => clock.ms } as HttpContext;
  /** Each is like another worker's: only the store is shared. */
  function open(data = {}, host = 'vendor') {
    const feeds = stubs.map(({ vendor }) =>
      feedOf(vendor, { source: 'yahoo', baseUrl: `https://${host}.invalid/${vendor.name}` }, US, http),
    );
    return liveSource(feeds, configSchema.parse({ data }).data, US, http.nowMs);
  }
  async function history(date?: string, source = open()) {
    const found = (await source.histories(['A'], date === undefined ? undefined : { from: date, to: date })).get('A');
    if (found === undefined || 'error' in found) throw new Error(found?.error);
    return found;
  }
  return { clock, open, history };
}

test('a repeat asks nothing, a later day only for the tail, and an earlier day or another address for all', async () => {
  const one = stub('one');
  const { clock, open, history } = await rig(one);
  for (const _ of [1, 2]) await open().histories(['A', 'NOPE']);
  expect(one.asked.splice(0)).toEqual(['A 2024-01-27', 'NOPE 2024-01-27']);

  clock.ms = at('06-12 17:00');
  const { series } = await history();
  expect(one.asked.splice(0)).toEqual(['A 2025-06-04']);
  expect(series.day).toHaveLength(US.calendar.between('2024-01-27', '2025-06-12').length);

  for (const _ of [1, 2]) expect(barAt((await history('2024-06-03')).series, 0)?.date).toBe('2023-01-20');
  await history(undefined, open({}, 'other'));
  expect(one.asked).toEqual(['A 2023-01-20', 'A 2024-01-29']);
});

test("today's bar counts only half an hour after the close, and its unfinished form is not kept", async () => {
  const one = stub('one');
  const { clock, open, history } = await rig(one);
  clock.ms = at('06-10 16:29');
  expect((await open().catalog()).latest).toBe('2025-06-09');
  expect(barAt((await history()).series, -1)?.date).toBe('2025-06-09');
  one.data.bars = one.data.bars.map((bar) => (bar.date === '2025-06-10' ? { ...bar, close: 104 } : bar));
  clock.ms = at('06-10 16:30');
  expect(barAt((await history()).series, -1)).toMatchObject({ date: '2025-06-10', close: 104 });
});

test('a vendor that was late with the last bar is asked again after a while', async () => {
  const one = stub('one');
  const { clock, history } = await rig(one);
  one.data.bars = quietBars(100, 'us', '2022-01-03', '2025-06-09');
  await history();
  one.data.bars = quietBars();
  expect(barAt((await history()).series, -1)?.date).toBe('2025-06-09');
  clock.ms = at('06-10 17:15');
  expect(barAt((await history()).series, -1)?.date).toBe('2025-06-10');
});

test.each([
  ['a split', { splits: [{ date: '2025-06-11', from: 100, to: 101 }] }],
  ['a dividend', { dividends: [{ date: '2025-06-11', amount: 1 }] }],
  ['an overlap that differs', { bars: quietBars(50) }],
])('%s has the whole history fetched again, once', async (_name, change) => {
  const one = stub('one');
  const { clock, history } = await rig(one);
  await history();
  Object.assign(one.data, change);
  for (const day of ['11', '12']) {
    clock.ms = at(`06-${day} 17:00`);
    await history();
  }
  expect(one.asked).toEqual(['A 2024-01-27', 'A 2025-06-04', 'A 2024-01-27', 'A 2025-06-05']);
});

test("prices are as they were quoted, also before this morning's split", async () => {
  const one = stub('one');
  const { clock, history } = await rig(one);
  one.data.splits = [
    { date: '2025-03-03', from: 1, to: 4 },
    { date: '2025-06-11', from: 1, to: 2 },
  ];
  clock.ms = at('06-11 11:00');
  const { series } = await history('2025-02-28');
  expect(barOn(series, '2025-02-28')).toMatchObject({ open: 800, volume: 250_000 });
  expect(barAt(series, -1)).toMatchObject({ date: '2025-06-10', open: 200 });
});

test('with the first vendor down, bars come whole from the next; with both down, from the cache', async () => {
  const [one, two] = [stub('one'), stub('two')];
  two.data.bars = quietBars(70);
  const { clock, history, open } = await rig(one, two);
  expect(await history()).toMatchObject({ origin: 'one', notes: [] });
  expect(two.asked).toEqual([]);

  [one.down, clock.ms] = [true, at('06-11 17:00')];
  const fallback = await history();
  expect(fallback).toMatchObject({ origin: 'two', notes: ['bars from two, since one failed'] });
  expect(new Set(fallback.series.open)).toEqual(new Set([70]));

  [two.down, clock.ms] = [true, at('06-12 17:00')];
  expect((await history()).notes).toContainEqual(expect.stringMatching(/cached bars .* to 2025-06-11; two failed/));
  await expect(open().has('A')).rejects.toThrow(/one is down.*--data/);
  expect(await open().has('A', { from: '2025-06-10', to: '2025-06-10' })).toBe(true);
});

test('requests are bounded; a vendor that is down is given a rest, and one bad symbol is no outage', async () => {
  const one = stub('one');
  const { clock, open } = await rig(one);
  const [source, symbols] = [open(), Array.from({ length: 30 }, (_, index) => `S${index}`)];
  const lost = async () => [...(await source.histories(['BAD', ...symbols]))].filter(([, found]) => 'error' in found);
  one.down = true;
  expect(await lost()).toHaveLength(31);
  expect(one.asked.length).toBeLessThanOrEqual(6);
  [one.down, clock.ms] = [false, at('06-10 17:02')];
  expect((await lost()).map(([symbol]) => symbol)).toEqual(['BAD']);
  expect(one.mostOpen).toBe(4);
});

test('news is merged with its origins, and a vendor that is down gives one warning', async () => {
  const [one, two, three] = [stub('one'), stub('two'), stub('three')];
  one.stories = [{ text: 'Later', publisher: 'Wire', publishedMs: at('06-10 16:30') }];
  two.stories = [{ text: 'Earlier', publisher: null, publishedMs: at('06-10 09:00') }];
  three.down = true;
  const { clock, open } = await rig(one, two, three);
  const { headlines, warnings } = await open().news(['A', 'B'], at('06-09 00:00'), clock.ms);
  expect(headlines.map(({ symbol, origin }) => `${symbol} ${origin}`)).toEqual(['A two', 'B two', 'A one', 'B one']);
  expect(warnings).toEqual(['three gave no new headlines for 2 symbols. three is down.']);
});

test('undated news is known from its first sighting, and a past date asks only vendors with a history', async () => {
  const [feed, archive] = [stub('feed'), stub('archive', { keepsNews: true })];
  feed.stories = [{ text: 'Undated', publisher: null, publishedMs: null }];
  const { clock, open } = await rig(feed, archive);
  const until = (toMs: number) => open().news(['A'], at('06-01 00:00'), toMs);
  expect((await until(clock.ms - 1)).headlines).toEqual([]);
  clock.ms = at('06-11 17:00');
  expect((await until(clock.ms)).headlines).toMatchObject([{ publishedMs: at('06-10 17:00') }]);

  clock.ms = at('06-20 17:00');
  const past = await until(at('06-12 16:00'));
  expect(past).toMatchObject({
    headlines: [{ text: 'Undated' }],
    warnings: [expect.stringMatching(/^feed has no hist/)],
  });
  expect([feed.asked.length, archive.asked.length]).toEqual([2, 3]);
});

test('the most traded names join the universe only on the latest day', async () => {
  const mostActive = async () => [{ symbol: 'HOT', name: 'Hot', sector: null }];
  const source = (await rig(stub('one'), stub('two', { mostActive }))).open({ universe: ['AAPL'], mostActive: 5 });
  const apple = { symbol: 'AAPL', sector: 'Technology' };
  expect(await source.catalog('2025-06-10')).toMatchObject({ universe: [apple, { symbol: 'HOT' }], warnings: [] });
  expect(await source.catalog('2025-06-09')).toMatchObject({ universe: [apple], warnings: [expect.any(String)] });
});

test.each(['us', 'krx'] as const)('the built-in %s universe has distinct, valid symbols', (market) => {
  const symbols = defaultUniverse(market).map(({ symbol }) => symbol);
  expect([...new Set(symbols.map((symbol) => toSymbol(symbol, market)))]).toEqual(symbols);
});

test('a last bar that the vendor revises in the evening is replaced, and is taken for no split', async () => {
  const one = stub('one');
  const { clock, history } = await rig(one);
  const early = barOn((await history()).series, '2025-06-10');
  one.data.bars = one.data.bars.map((bar) => (bar.date === '2025-06-10' ? { ...bar, close: 103, volume: 7 } : bar));
  clock.ms = at('06-11 17:00');
  const { series, splits } = await history();
  expect([barOn(series, '2025-06-10'), splits]).toEqual([{ ...early, close: 103, volume: 7 }, []]);
  expect(barOn(series, '2025-06-09')?.open).toBe(100);
});
