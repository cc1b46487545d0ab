import * as z from 'zod';

export const ANALYST_ROLES = ['fundamental', 'news', 'sentiment', 'technical'] as const;
export const REVIEWER_ROLES = ['aggressive', 'neutral', 'conservative'] as const;
export const ROLES = [
  ...ANALYST_ROLES,
  'bull',
  'bear',
  'moderator',
  'judge',
  'trader',
  ...REVIEWER_ROLES,
  'manager',
] as const;
export type Role = (typeof ROLES)[number];
export type AnalystRole = (typeof ANALYST_ROLES)[number];

/** `openrouter` is `openai-compatible` with a usual address. */
export const PROVIDERS = ['openai', 'anthropic', 'google', 'openai-compatible', 'ollama', 'openrouter'] as const;

const perMillion = z.number().min(0).max(100_000);

/** The config is stored and shown, so an address may carry no secret. */
export const baseUrlSchema = z
  .string()
  .regex(/^https?:\/\/[^\s@?#]+$/, 'expected an http or https address with no password and no query')
  .refine((address) => URL.canParse(address), 'expected an address such as http://localhost:11434/v1')
  .nullable()
  .default(null);

export const variableSchema = z
  .string()
  .regex(/^[A-Z_][A-Z0-9_]{0,63}$/, 'expected the name of an environment variable, not the secret itself');

export const modelSchema = z.strictObject({
  provider: z.enum(PROVIDERS),
  model: z.string().min(1).max(200),
  baseUrl: baseUrlSchema,
  /** The name of the variable that holds the key. Null: the provider's usual one. */
  apiKeyEnv: variableSchema.nullable().default(null),
  /** Money for a million tokens. Prices change too often to be built in. */
  price: z.strictObject({ input: perMillion, output: perMillion }).nullable().default(null),
  /** The last day that its training data may tell of. A backtest marks the days up to it as contaminated. */
  trainingCutoff: z.iso.date('expected a date such as 2025-01-31').nullable().default(null),
  maxOutputTokens: z.int().min(100).max(64_000).nullable().default(null),
  timeoutSeconds: z.number().positive().max(900).nullable().default(null),
  temperature: z.number().min(0).max(2).nullable().default(null),
  /** How long a reasoning model thinks. Absent: as its provider likes, but not at all at Ollama. */
  effort: z.enum(['none', 'low', 'medium', 'high']).optional(),
});
export type ModelSpec = z.output<typeof modelSchema>;

/** Ollama serves one call at a time, on the user's own machine. Any other model gets room to think before it answers. */
export function limitsOf({
  provider,
  effort = 'none',
  ...spec
}: ModelSpec): Record<'outputTokens' | 'seconds' | 'atOnce', number> {
  const isOllama = provider === 'ollama';
  // A small local model can run on without end, and with 16,000 tokens it would only time out.
  const plain = isOllama ? 2000 : provider === 'openai-compatible' ? 4000 : 16_000;
  return {
    outputTokens: spec.maxOutputTokens ?? (effort === 'none' ? plain : 16_000),
    seconds: spec.timeoutSeconds ?? (isOllama ? 600 : 300),
    atOnce: isOllama ? 1 : 24,
  };
}

/** Some ten times what a daily run of the full team takes. */
const DAY_TOKENS = 5_000_000;

const budgetSchema = z.strictObject({
  calls: z.int().min(0).nullable().default(null),
  tokens: z.int().min(0).nullable().default(null),
  cost: z.number().min(0).nullable().default(null),
});
export type Budget = z.output<typeof budgetSchema>;

export const modelsSchema = z.strictObject({
  default: modelSchema.nullable().default(null),
  roles: z.partialRecord(z.enum(ROLES), modelSchema).default({}),
  /** Tried in order when a role's own model fails. */
  fallbacks: z.array(modelSchema).max(5).default([]),
  concurrency: z.int().min(1).max(256).nullable().default(null),
  retries: z.int().min(0).max(5).default(2),
  budget: z
    .strictObject({
      run: budgetSchema.prefault({}),
      day: budgetSchema.extend({ tokens: z.int().min(0).nullable().default(DAY_TOKENS) }).prefault({}),
    })
    .prefault({}),
});
export type Models = z.output<typeof modelsSchema>;

export const agentsSchema = z.strictObject({
  profile: z.enum(['full', 'lean']).default('full'),
  language: z.enum(['en', 'ko']).default('en'),
  /** The most calls that one analyst makes on one symbol. All but the last may use tools. */
  maxSteps: z.int().min(1).max(8).default(3),
  debate: z
    .strictObject({
      rounds: z.int().min(1).max(5).default(2),
      moderator: z.boolean().default(false),
      participants: z
        .array(z.enum(['bull', 'bear', ...ANALYST_ROLES]))
        .min(1)
        .max(6)
        .default(['bull', 'bear']),
      /** The most speeches that a moderator may call for. */
      maxTurns: z.int().min(1).max(12).default(4),
    })
    .prefault({}),
  /** Files whose text replaces a role's built-in prompt. */
  prompts: z.partialRecord(z.enum(ROLES), z.string().min(1)).default({}),
});

export const modelName = ({ provider, model }: ModelSpec): string => `${provider}:${model}`;

/** The models that a role tries, in order. */
export function chainFor({ default: usual, roles, fallbacks }: Models, role: Role): ModelSpec[] {
  const first = roles[role] ?? usual;
  return first === null ? [] : [first, ...fallbacks];
}

export const allModels = ({ default: usual, roles, fallbacks }: Models): ModelSpec[] => [
  ...(usual === null ? [] : [usual]),
  ...Object.values(roles),
  ...fallbacks,
];

export const usesModels = ({ models }: { models: Models }): boolean => models.default !== null;
