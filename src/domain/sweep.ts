import * as z from 'zod';
import { backtestSchema, metricsSchema, testedSchema } from './backtest.js';

const trialSchema = z.strictObject({
  /** The varied keys alone. */
  settings: z.record(z.string(), z.unknown()),
  strategy: backtestSchema.shape.strategy,
  beta: z.number(),
  /** The yearly Sharpe ratio of its return over cash, less `beta` times the benchmark's. Trials are ranked by it. */
  excessSharpe: z.number(),
});
export type Trial = z.infer<typeof trialSchema>;

export const sweepSchema = z.strictObject({
  id: z.string(),
  /** Of the best trial. */
  ...testedSchema.shape,
  ...backtestSchema.pick({ invented: true, from: true, to: true, days: true, benchmarkSymbol: true }).shape,
  /** With no benchmark in the data, an equal sum in each symbol stands in for one. */
  benchmark: metricsSchema,
  /** Whether the best trial passes both tests, and what that means in plain words. */
  skill: z.boolean(),
  verdict: z.array(z.string()),
  deflatedSharpe: z.number(),
  /** The tries that the deflated ratio counts: these trials, and the project's others on the same data. */
  tries: z.int(),
  /** Null with one trial, or too few days. */
  overfitProbability: z.number().nullable(),
  /** Null when the range is too short. The figures begin with the first period. */
  walkForward: z
    .strictObject({
      strategy: metricsSchema,
      benchmark: metricsSchema,
      excessSharpe: z.number(),
      /** Each trades from the close of `from` to the close of `to`. */
      periods: z.array(
        z.strictObject({
          from: z.string(),
          to: z.string(),
          settings: trialSchema.shape.settings,
          totalReturn: z.number(),
        }),
      ),
      /** The growth of 1. `best` is the trial that only hindsight could have chosen. */
      curve: z.array(
        z.strictObject({ date: z.string(), strategy: z.number(), best: z.number(), benchmark: z.number() }),
      ),
    })
    .nullable(),
  best: trialSchema,
  /** Every combination, with the last key changing fastest. */
  trials: z.array(trialSchema),
  /** The trials that an earlier sweep had saved. */
  reused: z.int(),
  warnings: z.array(z.string()),
});
export type Sweep = z.infer<typeof sweepSchema>;

export const SKILL = { deflatedSharpe: 0.95, overfitProbability: 0.5 };

export const valueText = (value: unknown): string => (typeof value === 'string' ? value : JSON.stringify(value));

/** As `--set` takes them. */
export const settingsText = (settings: Trial['settings']): string =>
  Object.entries(settings)
    .map(([key, value]) => `${key}=${valueText(value)}`)
    .join(' ');
