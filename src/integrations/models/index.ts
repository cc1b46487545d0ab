import { messageOf } from '../../domain/errors.js';
import type { ModelFailure, ModelReply } from '../../domain/team/call.js';
import { limitsOf, type ModelSpec } from '../../domain/team/config.js';
import { plainLine, shorten } from '../../domain/text.js';
import type { ModelClient, ModelRequest } from '../../ports/models.js';
import { type CallOptions, type Endpoint, endpointOf, type Generated, loadModel, providerOptions } from './endpoint.js';
import {
  CallError,
  type Feature,
  featuresFor,
  refusedFeature,
  refusesStream,
  wantsResponses,
  withoutKey,
} from './failure.js';
import { guardedFetch, streamed, streamingFetch, WholeReply } from './transport.js';

type OnText = Parameters<ModelClient['complete']>[3];

function optionsFor(spec: ModelSpec, { system, prompt, answer, tools }: ModelRequest, use: Feature[]): CallOptions {
  return {
    prompt: [
      { role: 'system', content: system },
      { role: 'user', content: [{ type: 'text', text: prompt }] },
    ],
    maxOutputTokens: limitsOf(spec).outputTokens,
    ...(spec.temperature !== null && { temperature: spec.temperature }),
    ...(use.includes('schema') && { responseFormat: { type: 'json', ...answer } }),
    ...(use.includes('tools') && {
      tools: tools.map(({ name, description, input }) => ({ type: 'function', name, description, inputSchema: input })),
    }),
    providerOptions: providerOptions(spec),
  };
}

/** Input that is no JSON is passed on as text, for the tool to turn down. */
function toolInput(text: string): unknown {
  try {
    return JSON.parse(text || '{}');
  } catch {
    return text;
  }
}

/** A count that cannot be true is unknown, so that it cannot give a budget room. */
const tokens = (count = 0): number => (Number.isSafeInteger(count) && count > 0 ? count : 0);

function replyOf({ content, finishReason: { unified }, usage }: Generated, key: string): ModelReply {
  return {
    text: withoutKey(content.map((part) => (part.type === 'text' ? part.text : '')).join(''), key),
    toolCalls: content
      .filter((part) => part.type === 'tool-call')
      .map(({ toolName, input }) => ({ name: withoutKey(toolName, key), input: toolInput(withoutKey(input, key)) })),
    finish: unified === 'content-filter' ? 'refusal' : unified === 'length' ? 'length' : 'stop',
    inputTokens: tokens(usage.inputTokens.total),
    outputTokens: tokens(usage.outputTokens.total),
  };
}

/** Being watched must not cost a run its answer, so a server that cannot stream is asked as usual. */
async function ask(spec: ModelSpec, endpoint: Endpoint, options: CallOptions, onText: OnText): Promise<Generated> {
  const inOnePiece = async (send = guardedFetch(endpoint)): Promise<Generated> =>
    (await loadModel(spec, endpoint, send)).doGenerate(options);
  if (onText === undefined) return inOnePiece();
  try {
    return await streamed(await loadModel(spec, endpoint, streamingFetch(endpoint)), options, endpoint.key, onText);
  } catch (error) {
    if (error instanceof WholeReply) return inOnePiece(async () => error.response);
    if (refusesStream(error)) return inOnePiece();
    throw error;
  }
}

/** What each model on each server is known to refuse. */
const refusals = new Map<string, Set<Feature>>();

/**
 * Calls the provider's model directly: `generateText` would add retries, warnings on the console, and parsing that
 * throws away a reply which has been paid for.
 */
async function generate(
  spec: ModelSpec,
  endpoint: Endpoint,
  request: ModelRequest,
  abortSignal: AbortSignal,
  onText: OnText,
): Promise<ModelReply> {
  const server = `${endpoint.baseUrl} ${spec.model}`;
  const lacking = new Set(refusals.get(server));
  // Each turn ends the call or gives up a feature, so there are at most three.
  for (;;) {
    const use = featuresFor(spec, request.tools.length > 0, lacking);
    try {
      const generated = await ask(spec, endpoint, { ...optionsFor(spec, request, use), abortSignal }, onText);
      // Only an answer proves that the features given up were the obstacle.
      refusals.set(server, new Set([...(refusals.get(server) ?? []), ...lacking]));
      const without = [...lacking].filter((feature) => feature === 'schema' || request.tools.length > 0);
      return { ...replyOf(generated, endpoint.key), ...(without.length > 0 && { without }) };
    } catch (error) {
      if (isFiltered(error)) return { text: '', toolCalls: [], finish: 'refusal', inputTokens: 0, outputTokens: 0 };
      if (spec.provider === 'openai' && endpoint.api !== 'responses' && wantsResponses(error))
        return generate(spec, { ...endpoint, api: 'responses' }, request, abortSignal, onText);
      const feature = refusedFeature(error, use);
      if (feature === undefined) throw error;
      lacking.add(feature);
    }
  }
}

/** A filter in front of the model turns a prompt down with an error in place of a reply. */
const isFiltered = (error: unknown): boolean =>
  error instanceof CallError && /"code":\s*"content_(filter|policy_violation)"/.test(error.detail.body ?? '');

function failureOf(error: unknown, key: string): ModelFailure {
  const { kind, message, detail } =
    error instanceof CallError
      ? error
      : new CallError('bad_reply', "the reply is not in this provider's format; check provider and baseUrl", {
          said: messageOf(error),
        });
  // The key goes first: shortening could leave half of it.
  const said = shorten(plainLine(withoutKey(detail.said ?? '', key)), 160);
  return {
    kind,
    message: said === '' ? message : `${message} (${said})`,
    ...(detail.retryAfterMs !== undefined && { retryAfterMs: detail.retryAfterMs }),
  };
}

export const complete: ModelClient['complete'] = async (spec, request, signal, onText) => {
  const stop = new AbortController();
  const abort = (): void => stop.abort();
  const { seconds } = limitsOf(spec);
  const timer = setTimeout(abort, seconds * 1000);
  signal.addEventListener('abort', abort);
  let endpoint: Endpoint | undefined;
  try {
    signal.throwIfAborted();
    endpoint = endpointOf(spec, process.env);
    return { reply: await generate(spec, endpoint, request, stop.signal, onText) };
  } catch (error) {
    if (signal.aborted) return { failure: { kind: 'interrupted', message: 'the call was stopped' } };
    if (!stop.signal.aborted) return { failure: failureOf(error, endpoint?.key ?? '') };
    const message = `timed out after ${seconds} s; raise timeoutSeconds for a slow model, or lower models.concurrency`;
    return { failure: { kind: 'timeout', message } };
  } finally {
    clearTimeout(timer);
    abort(); // Hangs up on a stream that was left half read.
    signal.removeEventListener('abort', abort);
  }
};
