import * as z from 'zod';

const score = z.number().min(-1).max(1);
const confidence = z.number().min(0).max(1);

export const symbolNoteSchema = z.strictObject({ symbol: z.string(), reason: z.string() });
export type SymbolNote = z.infer<typeof symbolNoteSchema>;

export const candidateSchema = z.strictObject({
  symbol: z.string(),
  name: z.string(),
  sector: z.string().nullable(),
  why: z.enum(['volume', 'held', 'watchlist']),
  /** The day's volume over the average of the 20 days before it. */
  relativeVolume: z.number(),
});
export type Candidate = z.infer<typeof candidateSchema>;

export const newsItemSchema = z.strictObject({
  id: z.string(),
  symbol: z.string(),
  headline: z.string(),
  summary: z.string().optional(),
  source: z.string().nullable(),
  origin: z.string(),
  /** With the market's offset. */
  publishedAt: z.string(),
  credibility: confidence,
});
export type NewsItem = z.infer<typeof newsItemSchema>;

export const signalSchema = z.strictObject({
  /** The node's name. */
  agent: z.string(),
  symbol: z.string(),
  signal: score,
  confidence,
  /** No opinion could be formed. This is not a hold: `reason` gives the cause, and the vote leaves it out. */
  abstained: z.boolean(),
  method: z.enum(['rules', 'model', 'remote']),
  reason: z.string(),
  features: z.record(z.string(), z.number()),
});
export type Signal = z.infer<typeof signalSchema>;

export const regimeSchema = z.strictObject({
  label: z.enum(['calm', 'normal', 'stressed']),
  /** Yearly, as a fraction: the volatility index over 100, or else the benchmark's realised volatility. */
  volatility: z.number(),
  basis: z.enum(['index', 'realised']),
  /** What broke the regime today, with its numbers. A break makes buys ask a person. */
  breaks: z.array(z.string()),
});
export type Regime = z.infer<typeof regimeSchema>;

export const reportSchema = z.strictObject({
  symbol: z.string(),
  /** The confidence-weighted mean of the analysts that did not abstain; 0 when all did. */
  lean: score,
  bullish: z.array(z.string()),
  bearish: z.array(z.string()),
  abstained: z.array(z.string()),
  disagreements: z.array(z.string()),
});
export type Report = z.infer<typeof reportSchema>;

export const debateSchema = z.strictObject({
  symbol: z.string(),
  method: z.enum(['rules', 'model']),
  bull: z.array(z.string()),
  bear: z.array(z.string()),
  ruling: z.string(),
});
export type Debate = z.infer<typeof debateSchema>;

/** The vote on one symbol, and the trade that reaches its target. */
export const proposalSchema = z.strictObject({
  symbol: z.string(),
  action: z.enum(['buy', 'sell', 'hold']),
  /** Shares to trade; 0 for a hold. */
  quantity: z.number().min(0),
  /** Shares to hold afterwards. */
  target: z.number().min(0),
  score,
  confidence,
  quorum: z.boolean(),
  /** One short sentence with the numbers that led here. */
  reason: z.string(),
  /** The mean credibility of the headlines when news spoke for a buy; otherwise null. */
  newsCredibility: confidence.nullable(),
  /** Why a buy that the score had earned was not proposed. With `until`, it is looked at again after that day. */
  withheld: z
    .strictObject({ cause: z.enum(['earnings', 'wait', 'stay-out']), until: z.string().optional() })
    .optional(),
  /** The trader's terms for a buy, where they are stricter than the settings. */
  maxPrice: z.number().optional(),
  stopLoss: z.number().optional(),
});
export type Proposal = z.infer<typeof proposalSchema>;
