import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { type Bar, barAt, barOn, seriesOf } from '../../src/domain/data/series.js';
import { splitsOn } from '../../src/domain/data/splits.js';
import type { PriceHistory, Split } from '../../src/domain/data/types.js';
import { AS_OF, edit, flagsOf, freeze, historyOf, splitAt, steadyBars } from './bars.js';

const DAY = '2025-05-06';
const bars = steadyBars();
const good = historyOf(bars);
const stale = historyOf(bars.slice(0, -1));
const NULLS = { open: Number.NaN, high: Number.NaN, low: Number.NaN, close: Number.NaN, volume: Number.NaN };
const HALT = { open: 0, high: 0, low: 0, volume: 0 };
const FLAT = { open: 101, high: 101, low: 101, volume: 0 };

function check(rows: Bar[], splits: Split[] = [], more: Partial<PriceHistory> = {}) {
  const result = freeze({ ACME: { ...historyOf(rows, splits), ...more }, GOOD: good });
  const listing = result.snapshot.listings.get('ACME');
  if (!listing) throw new Error('ACME is not listed');
  return { ...listing, flags: flagsOf(result, 'ACME'), errors: result.errors };
}

describe('bars', () => {
  test('a clean symbol keeps its last 320 bars', () => {
    const history = historyOf(steadyBars(400));
    const result = freeze({ ACME: history });
    expect(result.snapshot.listings.get('ACME')?.series).toEqual(seriesOf(steadyBars(320)));
    expect([flagsOf(result, 'ACME'), result.excluded, result.errors]).toEqual([[], [], []]);
  });

  test('a stale or short history is excluded', () => {
    expect(check(bars.slice(0, -1)).excluded).toBe('No bar for 2025-05-15; the latest is 2025-05-14.');
    expect(check([]).excluded).toBe('No usable bar up to 2025-05-15.');
    expect(check(steadyBars(59)).excluded).toContain('Only 59 bars');
    expect(check(steadyBars(60)).excluded).toBeNull();
  });

  test('a few gaps or old ones are flagged, and many recent ones exclude', () => {
    expect(check(bars.toSpliced(-6, 5))).toMatchObject({
      excluded: null,
      flags: ['5 trading days missing, latest 2025-05-14'],
    });
    expect(check(bars.toSpliced(10, 20))).toMatchObject({
      excluded: null,
      flags: [expect.stringContaining('20 trading')],
    });
    expect(check(bars.toSpliced(-7, 6)).excluded).toContain('6 of the last 30 trading days');
  });

  test('a bar on a closed day is dropped', () => {
    expect(check([...bars, ...bars.slice(-1).map((bar) => ({ ...bar, date: '2025-04-18' }))])).toMatchObject({
      series: good.series,
      flags: ['1 bar on a closed day dropped, latest 2025-04-18'],
    });
  });

  test('bars from before the calendar count as history', () => {
    const early = bars.map((bar, index) => ({
      ...bar,
      date: new Date(Date.UTC(1999, 0, 1 + index)).toISOString().slice(0, 10),
    }));
    const history = historyOf(edit([...early, ...bars.slice(-1)], AS_OF, { date: '2000-01-03' }));
    expect(freeze({ ACME: history }, { asOf: '2000-01-03' }).excluded).toEqual([]);
  });

  test('equal repeats are flagged and cost no history; conflicting ones exclude', () => {
    const long = steadyBars(320);
    expect(check([...long, ...long])).toMatchObject({
      series: seriesOf(long),
      excluded: null,
      flags: ['320 dates repeated with equal rows, latest 2025-05-15'],
    });
    expect(check([...long, ...long.slice(0, 1).map((bar) => ({ ...bar, close: 99 }))]).excluded).toContain('disagree');
  });

  test.each([NULLS, { close: 0 }, { low: -1 }, { high: Number.POSITIVE_INFINITY }, { volume: -5 }, { volume: 0 }])(
    'a row with %o is dropped, and excludes only that symbol when it is the last',
    (cells) => {
      const middle = check(edit(bars, DAY, cells));
      expect(middle).toMatchObject({ excluded: null, series: seriesOf(bars.filter(({ date }) => date !== DAY)) });
      expect(middle.flags).toEqual([`1 bar with an empty, zero or negative cell dropped, latest ${DAY}`]);
      expect(check(edit(bars, AS_OF, cells))).toMatchObject({
        excluded: expect.stringContaining('Correct that row'),
        errors: [],
      });
    },
  );

  test('a rounding excess widens the range, and a gross one drops the row', () => {
    const rounded = check(edit(bars, DAY, { open: 102.1 }));
    expect(barOn(rounded.series, DAY)).toMatchObject({ open: 102.1, high: 102.1, low: 98 });
    expect(rounded.flags).toEqual([expect.stringContaining('widened')]);
    const gross = check(edit(bars, DAY, { high: 98, low: 102 }));
    expect(barOn(gross.series, DAY)).toBeUndefined();
    expect(gross.flags).toEqual([expect.stringContaining('far outside')]);
  });

  test.each([HALT, FLAT])('a halt written as %o is a flat bar, and excludes while it lasts', (cells) => {
    expect(check(edit(bars, DAY, cells))).toMatchObject({ excluded: null, flags: [`1 day halted, latest ${DAY}`] });
    const halted = check(edit(bars, AS_OF, cells));
    expect(halted.excluded).toBe('Trading is halted on 2025-05-15.');
    expect(barAt(halted.series, -1)).toEqual({ date: AS_OF, close: 101, ...FLAT });
  });

  test('a large move is flagged from its day until it is the first bar kept, in whatever order days are asked', () => {
    const long = steadyBars(400);
    const dateAt = (index: number) => long[index]?.date ?? '';
    const history = historyOf(splitAt(long, dateAt(70), 1.4));
    const flagsAt = (index: number) => flagsOf(freeze({ ACME: history }, { asOf: dateAt(index) }), 'ACME');
    const flag = [`1 move of 25% or more, latest ${dateAt(70)}`];
    expect([69, 70, 71, 71, 69, 388, 389, 388].map(flagsAt)).toEqual([[], flag, flag, flag, [], flag, [], flag]);
  });

  test('a large move is flagged and kept', () => {
    expect(check(splitAt(bars, DAY, 1.5))).toMatchObject({
      excluded: null,
      flags: [`1 move of 25% or more, latest ${DAY}`],
    });
  });
});

describe('splits', () => {
  const twoForOne = [{ date: DAY, from: 1, to: 2 }];

  test.each([
    [1, 2],
    [8, 1],
  ])('unadjusted prices go on the new basis after a %i-to-%i split', (from, to) => {
    const [raw, splits] = [splitAt(bars, DAY, to / from), [{ date: DAY, from, to }]];
    expect(check(raw, splits)).toMatchObject({ series: good.series, excluded: null, splits });
    expect(['2025-05-05', DAY, '2025-05-07'].map((date) => splitsOn(historyOf(raw, splits), date))).toEqual([
      false,
      true,
      false,
    ]);
  });

  test('adjusted prices are left alone', () => {
    expect(check(bars, twoForOne)).toMatchObject({ series: good.series, flags: [] });
    expect(splitsOn(historyOf(bars, twoForOne), DAY)).toBe(false);
  });

  test('a split dated within a halt applies when trading resumes', () => {
    const halted = edit(bars, DAY, FLAT);
    const raw = splitAt(halted, '2025-05-07', 2);
    expect(check(raw, twoForOne)).toMatchObject({ series: seriesOf(halted), excluded: null });
    expect(splitsOn(historyOf(raw, twoForOne), '2025-05-07')).toBe(true);
  });

  test.each([
    [2, '2:1'],
    [0.1, '1:10'],
  ])('an undeclared jump by %d is a real move, and its flag names the row and the cure', (ratio, words) => {
    const raw = splitAt(bars, DAY, ratio);
    expect(check(raw)).toMatchObject({ series: seriesOf(raw), excluded: null });
    expect(check(raw).flags.at(-1)).toContain(`"bullpen declare ACME --on ${DAY} --split ${words}"`);
    expect(splitsOn(historyOf(raw), DAY)).toBe(false);
  });

  test('a jump needs no advice if it is no whole multiple, the source lists splits, or it is declared real', () => {
    const halved = splitAt(bars, DAY, 2);
    for (const listing of [
      check(splitAt(bars, DAY, 2.5)),
      check(halved, [], { knowsSplits: true }),
      check(halved, [{ date: DAY, from: 1, to: 1 }]),
      check(halved, [], { dividends: [{ date: DAY, amount: 101 }] }),
    ]) {
      expect(listing).toMatchObject({ excluded: null, flags: [`1 move of 25% or more, latest ${DAY}`] });
      expect(listing.series.day).toEqual(good.series.day);
    }
  });

  test('a split on the day of a real fall is applied, and the fall remains', () => {
    expect(check(splitAt(bars, DAY, 3), twoForOne).series).toEqual(seriesOf(splitAt(bars, DAY, 1.5)));
  });

  test.each(['2025-05-03', '2025-05-05', '2025-05-07'])('a split that is also listed on %s is applied once', (date) => {
    const splits = [date, '2025-05-05'].sort().map((day) => ({ date: day, from: 1, to: 2 }));
    expect(check(splitAt(bars, '2025-05-05', 2), splits).series).toEqual(good.series);
  });
});

describe('one implausible price', () => {
  const flags = [`1 implausible price that the next one undid left out, latest ${DAY}`];
  const without = seriesOf(bars.filter(({ date }) => date !== DAY));

  test.each([
    { high: 10_100, close: 10_100 },
    { low: 1.01, close: 1.01 },
    { open: 50, high: 51, low: 49, close: 50.5 },
  ])('a row with %o stands on its day, and is dropped once the next open undoes it', (cells) => {
    const rows = edit(bars, DAY, cells);
    const thatDay = freeze({ ACME: historyOf(rows) }, { asOf: DAY });
    expect([thatDay.excluded, flagsOf(thatDay, 'ACME')[0]]).toEqual([[], `1 move of 25% or more, latest ${DAY}`]);
    expect(check(rows)).toMatchObject({ series: without, excluded: null, flags });
    const split = [{ date: '2025-05-07', from: 1, to: 4 }];
    expect(check(splitAt(rows, '2025-05-07', 4), split).series).toEqual(without);
  });

  test.each([{ high: 10_200 }, { low: 0.98 }, { open: 1, low: 1 }])('%o is mended by its own close', (cells) => {
    const listing = check(edit(bars, DAY, cells));
    expect(listing.flags).toEqual(flags);
    expect([Math.min(...listing.series.low), Math.max(...listing.series.high)]).toEqual([98, 102]);
  });

  test('a move that is declared real stays, whatever follows', () => {
    const rows = edit(bars, DAY, { low: 40, close: 40 });
    expect(check(rows, [{ date: DAY, from: 1, to: 1 }]).series).toEqual(seriesOf(rows));
  });
});

describe('dividends', () => {
  const paying = splitAt(bars, DAY, 1.1);
  const dividends = [{ date: DAY, amount: 10.1 }];
  const flat = bars.map(() => expect.closeTo(101, 9));

  test('the fall on an ex-date is no loss, the last bar stays as quoted, and the source is unchanged', () => {
    const history = { ...historyOf(paying), dividends };
    const series = freeze({ ACME: history }).snapshot.listings.get('ACME').series;
    expect([...series.close]).toEqual(flat);
    expect([barAt(series, -1), history.series]).toEqual([bars.at(-1), seriesOf(paying)]);
  });

  test('a dividend before a split is for the old shares', () => {
    const split = [{ date: '2025-05-09', from: 1, to: 2 }];
    const { series } = check(splitAt(paying, '2025-05-09', 2), split, { dividends: [{ date: DAY, amount: 20.2 }] });
    expect([...series.close]).toEqual(flat);
  });

  test('a fund is known by its source', () => {
    expect([check(bars, [], { type: 'etf' }).type, check(bars).type]).toEqual(['etf', undefined]);
  });
});

describe('roles and errors', () => {
  const codes = (...input: Parameters<typeof freeze>) => freeze(...input).errors.map(({ code }) => code);

  test('an index needs no volume, and the volatility index may double', () => {
    const index = bars.map((bar) => ({ ...bar, volume: Number.NaN }));
    const result = freeze(
      { SPY: historyOf(edit(index, AS_OF, FLAT)), VIX: historyOf(splitAt(index, DAY, 0.5)) },
      { catalog: { benchmark: 'SPY', volatilityIndex: 'VIX' } },
    );
    expect(result).toMatchObject({ flags: [], errors: [], snapshot: { benchmark: 'SPY', volatilityIndex: 'VIX' } });
  });

  test('a held benchmark is a stock and still the benchmark', () => {
    const { snapshot } = freeze({ SPY: good }, { catalog: { benchmark: 'SPY' }, stocks: ['SPY'] });
    expect([snapshot.benchmark, snapshot.listings.get('SPY')?.role]).toEqual(['SPY', 'stock']);
  });

  test('an unusable volatility index or sector fund is left out without an error', () => {
    const sectorFunds = [
      { symbol: 'XLK', sector: 'Technology' },
      { symbol: 'XLE', sector: 'Energy' },
    ];
    expect(freeze({ VIX: stale, XLK: good }, { catalog: { volatilityIndex: 'VIX', sectorFunds } })).toMatchObject({
      errors: [],
      snapshot: { volatilityIndex: null, sectorFunds: sectorFunds.slice(0, 1) },
    });
  });

  test('an unusable benchmark ends the run, and an absent one is flagged', () => {
    expect(codes({ SPY: stale, ACME: good }, { catalog: { benchmark: 'SPY' } })).toEqual(['bad_benchmark']);
    expect(freeze({ ACME: good })).toMatchObject({ errors: [], flags: [{ symbol: 'SPY' }] });
  });

  test('more than the allowed share of the judged symbols, or all of them, ends the run', () => {
    expect(codes({ A: stale, B: good })).toEqual([]);
    expect(codes({ A: stale, B: stale, C: good })).toEqual(['too_many_excluded']);
    expect(codes({ A: stale, B: stale, C: good }, { judged: ['C'] })).toEqual([]);
    expect(codes({ A: stale }, { maxExcluded: 1 })).toEqual(['too_many_excluded']);
  });

  test("a source's error is the reason, under the symbol as written", () => {
    expect(freeze({ '005930': { error: 'No file.' } }, { market: 'krx' }).excluded).toEqual([
      { symbol: '005930', reason: 'No file.' },
    ]);
  });

  test('a closed or uncovered date is refused', () => {
    expect(() => freeze({ A: good }, { asOf: '2025-05-17' })).toThrow('closed on 2025-05-17');
    expect(() => freeze({ A: good }, { asOf: '1999-01-04' })).toThrow('calendar covers');
  });
});

describe('with any damage', () => {
  const long = steadyBars(360);
  const anyDate = fc.constantFrom(...long.slice(-60).map(({ date }) => date));
  const cells = fc.constantFrom<Partial<Bar>>(
    NULLS,
    HALT,
    FLAT,
    { low: -1 },
    { open: 102.1 },
    { close: 500 },
    { high: 500, close: 500 },
  );
  const damage = fc.oneof(
    fc.tuple(anyDate, cells).map(
      ([date, change]) =>
        (rows: Bar[]) =>
          edit(rows, date, change),
    ),
    anyDate.map((day) => (rows: Bar[]) => rows.filter(({ date }) => date !== day)),
    anyDate.map((day) => (rows: Bar[]) => [...rows, ...rows.filter(({ date }) => date === day)]),
    anyDate.map((date) => (rows: Bar[]) => splitAt(rows, date, 2)),
  );
  const anyBars = fc.array(damage, { maxLength: 6 }).map((steps) => steps.reduce((rows, step) => step(rows), long));
  const anySplits = fc.array(anyDate.map((date) => ({ date, from: 1, to: 2 })));

  test('changing or deleting later rows, splits and dividends changes nothing', () => {
    fc.assert(
      fc.property(anyBars, anyBars, anySplits, anyDate, (rows, other, splits, asOf) => {
        const known = ({ date }: { date: string }) => date <= asOf;
        const dividends = long.filter((_bar, index) => index % 9 === 0).map(({ date }) => ({ date, amount: 1 }));
        const cut = { ...historyOf(rows.filter(known), splits.filter(known)), dividends: dividends.filter(known) };
        const changed = historyOf([...rows.filter(known), ...other.filter((bar) => !known(bar))], splits);
        expect(freeze({ A: { ...changed, dividends } }, { asOf })).toEqual(freeze({ A: cut }, { asOf }));
        expect(splitsOn(changed, asOf)).toBe(splitsOn(cut, asOf));
      }),
    );
  });

  test('a listing has one bar a date, with positive prices inside their range', () => {
    fc.assert(
      fc.property(anyBars, anySplits, (rows, splits) => {
        const { series } = check(rows, splits);
        const kept = Array.from(series.day).flatMap((_, index) => barAt(series, index) ?? []);
        const isSound = ({ open, high, low, close, volume }: Bar) =>
          low > 0 && low <= Math.min(open, close) && high >= Math.max(open, close) && volume >= 0;
        expect(kept.filter((bar) => !isSound(bar))).toEqual([]);
        expect(new Set(series.day).size).toBe(kept.length);
        expect(kept.length).toBeLessThanOrEqual(320);
      }),
    );
  });
});
