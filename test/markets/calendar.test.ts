import fc from 'fast-check';
import { DateTime } from 'luxon';
import { describe, expect, test } from 'vitest';
import { InputError } from '../../src/domain/errors.js';
import { marketOf } from '../../src/domain/markets/index.js';
import { hasSharedData, sharedRows } from '../support/shared.js';

const calendars = {
  us: marketOf({ market: 'us', closures: [] }).calendar,
  krx: marketOf({ market: 'krx', closures: [] }).calendar,
};
const { us, krx } = calendars;

test('next, previous and between skip weekends and holidays', () => {
  expect(us.next('2025-07-03')).toBe('2025-07-07');
  expect(us.previous('2025-07-06')).toBe('2025-07-03');
  expect(krx.between('2025-10-02', '2025-10-12')).toEqual(['2025-10-02', '2025-10-10']);
  expect(us.between('2025-07-08', '2025-07-01')).toEqual([]);
});

test('a date before 2000 is refused, and the first day still has a previous close', () => {
  expect([us.covers('1999-12-31'), us.covers('2000-01-01'), us.covers('2025-02-30')]).toEqual([false, true, false]);
  for (const ask of [() => us.isOpen('1999-12-30'), () => krx.closeMs('1999-06-01')]) {
    expect(ask).toThrow(InputError);
    expect(ask).toThrow('covers dates from 2000-01-01');
  }
  expect(us.between('1990-01-01', '2000-01-04')).toEqual(['2000-01-03', '2000-01-04']);
  expect(us.timestamp(us.closeMs(us.previous('2000-01-03')))).toContain('1999-12-31');
});

test.each([
  [2001, '01-01 01-15 02-19 04-13 05-28 07-04 09-03 09-11 09-12 09-13 09-14 11-22 12-25', '07-03 11-23 12-24'],
  [2002, '01-01 01-21 02-18 03-29 05-27 07-04 09-02 11-28 12-25', '07-05 11-29 12-24'],
  [2027, '01-01 01-18 02-15 03-26 05-31 06-18 07-05 09-06 11-25 12-24', '11-26'],
  [2028, '01-17 02-21 04-14 05-29 06-19 07-04 09-04 11-23 12-25', '07-03 11-24'],
])('the US holidays and half days of %i follow the rules', (year, closed, half) => {
  const open = us.between(`${year}-01-01`, `${year}-12-31`);
  const weekdays = Array.from({ length: 366 }, (_, days) => DateTime.utc(year).plus({ days }))
    .filter((day) => day.year === year && day.weekday < 6)
    .map((day) => day.toISODate());
  const spelt = (dates) => dates.map((date) => date.slice(5)).join(' ');
  expect(spelt(weekdays.filter((date) => !open.includes(date)))).toBe(closed);
  expect(spelt(open.filter((date) => us.timestamp(us.closeMs(date)).includes('T13')))).toBe(half);
});

test.each(['2008-03-21', '2038-04-23', '2049-04-16', '2076-04-17', '2100-03-26'])('%s is Good Friday', (date) => {
  expect(us.isOpen(date)).toBe(false);
});

test("outside its table, Korea's calendar knows the fixed holidays and says that it may lack others", () => {
  expect(['2014-12-31', '2015-01-01', '2028-12-31', '2029-01-01'].map(krx.isCertain)).toEqual([
    false,
    true,
    true,
    false,
  ]);
  expect([krx.previous('2015-01-02'), krx.next('2028-01-25'), krx.next('2028-12-28'), krx.next('2029-02-28')]).toEqual([
    '2014-12-30',
    '2028-01-31',
    '2029-01-02',
    '2029-03-02',
  ]);
});

test('a closed day has no hours', () => {
  expect(() => us.openMs('2025-12-25')).toThrow('closed on 2025-12-25');
});

test("a user's closure shuts that day in their calendar alone", () => {
  const market = marketOf({ market: 'us', closures: ['2025-05-15'] });
  expect(market.calendar.next('2025-05-14')).toBe('2025-05-16');
  expect(us.isOpen('2025-05-15')).toBe(true);
  expect(marketOf({ market: 'us', closures: ['2025-05-15'] })).toBe(market);
});

test.each([
  ['us', '2025-03-07', '09:30:00.000-05:00', '16:00:00.000-05:00'],
  ['us', '2025-03-10', '09:30:00.000-04:00', '16:00:00.000-04:00'],
  ['us', '2025-11-28', '09:30:00.000-05:00', '13:00:00.000-05:00'],
  ['krx', '2016-07-29', '09:00:00.000+09:00', '15:00:00.000+09:00'],
  ['krx', '2016-08-01', '09:00:00.000+09:00', '15:30:00.000+09:00'],
  ['krx', '2025-01-02', '10:00:00.000+09:00', '15:30:00.000+09:00'],
  ['krx', '2025-11-13', '10:00:00.000+09:00', '16:30:00.000+09:00'],
] as const)('%s trades on %s from %s to %s', (id, date, open, close) => {
  const calendar = calendars[id];
  expect(calendar.timestamp(calendar.openMs(date))).toBe(`${date}T${open}`);
  expect(calendar.timestamp(calendar.closeMs(date))).toBe(`${date}T${close}`);
});

test('the local date holds until the end of its day, covered or not', () => {
  fc.assert(
    fc.property(fc.constantFrom(us, krx), fc.integer({ min: 0, max: 2.5e12 }), (calendar, ms) => {
      const date = calendar.dateAt(ms);
      const end = calendar.endOfDayMs(date);
      const zone = calendar === us ? 'America/New_York' : 'Asia/Seoul';
      expect(calendar.timestamp(ms)).toBe(DateTime.fromMillis(ms, { zone }).toISO());
      expect(calendar.timestamp(ms).slice(0, 10)).toBe(date);
      expect(calendar.dateAt(end - 1)).toBe(date);
      expect(calendar.timestamp(end)).toContain(`${calendar.dateAt(end)}T00:00:00.000`);
    }),
  );
});

describe.skipIf(!hasSharedData)('against real data', () => {
  test.each([
    ['us', 'us/bars/SPY.csv'],
    ['us', 'us_funds/bars/SPY.csv'],
    ['krx', 'krx/bars/KOSPI.csv'],
  ] as const)('the %s trading days are the dates of %s', (id, file) => {
    const dates = sharedRows(file).map(([date = '']) => date);
    expect(calendars[id].between(dates[0] ?? '', dates.at(-1) ?? '')).toEqual(dates);
  });

  test.each([
    { id: 'us', file: 'XNYS', closed: '', late: '' },
    {
      id: 'krx',
      file: 'XKRX',
      closed: '2025-06-03 2026-05-25 2026-06-03 2026-07-17 2027-05-03 2027-07-19 2027-12-27',
      late: '2021-11-18 2022-11-17 2023-11-16 2024-11-14 2025-11-13 2026-11-19',
    },
  ] as const)('$id days and hours equal the reference but for its known omissions', ({ id, file, closed, late }) => {
    const calendar = calendars[id];
    const expected = sharedRows(`reference/calendar_${file}.csv`)
      .filter(([date = '']) => !closed.includes(date))
      .map(([date = '', , , open = '', close = '']) => {
        const delay = late.includes(date) ? 3_600_000 : 0;
        return [date, Date.parse(open) + delay, Date.parse(close) + delay];
      });
    const days = calendar.between('2015-01-01', '2027-12-31');
    expect(days.map((date) => [date, calendar.openMs(date), calendar.closeMs(date)])).toEqual(expected);
  });
});
