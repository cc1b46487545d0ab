import * as z from 'zod';
import { daysApart, type IsoDate } from '../dates.js';
import { type Decimal, dec, moneySchema, sum } from '../money.js';
import type { EventEnvelope } from '../runs/event.js';
import { compareText } from '../text.js';
import type { Fill } from './account.js';
import { type BookRecord, type Books, type LotSale, NO_BOOKS, partOf } from './books.js';
import { replayEntry } from './entries.js';

export const statementLinesSchema = z.strictObject({
  sales: z.array(
    z.strictObject({
      symbol: z.string(),
      quantity: z.number(),
      /** Null for adopted shares, whose day of purchase the broker does not give. */
      acquired: z.string().nullable(),
      sold: z.string(),
      proceeds: moneySchema,
      cost: moneySchema,
      gain: moneySchema,
      term: z.enum(['short', 'long', 'unknown']),
      washSale: z.boolean(),
    }),
  ),
  income: z.array(
    z.strictObject({
      date: z.string(),
      symbol: z.string().nullable(),
      kind: z.enum(['dividend', 'interest', 'tax', 'fee']),
      amount: moneySchema,
    }),
  ),
  /** The commissions and taxes of trades. They are already in each lot's cost and proceeds. */
  fees: z.array(z.strictObject({ date: z.string(), symbol: z.string(), amount: moneySchema })),
  flows: z.array(
    z.strictObject({
      date: z.string(),
      kind: z.enum(['deposit', 'withdrawal', 'shares']),
      symbol: z.string().nullable(),
      amount: moneySchema,
    }),
  ),
});
export type StatementLines = z.infer<typeof statementLinesSchema>;

const WASH_SALE_DAYS = 30;

/** Long means held for more than a year. */
function termOf({ lot, sold }: LotSale): StatementLines['sales'][number]['term'] {
  const yearLater = `${Number(lot.date.slice(0, 4)) + 1}${lot.date.slice(4)}`;
  return sold > yearLater ? 'long' : lot.adopted ? 'unknown' : 'short';
}

/** Whether other shares were bought within 30 days of a sale, and were still held after it. */
function wasReplaced(sale: LotSale, index: number, sales: LotSale[], fills: Fill[], books: Books): boolean {
  const isKept = ({ key }: Fill): boolean =>
    books.positions[sale.symbol]?.lots.some(({ id }) => id === key) ||
    sales.some((later, at) => at > index && later.lot.id === key && later.id !== sale.id);
  return fills.some(
    (fill) =>
      fill.side === 'buy' &&
      fill.symbol === sale.symbol &&
      fill.key !== sale.lot.id &&
      daysApart(fill.date, sale.sold) <= WASH_SALE_DAYS &&
      isKept(fill),
  );
}

export function salesIn(records: BookRecord[]): LotSale[] {
  let sales: LotSale[] = [];
  for (const record of records) {
    if (record.type === 'sale') sales.push({ ...record });
    if (record.type === 'reversal') sales = sales.filter(({ id }) => id !== record.id);
    if (record.type !== 'correction') continue;
    const corrected = sales.filter(({ id }) => id === record.id);
    const shares = sum(corrected.map(({ lot }) => dec(lot.quantity)));
    for (const sale of corrected)
      sale.proceeds = partOf(record.amount, sale.lot.quantity, shares).plus(sale.proceeds).toString();
  }
  return sales;
}

/** Every line that an account's events have booked, and its books after them. */
export function recordsIn(id: string, events: EventEnvelope[]): { records: BookRecord[]; books: Books } {
  const accounts = new Map<string, Books>();
  const records: BookRecord[] = [];
  for (const event of events) {
    accounts.set(id, { ...(accounts.get(id) ?? NO_BOOKS), records: [] });
    replayEntry(accounts, event);
    // Shares that leave Bullpen's care were not sold by it.
    const isSale = event.event_type !== 'SHARES_ADOPTED';
    records.push(...(accounts.get(id)?.records ?? []).filter(({ type }) => isSale || type !== 'sale'));
  }
  return { records, books: accounts.get(id) ?? NO_BOOKS };
}

/** An account's sales by lot, income, fees and cash flows, from its events alone. Amounts are rounded to `decimals`. */
export function statementLines(id: string, events: EventEnvelope[], decimals: number, year?: number): StatementLines {
  const { records, books } = recordsIn(id, events);
  const fills = events.flatMap(({ event_type, payload }) =>
    event_type === 'FILL_BOOKED' ? [payload as unknown as Fill] : [],
  );
  const cash = (amount: Decimal | string): string => dec(amount).toFixed(decimals);
  const ofYear = <T>(lines: T[], dateOf: (line: T) => IsoDate): T[] =>
    lines
      .filter((line) => year === undefined || dateOf(line).startsWith(`${year}-`))
      .sort((a, b) => compareText(dateOf(a), dateOf(b)));

  const sales = salesIn(records).map((sale, index, all) => {
    const { symbol, lot, sold } = sale;
    const [proceeds, cost] = [cash(sale.proceeds), cash(lot.cost)];
    const gain = dec(proceeds).minus(cost);
    const washSale = gain.lt(0) && wasReplaced(sale, index, all, fills, books);
    const acquired = lot.adopted ? null : lot.date;
    return {
      symbol,
      quantity: lot.quantity,
      acquired,
      sold,
      proceeds,
      cost,
      gain: cash(gain),
      term: termOf(sale),
      washSale,
    };
  });
  const income = records.flatMap((record) =>
    record.type === 'income'
      ? [{ date: record.date, symbol: record.symbol, kind: record.kind, amount: cash(record.amount) }]
      : [],
  );
  const flows = records.flatMap((record): StatementLines['flows'] => {
    if (record.type !== 'flow') return [];
    const kind = record.adopted ? 'shares' : dec(record.amount).lt(0) ? 'withdrawal' : 'deposit';
    return [{ date: record.date, kind, symbol: record.adopted ?? null, amount: cash(record.amount) }];
  });
  const fees = fills.flatMap(({ date, symbol, fees }) =>
    dec(fees).eq(0) ? [] : [{ date, symbol, amount: cash(fees) }],
  );
  return {
    sales: ofYear(sales, ({ sold }) => sold),
    income: ofYear(income, ({ date }) => date),
    fees: ofYear(fees, ({ date }) => date),
    flows: ofYear(flows, ({ date }) => date),
  };
}
