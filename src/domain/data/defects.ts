import { dateOf } from '../dates.js';
import { plural } from '../text.js';

/** What a flag counts, and what it says about it. */
const KINDS = {
  closedDay: ['bar', 'on a closed day dropped'],
  repeated: ['date', 'repeated with equal rows'],
  conflicting: ['date', 'repeated with conflicting rows'],
  badCell: ['bar', 'with an empty, zero or negative cell dropped'],
  badRange: ['bar', 'with prices far outside the high and low dropped'],
  widened: ['bar', 'with the high or low widened to hold the open and close'],
  halted: ['day', 'halted'],
  missing: ['trading day', 'missing'],
  largeMove: ['move', 'of 25% or more'],
  rebased: ['split', 'applied to earlier bars'],
  undone: ['implausible price', 'that the next one undid left out'],
} as const;

export type Defect = keyof typeof KINDS;
export type Defects = Map<Defect, { count: number; latestDay: number }>;

/** Call in order of day for each kind. */
export function record(defects: Defects, kind: Defect, day: number, count = 1): void {
  defects.set(kind, { count: count + (defects.get(kind)?.count ?? 0), latestDay: day });
}

export const describeDefects = (defects: Defects): string[] =>
  Array.from(defects, ([kind, { count, latestDay }]) => {
    const [noun, what] = KINDS[kind];
    return `${plural(count, noun)} ${what}, latest ${dateOf(latestDay)}`;
  });
