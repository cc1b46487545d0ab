import type { ModelSpec } from '../../domain/models/config.js';
import { CallError } from './failure.js';

export type Feature = 'schema' | 'tools';

/** Gemini refuses both at once, and a local server's grammar for the schema leaves no way to write a tool call. */
const TAKES_BOTH: ModelSpec['provider'][] = ['openai', 'anthropic'];

export function featuresFor({ provider }: ModelSpec, hasTools: boolean, lacking: ReadonlySet<Feature>): Feature[] {
  const tools = hasTools && !lacking.has('tools');
  const schema = !lacking.has('schema') && (!tools || TAKES_BOTH.includes(provider));
  return [...(schema ? (['schema'] as const) : []), ...(tools ? (['tools'] as const) : [])];
}

const NAMED: Record<Feature, RegExp> = {
  schema:
    /(response|output).?(format|config|schema|mime)|json.?(schema|mode|object)|structured.?output|grammar|guided/i,
  tools: /tool|function.?call/i,
};

/** Which of the features sent an error refuses, if any. */
export function refusedFeature(error: unknown, sent: Feature[]): Feature | undefined {
  if (!(error instanceof CallError)) return undefined;
  const { status, said = '', body = '' } = error.detail;
  // One bad generation says nothing of what the server can do.
  if (body.includes('failed_generation')) return undefined;
  // llama.cpp refuses with 500.
  const refuses =
    error.kind === 'bad_request' ||
    ((status === 500 || status === 501) && /unsupported|not support|requires|must be/i.test(said));
  return refuses ? sent.find((feature) => NAMED[feature].test(said)) : undefined;
}

export const refusesStream = (error: unknown): boolean =>
  error instanceof CallError &&
  (error.kind === 'bad_request' || error.kind === 'server') &&
  /\bstream/i.test(error.detail.said ?? '') &&
  /support|verif|allow|permit|unknown|unrecogni[sz]ed|cannot/i.test(error.detail.said ?? '');

/** A gateway in front of OpenAI passes on its word that a model needs the other API. */
export const wantsResponses = (error: unknown): boolean =>
  error instanceof CallError && error.kind === 'bad_request' && /v1\/responses/.test(error.detail.said ?? '');
