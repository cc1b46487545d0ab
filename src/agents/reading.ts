import type * as z from 'zod';
import type { ModelReply } from '../domain/models/call.js';
import { plainLine, shorten } from '../domain/text.js';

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
