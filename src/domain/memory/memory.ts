import * as z from 'zod';
import { type Config, isInvented, marketSchema } from '../config.js';
import { VERDICTS } from '../risk/verdict.js';

export const MEMORY_KINDS = ['episodic', 'semantic', 'procedural'] as const;
export const USER = 'user';

/** One decision, as it stood before anyone knew how it would turn out. */
const episodeSchema = z.strictObject({
  date: z.string(),
  runKind: z.enum(['run', 'analyze']),
  action: z.enum(['buy', 'sell', 'hold']),
  verdict: z.enum(VERDICTS),
  /** The shares that the reviewers and the risk rules allowed, of those proposed. */
  quantity: z.int(),
  proposed: z.int(),
  /** Why it was proposed, then why it was cut, if it was. */
  reasons: z.array(z.string()),
  /** The agents who were for and against owning the stock. */
  bullish: z.array(z.string()),
  bearish: z.array(z.string()),
  horizonDays: z.int(),
});
export type Episode = z.infer<typeof episodeSchema>;

/** What came of an episode. Returns are fractions, from close to close. */
const scoreSchema = z.strictObject({
  episode: z.string(),
  ...episodeSchema.pick({ date: true, runKind: true }).shape,
  stockReturn: z.number(),
  /** Null when the data has no benchmark. */
  benchmarkReturn: z.number().nullable(),
  excessReturn: z.number().nullable(),
});
export type Score = z.infer<typeof scoreSchema>;

/** An episode has `data`, a note has `text`, and a lesson has both. Only what has text is recalled. */
export const memorySchema = z.strictObject({
  id: z.string(),
  kind: z.enum(MEMORY_KINDS),
  scope: z.strictObject({
    project: z.string(),
    market: marketSchema,
    /** It belongs to the invented sample market. */
    invented: z.boolean(),
    symbol: z.string().nullable(),
    sector: z.string().nullable(),
  }),
  text: z.string().optional(),
  data: z.union([episodeSchema, scoreSchema]).optional(),
  /** `user`, or `run:` and the id of the run that decided. */
  source: z.string(),
  updatedAt: z.iso.datetime({ offset: true }),
  /** The market time from which a run may use it. */
  knownAt: z.iso.datetime({ offset: true }),
});
export type Memory = z.infer<typeof memorySchema>;

/** The part of a scope that no memory crosses. */
export type Realm = Pick<Memory['scope'], 'project' | 'market' | 'invented'>;

export const realmOf = (config: Config): Realm => ({
  project: config.project,
  market: config.market,
  invented: isInvented(config),
});

export const episodeIn = ({ data }: Memory): Episode | undefined => (data && 'action' in data ? data : undefined);
export const scoreIn = ({ data }: Memory): Score | undefined => (data && 'episode' in data ? data : undefined);
