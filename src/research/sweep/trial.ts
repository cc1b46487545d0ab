import type { AppContext } from '../../app/context.js';
import { type Backtest, timeWeighted } from '../../domain/backtest.js';
import { commissionBps } from '../../domain/config.js';
import { usesModels } from '../../domain/team/config.js';
import {
  type BacktestHooks,
  type BacktestRequest,
  backtestTerms,
  modelsPass,
  rulesPass,
} from '../backtest/backtest.js';
import { cashReturnsOn, metricsOf, returnsOf } from '../backtest/metrics.js';
import { tradingOf } from '../backtest/summary.js';
import { identify } from '../backtest/tested.js';

/** What a sweep keeps of one backtest. */
export interface TrialResult {
  key: string;
  metrics: Backtest['strategy'];
  /** Time-weighted, one for each day after the first. */
  returns: number[];
  /** At the end of each quarter, where a walk forward may change to it. */
  allocation: Backtest['allocation'];
  /** Slippage and commission, as a fraction of what is traded. */
  tradingCost: number;
  /** What makes its figures doubtful. A trial whose models failed is not saved. */
  warnings: string[];
  failed: boolean;
}

export const endsQuarter = (date: string): boolean => Number(date.slice(5, 7)) % 3 === 0;

export async function runTrial(
  app: AppContext,
  request: BacktestRequest,
  hooks: BacktestHooks = {},
): Promise<TrialResult> {
  const terms = await backtestTerms(app, request);
  const { config } = terms.settings;
  const withModels = usesModels(config) ? await modelsPass(app, terms, request, hooks) : undefined;
  const { trace } = withModels ?? (await rulesPass(app, terms, hooks));
  const { days, allocation } = trace;
  const values = timeWeighted(days);
  const dates = days.map(({ date }) => date);
  return {
    key: (await identify(app.ports, terms, request)).key,
    metrics: { ...metricsOf(values, cashReturnsOn(dates, terms.rates)), ...tradingOf(trace, terms) },
    returns: returnsOf(values),
    allocation: allocation.filter(({ date }) => endsQuarter(date)),
    tradingCost: (config.broker.slippageBps + commissionBps(config)) / 10_000,
    warnings: withModels?.warnings ?? [],
    failed: Boolean(withModels?.use.failedDays),
  };
}
