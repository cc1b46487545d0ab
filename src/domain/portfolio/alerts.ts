import * as z from 'zod';
import type { Config } from '../config.js';
import { type Decimal, dec, formatPercent, moneySchema, sharesFor } from '../money.js';
import { type SymbolNote, symbolNoteSchema } from '../strategies/analysis/types.js';
import { teamsRestOf } from '../strategies/config.js';
import { worth } from './account.js';
import type { RiskView } from './risk-view.js';
import { stopLossOf } from './stops.js';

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
    z.object({
      quantity: z.number(),
      cost: moneySchema,
      payout: moneySchema.optional(),
      price: moneySchema,
      high: moneySchema,
      stopLoss: z.number().optional(),
      strategyVersion: z.string(),
      exitsHeld: z.literal(true).optional(),
      exiting: z.object({ rule: z.string(), message: z.string() }).optional(),
    }),
  ),
  unprotected: z.array(symbolNoteSchema),
});
export type Guarded = z.infer<typeof guardedSchema>;

export const guardedOf = (positions: Guarded['positions'], unprotected: SymbolNote[]): Guarded =>
  guardedSchema.parse({ positions, unprotected });

type Raised = [kind: Alert['kind'], message: string, target: number];

/** The exit that is due for a holding. Its dividends count toward its gain, and lower its stop. */
export function exitDue(position: Guarded['positions'][string], base: string, config: Config): Raised | undefined {
  const { exits, risk } = config;
  const value = worth(position);
  const [cost, high] = [dec(position.cost), dec(position.high)];
  const outlay = cost.minus(position.payout ?? 0);
  const [gain, fall] = [value.minus(outlay), high.minus(position.price)];
  const against = (moved: Decimal, what: string, limit: number): string =>
    `${formatPercent(Math.abs(moved.toNumber()))} ${what}; the threshold is ${formatPercent(limit)}`;

  const [stopLoss, { trailingStop, takeProfit }] = [stopLossOf(position, config), exits];
  if (stopLoss !== null && outlay.gt(0) && gain.lte(outlay.times(-stopLoss)))
    return ['stop-loss', against(gain.div(outlay), 'below cost', stopLoss), 0];
  if (trailingStop !== null && high.gt(0) && fall.gte(high.times(trailingStop))) {
    return ['trailing-stop', against(fall.div(high), 'below its high', trailingStop), 0];
  }
  if (takeProfit !== null && cost.gt(0) && gain.gte(cost.times(takeProfit)))
    return ['take-profit', against(gain.div(cost), 'above cost', takeProfit), 0];

  if (position.exiting)
    return [position.exiting.rule as Alert['kind'], `${position.exiting.message}; shares are left`, 0];

  const cap = dec(base).times(risk.maxPosition);
  if (exits.concentration === null || cap.lte(0) || value.lte(cap.times(exits.concentration))) return undefined;
  const message = against(value.div(base), 'of the account', risk.maxPosition * exits.concentration);
  return ['concentration', message, sharesFor(cap, dec(position.price))];
}

/** The alerts that sell nothing: for each holding that no stop can guard, and each symbol that may not trade. */
export function holdingWarnings(unprotected: SymbolNote[], blocked: RiskView['blocked']): Alert[] {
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
  { base, blocked }: Pick<RiskView, 'base' | 'blocked'>,
  config: Config,
): Alert[] {
  const exits = Object.entries(positions).flatMap(([symbol, position]): Alert[] => {
    const isSpared = symbol === teamsRestOf(config) || unprotected.some((note) => note.symbol === symbol);
    const raised = isSpared ? undefined : exitDue(position, base, config);
    if (raised === undefined) return [];
    const [kind, message, target] = raised;
    if (position.exitsHeld) {
      const cure = `nothing is sold until you run "bullpen reconcile --agree ${symbol}"`;
      return [
        { symbol, kind: 'unprotected', message: `the ${kind} rule would sell it (${message}); ${cure}`, exit: null },
      ];
    }
    return [{ symbol, kind, message, exit: { target, price: position.price } }];
  });
  return [...exits, ...holdingWarnings(unprotected, blocked)];
}
