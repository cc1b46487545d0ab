import type { ModelFailure } from '../../domain/team/call.js';
import type { ModelSpec } from '../../domain/team/config.js';
import { countIn, retryAfterMs, secondsAsMs } from '../../platform/http/context.js';
import { jsonIn } from '../../platform/json.js';

/** A failure on its way out through the SDK. `said` is the server's own text: of any length, and it may hold the key. */
export class CallError extends Error {
  constructor(
    readonly kind: ModelFailure['kind'],
    message: string,
    readonly detail: { said?: string; status?: number; body?: string; retryAfterMs?: number | undefined } = {},
  ) {
    super(message);
  }
}

/** Servers put their words in `error.message`, `error`, `message` or `detail`. A page of markup says nothing. */
function wordsIn(body: string): string {
  if (body.trimStart().startsWith('<')) return '';
  const json = (jsonIn(body) ?? {}) as { error?: { message?: unknown }; message?: unknown; detail?: unknown };
  return [json.error?.message, json.error, json.message, json.detail].find((it) => typeof it === 'string') ?? body;
}

function askedWaitMs(headers: Headers, body: string): number | undefined {
  const waitMs =
    countIn(headers.get('retry-after-ms')) ??
    retryAfterMs(Object.fromEntries(headers), Date.now()) ??
    // Google gives its wait in the body.
    secondsAsMs(/"retryDelay":\s*"([\d.]+)s"/.exec(body)?.[1]);
  return waitMs === undefined ? undefined : Math.ceil(waitMs);
}

function diagnose(status: number, body: string, keyEnv: string): [ModelFailure['kind'], string] {
  // Google answers a wrong key with 400, and OpenAI an empty account with 429.
  if (status === 401 || status === 403 || (status === 400 && /API.key.(not valid|invalid|expired)/i.test(body)))
    return ['auth', `access was refused; check ${keyEnv}`];
  if (status === 402 || /insufficient_quota|credit balance is too low/.test(body))
    return ['auth', 'the account is out of credit'];
  if (status === 429) return ['rate_limit', 'the rate limit was reached'];
  if (status === 408 || status >= 500) return ['server', 'the server failed'];
  if (/model_not_found|model.{0,80}(deprecated|retired|decommissioned)|"not_found_error".{0,20}"model:/i.test(body))
    return ['bad_request', "the model is retired or unknown; choose one from the provider's current list"];
  if (status === 404) return ['bad_request', "nothing was found; check the model's name and baseUrl"];
  if (status < 400) return ['bad_request', 'the server redirects; set baseUrl to the final address'];
  return ['bad_request', 'the request was refused'];
}

export function statusError(status: number, headers: Headers, body: string, keyEnv: string): CallError {
  const [kind, cause] = diagnose(status, body, keyEnv);
  const detail = { status, body, said: wordsIn(body), retryAfterMs: askedWaitMs(headers, body) };
  return new CallError(kind, `HTTP ${status}, ${cause}`, detail);
}

const SHORTEST_SECRET = 8;

/** A shorter key is a placeholder such as "none", and striking it out would damage honest text. */
export const withoutKey = (text: string, key: string): string =>
  key.length < SHORTEST_SECRET ? text : text.replaceAll(key, '[key]').replaceAll(key.replaceAll('/', '\\/'), '[key]');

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
