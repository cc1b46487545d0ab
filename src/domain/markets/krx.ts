import type { Instrument } from '../data/types.js';
import { dayOf, type IsoDate } from '../dates.js';
import { Decimal, least } from '../money.js';
import {
  commissionOn,
  type Dated,
  inForce,
  roundToTick,
  type Schedule,
  type Ticks,
  tickAt,
  ticksOf,
  weekdayOf,
} from './calendar.js';
import type { Market } from './types.js';

/** These follow the lunar calendar, elections and decrees, so no rule yields them. 2027 and 2028 are unconfirmed. */
const HOLIDAYS: Record<number, string> = {
  2015: '01-01 02-18 02-19 02-20 05-01 05-05 05-25 08-14 09-28 09-29 10-09 12-25 12-31',
  2016: '01-01 02-08 02-09 02-10 03-01 04-13 05-05 05-06 06-06 08-15 09-14 09-15 09-16 10-03 12-30',
  2017: '01-27 01-30 03-01 05-01 05-03 05-05 05-09 06-06 08-15 10-02 10-03 10-04 10-05 10-06 10-09 12-25 12-29',
  2018: '01-01 02-15 02-16 03-01 05-01 05-07 05-22 06-06 06-13 08-15 09-24 09-25 09-26 10-03 10-09 12-25 12-31',
  2019: '01-01 02-04 02-05 02-06 03-01 05-01 05-06 06-06 08-15 09-12 09-13 10-03 10-09 12-25 12-31',
  2020: '01-01 01-24 01-27 04-15 04-30 05-01 05-05 08-17 09-30 10-01 10-02 10-09 12-25 12-31',
  2021: '01-01 02-11 02-12 03-01 05-05 05-19 08-16 09-20 09-21 09-22 10-04 10-11 12-31',
  2022: '01-31 02-01 02-02 03-01 03-09 05-05 06-01 06-06 08-15 09-09 09-12 10-03 10-10 12-30',
  2023: '01-23 01-24 03-01 05-01 05-05 05-29 06-06 08-15 09-28 09-29 10-02 10-03 10-09 12-25 12-29',
  2024: '01-01 02-09 02-12 03-01 04-10 05-01 05-06 05-15 06-06 08-15 09-16 09-17 09-18 10-01 10-03 10-09 12-25 12-31',
  2025: '01-01 01-27 01-28 01-29 01-30 03-03 05-01 05-05 05-06 06-03 06-06 08-15 10-03 10-06 10-07 10-08 10-09 12-25 12-31',
  2026: '01-01 02-16 02-17 02-18 03-02 05-01 05-05 05-25 06-03 07-17 08-17 09-24 09-25 10-05 10-09 12-25 12-31',
  2027: '01-01 02-08 02-09 03-01 05-03 05-05 05-13 07-19 08-16 09-14 09-15 09-16 10-04 10-11 12-27 12-31',
  2028: '01-26 01-27 01-28 03-01 04-12 05-01 05-02 05-05 06-06 07-17 08-15 10-02 10-03 10-04 10-05 10-09 12-25 12-29',
};

/** What can be said of a year outside the table: its holidays on fixed dates, and that its last weekday is closed. */
function fixedHolidays(year: number): string[] {
  const lastWeekday = ['12-31', '12-30', '12-29'].filter((date) => weekdayOf(dayOf(`${year}-${date}`)) % 6 !== 0);
  const hangulDay = year >= 2013 ? ['10-09'] : [];
  return [
    '01-01',
    '03-01',
    '05-01',
    '05-05',
    '06-06',
    '08-15',
    '10-03',
    '12-25',
    ...hangulDay,
    ...lastWeekday.slice(0, 1),
  ];
}

/** The session runs an hour late on the day of the college entrance exam. In 2017 the exam was put off a week. */
const EXAM_DAYS = new Set([
  '2015-11-12',
  '2016-11-17',
  '2017-11-16',
  '2017-11-23',
  '2018-11-15',
  '2019-11-14',
  '2020-12-03',
  '2021-11-18',
  '2022-11-17',
  '2023-11-16',
  '2024-11-14',
  '2025-11-13',
  '2026-11-19',
]);

const CLOSE: Dated<{ regular: string; examDay: string }> = {
  initial: { regular: '15:00', examDay: '16:00' },
  changes: [['2016-08-01', { regular: '15:30', examDay: '16:30' }]],
};

const OLD_STEPS: [from: number, tick: string][] = [
  [5_000, '10'],
  [10_000, '50'],
  [50_000, '100'],
  [100_000, '500'],
  [500_000, '1000'],
];

/** KOSPI's table, which KOSDAQ shares since 2023. The date of the first change is unconfirmed. */
const SHARE_TICKS: Dated<Ticks> = {
  initial: ticksOf('5', OLD_STEPS),
  changes: [
    ['2010-10-04', ticksOf('1', [[1_000, '5'], ...OLD_STEPS])],
    [
      '2023-01-25',
      ticksOf('1', [
        [2_000, '5'],
        [5_000, '10'],
        [20_000, '50'],
        [50_000, '100'],
        [200_000, '500'],
        [500_000, '1000'],
      ]),
    ],
  ],
};

/** The date of the change is unconfirmed. */
const FUND_TICKS: Dated<Ticks> = { initial: ticksOf('5', []), changes: [['2023-12-11', ticksOf('1', [[2_000, '5']])]] };

const ticksOn = (date: IsoDate, type: Instrument['type']): Ticks =>
  inForce(type === 'etf' ? FUND_TICKS : SHARE_TICKS, date);

const DAILY_LIMIT: Dated<string> = { initial: '0.15', changes: [['2015-06-15', '0.30']] };

/** By trade date. The law goes by settlement, two trading days later, so a new year's rate starts in December. */
const SELL_TAX: Dated<string> = {
  initial: '0.0030',
  changes: [
    ['2019-05-30', '0.0025'],
    ['2020-12-29', '0.0023'],
    ['2022-12-28', '0.0020'],
    ['2023-12-27', '0.0018'],
    ['2024-12-27', '0.0015'],
    ['2025-12-29', '0.0020'],
  ],
};

const downToWon = (amount: Decimal): Decimal => amount.round(0, Decimal.roundDown);

export const KRX_SCHEDULE: Schedule = {
  name: 'Korean market',
  timeZone: 'Asia/Seoul',
  holidays: (year) => HOLIDAYS[year]?.split(' ') ?? fixedHolidays(year),
  isComplete: (year) => year in HOLIDAYS,
  hours(date, isFirstOfYear): { open: string; close: string } {
    const { regular, examDay } = inForce(CLOSE, date);
    if (EXAM_DAYS.has(date)) return { open: '10:00', close: examDay };
    return { open: isFirstOfYear ? '10:00' : '09:00', close: regular };
  },
};

export const KRX_RULES: Omit<Market, 'calendar'> = {
  id: 'krx',
  currency: 'KRW',
  cashDecimals: 0,
  timeZone: KRX_SCHEDULE.timeZone,
  benchmark: 'KOSPI',
  defaults: { cash: 100_000_000, commissionBps: 1.5, minTradedValue: 1_000_000_000 },
  symbols: {
    pattern: /^[0-9][0-9A-Z]{5}$/,
    example: 'a six-character code such as 005930',
    // Only a common share's ISIN holds its code: preferred 005935 is KR7005931001.
    tidy: (text) => text.replace(/^KR7(\w{5}0)00\d$/, '$1').replace(/^A(?=\w{6}$)|\.K[SQ]$/, ''),
  },
  toTick: (price, date, direction, type) => roundToTick(ticksOn(date, type), price, direction),
  priceBand(previousClose, date, type): { lower: Decimal; upper: Decimal } {
    const ticks = ticksOn(date, type);
    const reach = previousClose.times(inForce(DAILY_LIMIT, date));
    const width = reach.minus(reach.mod(tickAt(ticks, previousClose)));
    const upper = roundToTick(ticks, previousClose.plus(width), 'down');
    // An adjusted close may lie off a tick; rounding inward keeps both ends within the limit.
    return { lower: least(roundToTick(ticks, previousClose.minus(width), 'up'), upper), upper };
  },
  charges({ side, quantity, price, date, type }, commissionBps): Decimal {
    const value = price.times(quantity);
    const commission = downToWon(commissionOn(value, commissionBps));
    if (side === 'buy' || type === 'etf') return commission;
    return commission.plus(downToWon(value.times(inForce(SELL_TAX, date))));
  },
};
