import { DAY_MS, dateOf, dayOf, type IsoDate } from '../dates.js';
import { Decimal, dec, least } from '../money.js';
import { commissionOn, type Dated, inForce, roundToTick, type Schedule, ticksOf, weekdayOf } from './calendar.js';
import type { Market } from './types.js';

const [SUNDAY, MONDAY, THURSDAY, SATURDAY] = [0, 1, 4, 6];

/** The attacks of September 11, Hurricane Sandy, and the days of mourning for four presidents. */
const ONE_OFF_CLOSURES: Record<number, string[]> = {
  2001: ['09-11', '09-12', '09-13', '09-14'],
  2004: ['06-11'],
  2007: ['01-02'],
  2012: ['10-29', '10-30'],
  2018: ['12-05'],
  2025: ['01-09'],
};

/** The days that the rule for half days gets wrong, each with whether it was one. */
const HALF_DAY_EXCEPTIONS: Record<IsoDate, boolean> = { '2002-07-03': false, '2002-07-05': true, '2003-12-26': true };

const dayIn = (year: number, month: number, date: number): number => Date.UTC(year, month - 1, date) / DAY_MS;

/** The first such weekday on or after `day`. */
const firstFrom = (weekday: number, day: number): number => day + ((weekday - weekdayOf(day) + 7) % 7);

/** A holiday on a Saturday is kept on the Friday, and one on a Sunday on the Monday. */
const observed = (day: number): number => day + Number(weekdayOf(day) === SUNDAY) - Number(weekdayOf(day) === SATURDAY);

const thanksgiving = (year: number): number => firstFrom(THURSDAY, dayIn(year, 11, 22));

/** The Sunday after the church's first full moon of spring, by the Gregorian rule. */
function easter(year: number): number {
  const [cycle, century] = [year % 19, Math.floor(year / 100)];
  const drift = century - Math.floor(century / 4) - Math.floor((8 * century + 13) / 25);
  const days = (19 * cycle + 15 + drift) % 30;
  const fullMoon = dayIn(year, 3, 21) + days - Number(days === 29 || (days === 28 && cycle > 10));
  return firstFrom(SUNDAY, fullMoon + 1);
}

function holidays(year: number): string[] {
  const newYear = dayIn(year, 1, 1);
  const days = [
    Math.max(observed(newYear), newYear), // The last day of the old year stays open.
    firstFrom(MONDAY, dayIn(year, 1, 15)), // Martin Luther King Day
    firstFrom(MONDAY, dayIn(year, 2, 15)), // Presidents' Day
    easter(year) - 2, // Good Friday
    firstFrom(MONDAY, dayIn(year, 5, 25)), // Memorial Day
    ...(year >= 2022 ? [observed(dayIn(year, 6, 19))] : []), // Juneteenth
    observed(dayIn(year, 7, 4)),
    firstFrom(MONDAY, dayIn(year, 9, 1)), // Labor Day
    thanksgiving(year),
    observed(dayIn(year, 12, 25)),
  ];
  return [...days.map((day) => dateOf(day).slice(5)), ...(ONE_OFF_CLOSURES[year] ?? [])];
}

/** This is asked only of trading days. July 3 and December 24 are holidays when they fall on a Friday. */
const isHalfDay = (date: IsoDate): boolean =>
  HALF_DAY_EXCEPTIONS[date] ??
  (date.endsWith('07-03') || date.endsWith('12-24') || dayOf(date) === thanksgiving(Number(date.slice(0, 4))) + 1);

const TICKS = ticksOf('0.0001', [[1, '0.01']]);

/** SEC Section 31 fee, in dollars per million sold. The rates before 2019-04-16 are unconfirmed. */
const SEC_FEE: Dated<string> = {
  initial: '33.30',
  changes: [
    ['2001-12-28', '15.00'],
    ['2002-04-01', '30.10'],
    ['2003-03-22', '25.20'],
    ['2003-04-01', '46.80'],
    ['2004-02-22', '39.00'],
    ['2004-04-01', '23.40'],
    ['2005-01-07', '32.90'],
    ['2005-04-01', '41.80'],
    ['2005-12-22', '30.70'],
    ['2007-03-17', '15.30'],
    ['2008-01-25', '11.00'],
    ['2008-04-01', '5.60'],
    ['2009-04-10', '25.70'],
    ['2010-01-15', '12.70'],
    ['2010-04-01', '16.90'],
    ['2011-01-21', '19.20'],
    ['2012-02-21', '18.00'],
    ['2012-04-01', '22.40'],
    ['2013-05-25', '17.40'],
    ['2014-03-18', '22.10'],
    ['2015-02-14', '18.40'],
    ['2016-02-16', '21.80'],
    ['2017-07-04', '23.10'],
    ['2018-05-22', '13.00'],
    ['2019-04-16', '20.70'],
    ['2020-02-18', '22.10'],
    ['2021-02-25', '5.10'],
    ['2022-05-14', '22.90'],
    ['2023-02-27', '8.00'],
    ['2024-05-22', '27.80'],
    ['2025-05-14', '0'],
    ['2026-04-04', '20.60'],
  ],
};

/** FINRA trading activity fee, in dollars. The figures before 2012-07-01 and for 2027 are unconfirmed. */
const ACTIVITY_FEE: Dated<{ perShare: string; cap: string }> = {
  initial: { perShare: '0', cap: '0' },
  changes: [
    ['2002-10-01', { perShare: '0.00005', cap: '5.00' }],
    ['2003-09-01', { perShare: '0.0001', cap: '10.00' }],
    ['2004-11-01', { perShare: '0.000075', cap: '3.75' }],
    ['2011-07-01', { perShare: '0.00009', cap: '4.50' }],
    ['2012-03-01', { perShare: '0.000095', cap: '4.75' }],
    ['2012-07-01', { perShare: '0.000119', cap: '5.95' }],
    ['2022-01-01', { perShare: '0.000130', cap: '6.49' }],
    ['2023-01-01', { perShare: '0.000145', cap: '7.27' }],
    ['2024-01-01', { perShare: '0.000166', cap: '8.30' }],
    ['2026-01-01', { perShare: '0.000195', cap: '9.79' }],
    ['2026-10-01', { perShare: '0', cap: '0' }],
    ['2027-01-01', { perShare: '0.000232', cap: '11.61' }],
  ],
};

const upToCent = (amount: Decimal): Decimal => amount.round(2, Decimal.roundUp);

export const US_SCHEDULE: Schedule = {
  name: 'US market',
  timeZone: 'America/New_York',
  holidays,
  isComplete: () => true,
  hours: (date) => ({ open: '09:30', close: isHalfDay(date) ? '13:00' : '16:00' }),
};

export const US_RULES: Omit<Market, 'calendar'> = {
  id: 'us',
  currency: 'USD',
  cashDecimals: 2,
  timeZone: US_SCHEDULE.timeZone,
  benchmark: 'SPY',
  defaults: { cash: 100_000, commissionBps: 0, minTradedValue: 5_000_000 },
  symbols: {
    pattern: /^[A-Z][A-Z0-9]{0,9}(-[A-Z0-9]{1,3})?$/,
    example: 'a ticker such as AAPL or BRK-B',
    tidy: (text) => text.replace(/\.US$/, '').replace(/[./]/, '-'),
  },
  toTick: (price, _date, direction) => roundToTick(TICKS, price, direction),
  priceBand: () => null,
  charges({ side, quantity, price, date }, commissionBps): Decimal {
    const value = price.times(quantity);
    const commission = upToCent(commissionOn(value, commissionBps));
    if (side === 'buy') return commission;
    const { perShare, cap } = inForce(ACTIVITY_FEE, date);
    const activityFee = least(dec(perShare).times(quantity), dec(cap));
    const secFee = value.times(inForce(SEC_FEE, date)).times('0.000001');
    return commission.plus(upToCent(secFee)).plus(upToCent(activityFee));
  },
};
