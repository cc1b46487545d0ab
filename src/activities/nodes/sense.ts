import type { Book } from '../../domain/account/book.js';
import { collectNews, newsWindow } from '../../domain/analysis/news.js';
import { scanVolume } from '../../domain/analysis/scanner.js';
import type { Candidate } from '../../domain/analysis/types.js';
import { messageOf } from '../../domain/errors.js';
import { inScope } from '../../domain/release/release.js';
import type { Update } from '../../domain/run/state.js';
import { type Node, type NodeContext, snapshotOf } from './context.js';
import { accountSymbols } from './gate.js';

export const volumeScanner: Node = async (context) => {
  const { ports, run } = context;
  if (run.kind !== 'run') return scanFor(context, [], null);
  const ledger = await ports.store.ledger.read({ accountId: run.accountId });
  return scanFor(context, accountSymbols(ledger), ledger.account?.release.canary ?? null);
};

export async function scanFor(context: NodeContext, held: string[], canary: Book['canary']): Promise<Update> {
  const { run, state } = context;
  const trading = run.kind === 'run';
  const picks = {
    universe: state.universe,
    held,
    watchlist: trading ? [...run.config.watchlist, ...run.symbols] : run.symbols,
  };
  const snapshot = await snapshotOf(context);
  if (!canary) return { scan: scanVolume(snapshot, run.config, picks) };

  const isCanarys = (symbol: string): boolean =>
    inScope(canary, { symbol, sector: snapshot.listings.get(symbol)?.sector ?? null });
  const scanOf = (universe: string[]): Candidate[] => scanVolume(snapshot, run.config, { ...picks, universe });
  const stable = scanOf(state.universe.filter((symbol) => !isCanarys(symbol)));
  if (!run.trial) return { scan: stable };
  // A canary also judges the stable version's picks, which is how its drift is measured.
  const own = scanOf(state.universe.filter(isCanarys));
  return { scan: [...own, ...stable.filter(({ symbol }) => !own.some((one) => one.symbol === symbol))] };
}

export const NEWS_FAILED = 'news_failed';

export const newsCollector: Node = async (context) => {
  const { ports, run, market, state } = context;
  const { decisionMs } = await snapshotOf(context);
  try {
    const { fromMs, toMs } = newsWindow(run.config, market, decisionMs);
    const symbols = state.scan.map(({ symbol }) => symbol);
    const { headlines, warnings } = await ports.sourceFor(run.config).news(symbols, fromMs, toMs);
    return {
      news: collectNews(headlines, run.config, market, decisionMs),
      errors: warnings.map((message) => ({ code: 'news_skipped', message })),
    };
  } catch (error) {
    return { news: [], errors: [{ code: NEWS_FAILED, message: `The run went on without news: ${messageOf(error)}` }] };
  }
};
