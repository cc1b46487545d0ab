import type { Backtest } from '../domain/backtest.js';
import type { IsoDate } from '../domain/dates.js';
import type { Money } from '../domain/money.js';

/** What a pass of the pipeline over history leaves for the statistics. */
export interface Trace {
  /** Every trading day, valued at its close. The first is all cash. `invested` is the worth of the holdings. */
  days: { date: IsoDate; equity: Money; cash: Money; invested: Money; deposit?: Money }[];
  /** Dividends and interest, those still to be paid included. */
  income: Money;
  /** The holdings whose bars ended, and the price at which each was closed out. */
  closedOut: { symbol: string; date: IsoDate; price: Money }[];
  trades: Backtest['trades'];
  /** Every view that was not an abstention. `day` is an index into `days`. */
  views: { day: number; agent: string; symbol: string; signal: number }[];
  counts: Backtest['counts'];
}
