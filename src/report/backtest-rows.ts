import type { Backtest, Metrics } from '../domain/backtest.js';

// The console bundles this file, so it imports nothing but types.

/** The strategy and what it is measured against, by name. Null for one that this backtest does not have. */
export const comparisonRows = ({
  strategy,
  benchmark,
  benchmarkSymbol,
  baselines,
  models,
}: Backtest): [string, Metrics | null][] => [
  ['Strategy', strategy],
  ['After the cutoff', models?.contaminatedDays ? models.afterCutoff : null],
  ['Without models', baselines.withoutModels],
  [benchmarkSymbol ?? '', benchmark],
  ['Hold every stock', baselines.equalWeight],
  ['MACD rule', baselines.macd],
  ['20/50-day rule', baselines.movingAverage],
];
