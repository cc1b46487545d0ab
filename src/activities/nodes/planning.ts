import type { Book } from '../../domain/account/book.js';
import { usableListing, whyUnusable } from '../../domain/analysis/listings.js';
import { averageVolume } from '../../domain/analysis/scanner.js';
import { commissionBps } from '../../domain/config.js';
import { cell } from '../../domain/data/series.js';
import type { Snapshot } from '../../domain/data/types.js';
import { priceOf } from '../../domain/money.js';
import type { PlanContext, Wish } from '../../domain/risk/plan.js';
import { sessionOf, type Trader } from '../trader.js';

/** What the snapshot knows of a symbol that the risk rules need. */
export function factsOf(
  snapshot: Snapshot,
  symbol: string,
): Pick<Wish, 'symbol' | 'sector' | 'type' | 'price' | 'averageVolume' | 'dataFault'> {
  const series = usableListing(snapshot, symbol)?.series;
  const { sector = null, type } = snapshot.listings.get(symbol) ?? {};
  return {
    symbol,
    sector,
    ...(type && { type }),
    price: series ? priceOf(cell(series.close, -1)).toString() : null,
    averageVolume: series ? averageVolume(series) : null,
    dataFault: series ? null : whyUnusable(snapshot, symbol),
  };
}

export const planContext = (trader: Trader, book: Book, regimeBreaks: string[]): PlanContext => {
  const { run, market, broker } = trader;
  return {
    runId: run.runId,
    strategyVersion: run.strategyVersion,
    role: run.trial?.role,
    config: run.config,
    limits: run.config.risk,
    commissionBps: commissionBps(run.config),
    market,
    session: sessionOf(trader),
    live: broker.live,
    unproven: run.unproven,
    book,
    regimeBreaks,
  };
};
