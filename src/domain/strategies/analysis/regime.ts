import type { Config } from '../../config.js';
import { cell } from '../../data/series.js';
import type { Snapshot } from '../../data/types.js';
import { dayOf } from '../../dates.js';
import { formatPercent } from '../../money.js';
import { yearlyVolatility } from './indicators.js';
import { usableListing, usableStocks } from './scanner.js';
import { mean, rounded, signedPercent } from './signal.js';
import type { Regime } from './types.js';

/** The customary readings of the VIX, whose long-run mean is near 20. */
const CALM_BELOW = 0.15;
const STRESSED_FROM = 0.25;
/** A trading month, the horizon of the VIX. */
const DAYS = 21;

interface MarketPrices {
  name: string;
  close: Float64Array;
  /** The last bar's open, on the scale of `close`. */
  open: number;
}

/** The benchmark, or else an index of the stocks in equal weights. */
function marketPrices(snapshot: Snapshot): MarketPrices | undefined {
  const benchmark = usableListing(snapshot, snapshot.benchmark);
  if (benchmark)
    return { name: benchmark.symbol, close: benchmark.series.close, open: cell(benchmark.series.open, -1) };
  const members = usableStocks(snapshot)
    .map(({ series }) => series)
    .filter(({ close }) => close.length > DAYS);
  if (members.length === 0) return undefined;
  const close = new Float64Array(DAYS + 1).fill(1);
  for (let back = DAYS; back > 0; back--) {
    const growth = mean(members.map((series) => cell(series.close, -back) / cell(series.close, -back - 1)));
    close[DAYS + 1 - back] = cell(close, -back - 1) * growth;
  }
  const gap = mean(members.map((series) => cell(series.open, -1) / cell(series.close, -2)));
  return { name: 'The average stock', close, open: cell(close, -2) * gap };
}

/** A move of exactly the limit reaches it, whatever the float noise of a division. */
const reaches = (move: number, limit: number): boolean => move >= limit - 1e-12;

function marketBreaks({ name, close, open }: MarketPrices, limit: number): string[] {
  const [gap, move] = [open / cell(close, -2) - 1, cell(close, -1) / cell(close, -2) - 1];
  const tell = (verb: string, size: number): string[] => [
    `${name} ${verb} ${signedPercent(size)} from the previous close; the trigger is ${formatPercent(limit)}.`,
  ];
  if (reaches(Math.abs(move), limit)) return tell('closed', move);
  return reaches(Math.abs(gap), limit) ? tell('opened', gap) : [];
}

function spikeBreaks(name: string, close: Float64Array, limit: number): string[] {
  const rise = cell(close, -1) / cell(close, -2) - 1;
  if (!reaches(rise, limit)) return [];
  const level = cell(close, -1).toFixed(1);
  return [`${name} rose ${formatPercent(rise)} in a day, to ${level}; the trigger is ${formatPercent(limit)}.`];
}

function labelOf(volatility: number): Regime['label'] {
  if (volatility >= STRESSED_FROM) return 'stressed';
  return volatility < CALM_BELOW ? 'calm' : 'normal';
}

/** Null when there is neither a volatility index nor enough prices to measure volatility. */
export function regimeOf(snapshot: Snapshot, { approval }: Config): Regime | null {
  const market = marketPrices(snapshot);
  const listed = usableListing(snapshot, snapshot.volatilityIndex);
  // An index that stopped before `asOf` would report an old spike as today's.
  const index = listed && cell(listed.series.day, -1) === dayOf(snapshot.asOf) ? listed : undefined;
  const measured = index ? cell(index.series.close, -1) / 100 : market && yearlyVolatility(market.close, DAYS);
  if (measured === undefined) return null;
  const volatility = rounded(measured);
  return {
    label: labelOf(volatility),
    volatility,
    basis: index ? 'index' : 'realised',
    breaks: [
      ...(index ? spikeBreaks(index.symbol, index.series.close, approval.vixSpike) : []),
      ...(market ? marketBreaks(market, approval.marketGap) : []),
    ],
  };
}
