import type { Config } from '../../config.js';
import { cell, type Series } from '../../data/series.js';
import type { Listing, Snapshot } from '../../data/types.js';
import { TRADING_DAYS_A_YEAR } from '../../dates.js';
import { memoize } from '../../memoize.js';
import { regimeOf } from './regime.js';
import { usableListing, usableStocks, whyUnusable } from './scanner.js';
import { abstain, mean, opinion, signedPercent } from './signal.js';
import type { Candidate, Regime, Signal } from './types.js';

const AGENT = 'sector_rotation';
/** One and three months, the usual horizons of relative strength. */
const MONTH = 21;
const QUARTER = 63;
/** Leadership is less lasting in a turbulent market, so signals shrink once volatility passes its long-run mean. */
const USUAL_VOLATILITY = 0.2;

/** What is measured for a symbol. `drift` is how far it strays from the market in an ordinary year. */
interface Subject {
  label: string;
  members: Listing[];
  confidence: number;
  drift: number;
}

function subjectOf(listing: Listing, snapshot: Snapshot, stocks: Listing[]): Subject {
  const { sector } = listing;
  const alone = (label: string): Subject => ({ label, members: [listing], confidence: 0.3, drift: 0.3 });
  if (sector === null) return alone('No sector known, so judged alone:');
  const fund = snapshot.sectorFunds
    .filter((entry) => entry.sector === sector)
    .map(({ symbol }) => usableListing(snapshot, symbol))
    .find((entry) => entry !== undefined && entry.series.close.length > MONTH);
  if (fund) return { label: `${sector} (${fund.symbol})`, members: [fund], confidence: 0.5, drift: 0.15 };
  const members = stocks.filter((stock) => stock.sector === sector && stock.series.close.length > MONTH);
  if (members.length < 2) return alone('No sector peers, so judged alone:');
  // A few stocks stray further than a whole sector does: their own risk averages out only with their number.
  const drift = Math.sqrt(0.15 ** 2 + (0.3 ** 2 - 0.15 ** 2) / members.length);
  return { label: `${sector} (${members.length} stocks)`, members, confidence: 0.4, drift };
}

/** The return since the last bar on or before `day`; NaN if the series starts later. */
function returnSince({ day: days, close }: Series, day: number): number {
  let index = days.length - 1;
  while (index >= 0 && cell(days, index) > day) index--;
  return index < 0 ? Number.NaN : cell(close, -1) / cell(close, index) - 1;
}

function meanReturn(listings: Listing[], day: number): number {
  const returns = listings.map(({ series }) => returnSince(series, day)).filter(Number.isFinite);
  return returns.length === 0 ? Number.NaN : mean(returns);
}

interface Yardstick {
  name: string;
  listings: Listing[];
  since(day: number): number;
}

function yardstickOf(snapshot: Snapshot, stocks: Listing[]): Yardstick {
  const benchmark = usableListing(snapshot, snapshot.benchmark);
  const listings = benchmark ? [benchmark] : stocks;
  const since = memoize((day: number) => meanReturn(listings, day));
  return { name: benchmark?.symbol ?? 'the average stock', listings, since };
}

const longestOf = (listings: Listing[]): Series | undefined =>
  listings.reduce<Series | undefined>(
    (best, { series }) => (best && best.day.length >= series.day.length ? best : series),
    undefined,
  );

function judge(symbol: string, subject: Subject, market: Yardstick, regime: Regime | null): Signal {
  const { members, drift, label, confidence } = subject;
  if (market.listings.every((listing) => members.includes(listing))) {
    return abstain(AGENT, symbol, 'No benchmark or other sector to compare it with.');
  }
  const days = longestOf(members)?.day ?? new Float64Array();
  const span = Math.min(QUARTER, days.length - 1, (longestOf(market.listings)?.day.length ?? 0) - 1);
  // Both sides are measured from the same date, so a halt or a missing bar does not shift one of them.
  const excess = (bars: number): number => {
    const day = cell(days, -1 - bars);
    return meanReturn(members, day) - market.since(day);
  };
  const [month, quarter] = [excess(MONTH), excess(span)];
  if (span < MONTH || !Number.isFinite(month + quarter)) {
    return abstain(AGENT, symbol, `Relative strength needs ${MONTH + 1} bars in common with ${market.name}.`);
  }
  const scaled = (lead: number, bars: number): number =>
    Math.tanh(lead / (drift * Math.sqrt(bars / TRADING_DAYS_A_YEAR)));
  const damping = regime === null ? 1 : USUAL_VOLATILITY / Math.max(USUAL_VOLATILITY, regime.volatility);
  const damped = damping < 0.995 ? `; scaled by ${damping.toFixed(2)} for market volatility` : '';
  return opinion(AGENT, symbol, {
    signal: (damping * (scaled(month, MONTH) + scaled(quarter, span))) / 2,
    confidence,
    reason:
      `${label} ${signedPercent(month)} against ${market.name} over ${MONTH} days, ` +
      `${signedPercent(quarter)} over ${span}${damped}.`,
    features: { excess_1m: month, excess_3m: quarter, damping },
  });
}

/** Each symbol's sector against the market, damped by the regime. */
export function sectorSignals(
  snapshot: Snapshot,
  scan: Candidate[],
  config: Config,
): { signals: Signal[]; regime: Regime | null } {
  const regime = regimeOf(snapshot, config);
  const stocks = usableStocks(snapshot);
  const market = yardstickOf(snapshot, stocks);
  const signals = scan.map(({ symbol }) => {
    const listing = usableListing(snapshot, symbol);
    if (listing === undefined) return abstain(AGENT, symbol, whyUnusable(snapshot, symbol));
    return judge(symbol, subjectOf(listing, snapshot, stocks), market, regime);
  });
  return { signals, regime };
}
