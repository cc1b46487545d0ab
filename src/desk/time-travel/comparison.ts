import * as z from 'zod';
import { proposalSchema, signalSchema } from '../../domain/analysis/types.js';
import { digestOf } from '../../domain/digest.js';
import { decisionSchema } from '../../domain/risk/plan.js';
import type { PipelineState } from '../../domain/run/state.js';

export interface Pair<T> {
  before: T | null;
  after: T | null;
  differs: boolean;
}

const pairsOf = <T>(side: z.ZodType<T>): z.ZodType<Pair<T>[]> =>
  z.array(z.strictObject({ before: side.nullable(), after: side.nullable(), differs: z.boolean() }));

/** `before` is the original's and `after` the fork's. One is null where only the other has the entry. */
export const comparisonSchema = z.strictObject({
  signals: pairsOf(signalSchema),
  votes: pairsOf(proposalSchema),
  exits: pairsOf(decisionSchema),
  decisions: pairsOf(decisionSchema),
});
export type Comparison = z.infer<typeof comparisonSchema>;

/** Wording is left out of `figures`: a reason that only quotes a new threshold is no other decision. */
function pair<T extends { symbol: string; agent?: string }>(
  before: T[],
  after: T[],
  figures: (entry: T) => unknown[],
): Pair<T>[] {
  const keyOf = ({ symbol, agent }: T): string => `${symbol} ${agent}`;
  return [...new Set([...before, ...after].map(keyOf))].sort().map((key) => {
    const [was = null, now = null] = [before, after].map((side) => side.find((entry) => keyOf(entry) === key));
    return { before: was, after: now, differs: digestOf(was && figures(was)) !== digestOf(now && figures(now)) };
  });
}

export function compareStates(before: PipelineState, after: PipelineState): Comparison {
  const plans = (plan: 'exits' | 'decision'): Comparison['decisions'] =>
    pair(before[plan]?.decisions ?? [], after[plan]?.decisions ?? [], (one) => [
      one.action,
      one.quantity,
      one.proposed,
      one.limitPrice,
      one.verdict,
    ]);
  // What a paused original has not come to yet is no difference.
  const reached = <T>(pairs: Pair<T>[]): Pair<T>[] =>
    pairs.map((one) => (before.decision === null && one.before === null ? { ...one, differs: false } : one));
  return {
    signals: reached(pair(before.signals, after.signals, (one) => [one.signal, one.confidence, one.abstained])),
    votes: reached(pair(before.proposals, after.proposals, (one) => [one.score, one.action, one.quantity])),
    exits: plans('exits'),
    decisions: reached(plans('decision')),
  };
}
