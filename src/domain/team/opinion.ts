import * as z from 'zod';
import { ROLES } from './config.js';

export const evidenceSchema = z.strictObject({
  /** A letter for its kind, and a number. */
  id: z.string(),
  /** Written by code. */
  fact: z.string(),
  /** Words from outside: a headline, a model's answer, a user's note. */
  quote: z.string().nullable(),
});
export type Evidence = z.infer<typeof evidenceSchema>;

export const RATINGS = ['buy', 'hold', 'sell'] as const;
export const REVIEW_VERDICTS = ['pass', 'halve', 'veto'] as const;
export const THESIS_STATES = ['intact', 'weakened', 'broken'] as const;
export type ReviewVerdict = (typeof REVIEW_VERDICTS)[number];

/** What one role said of one symbol, after code has checked it. */
export const opinionSchema = z.strictObject({
  role: z.enum(ROLES),
  symbol: z.string(),
  /** The node that asked. An analyst may also speak in the debate. */
  node: z.string(),
  /** The round or turn of a debate; otherwise 0. */
  round: z.int(),
  /** The model that answered; null for an abstention. */
  model: z.string().nullable(),
  abstained: z.boolean(),
  /** Abstained because no model gave a usable answer, not for want of evidence. */
  failed: z.boolean(),
  /** The role's words, or the cause of its abstention. */
  summary: z.string(),
  /** From analysts, the judge and the trader. */
  view: z.strictObject({ rating: z.enum(RATINGS), signal: z.number(), confidence: z.number() }).nullable(),
  /** From the reviewers and the manager. */
  verdict: z.enum(REVIEW_VERDICTS).nullable(),
  claims: z.array(z.strictObject({ text: z.string(), evidence: z.array(z.string()) })),
  /** From the judge: what would reverse the ruling, and how the thesis of a holding stands. */
  wouldChange: z.string().optional(),
  thesis: z.enum(THESIS_STATES).optional(),
  /** From the trader. */
  entry: z
    .strictObject({ wait: z.boolean(), maxPrice: z.number().nullable(), stopPrice: z.number().nullable() })
    .optional(),
  /** Claims that cited nothing or an id that the role was not shown, and statements with a figure not in their evidence. */
  droppedClaims: z.int(),
  /** What the claims cite. */
  evidence: z.array(evidenceSchema),
});
export type Opinion = z.infer<typeof opinionSchema>;
