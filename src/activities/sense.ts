import { ledgerFor, projectAccount } from '../app/portfolio/sync.js';
import { knownByMs, type Node, type NodeContext, snapshotOf } from '../app/runs/context.js';
import { dataNeeds, loadPrepared, rebalance, rebalancingOf } from '../app/strategies/rebalance.js';
import { isLiveData } from '../domain/config.js';
import { withDeclared } from '../domain/data/actions.js';
import { earningsKnownAt } from '../domain/data/filings.js';
import { freezeSnapshot, outagesIn } from '../domain/data/gate.js';
import {
  bareInstrument,
  type Catalog,
  type History,
  type Instrument,
  isMember,
  referencesOf,
} from '../domain/data/types.js';
import { messageOf } from '../domain/errors.js';
import { isSplit } from '../domain/portfolio/corporate-actions.js';
import { dayOfSplit } from '../domain/portfolio/price-history.js';
import type { RiskView } from '../domain/portfolio/risk-view.js';
import type { RunRecord } from '../domain/runs/record.js';
import type { Update } from '../domain/runs/state.js';
import { collectNews, newsWindow } from '../domain/strategies/analysis/news.js';
import { scanVolume } from '../domain/strategies/analysis/scanner.js';
import type { Candidate, SymbolNote } from '../domain/strategies/analysis/types.js';
import { teamsRestOf } from '../domain/strategies/config.js';
import { inScope } from '../domain/strategies/release.js';
import { endsPeriod, periodOf } from '../domain/strategies/weights.js';
import type { LedgerState } from '../ports/store.js';

/** Every symbol that the account holds or has on order. */
function accountSymbols({ account, orders }: Pick<LedgerState, 'account' | 'orders'>): string[] {
  if (account === null) return [];
  const buying = [...account.pending, ...orders].filter(({ side }) => side === 'buy').map(({ symbol }) => symbol);
  return [...new Set([...Object.keys(account.positions), ...buying])].sort();
}

/** The part of the universe to load. Each name costs a request on live data, so an analysis takes only its peers. */
function universeFor({ kind, symbols, config }: RunRecord, { universe, sectorFunds }: Catalog): string[] {
  const sectors = new Set(universe.filter(({ symbol }) => symbols.includes(symbol)).map(({ sector }) => sector));
  const isPeer = ({ sector }: Instrument): boolean =>
    sector !== null && sectors.has(sector) && !sectorFunds.some((fund) => fund.sector === sector);
  if (kind === 'order') return [];
  return (kind === 'analyze' && isLiveData(config) ? universe.filter(isPeer) : universe).map(({ symbol }) => symbol);
}

/** A live source names its indexes before it has asked anyone. One that no vendor knows is absent, not broken. */
function withKnownIndexes(catalog: Catalog, histories: Map<string, History>): Catalog {
  const ifKnown = (symbol: string | null): string | null => {
    const history = symbol === null ? undefined : histories.get(symbol);
    return history && ('series' in history || history.failures) ? symbol : null;
  };
  return { ...catalog, benchmark: ifKnown(catalog.benchmark), volatilityIndex: ifKnown(catalog.volatilityIndex) };
}

const lostIndex = ({ volatilityIndex: symbol }: Catalog, found: Catalog): SymbolNote[] =>
  symbol === null || symbol === found.volatilityIndex
    ? []
    : [{ symbol, reason: 'not in the data, so volatility is measured from prices' }];

export const dataQualityGate: Node = async (context) => {
  const { ports, run, market } = context;
  const { asOf, kind } = run;
  if (!market.calendar.isOpen(asOf)) return { outcome: 'market_closed' };

  const source = ports.sourceFor(run.config);
  const catalog = await source.catalog(kind === 'run' ? asOf : undefined);
  const needs = dataNeeds(rebalancingOf(run) && (await loadPrepared(ports, run)), run.config, asOf);
  // An order fills in the next session, so a symbol must be a member then too.
  const isCurrent = (symbol: string): boolean =>
    [asOf, market.calendar.next(asOf)].every((date) => isMember(catalog.membership?.get(symbol), date));
  const offered = needs.named.length > 0 ? needs.named : universeFor(run, catalog);
  const universe = catalog.membership ? offered.filter(isCurrent) : offered;
  const asked = run.order === null ? run.symbols : [run.order.symbol];
  const watched = kind === 'run' ? run.config.watchlist : [];
  const known = new Map(catalog.universe.map((instrument) => [instrument.symbol, instrument]));
  const ledger = await ledgerFor(context);
  const held = accountSymbols(ledger);
  const stocks = [...new Set([...universe, ...needs.named, ...asked, ...watched, ...needs.extra, ...held])].map(
    (symbol) => known.get(symbol) ?? bareInstrument(symbol),
  );

  const wanted = [...stocks.map(({ symbol }) => symbol), ...referencesOf(catalog)];
  const histories = await source.histories(wanted, { from: needs.from, to: asOf });
  // A split that only the broker has told of must not look like a crash to the analysts.
  for (const split of context.broker.simulated ? [] : (ledger.account?.actions ?? []).filter(isSplit)) {
    const history = histories.get(split.symbol);
    if (history && 'series' in history && !history.knowsSplits)
      histories.set(
        split.symbol,
        withDeclared(history, [{ ...split, kind: 'split', date: dayOfSplit(history, split) }]),
      );
  }
  const found = isLiveData(run.config) ? withKnownIndexes(catalog, histories) : catalog;

  // An analysis goes on while any of its symbols is usable. A manual order's symbol is for the risk rules to judge.
  const config =
    kind === 'run' && needs.named.length === 0
      ? run.config
      : { ...run.config, data: { ...run.config.data, maxExcluded: 1 } };
  const judged = new Set(kind === 'analyze' ? asked : universe);
  const gate = freezeSnapshot({
    config,
    market,
    asOf,
    decisionMs: context.decisionMs(),
    catalog: found,
    stocks,
    judged,
    histories,
    bars: needs.bars,
  });
  const matters = ({ symbol }: { symbol: string }): boolean =>
    kind === 'run' || asked.includes(symbol) || !known.has(symbol);
  const warnings = [...(catalog.warnings ?? []), ...outagesIn(histories.values())];
  const origins: Record<string, string> = {};
  for (const { symbol, origin } of gate.snapshot.listings.values()) if (origin) origins[symbol] = origin;
  return {
    snapshot: await ports.store.snapshots.put(gate.snapshot),
    universe: kind === 'run' ? universe : [],
    ...(catalog.membership && { nonMembers: stocks.map(({ symbol }) => symbol).filter((one) => !isCurrent(one)) }),
    excluded: gate.excluded.filter(matters),
    flags: [...gate.flags.filter(matters), ...lostIndex(catalog, found)],
    ...(Object.keys(origins).length > 0 && { origins }),
    ...(warnings.length > 0 && { errors: warnings.map((message) => ({ code: 'source_degraded', message })) }),
    ...(gate.errors.length > 0 ? { errors: gate.errors, outcome: 'bad_data' } : {}),
  };
};

/** Beside a strategy that gives weights, the analysts study only what it is about to trade, and only if asked to. */
async function scanTrades(context: NodeContext): Promise<Update> {
  const { config } = context.run;
  if (config.strategy?.review === 'off') return { scan: [] };
  const snapshot = await snapshotOf(context);
  const { proposals = [] } = await rebalance(context, snapshot, (await projectAccount(context, snapshot)).book, []);
  const watchlist = proposals.flatMap(({ symbol, action }) => (action === 'hold' ? [] : [symbol]));
  return { scan: scanVolume(snapshot, config, { universe: [], held: [], watchlist }) };
}

export const volumeScanner: Node = async (context) => {
  const { ports, run } = context;
  if (run.kind !== 'run') return scanFor(context, [], null);
  if (rebalancingOf(run)) return scanTrades(context);
  if (!endsPeriod(context.market.calendar, run.asOf, periodOf(run.config.strategy))) return { scan: [] };
  const ledger = await ports.store.ledger.read({ accountId: run.accountId });
  const due = Object.entries(ledger.account?.putOff ?? {}).flatMap(([symbol, until]) =>
    until < run.asOf ? [symbol] : [],
  );
  return scanFor(context, accountSymbols(ledger), ledger.account?.release.canary ?? null, due);
};

/** `due` holds the symbols whose buy was put off until now. */
export async function scanFor(
  context: NodeContext,
  held: string[],
  canary: RiskView['canary'],
  due: string[] = [],
): Promise<Update> {
  const { run, state } = context;
  const trading = run.kind === 'run';
  const isVotedOn = (symbol: string): boolean => symbol !== teamsRestOf(run.config);
  const picks = {
    universe: state.universe.filter(isVotedOn),
    held: held.filter(isVotedOn),
    watchlist: trading ? [...run.config.watchlist, ...run.symbols, ...due].filter(isVotedOn) : run.symbols,
  };
  const snapshot = await snapshotOf(context);
  if (!canary) return { scan: scanVolume(snapshot, run.config, picks) };

  const isCanarys = (symbol: string): boolean =>
    inScope(canary, { symbol, sector: snapshot.listings.get(symbol)?.sector ?? null });
  const scanOf = (universe: string[]): Candidate[] => scanVolume(snapshot, run.config, { ...picks, universe });
  const stable = scanOf(picks.universe.filter((symbol) => !isCanarys(symbol)));
  if (!run.trial) return { scan: stable };
  // A canary also judges the stable version's picks, which is how its drift is measured.
  const own = scanOf(picks.universe.filter(isCanarys));
  return { scan: [...own, ...stable.filter(({ symbol }) => !own.some((one) => one.symbol === symbol))] };
}

export const NEWS_FAILED = 'news_failed';

const RELEASES_KEPT = 6;

async function earningsOf(context: NodeContext): Promise<Update> {
  const source = context.ports.sourceFor(context.run.config);
  const [earnings, faults]: [Record<string, string[]>, Set<string>] = [{}, new Set()];
  const found = await Promise.all(
    context.state.scan.map(({ symbol }) => source.earnings?.(symbol).catch(messageOf) ?? []),
  );
  for (const [at, { symbol }] of context.state.scan.entries()) {
    const own = found[at] ?? [];
    const dates = typeof own === 'string' ? [] : earningsKnownAt(own, knownByMs(context));
    if (typeof own === 'string') faults.add(own);
    if (dates.length > 0) earnings[symbol] = dates.slice(-RELEASES_KEPT);
  }
  const errors = [...faults].map((fault) => ({
    code: 'earnings_failed',
    message: `The run went on without earnings dates: ${fault}`,
  }));
  return { errors, ...(Object.keys(earnings).length > 0 && { earnings }) };
}

export const newsCollector: Node = async (context) => {
  if (context.run.config.strategy && context.state.scan.length === 0) return { news: [], errors: [] };
  const [news, dates] = await Promise.all([headlinesOf(context), earningsOf(context)]);
  return { ...news, ...dates, errors: [...(news.errors ?? []), ...(dates.errors ?? [])] };
};

const headlinesOf: Node = async (context) => {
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
