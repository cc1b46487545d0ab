import { messageOf } from '../../domain/errors.js';
import { readCapped } from '../../platform/http/context.js';
import type { CallOptions, Endpoint, Generated, SdkModel } from './endpoint.js';
import { CallError, statusError, withoutKey } from './failure.js';
import { askOllama } from './ollama.js';

const MOST_REPLY_BYTES = 1024 * 1024;
/** A stream wraps every token in a few hundred bytes. What they add up to is held to the limit above. */
const MOST_STREAM_BYTES = 64 * MOST_REPLY_BYTES;

const tooLarge = (): CallError => new CallError('too_large', 'the reply is larger than 1 MB');

function networkError(error: unknown, baseUrl: string): CallError {
  const cause = (error instanceof Error && error.cause) || error;
  const { code } = cause as { code?: string };
  if (code === 'UND_ERR_HEADERS_TIMEOUT' || code === 'UND_ERR_BODY_TIMEOUT')
    return new CallError('timeout', 'timed out: the server was silent for 300 s');
  const message = `the connection to ${new URL(baseUrl).host} failed; check the address and that the server is up`;
  return new CallError('network', message, { said: messageOf(cause) || (code ?? '') });
}

/** Some local servers give a tool's arguments as an object, for which the SDK would throw the whole reply away. */
const argumentsAsText = (key: string, value: unknown): unknown =>
  key === 'arguments' && typeof value !== 'string' ? JSON.stringify(value) : value;

function parseReply(text: string): { error?: { code?: unknown } } | null {
  try {
    return JSON.parse(text, argumentsAsText);
  } catch {
    if (text.trim() === '') throw new CallError('bad_reply', 'the reply was empty');
    const what = text.trimStart().startsWith('<') ? 'an HTML page' : 'not JSON';
    throw new CallError('bad_reply', `the reply is ${what}; check baseUrl and any proxy`);
  }
}

/** A gateway that has already sent 200 reports a later failure in the body. */
function checkedReply(text: string, { headers }: Response, keyEnv: string): unknown {
  const reply = parseReply(text);
  if (!reply?.error) return reply;
  const code = Number(reply.error.code);
  throw statusError(code >= 400 && code < 600 ? code : 502, headers, text, keyEnv);
}

const send = ({ baseUrl, api }: Endpoint, ...[url, init]: Parameters<typeof fetch>): Promise<Response> =>
  // A redirect would carry the key to another host.
  (api === 'ollama' ? askOllama : fetch)(url, { ...init, redirect: 'manual' }).catch((error: unknown) =>
    Promise.reject(networkError(error, baseUrl)),
  );

async function whole(response: Response, { baseUrl, keyEnv }: Endpoint): Promise<Response> {
  const bytes = await readCapped(response, MOST_REPLY_BYTES).catch((error: unknown) => {
    throw networkError(error, baseUrl);
  });
  const text = new TextDecoder().decode(bytes ?? undefined);
  if (!response.ok) throw statusError(response.status, response.headers, text, keyEnv);
  if (bytes === null) throw tooLarge();
  return Response.json(checkedReply(text, response, keyEnv));
}

/** A fetch for the SDK that lets through only a small JSON reply. */
export const guardedFetch =
  (endpoint: Endpoint): typeof fetch =>
  async (...request) =>
    whole(await send(endpoint, ...request), endpoint);

/** Each event's data, checked as a whole reply is. Every provider writes it on one line. */
async function* checkedEvents(response: Response, { baseUrl, keyEnv }: Endpoint): AsyncGenerator<Uint8Array> {
  const decoder = new TextDecoder();
  let [bytes, rest] = [0, ''];
  function* checked(lines: string[]): Generator<Uint8Array> {
    for (const line of lines) {
      // In a piece of a tool call, null stands for no more of its arguments.
      const data = (/^data:(.*)/s.exec(line)?.[1] ?? '').trim().replace(/"arguments":\s*null/g, '"arguments":""');
      if (data !== '' && data !== '[DONE]')
        yield Buffer.from(`data: ${JSON.stringify(checkedReply(data, response, keyEnv))}\n\n`);
    }
  }
  try {
    for await (const chunk of response.body ?? []) {
      bytes += chunk.length;
      const lines = (rest + decoder.decode(chunk, { stream: true })).split('\n');
      rest = lines.pop() ?? '';
      if (bytes > MOST_STREAM_BYTES || rest.length > MOST_REPLY_BYTES) throw tooLarge();
      yield* checked(lines);
    }
    if (rest.trimEnd().endsWith('}')) yield* checked([rest]);
  } catch (error) {
    throw error instanceof CallError ? error : networkError(error, baseUrl);
  }
}

/** A server has answered a request for a stream in one piece. It has been paid for, so it must be read. */
export class WholeReply extends Error {
  constructor(readonly response: Response) {
    super('the reply is no stream');
  }
}

/** The same guards, for a reply in pieces. */
export const streamingFetch =
  (endpoint: Endpoint): typeof fetch =>
  async (...request) => {
    const response = await send(endpoint, ...request);
    const type = response.headers.get('content-type') ?? '';
    if (!response.ok || !type.startsWith('text/event-stream')) throw new WholeReply(await whole(response, endpoint));
    return new Response(checkedEvents(response, endpoint), { headers: { 'content-type': type } });
  };

/** Passes text on, but holds back an end that could be the start of the key until the next piece shows. */
function keyless(key: string, onText: (text: string) => void): (piece: string) => void {
  const forms = [key, key.replaceAll('/', '\\/')];
  let held = '';
  return (piece) => {
    const text = withoutKey(held + piece, key);
    let safe = Math.max(0, text.length - 2 * key.length);
    while (safe < text.length && !forms.some((form) => form.startsWith(text.slice(safe)))) safe++;
    held = text.slice(safe);
    if (safe > 0) onText(text.slice(0, safe));
  };
}

/** The SDK wraps what the transport throws in the middle of a body. */
function unwrapped(error: unknown): unknown {
  for (let cause = error; cause instanceof Error; cause = cause.cause) if (cause instanceof CallError) return cause;
  return error;
}

/** Asks for the reply in pieces, and gives what asking for it whole would have given. */
export async function streamed(
  model: SdkModel,
  options: CallOptions,
  key: string,
  onText: (text: string) => void,
): Promise<Generated> {
  const show = keyless(key, onText);
  const content: Generated['content'] = [];
  let bytes = 0;
  try {
    for await (const part of (await model.doStream(options)).stream) {
      // One provider's package calls a stream that merely stopped an error of format.
      if (part.type === 'error' && !/without a finish reason/.test(messageOf(part.error))) throw part.error;
      if (part.type === 'tool-call') content.push(part);
      if ('delta' in part) bytes += Buffer.byteLength(part.delta);
      if (bytes > MOST_REPLY_BYTES) throw tooLarge();
      if (part.type === 'text-delta') {
        content.push({ type: 'text', text: part.delta });
        show(part.delta);
      }
      if (part.type !== 'finish') continue;
      // The SDK finishes a stream that broke off too, but with no reason. So does a blocked prompt, which has usage.
      const { finishReason, usage } = part;
      const wasBlocked = bytes === 0 && Boolean(usage.inputTokens.total);
      // The Responses API gives a reason only for a reply that is incomplete, and usage only at the end.
      const isWhole = model.provider.endsWith('.responses') && Boolean(usage.inputTokens.total);
      if (finishReason.raw !== undefined || wasBlocked || isWhole) return { content, finishReason, usage };
    }
  } catch (error) {
    throw unwrapped(error);
  }
  throw new CallError('network', 'the reply broke off before its end');
}
