import * as z from 'zod';
import { RATINGS, REVIEW_VERDICTS } from '../domain/models/opinion.js';

const choice = <const T extends readonly [string, ...string[]]>(options: T): z.ZodType<T[number]> =>
  z.preprocess((value) => (typeof value === 'string' ? value.trim().toLowerCase() : value), z.enum(options));

const unit = z.number().min(0).max(1);

// Reasons come before the verdict, because a model writes the keys in this order.
const argument = z.object({
  symbol: z.string(),
  claims: z.array(z.object({ text: z.string(), evidence: z.array(z.string()) })),
  summary: z.string().min(1),
});
const view = argument.extend({ rating: choice(RATINGS), strength: unit, confidence: unit });
const review = argument.extend({ verdict: choice(REVIEW_VERDICTS) });

export type Spoken = z.output<typeof argument> & Partial<z.output<typeof view> & z.output<typeof review>>;

/** The shape of an answer: for us to check, for a server to enforce, and in words for a server that cannot. */
export interface AnswerForm<T> {
  name: string;
  schema: z.ZodType<T>;
  json: object;
  inWords: string;
}

function form<T>(name: string, schema: z.ZodType<T>, inWords: string): AnswerForm<T> {
  const { $schema: _dialect, ...json } = z.toJSONSchema(schema, { io: 'output' });
  return { name, schema, json, inWords: `{${inWords}}` };
}

const REASONS =
  '"symbol": the task\'s symbol, "claims": up to 4 of {"text": one sentence, "evidence": [ids]}, "summary": at most 40 words';

export const FORMS: Record<'view' | 'argument' | 'review', AnswerForm<Spoken>> = {
  argument: form('argument', argument, REASONS),
  view: form(
    'view',
    view,
    `${REASONS}, "rating": "buy"|"hold"|"sell", "strength": 0 to 1 (0.3 a lean, 0.6 clear, 0.9 rare; 0 for hold), ` +
      '"confidence": 0 to 1 (how far the evidence can be relied on)',
  ),
  review: form('review', review, `${REASONS}, "verdict": "pass"|"halve"|"veto"`),
};

export const speakerForm = (speakers: readonly [string, ...string[]]): AnswerForm<{ next: string }> =>
  form('speaker', z.object({ next: choice(speakers) }), `"next": ${speakers.map((name) => `"${name}"`).join('|')}`);
