import { createHash } from 'node:crypto';
import { mean } from '../domain/analysis/signal.js';
import type { Excess } from '../domain/backtest.js';
import { cell } from '../domain/data/series.js';
import { TRADING_DAYS_A_YEAR } from '../domain/dates.js';
import { returnsOf } from './metrics.js';

const RESAMPLES = 2000;
const TAIL = 0.025;
/** Fewer days make too few blocks to draw from. */
const FEWEST_RETURNS = 20;

/** A circular block bootstrap: drawing runs of days keeps the clustering that single days would lose. */
export function excessOver(against: Excess['against'], ours: number[], theirs: number[] | null): Excess[] {
  if (theirs === null || ours.length <= FEWEST_RETURNS) return [];
  const others = returnsOf(theirs);
  const leads = returnsOf(ours).map((change, day) => change - (others[day] ?? 0));
  const length = Math.ceil(Math.cbrt(leads.length));
  const twice = [...leads, ...leads];
  const blocks = Float64Array.from(leads, (_lead, start) => mean(twice.slice(start, start + length)));
  const count = Math.round(leads.length / length);
  // The hash of a fixed seed, drawn out: the same stream on every machine.
  const draws = createHash('shake256', { outputLength: 4 * RESAMPLES * count })
    .update('bootstrap')
    .digest();
  const means = Float64Array.from({ length: RESAMPLES }, (_none, sample) => {
    let total = 0;
    for (let at = sample * count; at < (sample + 1) * count; at++) {
      total += cell(blocks, draws.readUInt32LE(4 * at) % blocks.length);
    }
    return (total / count) * TRADING_DAYS_A_YEAR;
  }).sort();
  const [low, high] = [cell(means, RESAMPLES * TAIL), cell(means, -1 - RESAMPLES * TAIL)];
  const verdict = low > 0 ? 'ahead' : high < 0 ? 'behind' : 'noise';
  return [{ against, annual: mean(leads) * TRADING_DAYS_A_YEAR, low, high, verdict }];
}
