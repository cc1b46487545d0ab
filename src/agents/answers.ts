import * as z from 'zod';
import type { ModelReply } from '../domain/team/call.js';
import { RATINGS, REVIEW_VERDICTS, THESIS_STATES } from '../domain/team/opinion.js';
import { plainLine, shorten } from '../domain/text.js';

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
// A server that enforces no schema may leave the further keys out, and the view still counts.
const ruling = view.extend({
  wouldChange: z.string().default(''),
  thesis: choice(['none', ...THESIS_STATES]).catch('none'),
});
const price = z.number().nullable().catch(null);
const trade = view.extend({ entry: choice(['now', 'wait']).default('now'), maxPrice: price, stopPrice: price });
const review = argument.extend({ verdict: choice(REVIEW_VERDICTS) });

export type Spoken = z.output<typeof argument> &
  Partial<z.output<typeof ruling> & z.output<typeof trade> & z.output<typeof review>>;

/** The shape of an answer: for us to check, for a server to enforce, and in words for a server that cannot. */
export interface AnswerForm<T> {
  name: string;
  schema: z.ZodType<T>;
  json: object;
  inWords: string;
}

function form<T>(name: string, schema: z.ZodType<T>, inWords: string): AnswerForm<T> {
  // A strict server refuses a schema that has defaults.
  const override = ({ jsonSchema }: { jsonSchema: { default?: unknown } }): void =>
    void Reflect.deleteProperty(jsonSchema, 'default');
  const { $schema: _dialect, ...json } = z.toJSONSchema(schema, { io: 'output', override });
  return { name, schema, json, inWords: `{${inWords}}` };
}

const reasons = (words: number): string =>
  `"symbol": the task's symbol, "claims": up to 4 of {"text": one sentence, "evidence": [ids]}, "summary": at most ${words} words`;
const RATING =
  '"rating": "buy"|"hold"|"sell", "strength": 0 to 1 (0.3 a lean, 0.6 clear, 0.9 rare; 0 for hold), ' +
  '"confidence": 0 to 1 (how far the evidence can be relied on)';

export const FORMS: Record<'view' | 'ruling' | 'trade' | 'argument' | 'review', AnswerForm<Spoken>> = {
  argument: form('argument', argument, reasons(40)),
  view: form('view', view, `${reasons(40)}, ${RATING}`),
  ruling: form(
    'ruling',
    ruling,
    `${reasons(100)}, ${RATING}, "wouldChange": one sentence on what would reverse the ruling, "thesis": "intact"|"weakened"|"broken" for our thesis if one is shown, else "none"`,
  ),
  trade: form(
    'trade',
    trade,
    `${reasons(40)}, ${RATING}, "entry": "now"|"wait", "maxPrice": the most to pay or null, "stopPrice": a tighter stop or null`,
  ),
  review: form('review', review, `${reasons(40)}, "verdict": "pass"|"halve"|"veto"`),
};

export const speakerForm = (speakers: readonly [string, ...string[]]): AnswerForm<{ next: string }> =>
  form('speaker', z.object({ next: choice(speakers) }), `"next": ${speakers.map((name) => `"${name}"`).join('|')}`);

/** What was made of a reply, or why it cannot be used. */
export type Reading<T> = { value: T } | { fault: string };

/** Far above any real answer. It bounds the search for JSON. */
const LONGEST_ANSWER = 100_000;
const MOST_STARTS = 200;

/** The index just past the brace that closes the one at `start`, or -1. */
function endOfObject(text: string, start: number): number {
  let [depth, inString] = [0, false];
  for (let at = start; at < text.length; at++) {
    const char = text[at];
    if (inString && char === '\\') at++;
    else if (char === '"') inString = !inString;
    else if (!inString && char === '{') depth++;
    else if (!inString && char === '}' && --depth === 0) return at + 1;
  }
  return -1;
}

/** The JSON objects in a text, whatever prose or fences stand around them. */
function objectsIn(text: string): unknown[] {
  const found: unknown[] = [];
  for (let start = text.indexOf('{'), tries = 0; start >= 0 && tries < MOST_STARTS; tries++) {
    const end = endOfObject(text, start);
    try {
      found.push(JSON.parse(text.slice(start, Math.max(end, start))));
      start = text.indexOf('{', end);
    } catch {
      start = text.indexOf('{', start + 1);
    }
  }
  return found;
}

/** What follows a model's thinking, or null when the thinking never ends. A draft inside it is no answer. */
function afterThinking(text: string): string | null {
  if (text.trimStart().startsWith('{')) return text;
  const rest = text.split(/<\/(?:think|thinking|reasoning)>/i).at(-1) ?? '';
  return /^[^{]*<(?:think|thinking|reasoning)>/i.test(rest) ? null : rest;
}

/** Only typed fields count: no rating is ever guessed from prose. */
export function readAnswer<T>({ text, finish }: ModelReply, schema: z.ZodType<T>): Reading<T> {
  const said = `"${shorten(plainLine(text.slice(0, 200)), 80)}"`;
  const cutOff = 'the reply was cut off before its answer; raise maxOutputTokens';
  if (finish === 'refusal') return { fault: `the model refused${text.trim() === '' ? '' : `: ${said}`}` };
  const answer = afterThinking(text);
  if (answer === null) return { fault: `${cutOff} (it ended inside a thinking block)` };
  if (answer.length > LONGEST_ANSWER) return { fault: `the answer is ${answer.length} characters long` };

  // Some servers leave out the tag that opens the thinking, so an object amid unfinished prose may be only a draft.
  const bare = answer.trim();
  if (finish === 'length' && !(bare.startsWith('{') && endOfObject(bare, 0) === bare.length)) return { fault: cutOff };

  const parsed = objectsIn(answer).map((object) => schema.safeParse(object));
  const valid = parsed.flatMap((result) => (result.success ? [result.data] : []));
  if (new Set(valid.map((value) => JSON.stringify(value))).size > 1)
    return { fault: 'the reply holds several different answers' };
  if (valid[0] !== undefined) return { value: valid[0] };
  if (bare === '') return { fault: 'the reply was empty' };
  const issue = parsed.at(-1)?.error?.issues[0];
  return {
    fault: issue
      ? `the answer is invalid (${issue.path.join('.')}: ${issue.message})`
      : `the reply holds no JSON: ${said}`,
  };
}
