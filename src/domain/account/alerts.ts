import * as z from 'zod';
import { type SymbolNote, symbolNoteSchema } from '../analysis/types.js';
import type { Config } from '../config.js';
import { type Decimal, dec, formatPercent, moneySchema, sharesFor } from '../money.js';
import { type Position, worth } from './account.js';
import type { Book } from './book.js';

export const alertSchema = z.strictObject({
  symbol: z.string(),
  kind: z.enum(['stop-loss', 'trailing-stop', 'take-profit', 'concentration', 'unprotected', 'blocked']),
  message: z.string(),
  /** The shares to keep and the price that raised it, for an alert that sells. */
  exit: z.strictObject({ target: z.int().min(0), price: moneySchema }).nullable(),
});
export type Alert = z.infer<typeof alertSchema>;

/** All that the exits need to know of an account. */
export const guardedSchema = z.strictObject({
  positions: z.record(
    z.string(),
    z.strictObject({
      quantity: z.number(),
      cost: moneySchema,
      price: moneySchema,
      priceDate: z.string(),
      high: moneySchema,
      sector: z.string().nullable(),
      strategyVersion: z.string(),
    }),
  ),
  unprotected: z.array(symbolNoteSchema),
});
export type Guarded = z.infer<typeof guardedSchema>;

type Raised = [kind: Alert['kind'], message: string, target: number];

function check(position: Position, base: string, { exits, risk }: Config): Raised | undefined {
  const value = worth(position);
  const [cost, high] = [dec(position.cost), dec(position.high)];
  const [gain, fall] = [value.minus(cost), high.minus(position.price)];
  const against = (moved: Decimal, what: string, limit: number): string =>
    `${formatPercent(Math.abs(moved.toNumber()))} ${what}; the threshold is ${formatPercent(limit)}`;

  const { stopLoss, trailingStop, takeProfit } = exits;
  if (gain.lte(cost.times(-stopLoss))) return ['stop-loss', against(gain.div(cost), 'below cost', stopLoss), 0];
  if (fall.gte(high.times(trailingStop))) {
    return ['trailing-stop', against(fall.div(high), 'below its high', trailingStop), 0];
  }
  if (gain.gte(cost.times(takeProfit))) return ['take-profit', against(gain.div(cost), 'above cost', takeProfit), 0];

  const cap = dec(base).times(risk.maxPosition);
  if (cap.lte(0) || value.lte(cap.times(exits.concentration))) return undefined;
  const message = against(value.div(base), 'of the account', risk.maxPosition * exits.concentration);
  return ['concentration', message, sharesFor(cap, dec(position.price))];
}

/** The alerts that sell nothing: for each holding that no stop can guard, and each symbol that may not trade. */
export function holdingWarnings(unprotected: SymbolNote[], blocked: Book['blocked']): Alert[] {
  const warn = (kind: Alert['kind'], symbol: string, message: string): Alert => ({ symbol, kind, message, exit: null });
  const told = new Map(unprotected.map(({ symbol, reason }) => [symbol, reason]));
  return [
    ...unprotected.map(({ symbol, reason }) => warn('unprotected', symbol, `no stop was checked: ${reason}`)),
    ...Object.entries(blocked)
      .filter(([symbol, reason]) => told.get(symbol) !== reason)
      .map(([symbol, reason]) => warn('blocked', symbol, reason)),
  ];
}

/** At most one exit for each holding, the most urgent, and then the warnings. */
export function raiseAlerts(
  { positions, unprotected }: Guarded,
  { base, blocked }: Pick<Book, 'base' | 'blocked'>,
  config: Config,
): Alert[] {
  const exits = Object.entries(positions).flatMap(([symbol, position]): Alert[] => {
    const raised = unprotected.some((note) => note.symbol === symbol) ? undefined : check(position, base, config);
    if (raised === undefined) return [];
    const [kind, message, target] = raised;
    return [{ symbol, kind, message, exit: { target, price: position.price } }];
  });
  return [...exits, ...holdingWarnings(unprotected, blocked)];
}
