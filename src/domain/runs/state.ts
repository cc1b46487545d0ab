import * as z from 'zod';
import { configSchema, marketSchema } from '../config.js';
import { moneySchema } from '../money.js';
import { alertSchema, guardedSchema } from '../portfolio/alerts.js';
import { riskViewSchema } from '../portfolio/risk-view.js';
import { planSchema } from '../risk/plan.js';
import { reasonSchema } from '../risk/verdict.js';
import {
  candidateSchema,
  debateSchema,
  newsItemSchema,
  proposalSchema,
  regimeSchema,
  reportSchema,
  signalSchema,
  symbolNoteSchema,
} from '../strategies/analysis/types.js';
import { targetsSchema } from '../strategies/release.js';
import { NODE_NAMES } from './nodes.js';

export const outcomeSchema = z.enum([
  'executed',
  'held',
  'analysed',
  'rejected',
  'declined',
  'expired',
  'bad_data',
  'market_closed',
  'halted',
]);
export type Outcome = z.infer<typeof outcomeSchema>;

export const runErrorSchema = z.strictObject({ code: z.string(), message: z.string() });
export type RunError = z.infer<typeof runErrorSchema>;

export const approvalSchema = z.strictObject({
  digest: z.string(),
  reasons: z.array(reasonSchema),
  expiresAt: z.string(),
});

export const answerSchema = z.strictObject({
  decision: z.enum(['approve', 'reject', 'expire']),
  by: z.string().nullable(),
  reason: z.string().nullable(),
});
export type Answer = z.infer<typeof answerSchema>;

/** What the nodes know. Bars stay in the store, behind `snapshot`. */
export const stateSchema = z.strictObject({
  projectId: z.string(),
  market: marketSchema,
  asOf: z.string(),
  config: configSchema,
  snapshot: z.string().nullable(),
  universe: z.array(z.string()),
  /** The loaded symbols that the universe's dates leave out, which no strategy may buy. */
  nonMembers: z.array(z.string()).optional(),
  excluded: z.array(symbolNoteSchema),
  flags: z.array(symbolNoteSchema),
  origins: z.record(z.string(), z.string()).optional(),
  scan: z.array(candidateSchema),
  news: z.array(newsItemSchema),
  /** By scanned symbol, the days of its latest earnings releases and of those that are announced, oldest first. */
  earnings: z.record(z.string(), z.array(z.string())).optional(),
  book: riskViewSchema.nullable(),
  /** What the last node that judged orders had read beside the book, so that it can be run again. */
  inputs: z
    .strictObject({ session: z.string(), guarded: guardedSchema.optional(), quote: moneySchema.optional() })
    .optional(),
  alerts: z.array(alertSchema),
  exits: planSchema.nullable(),
  regime: regimeSchema.nullable(),
  signals: z.array(signalSchema),
  reports: z.array(reportSchema),
  debate: z.array(debateSchema),
  /** Hashes of what the model roles said, one for each node that asked them. */
  minutes: z.array(z.string()),
  /** The ids of the memories that the run recalls, the most relevant first. */
  recalled: z.array(z.strictObject({ symbol: z.string(), ids: z.array(z.string()) })),
  proposals: z.array(proposalSchema),
  targets: targetsSchema.optional(),
  decision: planSchema.nullable(),
  approval: approvalSchema.nullable(),
  answer: answerSchema.nullable(),
  pausedBefore: z.enum(NODE_NAMES).nullable().optional(),
  /** The keys of the orders that this run has claimed. */
  claimed: z.array(z.string()),
  outcome: outcomeSchema.nullable(),
  errors: z.array(runErrorSchema),
});
export type PipelineState = z.infer<typeof stateSchema>;

export type Update = Partial<PipelineState>;
