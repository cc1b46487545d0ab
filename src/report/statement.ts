import { dec, type Money, sum } from '../domain/money.js';
import type { StatementLines } from '../domain/portfolio/statement.js';
import { type CsvRow, csvLine } from '../domain/text.js';
import type { Column } from './document.js';
import { cash, columnsOf } from './document.js';

export interface Statement extends StatementLines {
  account: string;
  currency: string;
  /** Null for every year. */
  year: number | null;
  notice: string;
}

export interface StatementTable {
  title: string;
  columns: Column[];
  rows: string[][];
}

export const statementTitle = ({ account, year, currency }: Statement): string =>
  `Statement of ${account} for ${year ?? 'all years'}, in ${currency}`;

/** The totals of each year, and then each list that has a line. */
export function statementTables({ sales, income, fees, flows, currency }: Statement): StatementTable[] {
  const money = (amount: Money): string => cash(amount, currency);
  const gains = sales.map(({ sold, gain, term }) => ({ date: sold, amount: gain, term }));
  const lists = [
    ...['short', 'long', 'unknown'].map((wanted) => gains.filter(({ term }) => term === wanted)),
    income,
    fees,
    flows,
  ];
  const years = [...new Set(lists.flat().map(({ date }) => date.slice(0, 4)))].sort();
  const totalOf = (lines: { date: string; amount: Money }[], year: string): string =>
    money(sum(lines.filter(({ date }) => date.startsWith(year)).map(({ amount }) => dec(amount))).toString());
  return [
    {
      title: 'Totals',
      columns: columnsOf('Year', 'Short-term>', 'Long-term>', 'Term unknown>', 'Income>', 'Fees>', 'Paid in>'),
      rows: years.map((year) => [year, ...lists.map((lines) => totalOf(lines, year))]),
    },
    {
      title: 'Sales, by lot',
      columns: columnsOf('Symbol', 'Shares>', 'Acquired', 'Sold', 'Proceeds>', 'Cost>', 'Gain>', 'Term'),
      rows: sales.map((sale) => [
        ...[sale.symbol, String(sale.quantity), sale.acquired ?? 'adopted', sale.sold],
        ...[sale.proceeds, sale.cost, sale.gain].map(money),
        sale.washSale ? `${sale.term}, wash sale` : sale.term,
      ]),
    },
    {
      title: 'Income',
      columns: columnsOf('Date', 'Symbol', 'Amount>', 'Kind'),
      rows: income.map(({ date, symbol, kind, amount }) => [date, symbol ?? '', money(amount), kind]),
    },
    {
      title: 'Cash flows',
      columns: columnsOf('Date', 'Symbol', 'Amount>', 'Kind'),
      rows: flows.map(({ date, symbol, kind, amount }) => [date, symbol ?? '', money(amount), kind]),
    },
  ].filter(({ rows }) => rows.length > 0);
}

/** One table, so that a spreadsheet can filter it. `amount` is a sale's gain. */
export function statementCsv({ sales, income, fees, flows, notice }: Statement): string {
  const rows: CsvRow[] = [
    ['date', 'kind', 'symbol', 'amount', 'quantity', 'acquired', 'proceeds', 'cost', 'term', 'wash_sale', 'note'],
    ...sales.map(({ sold, symbol, gain, quantity, acquired, proceeds, cost, term, washSale }) => [
      ...[sold, 'sale', symbol, gain, quantity, acquired],
      ...[proceeds, cost, term, String(washSale)],
    ]),
    ...[...income, ...flows].map(({ date, kind, symbol, amount }) => [date, kind, symbol, amount]),
    ...fees.map(({ date, symbol, amount }) => [date, 'trade-fee', symbol, amount]),
    [null, 'notice', ...Array<null>(8).fill(null), notice],
  ];
  const width = rows[0]?.length ?? 0;
  return rows.map((row) => `${csvLine(Array.from({ length: width }, (_, at) => row[at] ?? null))}\n`).join('');
}

export async function statementPage(statement: Statement): Promise<string> {
  const { toHtml } = await import('./html.js');
  return toHtml({
    language: 'en',
    title: statementTitle(statement),
    byline: [],
    notices: [statement.notice],
    sections: statementTables(statement).map(({ title, ...table }) => ({
      title,
      blocks: [{ kind: 'table', ...table }],
    })),
    footer: '',
  });
}
