import { cell, type Series } from '../../data/series.js';
import type { Snapshot } from '../../data/types.js';
import { adx, atr, type Bands, bollinger, ema, macd, rsi, sma } from './indicators.js';
import { usableListing, whyUnusable } from './scanner.js';
import { abstain, opinion, ramp, signed, signedPercent } from './signal.js';
import type { Candidate, Signal } from './types.js';

const AGENT = 'quant_analyst';

/** The gap between two averages, against the gap that a random walk of such daily moves shows by chance. */
const crossover = (gap: number, fast: number, slow: number, dailyMove: number): number =>
  Math.tanh(gap / ((dailyMove * (slow - fast)) / Math.sqrt(3 * slow)));

/** Silent within one deviation of the mean and for an RSI of 40 to 60; full at a Bollinger band and at 30 or 70. */
function reversionOf(close: number, { upper, middle }: Bands, strength: number): number {
  const stretch = (distance: number): number => Math.sign(distance) * ramp(Math.abs(distance), 0.5, 1);
  const band = upper > middle ? stretch((middle - close) / (upper - middle)) : 0;
  return (band + stretch((50 - strength) / 20)) / 2 + 0; // Adding zero turns -0, which JSON would lose, into 0.
}

function analyse(symbol: string, series: Series): Signal {
  const prices = series.close;
  const close = cell(prices, -1);
  const [sma50, sma200, ema12, ema26] = [sma(prices, 50), sma(prices, 200), ema(prices, 12), ema(prices, 26)];
  const [rsi14, atr14, adx14, lines, bands] = [rsi(prices), atr(series), adx(series), macd(prices), bollinger(prices)];
  if (!sma50 || !ema12 || !ema26 || !lines || !bands || rsi14 === undefined || adx14 === undefined) {
    return abstain(AGENT, symbol, `The 50-day average needs 50 bars and there are ${prices.length}.`);
  }
  if (!atr14 || atr14 < close * 1e-6) return abstain(AGENT, symbol, 'The price has not moved, so it shows no trend.');

  const longTrend =
    sma200 === undefined ? crossover(bands.middle - sma50, 20, 50, atr14) : crossover(sma50 - sma200, 50, 200, atr14);
  const trend = (crossover(close - sma50, 1, 50, atr14) + longTrend) / 2;
  // In a random walk the MACD line strays by about one daily move, and its histogram by a third of one.
  const momentum = (Math.tanh(lines.line / atr14) + Math.tanh((3 * lines.histogram) / atr14)) / 2;
  const reversion = reversionOf(close, bands, rsi14);

  // In a range the three parts weigh the same; in a trend, which Wilder reads from an ADX of 25, reversion fades out.
  // The weight slides across that line, so that one point of ADX flips nothing.
  const following = 2 / 3 + ramp(adx14, 20, 30) / 4;
  const signal = (following * (trend + momentum)) / 2 + (1 - following) * reversion;
  const gross = (following * (Math.abs(trend) + Math.abs(momentum))) / 2 + (1 - following) * Math.abs(reversion);
  const agreement = gross === 0 ? 0 : Math.abs(signal) / gross;

  return opinion(AGENT, symbol, {
    signal,
    confidence: (0.4 + 0.4 * agreement) * (sma200 === undefined ? 0.75 : 1),
    reason:
      `Trend ${signed(trend)} (${signedPercent(close / sma50 - 1)} vs 50-day average, ADX ${adx14.toFixed(0)}), ` +
      `momentum ${signed(momentum)}, reversion ${signed(reversion)} (RSI ${rsi14.toFixed(0)}).`,
    features: {
      close,
      rsi_14: rsi14,
      macd: lines.line,
      macd_signal: lines.signal,
      macd_hist: lines.histogram,
      sma_20: bands.middle,
      sma_50: sma50,
      ...(sma200 === undefined ? {} : { sma_200: sma200 }),
      ema_12: ema12,
      ema_26: ema26,
      atr_14: atr14,
      bb_upper: bands.upper,
      bb_lower: bands.lower,
      adx_14: adx14,
      trend,
      momentum,
      mean_reversion: reversion,
    },
  });
}

/** Trend, momentum and mean reversion, blended by how strongly the price is trending. */
export function quantSignals(snapshot: Snapshot, scan: Candidate[]): Signal[] {
  return scan.map(({ symbol }) => {
    const listing = usableListing(snapshot, symbol);
    return listing ? analyse(symbol, listing.series) : abstain(AGENT, symbol, whyUnusable(snapshot, symbol));
  });
}
