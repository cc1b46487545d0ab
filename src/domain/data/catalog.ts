import type { Catalog, Instrument } from './types.js';

/** What is known of a symbol that no universe describes. */
export const bareInstrument = (symbol: string): Instrument => ({ symbol, name: symbol, sector: null });

/** The symbols that are looked at beside the stocks: the benchmark, the volatility index and the sector funds. */
export function referencesOf(catalog: Pick<Catalog, 'benchmark' | 'volatilityIndex' | 'sectorFunds'>): string[] {
  const indexes = [catalog.benchmark, catalog.volatilityIndex].filter((symbol) => symbol !== null);
  return [...indexes, ...catalog.sectorFunds.map(({ symbol }) => symbol)];
}
