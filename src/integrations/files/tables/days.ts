import { DAY_MS } from '../../../domain/dates.js';
import { clockOf } from '../../../domain/markets/calendar.js';
import { marketOf } from '../../../domain/markets/index.js';
import { MARKET_IDS } from '../../../domain/markets/types.js';
import { type Moment, ORDERS, type Order, readMoment } from './moment.js';
import { isNull } from './numbers.js';
import { byRow, columnOf, someRow, type Table } from './table.js';

interface Candidate {
  order: Order;
  moments: (Moment | undefined)[];
}

/** Three numbers that do not start with the year in full. */
const OPEN_SPELLING = /^\D*(\d\d?\D{1,2}\d\d?\D{1,2}\d|\d{6}$|(?!(19|20)\d\d(0|1[0-2]))\d{8}$)/;
const CURE = 'Write dates as YYYY-MM-DD.';
/** Taking days for years makes rows a day apart seem a year apart. */
const WRONG_YEAR_FACTOR = 10;

function distanceTravelled({ moments }: Candidate): number {
  const days = moments.flatMap((moment) => moment?.day ?? []);
  return days.reduce((sum, day, row) => sum + Math.abs(day - (days[row - 1] ?? day)), 0);
}

/** `24/01/15` has its year at either end. The rows tell which, by lying close together. */
function withPlausibleYears(candidates: Candidate[]): Candidate[] {
  const [yearFirst, ...others] = candidates;
  if (yearFirst?.order !== 'ymd' || others.length === 0) return candidates;
  const [first, last] = [distanceTravelled(yearFirst), Math.min(...others.map(distanceTravelled))];
  if (first > last * WRONG_YEAR_FACTOR) return others;
  return last > first * WRONG_YEAR_FACTOR ? [yearFirst] : candidates;
}

function provenOrder<Name extends string>(table: Table<Name>, name: Name, cells: string[]): Candidate {
  const all = ORDERS.map((order) => ({ order, moments: cells.map((text) => readMoment(text, order)) }));
  const readable = cells.map((_, row) => all.some(({ moments }) => moments[row] !== undefined));
  const failures = all.map(({ moments }) => moments.findIndex((moment, row) => readable[row] && !moment));
  const candidates = withPlausibleYears(all.filter((_, index) => failures[index] === -1));
  const [first] = candidates;
  if (first === undefined) {
    return table.refuse(Math.max(...failures), name, `orders day and month unlike an earlier row. ${CURE}`);
  }
  const open = first.moments.findIndex((moment, row) =>
    candidates.some((each) => each.moments[row]?.day !== moment?.day),
  );
  if (open < 0) return first;
  const doubt = first.order === 'ymd' ? 'could have its year first or last' : 'could be day-first or month-first';
  return (
    candidates.find(({ order }) => order === table.settings.dateOrder) ??
    table.refuse(open, name, `${doubt}. Set data.dateOrder (--date-order in "data check") to dmy or mdy. ${CURE}`)
  );
}

/** Reads a column's dates by row, undefined where there is none. The order of day and month is proved by a day above 12. */
export function momentsIn<Name extends string>(
  table: Table<Name>,
  name: Name,
  cellAt = table.cells(name),
): (row: number) => Moment | undefined {
  if (someRow(table, (row) => OPEN_SPELLING.test(cellAt(row)))) {
    const { order, moments } = provenOrder(table, name, byRow(table, cellAt));
    table.reading.dateOrder = order;
    return (row) => moments[row];
  }
  if (table.size > 0 && /^(19|20)\d\d(\D|\d{4}$)/.test(cellAt(0))) table.reading.dateOrder = 'ymd';
  return (row) => readMoment(cellAt(row), 'ymd');
}

const instantOf = ({ day, timeMs, offsetMs }: Moment): number => day * DAY_MS + (timeMs ?? 0) - (offsetMs ?? 0);

/** The zone in which the instants are dated, or undefined to take the dates as written. */
function zoneFor<Name extends string>(instants: Moment[], { settings, reading }: Table<Name>): string | undefined {
  // Midnight is how a bare date is stamped, whichever zone it was stamped in.
  if (instants.every(({ timeMs }) => timeMs === 0)) return undefined;
  const midnightZone = MARKET_IDS.map((market) => marketOf({ market, closures: [] }).timeZone).find((zone) =>
    instants.every((moment) => clockOf(zone).toWall(instantOf(moment)) % DAY_MS === 0),
  );
  const zone = midnightZone ?? settings.market?.timeZone;
  if (zone === undefined && instants.some(({ offsetMs }) => offsetMs === 0)) {
    reading.warnings.push("Times are dated in UTC. Pass --market to date them in the exchange's zone, as a run does.");
  }
  return zone;
}

/** A column of dates as days since 1970, at the exchange. */
export function readDays<Name extends string>(table: Table<Name>, name: Name): number[] {
  const momentAt = momentsIn(table, name);
  const instants = new Map<number, Moment>();
  const days = byRow(table, (row) => {
    const moment = momentAt(row) ?? table.refuse(row, name, `is not a date that can be read for certain. ${CURE}`);
    if (moment.offsetMs !== null) instants.set(row, moment);
    return moment.day;
  });
  const zone = zoneFor([...instants.values()], table);
  if (zone === undefined) return days;
  for (const [row, moment] of instants) days[row] = Math.floor(clockOf(zone).toWall(instantOf(moment)) / DAY_MS);
  return days;
}

/** By row, for the rows that have a date in this column. */
export function daysWhereGiven<Name extends string>(table: Table<Name>, name: Name): Map<number, number> {
  const cells = columnOf(table, name);
  const rows = cells.flatMap((text, row) => (isNull(text) ? [] : [row]));
  const given: Table<Name> = {
    ...table,
    size: rows.length,
    cells: () => (index) => cells[rows[index] ?? index] ?? '',
    refuse: (index, ...rest) => table.refuse(rows[index] ?? index, ...rest),
  };
  return new Map(readDays(given, name).map((day, index) => [rows[index] ?? index, day]));
}
