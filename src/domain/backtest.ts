import * as z from 'zod';
import { marketSchema } from './config.js';
import { type Money, moneySchema } from './money.js';
import { roundTripsSchema, symbolProfitSchema } from './portfolio/profits.js';
import { usageSchema } from './team/call.js';

const date = z.string();
const orNone = z.number().nullable();

export const APPROVAL_ANSWERS = ['approve', 'reject'] as const;
export const HALT_ANSWERS = ['resume', 'stay'] as const;

/** Fractions, time-weighted. A ratio is null where its divisor is zero. */
export const metricsSchema = z.strictObject({
  totalReturn: z.number(),
  annualReturn: z.number(),
  volatility: z.number(),
  sharpe: orNone,
  sortino: orNone,
  /** Zero or negative. */
  maxDrawdown: z.number(),
});
export type Metrics = z.infer<typeof metricsSchema>;

/** The mean daily difference in return, times 252, with its 95% interval. */
const excessSchema = z.strictObject({
  against: z.enum(['benchmark', 'withoutModels']),
  annual: z.number(),
  low: z.number(),
  high: z.number(),
  verdict: z.enum(['ahead', 'behind', 'noise']),
});
export type Excess = z.infer<typeof excessSchema>;

const skillSchema = z.strictObject({
  agent: z.string(),
  views: z.int(),
  /** Of the views that took a side, the share whose side was right. */
  hitRate: orNone,
  /** What always saying "up" would have scored on those views. */
  alwaysUpRate: orNone,
  informationCoefficient: orNone,
});
export type Skill = z.infer<typeof skillSchema>;

export const estimateSchema = z.strictObject({
  days: z.int(),
  symbolDays: z.int(),
  calls: z.int(),
  inputTokens: z.int(),
  outputTokens: z.int(),
  /** Null when a model has no price. */
  cost: moneySchema.nullable(),
});
export type Estimate = z.infer<typeof estimateSchema>;

/** Calls, tokens and cost are those of this command; a cached answer adds only to `cached`. */
const spendingSchema = usageSchema.extend({ cached: z.int(), failedCalls: z.int() });
export type ModelSpending = z.infer<typeof spendingSchema>;

const modelUseSchema = spendingSchema.extend({
  estimate: estimateSchema,
  /** Days on which a role was left without a usable answer, after every retry and fallback. */
  failedDays: z.int(),
  masked: z.boolean(),
  cutoffs: z.array(z.strictObject({ model: z.string(), trainingCutoff: date.nullable() })),
  /** Days up to the latest stated cutoff. */
  contaminatedDays: z.int(),
  /** The strategy on the days after every cutoff; null if one is unknown or no day is left. */
  afterCutoff: metricsSchema.nullable(),
});
export type ModelUse = z.infer<typeof modelUseSchema>;

/** What was tested. A result from a version that did not record it has empty values. */
export const testedSchema = z.strictObject({
  name: z.string().nullable(),
  /** All that shapes the result, laid out as in the config file. */
  settings: z.record(z.string(), z.unknown()),
  /** The settings that were given in place of the file's, as `KEY=VALUE`. */
  changes: z.array(z.string()),
  symbols: z.array(z.string()),
  strategyVersion: z.string(),
  dataHash: z.string(),
});
export type Tested = z.infer<typeof testedSchema>;

export const backtestSchema = z.strictObject({
  id: z.string(),
  ...testedSchema.shape,
  market: marketSchema,
  currency: z.string(),
  invented: z.boolean(),
  from: date,
  to: date,
  days: z.int(),
  answers: z.strictObject({ approvals: z.enum(APPROVAL_ANSWERS), halts: z.enum(HALT_ANSWERS) }),
  counts: z.strictObject({ approvalsAsked: z.int(), halts: z.int(), badDataDays: z.int(), abstentions: z.int() }),
  strategy: metricsSchema.extend({
    /** The value bought and sold in a year, over mean equity. */
    turnover: z.number(),
    /** The mean share of equity in stocks. */
    exposure: z.number(),
    trades: z.int(),
    costs: z.strictObject({ fees: moneySchema, slippage: moneySchema, total: moneySchema }),
  }),
  /** The strategy's dividends and interest. */
  income: moneySchema,
  /** All that was paid in after the opening cash. */
  deposits: moneySchema,
  /** The yearly rate that the opening cash and the deposits earned; null where no rate fits. */
  moneyWeightedReturn: orNone,
  benchmarkSymbol: z.string().nullable(),
  benchmark: metricsSchema.nullable(),
  buyAndHold: z.record(z.string(), metricsSchema),
  baselines: z.strictObject({
    equalWeight: metricsSchema,
    macd: metricsSchema,
    movingAverage: metricsSchema,
    withoutModels: metricsSchema.nullable(),
  }),
  excess: z.array(excessSchema),
  horizonDays: z.int(),
  agents: z.array(skillSchema),
  years: z.array(z.strictObject({ year: z.int(), strategy: metricsSchema, benchmark: metricsSchema.nullable() })),
  models: modelUseSchema.nullable(),
  /** Null unless the check was asked for. */
  lookahead: z.strictObject({ days: z.array(date), differences: z.array(z.string()) }).nullable(),
  /** The other lines get the strategy's opening cash and deposits. */
  curve: z.array(
    z.strictObject({
      date,
      equity: moneySchema,
      cash: moneySchema,
      /** Paid in on this day, and part of its equity. */
      deposit: moneySchema.optional(),
      benchmark: moneySchema.nullable(),
      withoutModels: moneySchema.nullable(),
      /** Null where a model's cutoff is unknown. */
      contaminated: z.boolean().nullable(),
    }),
  ),
  trades: z.array(
    z.strictObject({
      /** The day at whose open it filled. */
      date,
      symbol: z.string(),
      side: z.enum(['buy', 'sell']),
      quantity: z.number(),
      price: moneySchema,
      fees: moneySchema,
      purpose: z.string(),
      /** What called for it, such as `strategy`, `stop-loss` or `take-profit`, and with which figures. */
      rule: z.string(),
      reason: z.string(),
    }),
  ),
  /** What a strategy that gives weights decided, and on which close. */
  rebalances: z.array(z.strictObject({ date, weights: z.record(z.string(), z.number()) })),
  /** The share of equity in each holding, at each month's last close. */
  allocation: z.array(z.strictObject({ date, weights: z.record(z.string(), z.number()) })),
  profits: z.array(symbolProfitSchema),
  roundTrips: roundTripsSchema.nullable(),
  /** Where the universe has dates: the symbols that were members in the range, and those of them with no prices. */
  members: z.strictObject({ count: z.int(), unpriced: z.array(z.string()) }).nullable(),
  /** The rules that cut or refused an order. */
  limits: z.array(z.strictObject({ rule: z.string(), times: z.int() })),
  warnings: z.array(z.string()),
});
export type Backtest = z.infer<typeof backtestSchema>;

/** The equity as it would have been without deposits. One arrives at its day's close, and earns from then on. */
export function timeWeighted(days: { equity: Money | number; deposit?: Money }[]): number[] {
  let share = 1;
  return days.map(({ equity, deposit = 0 }) => {
    if (Number(deposit) > 0) share *= 1 - Number(deposit) / Number(equity);
    return Number(equity) * share;
  });
}

/** How far each value lies below the highest before it: zero or negative. */
export function drawdowns(values: Iterable<number>): number[] {
  let peak = 0;
  return Array.from(values, (value) => {
    peak = Math.max(peak, value);
    return value / peak - 1;
  });
}
