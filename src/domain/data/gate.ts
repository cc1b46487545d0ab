import { type Config, isLiveData } from '../config.js';
import { dayOf, type IsoDate } from '../dates.js';
import type { Market } from '../markets/types.js';
import { formatPercent } from '../money.js';
import type { SymbolNote } from '../strategies/analysis/types.js';
import { compareText, plural } from '../text.js';
import { tradingDaysOf } from './closures.js';
import { type Inspection, inspect } from './inspect.js';
import { WINDOW_BARS } from './rows.js';
import { barAt, seriesOf } from './series.js';
import type { Catalog, History, Instrument, Listing, Snapshot } from './types.js';

interface GateInput {
  config: Config;
  market: Market;
  /** A trading day. */
  asOf: IsoDate;
  decisionMs: number;
  catalog: Catalog;
  /** Every tradable name to load: universe, holdings and watchlist. */
  stocks: Instrument[];
  /** The symbols over which "too much is excluded" is counted. */
  judged: ReadonlySet<string>;
  histories: ReadonlyMap<string, History>;
  /** The bars that a strategy asks for. It then judges for itself whether a history is long enough. */
  bars?: number;
}

export interface GateResult {
  snapshot: Snapshot;
  excluded: SymbolNote[];
  flags: SymbolNote[];
  /** Any of these ends the run. */
  errors: { code: string; message: string }[];
}

type Member = Instrument & Pick<Listing, 'role'>;

/** Each symbol once, in order. A later role replaces an earlier one, so whatever can be traded is a stock. */
function membersOf({ catalog, stocks }: GateInput): Member[] {
  const members = new Map<string, Member>();
  const watch = (symbol: string | null, role: Member['role'], sector: string | null): void => {
    if (symbol !== null) members.set(symbol, { symbol, name: symbol, sector, role });
  };
  for (const { symbol, sector } of catalog.sectorFunds) watch(symbol, 'sector_fund', sector);
  watch(catalog.volatilityIndex, 'volatility', null);
  watch(catalog.benchmark, 'benchmark', null);
  for (const { symbol, name, sector, type } of stocks)
    members.set(symbol, { symbol, name, sector, type, role: 'stock' });
  return [...members.values()].sort((a, b) => compareText(a.symbol, b.symbol));
}

function unreadable(excluded: string): Inspection {
  return { series: seriesOf([]), splits: [], excluded, flags: [] };
}

function errorsOf({ config, catalog, judged, asOf }: GateInput, excluded: SymbolNote[]): GateResult['errors'] {
  const errors: GateResult['errors'] = [];
  const benchmark = excluded.find(({ symbol }) => symbol === catalog.benchmark);
  // Nobody can mend a vendor's bars. The run goes on, and its buys wait for a person.
  if (benchmark && !isLiveData(config)) {
    errors.push({
      code: 'bad_benchmark',
      message: `The benchmark ${benchmark.symbol} is unusable. ${benchmark.reason}`,
    });
  }
  const lost = excluded.filter(({ symbol }) => judged.has(symbol));
  const { maxExcluded } = config.data;
  if (lost[0] && (lost.length === judged.size || lost.length / judged.size > maxExcluded)) {
    const limit = lost.length === judged.size ? '' : ` (data.maxExcluded allows ${formatPercent(maxExcluded)})`;
    const count = `${lost.length} of ${plural(judged.size, 'symbol')}`;
    errors.push({
      code: 'too_many_excluded',
      message: `The data of ${count} is unusable on ${asOf}${limit}. ${lost[0].symbol}: ${lost[0].reason}`,
    });
  }
  return errors;
}

/** The data quality gate: checks every symbol's bars and freezes what a run on `asOf` may know. */
export function freezeSnapshot(input: GateInput): GateResult {
  const { config, market, asOf, decisionMs, catalog, histories } = input;
  market.calendar.closeMs(asOf); // Refuses a date that is closed or not covered.
  const tradingDays = tradingDaysOf(market.calendar, asOf);
  const standard = {
    asOf,
    asOfDay: dayOf(asOf),
    minBars: input.bars ? 1 : config.data.minBars,
    bars: Math.max(WINDOW_BARS, input.bars ?? 0),
    tradingDays,
  };
  const listings = new Map<string, Listing>();
  const excluded: SymbolNote[] = [];
  const flags: SymbolNote[] = [];

  for (const { symbol, name, sector, type, role } of membersOf(input)) {
    const history = histories.get(symbol) ?? { error: 'The data source has no bars for it.' };
    const found = 'error' in history ? unreadable(history.error) : inspect(history, { symbol, role }, standard);
    const { series, splits } = found;
    const { origin, notes = [], name: vendorsName = name, type: vendorsType } = 'error' in history ? {} : history;
    const listing: Listing = {
      symbol,
      // The universe's name for it comes before the vendor's.
      name: name === symbol ? vendorsName : name,
      sector: sector ?? (('series' in history && history.sector) || null),
      role,
      series,
      splits,
      excluded: found.excluded,
    };
    if (origin !== undefined) listing.origin = origin;
    if ((type ?? vendorsType) !== undefined) listing.type = type ?? vendorsType;
    listings.set(symbol, listing);
    if (found.excluded !== null) excluded.push({ symbol, reason: found.excluded });
    for (const reason of [...notes, ...found.flags]) flags.push({ symbol, reason });
  }
  if (catalog.benchmark === null) {
    flags.push({ symbol: config.benchmark ?? market.benchmark, reason: 'not in the data, so there is no benchmark' });
  }

  const ifUsable = (symbol: string | null): string | null =>
    symbol !== null && listings.get(symbol)?.excluded === null ? symbol : null;
  const snapshot: Snapshot = {
    asOf,
    decisionMs,
    listings,
    benchmark: ifUsable(catalog.benchmark),
    volatilityIndex: ifUsable(catalog.volatilityIndex),
    sectorFunds: catalog.sectorFunds.filter(({ symbol }) => ifUsable(symbol) !== null).map((fund) => ({ ...fund })),
  };
  return { snapshot, excluded, flags, errors: errorsOf(input, excluded) };
}

/** A vendor failed and no other had the bars up to `date`, so their absence says nothing about the market. */
export const isCutShort = (history: History, date: IsoDate): boolean =>
  history.failures !== undefined && ('error' in history || (barAt(history.series, -1)?.date ?? '') < date);

/** One sentence for each vendor that failed, however many symbols it failed for. */
export function outagesIn(histories: Iterable<History>): string[] {
  const causes = new Map([...histories].flatMap(({ failures }) => Object.entries(failures ?? {})));
  return [...causes].map(([vendor, cause]) => `Some bars could not be downloaded from ${vendor}. ${cause}`);
}
