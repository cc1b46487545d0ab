import * as z from 'zod';
import type { Config } from '../../domain/config.js';
import type { IsoDate } from '../../domain/dates.js';
import { marketOf } from '../../domain/markets/index.js';
import { dec, moneySchema, sum } from '../../domain/money.js';
import { fillTotals } from '../../domain/orders/order.js';
import type { BrokerOrder } from '../../domain/orders/report.js';
import type { BrokerStatus } from '../../domain/orders/states.js';
import type { Statement } from '../../domain/portfolio/reconcile.js';
import { fromAlpacaSymbol } from './client.js';

const SHARES_PER_OPTION = 100;

export const instantSchema = z
  .string()
  .transform((text) => Date.parse(text))
  .pipe(z.number());

/** The owner's orders and holdings come in many shapes, and none of them may make a read fail. */
export const lenient = <T>(schema: z.ZodType<T>): z.ZodType<T | null> => schema.nullable().default(null).catch(null);
const text = lenient(z.string());
const amount = lenient(moneySchema);

export const accountSchema = z.object({ id: z.string(), account_number: text, cash: amount });

export const orderSchema = z.object({
  id: z.string().regex(/^[\w-]+$/),
  status: z.string(),
  client_order_id: text,
  symbol: text,
  asset_class: text,
  side: text,
  qty: amount,
  notional: amount,
  limit_price: amount,
  stop_price: amount,
  filled_qty: amount,
  filled_avg_price: amount,
  replaced_by: text,
  replaces: text,
  filled_at: lenient(instantSchema),
  updated_at: lenient(instantSchema),
  submitted_at: lenient(instantSchema),
  created_at: lenient(instantSchema),
});
export type OrderRow = z.output<typeof orderSchema>;

/** An order, then each that replaced it. */
export type Chain = [OrderRow, ...OrderRow[]];
export const lastOf = (chain: Chain): OrderRow => chain.at(-1) ?? chain[0];
export const successorOf = (row: OrderRow): string | null => (row.status === 'replaced' ? row.replaced_by : null);
export const placedAtMs = (row: OrderRow): number | null => row.submitted_at ?? row.created_at;

const positionSchema = z.object({
  symbol: z.string(),
  qty: z.string().min(1).transform(Number).pipe(z.number()),
  side: text,
  asset_class: text,
  current_price: amount,
  avg_entry_price: amount,
  cost_basis: amount,
});

const unitsOf = (row: { asset_class: string | null }): number =>
  row.asset_class === 'us_option' ? SHARES_PER_OPTION : 1;

export const positionsSchema: z.ZodType<Statement['positions']> = z.array(
  positionSchema.transform((row) => ({
    symbol: fromAlpacaSymbol(row.symbol),
    quantity: row.side === 'short' ? -Math.abs(row.qty) : row.qty,
    price: dec(row.current_price ?? row.avg_entry_price ?? 0)
      .times(unitsOf(row))
      .toString(),
    ...(Number(row.cost_basis) > 0 && { cost: dec(row.cost_basis ?? 0).toString() }),
  })),
);

/** Under any other status, known or not, an order may yet fill. */
const ENDINGS = new Map<string, BrokerStatus>([
  ['filled', 'filled'],
  ['canceled', 'cancelled'],
  ['expired', 'expired'],
  ['rejected', 'rejected'],
]);

/** Whether it says what was filled, and at what price. */
export const statesFills = (row: OrderRow): boolean =>
  row.filled_qty !== null && (Number(row.filled_qty) === 0 ? row.status !== 'filled' : row.filled_avg_price !== null);

const sideOf = (row: OrderRow): BrokerOrder['side'] => (row.side === 'sell' ? 'sell' : 'buy');

export function reportOf(chain: Chain, config: Config, date: IsoDate, atMs: number): BrokerOrder['report'] {
  const stated = chain.filter(statesFills);
  const quantity = sum(stated.map((row) => dec(row.filled_qty ?? 0))).toNumber();
  // The average price is rounded, so digits beyond those of the smallest tick are noise.
  const value = sum(stated.map((row) => dec(row.filled_avg_price ?? 0).times(row.filled_qty ?? 0))).round(4);
  const status = (stated.length === chain.length && ENDINGS.get(lastOf(chain).status)) || 'working';
  return {
    brokerId: chain[0].id,
    status,
    ...fillTotals(config, { side: sideOf(chain[0]), quantity, value: value.times(unitsOf(chain[0])), date }),
    atMs,
    date: marketOf(config).calendar.dateAt(lastOf(chain).filled_at ?? lastOf(chain).updated_at ?? atMs),
    note: status === 'rejected' ? 'Alpaca took the order, then rejected it' : null,
  };
}

export function brokerOrderOf(chain: Chain, config: Config, nowMs: number): BrokerOrder {
  const [row] = chain;
  const placed = placedAtMs(row) ?? nowMs;
  const report = reportOf(chain, config, marketOf(config).calendar.dateAt(placed), nowMs);
  const symbol = fromAlpacaSymbol(row.symbol || 'MULTI-LEG');
  const common = {
    key: row.client_order_id,
    symbol,
    side: sideOf(row),
    placedAtMs: placed,
    ...(row.replaces && { replaces: row.replaces }),
  };
  if (row.qty === null && Number(row.notional) > 0) {
    // An order for an amount of money counts as one unit at that price.
    const part = report.status === 'filled' ? 1 : Math.min(1, Number(report.filledValue) / Number(row.notional));
    return { ...common, quantity: 1, limitPrice: row.notional, report: { ...report, filledQuantity: part } };
  }
  const price = row.limit_price ?? row.stop_price;
  const limitPrice = price && dec(price).abs().times(unitsOf(row)).toString();
  return { ...common, quantity: Number(row.qty ?? 1), limitPrice, report };
}
