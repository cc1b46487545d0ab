import { type Earnings, FIGURES, type Figure, type Filing } from '../../domain/data/filings.js';
import { dateOf } from '../../domain/dates.js';
import type { Market } from '../../domain/markets/types.js';
import type { ReadSettings } from '../../ports/data.js';
import { type EventTable, readSymbols } from './listings.js';
import { newsTimeReader } from './news.js';
import { daysWhereGiven, readDays } from './tables/days.js';
import { isNull, readNumbers } from './tables/numbers.js';
import { columnOf, type Table, tableReader } from './tables/table.js';

export const COLUMNS = {
  revenue: 'revenues',
  grossProfit: 'gross_profit',
  operatingIncome: 'operating_income_loss',
  netIncome: 'net_income_loss',
  operatingCashFlow: 'net_cash_flow_from_operating_activities',
  assets: 'assets',
  liabilities: 'liabilities',
  equity: 'equity',
  currentAssets: 'current_assets',
  currentLiabilities: 'current_liabilities',
  longTermDebt: 'long_term_debt',
  shares: 'diluted_average_shares',
} as const satisfies Record<Figure, string>;

const REQUIRED = ['symbol', 'timeframe', 'end_date', 'filing_date', COLUMNS.revenue, COLUMNS.netIncome] as const;
type Name = (typeof REQUIRED)[number] | (typeof COLUMNS)[Figure] | 'acceptance_datetime';

const readTable = tableReader<Name>({
  required: REQUIRED,
  optional: (['acceptance_datetime', ...Object.values(COLUMNS)] as const).filter(
    (name) => !REQUIRED.some((required) => required === name),
  ),
  aliases: {
    revenues: ['revenue'],
    diluted_average_shares: ['diluted_shares', '>', 'shares', 'shares_outstanding'],
    operating_income_loss: ['operating_income'],
    net_income_loss: ['net_income'],
    net_cash_flow_from_operating_activities: ['operating_cash_flow'],
  },
});

const PERIODS = new Map<string, Filing['period']>([
  ['quarterly', 'quarter'],
  ['annual', 'year'],
]);

/** When each row became known; null where the file does not say. */
function readKnownTimes(table: Table<Name>, market: Market): (number | null)[] {
  const readTime = newsTimeReader(market);
  const filed = daysWhereGiven(table, 'filing_date');
  return columnOf(table, 'acceptance_datetime').map((text, row) => {
    const day = filed.get(row);
    if (isNull(text)) return day === undefined ? null : readTime(dateOf(day));
    const ms = readTime(text);
    if (Number.isNaN(ms)) table.refuse(row, 'acceptance_datetime', 'is not a time. Write it as 2025-05-02T10:00:46Z.');
    return ms;
  });
}

/** Each symbol's dated reports. A report with no filing date is left out, since nothing says when it was known. */
export function readFinancials(
  bytes: Buffer,
  file: string,
  market: Market,
  settings: ReadSettings = {},
): Map<string, Filing[]> {
  const table = readTable(bytes, file, settings);
  const numbers = readNumbers(table, Object.values(COLUMNS));
  const columns = FIGURES.map((figure) => [figure, numbers(COLUMNS[figure])] as const);
  const [ends, times] = [readDays(table, 'end_date'), readKnownTimes(table, market)];
  const periods = columnOf(table, 'timeframe').map(
    (text, row) => PERIODS.get(text.toLowerCase()) ?? table.refuse(row, 'timeframe', 'is not quarterly or annual.'),
  );

  const bySymbol = new Map<string, Filing[]>();
  for (const [row, symbol] of readSymbols(table, market).entries()) {
    const [knownMs = null, period] = [times[row], periods[row]];
    if (knownMs === null || period === undefined) continue;
    const [endDate, filedOn] = [dateOf(ends[row] ?? Number.NaN), market.calendar.dateAt(knownMs - 1)];
    if (filedOn <= endDate) table.refuse(row, 'end_date', 'is not before the filing. Correct one of the two dates.');
    const figures = columns.map(([figure, values]) => [figure, Number.isFinite(values[row]) ? values[row] : null]);
    const filing: Filing = { period, endDate, knownMs, filedOn, ...Object.fromEntries(figures) };
    const earlier = bySymbol.get(symbol) ?? [];
    const twin = earlier.find((each) => each.period === period && each.endDate === endDate && each.knownMs === knownMs);
    if (twin === undefined) bySymbol.set(symbol, [...earlier, filing]);
    else if (FIGURES.some((figure) => twin[figure] !== filing[figure]))
      table.refuse(row, 'symbol', 'has an earlier row for this report that says something else. Keep one of the two.');
  }
  return bySymbol;
}

const earningsTable = tableReader<'symbol' | 'date' | 'announced'>({
  required: ['symbol', 'date'],
  optional: ['announced'],
  aliases: { date: ['earnings_date', 'report_date', '실적발표일', '발표일'] },
});

/** Companies name the day about three weeks ahead. */
const NOTICE_DAYS = 21;

/** Each symbol's earnings releases. A date is known once the day on which it was announced has ended. */
export function readEarnings(
  bytes: Buffer,
  file: string,
  market: Market,
  settings: ReadSettings = {},
): EventTable<Earnings> {
  const table = earningsTable(bytes, file, settings);
  const [days, announced] = [readDays(table, 'date'), daysWhereGiven(table, 'announced')];
  const bySymbol = new Map<string, Earnings[]>();
  for (const [row, symbol] of readSymbols(table, market).entries()) {
    const day = days[row] ?? Number.NaN;
    const knownOn = announced.get(row) ?? day - NOTICE_DAYS;
    if (knownOn > day) table.refuse(row, 'announced', 'is after the release. Correct one of the two dates.');
    bySymbol.set(symbol, [
      ...(bySymbol.get(symbol) ?? []),
      { date: dateOf(day), knownMs: market.calendar.endOfDayMs(dateOf(knownOn)) },
    ]);
  }
  return { bySymbol, reading: table.reading };
}
