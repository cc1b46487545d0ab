// Where an account's profit came from: by symbol, and by each time that one was held.
import * as z from 'zod';
import { dayOf } from '../dates.js';
import { type Decimal, dec, moneySchema, ZERO } from '../money.js';
import { compareText } from '../text.js';
import { worth } from './account.js';
import type { BookRecord, Books } from './books.js';
import { salesIn } from './statement.js';

export const symbolProfitSchema = z.strictObject({
  symbol: z.string(),
  realised: moneySchema,
  unrealised: moneySchema,
  income: moneySchema,
  total: moneySchema,
});
export type SymbolProfit = z.infer<typeof symbolProfitSchema>;

/** The most profitable first, sold ones included. Interest belongs to no symbol, and is left out. */
export function profitsBySymbol(
  records: BookRecord[],
  positions: Books['positions'],
  decimals: number,
): SymbolProfit[] {
  const totals = new Map<string, Record<'realised' | 'unrealised' | 'income', Decimal>>();
  const add = (symbol: string, part: 'realised' | 'unrealised' | 'income', amount: Decimal): void => {
    const own = totals.get(symbol) ?? { realised: ZERO, unrealised: ZERO, income: ZERO };
    totals.set(symbol, { ...own, [part]: own[part].plus(amount) });
  };
  for (const { symbol, proceeds, lot } of salesIn(records)) add(symbol, 'realised', dec(proceeds).minus(lot.cost));
  for (const [symbol, held] of Object.entries(positions)) add(symbol, 'unrealised', worth(held).minus(held.cost));
  for (const line of records) if (line.type === 'income' && line.symbol) add(line.symbol, 'income', dec(line.amount));
  const cash = (amount: Decimal): string => amount.round(decimals).toString();
  return [...totals]
    .map(([symbol, { realised, unrealised, income }]) => ({
      symbol,
      realised: cash(realised),
      unrealised: cash(unrealised),
      income: cash(income),
      total: cash(realised.plus(unrealised).plus(income)),
    }))
    .sort((a, b) => dec(b.total).cmp(a.total) || compareText(a.symbol, b.symbol));
}

/** Of the holdings that were bought and wholly sold again. Gains are fractions of the cost, with dividends. */
export const roundTripsSchema = z.strictObject({
  count: z.int(),
  winRate: z.number(),
  meanWin: z.number().nullable(),
  meanLoss: z.number().nullable(),
  /** Calendar days from the first buy to the last sale. */
  medianDays: z.number(),
});

interface Trip {
  bought: string;
  sold: string;
  cost: number;
  gain: number;
}

/** A rebalance trims winners, so counting each sale would flatter the win rate. Null when no holding has ended. */
export function roundTripsOf(
  records: BookRecord[],
  positions: Books['positions'],
): z.infer<typeof roundTripsSchema> | null {
  const bySymbol = new Map<string, Trip[]>();
  for (const { symbol, lot, sold, proceeds } of salesIn(records)) {
    const trips = bySymbol.get(symbol) ?? [];
    const last = trips.at(-1);
    const trip = last && lot.date < last.sold ? last : { bought: lot.date, sold, cost: 0, gain: 0 };
    if (trip !== last) bySymbol.set(symbol, [...trips, trip]);
    trip.sold = sold;
    trip.cost += Number(lot.cost);
    trip.gain += Number(proceeds) - Number(lot.cost);
  }
  for (const line of records) {
    if (line.type !== 'income') continue;
    const trip = bySymbol.get(line.symbol ?? '')?.find(({ bought, sold }) => bought < line.date && line.date <= sold);
    if (trip) trip.gain += Number(line.amount);
  }
  const ended = [...bySymbol].flatMap(([symbol, trips]) =>
    trips.filter(({ sold }) => sold <= (positions[symbol]?.lots[0]?.date ?? sold)),
  );
  if (ended.length === 0) return null;
  const gains = ended.map(({ gain, cost }) => (cost > 0 ? gain / cost : 0));
  const [wins, losses] = [gains.filter((gain) => gain > 0), gains.filter((gain) => gain <= 0)];
  const meanOf = (some: number[]): number | null =>
    some.length === 0 ? null : some.reduce((total, gain) => total + gain, 0) / some.length;
  const days = ended.map(({ bought, sold }) => dayOf(sold) - dayOf(bought)).sort((a, b) => a - b);
  return {
    count: ended.length,
    winRate: wins.length / ended.length,
    meanWin: meanOf(wins),
    meanLoss: meanOf(losses),
    medianDays: days[days.length >> 1] ?? 0,
  };
}
