import * as z from 'zod';

export const MOST_HISTORY = 5000;
/** Thirds and sevenths do not add up exactly. */
export const WEIGHT_SLACK = 1e-6;

export const strategySchema = z.strictObject({
  /** `team`, `allocation`, `momentum`, `trend`, or a file, relative to the config file. */
  use: z.string().min(1).default('team'),
  params: z.record(z.string(), z.unknown()).default({}),
  /** Null: daily for `team`, and otherwise monthly. */
  rebalance: z.enum(['daily', 'weekly', 'monthly', 'quarterly', 'yearly']).nullable().default(null),
  /** A holding is left alone while its weight is this near its target. */
  band: z.number().min(0).max(1).default(0),
  /** A symbol that takes all unassigned weight. Null: cash. */
  rest: z.string().nullable().default(null),
  /** The analysts' part when they are not the strategy. */
  review: z.enum(['off', 'advise', 'veto']).default('off'),
});
export type StrategySettings = z.output<typeof strategySchema>;

const symbols = z.array(z.string()).min(1).optional();
const bars = z
  .int()
  .min(1)
  .max(MOST_HISTORY - 1)
  .optional();

/** What `params` may hold for each built-in. Their defaults are the strategies' own. */
export const BUILT_IN_PARAMS: Record<string, z.ZodType> = {
  allocation: z.strictObject({ weights: z.record(z.string(), z.number().min(0).max(1)) }),
  momentum: z
    .strictObject({
      symbols,
      top: z.int().min(1).optional(),
      lookback: bars,
      skip: z.int().min(0).optional(),
      weigh: z.enum(['equal', 'inverse-volatility']).optional(),
      positiveOnly: z.boolean().optional(),
    })
    .refine(({ skip = 21, lookback = 252 }) => skip < lookback, {
      path: ['skip'],
      message: 'expected less than lookback',
    }),
  trend: z.strictObject({ symbols, average: bars }),
};

/** The settings of a strategy that gives target weights; undefined for `team`. */
export const weightsStrategyOf = ({ strategy }: { strategy?: StrategySettings }): StrategySettings | undefined =>
  strategy?.use === 'team' ? undefined : strategy;

/** The fund in which `team` keeps its idle cash. It stands for cash, so no analyst, exit or cap on one holding touches it. */
export const teamsRestOf = ({ strategy }: { strategy?: StrategySettings }): string | null =>
  strategy?.use === 'team' ? strategy.rest : null;

export const isStrategyFile = (use: string): boolean => /\.[cm]?[jt]s$/.test(use);

const isRecord = (value: unknown): value is Record<string, unknown> => typeof value === 'object' && value !== null;

/** The symbols that its params name under `symbols` or `weights`. Empty means the universe. */
export const namedIn = ({ symbols: listed, weights }: Record<string, unknown>): string[] =>
  [...(Array.isArray(listed) ? listed : []), ...(isRecord(weights) ? Object.keys(weights) : [])].map(String);

/** `team`'s stops, halts and caps would silently turn another strategy into something else. */
const OPEN_LIMITS = {
  risk: {
    ...{ maxOrderValue: 1, maxPosition: 1, maxSector: 1, maxGross: 1, maxPositions: 10_000, maxOrdersPerDay: 1000 },
    ...{ cooldownDays: 0, maxDailyLoss: 1, maxDrawdown: 1 },
  },
  exits: { stopLoss: null, trailingStop: null, takeProfit: null, concentration: null },
};
const SCANNER_KEYS = ['top', 'minTradedValue'];

/** A config as it was written, with what its strategy implies for the keys that it leaves out. */
export function withStrategyDefaults(written: unknown): unknown {
  if (!isRecord(written) || !isRecord(written.strategy)) return written;
  const under = (key: string, defaults: unknown): unknown =>
    written[key] === undefined || isRecord(written[key]) ? { ...(defaults as object), ...written[key] } : written[key];
  const { use = 'team', params, ...others } = written.strategy;
  if (use !== 'team')
    return { ...written, risk: under('risk', OPEN_LIMITS.risk), exits: under('exits', OPEN_LIMITS.exits) };
  const entries = Object.entries(isRecord(params) ? params : {});
  const part = (isScanner: boolean): object =>
    Object.fromEntries(entries.filter(([key]) => SCANNER_KEYS.includes(key) === isScanner));
  // Naming the default must not make a new strategy version.
  const strategy = Object.keys(others).length > 0 ? others : undefined;
  return { ...written, strategy, scanner: under('scanner', part(true)), vote: under('vote', part(false)) };
}
