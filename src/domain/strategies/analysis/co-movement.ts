import { cell, type Series } from '../../data/series.js';
import { mean } from './signal.js';

const [YEAR, FEWEST] = [252, 40];

/** Of daily returns over up to a year of days that both have. `beta` is of the first on the second. */
export function coMovement(first: Series, second: Series): { correlation: number; beta: number } | undefined {
  const theirs = new Map(Array.from(second.day, (day, at) => [day, cell(second.close, at)]));
  const both = [...first.day.keys()].filter((at) => theirs.has(cell(first.day, at))).slice(-YEAR - 1);
  const returnsOf = (closeAt: (at: number) => number): number[] => {
    const changes = both.slice(1).map((at, nth) => closeAt(at) / closeAt(both[nth] ?? at) - 1);
    const average = mean(changes);
    return changes.map((change) => change - average);
  };
  const [a, b] = [returnsOf((at) => cell(first.close, at)), returnsOf((at) => theirs.get(cell(first.day, at)) ?? 1)];
  const dot = (x: number[], y: number[]): number => x.reduce((total, value, at) => total + value * (y[at] ?? 0), 0);
  if (a.length < FEWEST || dot(a, a) * dot(b, b) === 0) return undefined;
  return { correlation: dot(a, b) / Math.sqrt(dot(a, a) * dot(b, b)), beta: dot(a, b) / dot(b, b) };
}
