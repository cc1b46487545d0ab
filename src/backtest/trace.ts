import type { Backtest } from '../domain/backtest.js';
import type { IsoDate } from '../domain/dates.js';
import type { Money } from '../domain/money.js';

/** What a pass of the pipeline over history leaves for the statistics. */
export interface Trace {
  /** Every trading day, valued at its close. The first is all cash. */
  days: { date: IsoDate; equity: Money; cash: Money }[];
  trades: Backtest['trades'];
  /** Every view that was not an abstention. `day` is an index into `days`. */
  views: { day: number; agent: string; symbol: string; signal: number }[];
  counts: Backtest['counts'];
}
