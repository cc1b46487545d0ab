import * as z from 'zod';
import { Decimal, dec, type Money, moneySchema, sum } from '../money.js';
import type { Budget, ModelSpec, Role } from './config.js';

export interface ToolCall {
  name: string;
  input: unknown;
}

export interface ModelReply {
  text: string;
  toolCalls: ToolCall[];
  finish: 'stop' | 'length' | 'refusal';
  inputTokens: number;
  outputTokens: number;
  /** What the request had, and the server would not take: `schema`, `tools` or both. */
  without?: string[];
}

export interface ModelFailure {
  /** `interrupted`: the worker died or the run was stopped while the call was out. */
  kind:
    | 'auth'
    | 'rate_limit'
    | 'server'
    | 'network'
    | 'timeout'
    | 'too_large'
    | 'bad_request'
    | 'bad_reply'
    | 'interrupted';
  /** One line with the cause and, where there is one, the cure. Never holds a key. */
  message: string;
  retryAfterMs?: number;
}

export type ModelResult = { reply: ModelReply } | { failure: ModelFailure };

/** What is charged against a budget. Money is in millionths, so that SQL can add it up exactly. */
export interface Charge {
  calls: number;
  tokens: number;
  costMicros: number;
}

/** One request to one model. Its texts are in the store under their hashes. */
export interface ModelCall {
  key: string;
  runId: string;
  projectId: string;
  /** The market's date on the wall clock, for the daily budget. */
  day: string;
  node: string;
  role: Role;
  symbol: string;
  model: string;
  system: string;
  prompt: string;
  /** When it will have timed out. */
  deadlineMs: number;
  /** Until it has ended, and if its cost is never learnt, the most that it could cost. */
  charge: Charge;
  ending: null | {
    ms: number;
    failure: ModelFailure | null;
    /** The hash of the reply as JSON. */
    reply: string | null;
    inputTokens: number;
    outputTokens: number;
    without?: string[];
    /** Null when the model has no price, or the server did not count the tokens. */
    cost: Money | null;
  };
}

export const costOf = ({ price }: ModelSpec, inputTokens: number, outputTokens: number): Money | null =>
  price && dec(price.input).times(inputTokens).plus(dec(price.output).times(outputTokens)).div(1e6).toString();

export function chargeOf(spec: ModelSpec, inputTokens: number, outputTokens: number): Charge {
  const costMicros = dec(costOf(spec, inputTokens, outputTokens) ?? 0)
    .times(1e6)
    .round(0, Decimal.roundUp)
    .toNumber();
  return { calls: 1, tokens: inputTokens + outputTokens, costMicros };
}

/** Which part of a budget `charge` would pass on top of `spent`, or undefined. */
export function overBudget(budget: Budget, spent: Charge, charge: Charge): keyof Budget | undefined {
  if (budget.calls !== null && spent.calls + charge.calls > budget.calls) return 'calls';
  if (budget.tokens !== null && spent.tokens + charge.tokens > budget.tokens) return 'tokens';
  const overCost =
    budget.cost !== null &&
    dec(budget.cost)
      .times(1e6)
      .lt(spent.costMicros + charge.costMicros);
  return overCost ? 'cost' : undefined;
}

export const usageSchema = z.strictObject({
  calls: z.int(),
  inputTokens: z.int(),
  outputTokens: z.int(),
  cost: moneySchema,
  /** Answered calls that `cost` leaves out, because their model has no price or their tokens were not counted. */
  unpricedCalls: z.int(),
  /** One sentence for each feature that a model's server refused. */
  lost: z.array(z.string()).optional(),
});
export type Usage = z.infer<typeof usageSchema>;

export const lostFeature = (model: string, feature: string): string =>
  feature === 'tools'
    ? `${model} takes no tools, so it has only the evidence in its prompt.`
    : `${model} takes no JSON schema, so more of its answers may be invalid.`;

export function usageOf(calls: ModelCall[]): Usage {
  const lost = calls.flatMap(({ model, ending }) => (ending?.without ?? []).map((one) => lostFeature(model, one)));
  const answered = calls.flatMap(({ ending }) => (ending?.reply ? [ending] : []));
  return {
    calls: calls.length,
    inputTokens: answered.reduce((total, { inputTokens }) => total + inputTokens, 0),
    outputTokens: answered.reduce((total, { outputTokens }) => total + outputTokens, 0),
    cost: sum(answered.map(({ cost }) => dec(cost ?? 0))).toString(),
    unpricedCalls: answered.filter(({ cost }) => cost === null).length,
    ...(lost.length > 0 && { lost: [...new Set(lost)] }),
  };
}
