import { commissionBps } from '../../domain/config.js';
import { cell } from '../../domain/data/series.js';
import type { Snapshot } from '../../domain/data/types.js';
import { priceOf } from '../../domain/money.js';
import type { RiskView } from '../../domain/portfolio/risk-view.js';
import type { PlanContext, TradeRequest } from '../../domain/risk/plan.js';
import { averageVolume, usableListing, whyUnusable } from '../../domain/strategies/analysis/scanner.js';
import { type RunContext, sessionOf } from '../runs/context.js';

/** What the snapshot knows of a symbol that the risk rules need. */
export function factsOf(
  snapshot: Snapshot,
  symbol: string,
): Pick<TradeRequest, 'symbol' | 'sector' | 'type' | 'price' | 'averageVolume' | 'dataFault'> {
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

export const planContext = (ctx: RunContext, book: RiskView, regimeBreaks: string[]): PlanContext => {
  const { run, market, broker } = ctx;
  return {
    runId: run.runId,
    strategyVersion: run.strategyVersion,
    role: run.trial?.role,
    config: run.config,
    limits: run.config.risk,
    commissionBps: commissionBps(run.config),
    market,
    session: sessionOf(ctx),
    live: broker.live,
    unproven: run.unproven,
    book,
    regimeBreaks,
  };
};
