import type { Catalog, Dividend, Instrument, Rate, Spell, Split } from '../../domain/data/types.js';
import { dateOf } from '../../domain/dates.js';
import { InputError } from '../../domain/errors.js';
import type { Market } from '../../domain/markets/types.js';
import { plural, quoted } from '../../domain/text.js';
import type { Reading, ReadSettings } from '../../ports/data.js';
import { rateOf } from '../vendors/vendor.js';
import { symbolInFile } from './symbols.js';
import { daysWhereGiven, readDays } from './tables/days.js';
import { tidy } from './tables/decode.js';
import { isNull, readNumbers } from './tables/numbers.js';
import { columnOf, type Table, tableReader } from './tables/table.js';

const universeTable = tableReader<'symbol' | 'name' | 'sector' | 'type' | 'start_date' | 'end_date'>({
  required: ['symbol'],
  optional: ['name', 'sector', 'type', 'start_date', 'end_date'],
  aliases: {
    type: ['asset_type', 'security_type', 'instrument_type', 'quote_type'],
    start_date: ['date_added', 'added', 'start', 'from', '편입일'],
    end_date: ['date_removed', 'removed', 'end', 'to', 'until', '편출일'],
  },
  needsNoHeader: (cells) => cells.length === 1 && /^[A-Z\d][A-Z\d./-]*$/.test(cells[0] ?? ''),
});
const fundsTable = tableReader<'symbol' | 'sector'>({ required: ['symbol', 'sector'], optional: [] });
const splitsTable = tableReader<'symbol' | 'execution_date' | 'split_from' | 'split_to'>({
  required: ['symbol', 'execution_date', 'split_from', 'split_to'],
  optional: [],
  aliases: { execution_date: ['date'] },
});

const dividendsTable = tableReader<'symbol' | 'ex_dividend_date' | 'cash_amount' | 'pay_date'>({
  required: ['symbol', 'ex_dividend_date', 'cash_amount'],
  optional: ['pay_date'],
  aliases: {
    ex_dividend_date: ['ex_date', 'ex_div_date', '배당락일', '>', 'date'],
    cash_amount: ['amount', 'dividend', 'dividends', 'dividend_amount', '배당금', '분배금'],
    pay_date: ['payment_date', 'payable_date', '지급일'],
  },
});
const ratesTable = tableReader<'date' | 'rate'>({
  required: ['date', 'rate'],
  optional: [],
  aliases: { date: ['observation_date'], rate: ['rate%', 'yield', 'dtb3', 'dgs3mo', '금리', '>', 'close'] },
});

const FUND = /\b(et[fnp]s?|funds?)\b|mutualfund|펀드/i;
const STOCK = /stock|share|equity|common|preferred|\b(cs|adrc?|reit|index)\b|주/i;

export function readSymbols(table: Table<'symbol'>, market: Market): string[] {
  const problem = `is not a symbol on the ${market.id} market. Correct the row, or check --market.`;
  return columnOf(table, 'symbol').map(
    (text, row) => symbolInFile(text, market) ?? table.refuse(row, 'symbol', problem),
  );
}

const readLabels = (cells: string[]): (string | null)[] =>
  cells.map((text) => (isNull(text) ? null : tidy(text).replace(/ +/g, ' ')));

/** A row that is repeated exactly counts once; two rows that disagree are refused. */
function distinct<Entry>(
  table: Table<'symbol'>,
  entries: (Entry | undefined)[],
  keyOf: (entry: Entry) => string,
): Entry[] {
  const seen = new Map<string, Entry>();
  for (const [row, entry] of entries.entries()) {
    if (entry === undefined) continue;
    if (JSON.stringify(seen.get(keyOf(entry)) ?? entry) !== JSON.stringify(entry)) {
      table.refuse(row, 'symbol', 'has an earlier row that says something else. Keep one of the two.');
    }
    seen.set(keyOf(entry), entry);
  }
  return [...seen.values()];
}

/** Undefined for a table with no dates. */
function membershipIn(table: Table<'start_date' | 'end_date'>, symbols: (string | undefined)[]): Catalog['membership'] {
  const [starts, ends] = [daysWhereGiven(table, 'start_date'), daysWhereGiven(table, 'end_date')];
  if (starts.size + ends.size === 0) return undefined;
  const membership = new Map<string, Spell[]>();
  for (const [row, symbol] of symbols.entries()) {
    const [start, end] = [starts.get(row), ends.get(row)];
    if (start !== undefined && end !== undefined && end < start)
      table.refuse(row, 'end_date', 'is before the start_date of its row. Swap them.');
    const spell = { from: start === undefined ? null : dateOf(start), until: end === undefined ? null : dateOf(end) };
    if (symbol !== undefined) membership.set(symbol, [...(membership.get(symbol) ?? []), spell]);
  }
  return membership;
}

export function readUniverse(
  bytes: Buffer,
  file: string,
  market: Market,
): { instruments: Instrument[]; membership: Catalog['membership']; reading: Reading } {
  const table = universeTable(bytes, file, { market });
  const [names, sectors] = [readLabels(columnOf(table, 'name')), readLabels(columnOf(table, 'sector'))];
  const types = readLabels(columnOf(table, 'type'));
  const odd = types.find((type) => type !== null && !FUND.test(type) && !STOCK.test(type));
  if (odd) table.reading.warnings.push(`The type ${quoted(odd)} is read as a stock. Write etf for a fund.`);
  const symbols = columnOf(table, 'symbol').map((text) => symbolInFile(text, market));
  // A screener's list holds preferred shares, units and warrants. One that is mostly such is for another market.
  const strange = [...symbols.keys()].filter((row) => symbols[row] === undefined);
  if (strange.length * 2 >= symbols.length) readSymbols(table, market);
  if (strange[0] !== undefined) {
    const first = `line ${table.line(strange[0])} (${quoted(table.cells('symbol')(strange[0]))})`;
    table.reading.warnings.push(
      `${plural(strange.length, 'row')} left out, first at ${first}: not a symbol that can be traded here.`,
    );
  }
  const entries = symbols.map((symbol, row): Instrument | undefined =>
    symbol === undefined
      ? undefined
      : {
          symbol,
          name: names[row] ?? symbol,
          sector: sectors[row] ?? null,
          ...(FUND.test(types[row] ?? '') && { type: 'etf' }),
        },
  );
  if (entries.length === 0) throw new InputError(`${file} lists no symbol. Add some, or remove it to use every file.`);
  const membership = membershipIn(table, symbols);
  // A company's name and sector may change between its spells, and the last row has today's.
  const instruments = membership
    ? [...new Map(entries.flatMap((entry) => (entry ? [[entry.symbol, entry]] : []))).values()]
    : distinct(table, entries, (entry) => entry.symbol);
  return { instruments, membership, reading: table.reading };
}

export function readSectorFunds(bytes: Buffer, file: string, market: Market): Catalog['sectorFunds'] {
  const table = fundsTable(bytes, file, { market });
  const sectors = readLabels(columnOf(table, 'sector'));
  const entries = readSymbols(table, market).map((symbol, row) => ({
    symbol,
    sector: sectors[row] ?? table.refuse(row, 'sector', 'names no sector. Write it as universe.csv does.'),
  }));
  return distinct(table, entries, (entry) => entry.symbol);
}

export interface EventTable<Event> {
  bySymbol: Map<string, Event[]>;
  reading: Reading;
}

/** Each symbol's splits, oldest first. */
export function readSplits(
  bytes: Buffer,
  file: string,
  market: Market,
  settings: ReadSettings = {},
): EventTable<Split> {
  const table = splitsTable(bytes, file, settings);
  const days = readDays(table, 'execution_date');
  const numbers = readNumbers(table, ['split_from', 'split_to']);
  const shares = (name: 'split_from' | 'split_to'): number[] =>
    numbers(name).map((value, row) =>
      value > 0 ? value : table.refuse(row, name, 'is not above zero. A two-for-one split is from 1 to 2.'),
    );
  const [from, to] = [shares('split_from'), shares('split_to')];
  const entries = readSymbols(table, market).map((symbol, row) => ({
    symbol,
    date: dateOf(days[row] ?? Number.NaN),
    from: from[row] ?? Number.NaN,
    to: to[row] ?? Number.NaN,
  }));

  const splits = new Map<string, Split[]>();
  const byDate = distinct(table, entries, (entry) => entry.symbol + entry.date).sort((a, b) =>
    a.date.localeCompare(b.date),
  );
  for (const { symbol, ...split } of byDate) splits.set(symbol, [...(splits.get(symbol) ?? []), split]);
  return { bySymbol: splits, reading: table.reading };
}

/** Each symbol's dividends as they were paid, oldest first. A regular and a special one on one date are added up. */
export function readDividends(
  bytes: Buffer,
  file: string,
  market: Market,
  settings: ReadSettings = {},
): EventTable<Dividend> {
  const table = dividendsTable(bytes, file, settings);
  const days = readDays(table, 'ex_dividend_date');
  const payDays = daysWhereGiven(table, 'pay_date');
  const amounts = readNumbers(table, ['cash_amount'])('cash_amount');
  const entries = readSymbols(table, market).map((symbol, row) => {
    const [day = 0, payDay = Number.NaN, amount = Number.NaN] = [days[row], payDays.get(row), amounts[row]];
    if (!(amount >= 0)) table.refuse(row, 'cash_amount', 'is no amount. Write the cash that one share receives.');
    // A very large dividend goes ex after it is paid, and is then counted on the ex-date.
    return { symbol, date: dateOf(day), amount, ...(payDay > day && { payDate: dateOf(payDay) }) };
  });

  const dividends = new Map<string, Dividend[]>();
  const once = new Map(entries.map((entry) => [`${entry.symbol} ${entry.date} ${entry.amount}`, entry]));
  for (const { symbol, ...dividend } of [...once.values()].sort((a, b) => a.date.localeCompare(b.date))) {
    const own = dividends.get(symbol) ?? [];
    const last = own.at(-1);
    if (last?.date === dividend.date) last.amount = Number((last.amount + dividend.amount).toPrecision(12));
    else if (dividend.amount > 0) own.push(dividend);
    dividends.set(symbol, own);
  }
  return { bySymbol: dividends, reading: table.reading };
}

/** Oldest first. The file is in percent a year, and a day with no rate keeps the one before. */
export function readRates(
  bytes: Buffer,
  file: string,
  settings: ReadSettings = {},
): { rates: Rate[]; reading: Reading } {
  const table = ratesTable(bytes, file, settings);
  const days = readDays(table, 'date');
  const cellAt = table.cells('rate');
  const unsigned = { ...table, cells: () => (row: number) => cellAt(row).replace(/\s*%$/, '') };
  const byDay = new Map<number, number>();
  for (const [row, percent] of readNumbers(unsigned, ['rate'])('rate').entries()) {
    const day = days[row] ?? 0;
    if (Number.isNaN(percent)) continue;
    if (Math.abs(percent) > 100) table.refuse(row, 'rate', 'is too large. Write it in percent a year, as 4.25.');
    if ((byDay.get(day) ?? percent) !== percent) {
      table.refuse(row, 'date', 'has an earlier row with another rate. Keep one of the two.');
    }
    byDay.set(day, percent);
  }
  const rates = [...byDay].sort(([a], [b]) => a - b).map(([day, percent]) => rateOf(dateOf(day), percent));
  return { rates, reading: table.reading };
}
