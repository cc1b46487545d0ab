// Ollama's Chat Completions cannot set the context, which is 4k tokens, and silently cuts a longer prompt.
// So a request in that format is put to its own API, and the reply is given back in that format.
import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { readCapped } from '../../platform/http/context.js';
import { jsonIn } from '../../platform/json.js';

interface ChatRequest {
  model: string;
  messages: object[];
  tools?: object[];
  stream?: boolean;
  max_tokens: number;
  temperature?: number;
  reasoning_effort?: string;
  response_format?: { json_schema?: { schema: object } };
}

interface Piece {
  message?: { content: string; tool_calls?: { function: object }[] };
  done_reason?: string;
  prompt_eval_count?: number;
  eval_count?: number;
}

/** Each change of the context loads the model again, so it grows in large steps. */
const CONTEXT_STEP = 16_384;
const BYTES_A_TOKEN = 2.5;
const MOST_BYTES = 2 * 1024 * 1024;

function requestFor(body: string): string {
  const { model, messages, tools, stream = false, ...chat } = JSON.parse(body) as ChatRequest;
  const tokens = Buffer.byteLength(body) / BYTES_A_TOKEN + chat.max_tokens;
  const context = Math.ceil(tokens / CONTEXT_STEP) * CONTEXT_STEP;
  return JSON.stringify({
    ...{ model, messages, tools, stream },
    think: chat.reasoning_effort === 'none' ? false : chat.reasoning_effort,
    format: chat.response_format?.json_schema?.schema,
    truncate: false,
    options: { num_ctx: context, num_predict: chat.max_tokens, temperature: chat.temperature },
  });
}

/** Anything but a piece of a reply, such as an error, is passed on as it is. */
function inChatFormat(text: string, part: 'message' | 'delta', nextIndex: () => number): string {
  const { message, done_reason: reason, prompt_eval_count: read, eval_count: written } = (jsonIn(text) ?? {}) as Piece;
  if (message === undefined) return text;
  const calls = message.tool_calls?.map((call) => {
    const index = nextIndex();
    return { index, id: `call_${index}`, type: 'function', function: call.function };
  });
  return JSON.stringify({
    choices: [{ [part]: { role: 'assistant', content: message.content, tool_calls: calls }, finish_reason: reason }],
    usage: reason && { prompt_tokens: read, completion_tokens: written },
  });
}

export const askOllama: typeof fetch = async (url, init) => {
  const own = String(url).replace(/\/v1\/chat\/completions$/, '/api/chat');
  const response = await fetch(own, { ...init, body: requestFor(String(init?.body)) });
  // A proxy may pass on only Chat Completions.
  if (response.status === 404) return response.body?.cancel().then(() => fetch(url, init)) ?? fetch(url, init);
  if (!response.ok || response.body === null) return response;
  let calls = 0;
  if (!response.headers.get('content-type')?.includes('ndjson')) {
    const bytes = (await readCapped(response, MOST_BYTES)) ?? new Uint8Array(MOST_BYTES);
    return new Response(inChatFormat(new TextDecoder().decode(bytes), 'message', () => calls++));
  }
  const lines = createInterface({ input: Readable.from(response.body) });
  async function* events(): AsyncGenerator<Uint8Array> {
    for await (const line of lines) yield Buffer.from(`data: ${inChatFormat(line, 'delta', () => calls++)}\n\n`);
  }
  return new Response(events(), { headers: { 'content-type': 'text/event-stream' } });
};
