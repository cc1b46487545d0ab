import { isSplit } from '../../domain/account/corporate-actions.js';
import { dayOfSplit } from '../../domain/account/price-history.js';
import type { SymbolNote } from '../../domain/analysis/types.js';
import { isLiveData } from '../../domain/config.js';
import { bareInstrument, referencesOf } from '../../domain/data/catalog.js';
import { withDeclared } from '../../domain/data/declared.js';
import { freezeSnapshot } from '../../domain/data/gate.js';
import { outagesIn } from '../../domain/data/outage.js';
import type { Catalog, History, Instrument } from '../../domain/data/types.js';
import type { RunRecord } from '../../domain/run/record.js';
import type { LedgerState } from '../../ports/store.js';
import type { Node } from './context.js';

/** Every symbol that the account holds or has on order. */
export function accountSymbols({ account, orders }: LedgerState): string[] {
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
  const universe = universeFor(run, catalog);
  const asked = run.order === null ? run.symbols : [run.order.symbol];
  const watched = kind === 'run' ? run.config.watchlist : [];
  const known = new Map(catalog.universe.map((instrument) => [instrument.symbol, instrument]));
  const ledger = await ports.store.ledger.read({ accountId: run.accountId });
  const held = accountSymbols(ledger);
  const stocks = [...new Set([...universe, ...asked, ...watched, ...held])].map(
    (symbol) => known.get(symbol) ?? bareInstrument(symbol),
  );

  const wanted = [...stocks.map(({ symbol }) => symbol), ...referencesOf(catalog)];
  const histories = await source.histories(wanted, { from: asOf, to: asOf });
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
  const config = kind === 'run' ? run.config : { ...run.config, data: { ...run.config.data, maxExcluded: 1 } };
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
  });
  const matters = ({ symbol }: { symbol: string }): boolean =>
    kind === 'run' || asked.includes(symbol) || !known.has(symbol);
  const warnings = [...(catalog.warnings ?? []), ...outagesIn(histories.values())];
  const origins: Record<string, string> = {};
  for (const { symbol, origin } of gate.snapshot.listings.values()) if (origin) origins[symbol] = origin;
  return {
    snapshot: await ports.store.snapshots.put(gate.snapshot),
    universe: kind === 'run' ? universe : [],
    excluded: gate.excluded.filter(matters),
    flags: [...gate.flags.filter(matters), ...lostIndex(catalog, found)],
    ...(Object.keys(origins).length > 0 && { origins }),
    ...(warnings.length > 0 && { errors: warnings.map((message) => ({ code: 'source_degraded', message })) }),
    ...(gate.errors.length > 0 ? { errors: gate.errors, outcome: 'bad_data' } : {}),
  };
};
