import * as z from 'zod';
import { readPluginAnswer, viewSchema } from '../plugins/plugin.js';
import { abstain, opinion } from '../strategies/analysis/signal.js';
import type { Signal } from '../strategies/analysis/types.js';

/** What one agent asks of another, as a data part. */
export const questionSchema = z.object({
  symbols: z.array(z.string().max(40)).min(1).max(200),
  asOf: z.string().max(40).optional(),
  market: z.string().max(40).optional(),
});
export type Question = z.infer<typeof questionSchema>;

/** What it answers, as a data part. */
const answerSchema = z.object({
  asOf: z.string().optional(),
  invented: z.boolean().optional(),
  views: z
    .array(
      viewSchema.extend({
        symbol: z.string(),
        reason: viewSchema.shape.reason.default('It gave no reason.'),
        abstained: z.boolean().default(false),
      }),
    )
    .max(1000),
});

const voteSchema = z.strictObject({
  symbol: z.string(),
  signal: z.number(),
  confidence: z.number(),
  reason: z.string(),
  abstained: z.boolean(),
});
export type Vote = z.infer<typeof voteSchema>;

const taskStatusSchema = z.enum(['submitted', 'working', 'succeeded', 'failed', 'expired', 'cancelled']);
export type TaskStatus = z.infer<typeof taskStatusSchema>;

export const delegatedTaskSchema = z.strictObject({
  /** The remote agent's id for it. Null until it has given one. */
  taskId: z.string().nullable(),
  parentRunId: z.string(),
  kind: z.literal('analysis'),
  status: taskStatusSchema,
  /** Sent as the message's id, and the same at every attempt. */
  idempotencyKey: z.string(),
  /** Each status that it has had. The last note of one that did not succeed is the cause. */
  steps: z.array(z.strictObject({ status: taskStatusSchema, at: z.iso.datetime(), note: z.string().nullable() })),
  artifacts: z.array(z.strictObject({ name: z.literal('views'), views: z.array(voteSchema) })),
});
export type DelegatedTask = z.infer<typeof delegatedTaskSchema>;

export const isOpen = ({ status }: DelegatedTask): boolean => status === 'submitted' || status === 'working';

/** The votes on what was asked, from an answer's data parts. Throws what is wrong with them. */
export function readVotes(parts: unknown[], { symbols, asOf }: Question, invented: boolean): Vote[] {
  const part = parts.find((data) => typeof data === 'object' && data !== null && 'views' in data);
  const answer = readPluginAnswer(answerSchema, part);
  if (answer === undefined) throw new Error('its answer has no data part with views');
  if ((answer.asOf ?? asOf) !== asOf) throw new Error(`its answer is not for ${asOf}`);
  if (answer.invented && !invented) throw new Error('its answer rests on the invented sample market');
  return symbols.flatMap((symbol) => {
    const views = answer.views.filter((view) => view.symbol === symbol);
    if (views.length > 1) throw new Error(`its answer has several views of ${symbol}`);
    return views;
  });
}

export const faultOf = (agent: string, { status, steps }: DelegatedTask): string | undefined =>
  status === 'succeeded' ? undefined : `${agent} gave no vote: ${steps.at(-1)?.note}.`;

/** An ended task's signal on one symbol. */
export function signalFrom(agent: string, task: DelegatedTask, symbol: string): Signal {
  const vote = task.artifacts[0]?.views.find((view) => view.symbol === symbol);
  if (vote && !vote.abstained) return { ...opinion(agent, symbol, { ...vote, features: {} }), method: 'remote' };
  return abstain(agent, symbol, faultOf(agent, task) ?? vote?.reason ?? 'It gave no view.', 'remote');
}
