import { DAY_MS, HOUR_MS, MINUTE_MS } from '../../../domain/dates.js';

const LOCALES = ['en', 'de', 'fr', 'es', 'pt', 'it', 'pl'];
/** Ordinal endings, joining words, and the Korean, Japanese and Chinese marks for year, month and day. */
const FILLERS = 'st nd rd th er de del of at um r feira 년 월 일 年 月 日'.split(' ');
const SHORTEST = 3;

const plain = (word: string): string => word.toLowerCase().normalize('NFD').replace(/\p{M}/gu, '');

function namesOf(locale: string, part: 'month' | 'weekday', dates: number[]): string[][] {
  const formats = (['long', 'short'] as const).map(
    (length) => new Intl.DateTimeFormat(locale, { day: 'numeric', [part]: length, timeZone: 'UTC' }),
  );
  return dates.map((ms) =>
    formats.flatMap(
      (format) =>
        format
          .formatToParts(ms)
          .find(({ type }) => type === part)
          ?.value.match(/\p{L}+/u) ?? [],
    ),
  );
}

function collectWords(): Map<string, number> {
  const words = new Map<string, number>();
  const week = Array.from({ length: 7 }, (_, day) => Date.UTC(2024, 0, day + 1));
  const year = Array.from({ length: 12 }, (_, month) => Date.UTC(2024, month, 1));
  const weekdays = [...LOCALES, 'ko', 'ja', 'zh'].flatMap((locale) => namesOf(locale, 'weekday', week).flat());
  for (const word of [...weekdays, ...FILLERS]) words.set(plain(word), 0);
  for (const locale of LOCALES) {
    for (const [index, names] of namesOf(locale, 'month', year).entries()) {
      for (const name of names.map(plain)) {
        // French "juin" and "juillet" share their first three letters.
        for (let length = name.startsWith('jui') ? 4 : SHORTEST; length <= name.length; length++) {
          words.set(name.slice(0, length), index + 1);
        }
      }
    }
  }
  return words.set('mrz', 3);
}

let known: Map<string, number> | undefined;

/** The month that a word names, 0 for another word that belongs in a date, and undefined for any other. */
function monthOfWord(word: string): number | undefined {
  known ??= collectWords(); // On first use: most files have no word in their dates.
  return known.get(plain(word));
}

export type Order = 'ymd' | 'dmy' | 'mdy';

/** A date as a cell writes it. */
export interface Moment {
  /** Days since 1970. */
  day: number;
  /** Since midnight; null when the cell gives no time. */
  timeMs: number | null;
  /** Ahead of UTC; null when the cell names no zone. */
  offsetMs: number | null;
}

const ISO = /^\d{4}-\d\d-\d\d(?:T(?:[01]\d|2[0-3]):[0-5]\d:[0-5]\dZ)?$/;
const CLOCK =
  /(?:^|(?<=\d)T|[ ,_]+)(오전|오후)? ?([01]?\d|2[0-3]):([0-5]\d)(?::([0-5]\d(?:[.,]\d+)?))? ?([ap]\.?m\.?)? ?([a-z]{1,3})? ?([+-](?:0?\d|1[0-4])(?::?[0-5]\d)?)?$/i;
const COMPACT_CLOCK = /^((?:19|20)\d{6})[T ]?(\d\d)(\d\d)(\d\d)?(Z?)$/;
// CST is left out: it is Chicago or Shanghai.
const ZONE_HOURS: Record<string, number> = {
  Z: 0,
  UT: 0,
  UTC: 0,
  GMT: 0,
  KST: 9,
  JST: 9,
  EST: -5,
  EDT: -4,
  PST: -8,
  PDT: -7,
};
const LONGEST_DATE = 64;
/** A spreadsheet's number for 1970-01-01. */
const SERIAL_1970 = 25_569;
/** As in POSIX: 68 is 2068 and 69 is 1969. */
const CENTURY_PIVOT = 69;

/** Days since 1970, or NaN where the calendar has no such date. */
function civilDay(year: number, month: number, day: number): number {
  if (!(year >= 1800 && year <= 2200 && month >= 1 && month <= 12 && day >= 1)) return Number.NaN;
  const ms = Date.UTC(year, month - 1, day);
  return day <= 28 || ms < Date.UTC(year, month, 1) ? ms / DAY_MS : Number.NaN;
}

function dayFrom(year = '', month = '', day = ''): number {
  if (month.length > 2 || day.length > 2) return Number.NaN;
  const century = year.length !== 2 ? 0 : Number(year) < CENTURY_PIVOT ? 2000 : 1900;
  return civilDay(century + Number(year), Number(month), Number(day));
}

function writtenDay(text: string, order: Order): number {
  if (/^(\d{6}|\d{8})$/.test(text)) {
    const isYearFirst = text.length === 8 && /^(19|20)\d\d(0|1[0-2])/.test(text);
    const parts = isYearFirst ? /(.{4})(..)(..)/ : /(..)(..)(.+)/;
    return writtenDay(text.replace(parts, '$1-$2-$3'), order);
  }
  if (/[^\p{L}\d ,./'()-]/u.test(text)) return Number.NaN;
  const months = (text.match(/\p{L}+/gu) ?? []).map(monthOfWord);
  const [first = '', second = '', third, extra] = text.match(/\d+/g) ?? [];
  if (months.includes(undefined) || extra !== undefined) return Number.NaN;
  if (third === undefined) {
    // The last, since "mar" is also Tuesday.
    const month = String(months.findLast(Boolean) ?? '');
    return first.length === 4 ? dayFrom(first, month, second) : dayFrom(second, month, first);
  }
  const isYearFirst = first.length === 4 || /[년年]/.test(text) || (order === 'ymd' && third.length <= 2);
  if (isYearFirst) return dayFrom(first, second, third);
  if (order === 'ymd') return Number.NaN;
  return order === 'dmy' ? dayFrom(third, second, first) : dayFrom(third, first, second);
}

/** A spreadsheet serial, or Unix time in seconds or in thousandths, millionths or billionths of one. */
function countedMoment(text: string): Moment | undefined {
  const digits = /^(\d+)(?:[.,]\d+)?$/.exec(text)?.[1]?.length ?? 0;
  const value = Number(text.replace(',', '.'));
  if (digits === 5) {
    const timeMs = Math.round(((value % 1) * DAY_MS) / 1000) * 1000;
    return { day: Math.floor(value) - SERIAL_1970, timeMs: timeMs || null, offsetMs: null };
  }
  // Unix time has 9 or 10 digits of seconds, and three more for each finer unit.
  if (digits < 9 || digits > 19 || digits % 3 === 2) return undefined;
  const ms = Math.round((value * 1000) / 1000 ** (Math.floor(digits / 3) - 3));
  return { day: Math.floor(ms / DAY_MS), timeMs: ms % DAY_MS, offsetMs: 0 };
}

/** NaN for a zone that is not known. */
function zoneOffset(name: string | undefined, offset: string | undefined): number | null {
  const base = name === undefined ? null : (ZONE_HOURS[name.toUpperCase()] ?? Number.NaN) * HOUR_MS;
  if (offset === undefined) return base;
  const [, hours, minutes = '0'] = /^.(\d\d?):?(\d\d)?$/.exec(offset) ?? [];
  const ms = Number(hours) * HOUR_MS + Number(minutes) * MINUTE_MS;
  return (base ?? 0) + (offset.startsWith('-') ? -ms : ms);
}

function writtenMoment(text: string, order: Order): Moment {
  const clock = CLOCK.exec(text);
  if (clock === null) return { day: writtenDay(text, order), timeMs: null, offsetMs: null };
  const [, korean, hour, minute, second = '0', english, zone, offset] = clock;
  const half = korean ?? english;
  const hours = half === undefined ? Number(hour) : (Number(hour) % 12) + (/^p|오후/i.test(half) ? 12 : 0);
  return {
    day: writtenDay(text.slice(0, clock.index), order),
    timeMs: hours * HOUR_MS + Number(minute) * MINUTE_MS + Math.round(Number(second.replace(',', '.')) * 1000),
    offsetMs: zoneOffset(zone, offset),
  };
}

/** The quick way for the commonest spelling. */
function isoMoment(text: string): Moment {
  const digit = (at: number): number => text.charCodeAt(at) - '0'.charCodeAt(0);
  const pair = (at: number): number => digit(at) * 10 + digit(at + 1);
  const day = civilDay(pair(0) * 100 + pair(2), pair(5), pair(8));
  if (text.length === 10) return { day, timeMs: null, offsetMs: null };
  return { day, timeMs: pair(11) * HOUR_MS + pair(14) * MINUTE_MS + pair(17) * 1000, offsetMs: 0 };
}

function anyMoment(text: string, order: Order): Moment {
  const tidy = text
    .normalize('NFKC')
    .replace(/^(\d{8})\.0+$/, '$1')
    .replace(COMPACT_CLOCK, (_, day, hour, minute, second = '00', zone) => `${day} ${hour}:${minute}:${second}${zone}`);
  return countedMoment(tidy) ?? writtenMoment(tidy, order);
}

/** `order` counts only for a spelling that leaves it open. */
export function readMoment(text: string, order: Order): Moment | undefined {
  if (text.length > LONGEST_DATE) return undefined;
  const moment = ISO.test(text) ? isoMoment(text) : anyMoment(text, order);
  return Number.isNaN(moment.day + (moment.offsetMs ?? 0)) ? undefined : moment;
}

export const ORDERS: readonly Order[] = ['ymd', 'dmy', 'mdy'];

export const isDate = (text: string): boolean => ORDERS.some((order) => readMoment(text, order) !== undefined);
