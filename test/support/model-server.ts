import { once } from 'node:events';
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { text as readText } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { type ModelSpec, modelSchema } from '../../src/domain/team/config.js';
import { framesOf } from './model-streams.js';
import { type Asked, type Said, WIRES, type Wire } from './model-wires.js';

type Provider = ModelSpec['provider'];

export interface SeenCall extends Asked {
  provider: Provider;
  role: string;
  symbol: string;
  /** The ids of the evidence in the prompt. */
  evidence: string[];
  headers: IncomingHttpHeaders;
  body: Record<string, unknown>;
  /** The client left before the reply was out. */
  hungUp: boolean;
  streamed: boolean;
}

/** Give one kind of reply. With none, the reply is the role's default answer. */
export interface Scripted {
  /** Merged over the default answer. */
  answer?: Record<string, unknown>;
  text?: string;
  toolCalls?: Said['toolCalls'];
  refusal?: boolean | string;
  /** Ends for length: after `text`, or half-way through the answer. */
  cutOff?: boolean;
  /** With no `body`, the provider's own form of error, which says `message`. */
  status?: number;
  message?: string;
  headers?: Record<string, string>;
  body?: string | object;
  hang?: boolean;
  /** In place of the server's `latencyMs`. */
  delayMs?: number;
  /** For a reply that is streamed: writes its frames in place of the server, which then ends it. */
  stream?(frames: string[], response: ServerResponse): unknown;
  /** Answers a request for a stream in one piece. */
  whole?: boolean;
}

export type Script = (call: SeenCall) => Scripted | undefined | Promise<Scripted | undefined>;

export interface ModelServerOptions {
  /** Refuses JSON-schema output, in the words of the server named (`true`: llama.cpp). */
  noSchema?: boolean | keyof typeof NO_SCHEMA;
  /** Refuses tools, in the words of the server named (`true`: Ollama). */
  noTools?: boolean | keyof typeof NO_TOOLS;
  latencyMs?: number;
  /** The only key accepted. Without it, a vendor's format takes any key, and a local server's needs none. */
  key?: string;
}

export interface ModelServer {
  baseUrl(provider?: Provider): string;
  spec(provider?: Provider, model?: string): ModelSpec;
  /** The requests that reached the model. */
  calls: SeenCall[];
  /** The requests turned away for their key or their form. */
  refused: SeenCall[];
  close(): Promise<void>;
}

const NO_SCHEMA = {
  'llama.cpp': 'response_format type must be one of "text" or "json_object", but got: json_schema',
  vllm: "[{'type': 'literal_error', 'loc': ('body', 'response_format', 'type'), 'msg': \"Input should be 'text' or 'json_object'\"}]",
};
const NO_TOOLS = {
  ollama: 'registry.ollama.ai/library/fake:latest does not support tools',
  'llama.cpp': 'tools param requires --jinja flag',
  vllm: '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser to be set',
};

/** The form is told from the prompt's last line, since an analyst gives a view in one node and a speech in another. */
function defaultAnswer({ prompt, role, symbol, evidence }: SeenCall): Record<string, unknown> {
  const form = prompt.slice(prompt.lastIndexOf('\nAnswer: ') + 1);
  if (form.includes('"next"')) return { next: 'judge' };
  return {
    symbol,
    claims: [{ text: 'The first piece of evidence supports this.', evidence: evidence.slice(0, 1) }],
    summary: `The ${role} case rests on the first piece of evidence.`,
    ...(form.includes('"rating"') && { rating: 'buy', strength: 0.6, confidence: 0.7 }),
    ...(form.includes('"verdict"') && { verdict: 'pass' }),
  };
}

const tokensIn = (text: string): number => Math.ceil(Buffer.byteLength(text) / 4);

function say(call: SeenCall, { answer, text, toolCalls = [], refusal, cutOff }: Scripted): Said {
  const whole = JSON.stringify({ ...defaultAnswer(call), ...answer });
  const usual = toolCalls.length > 0 ? '' : whole.slice(0, cutOff ? whole.length / 2 : undefined);
  const words = refusal === true ? 'I cannot help with that.' : refusal || (text ?? usual);
  return {
    text: words,
    toolCalls,
    finish: refusal ? 'refusal' : cutOff ? 'length' : 'stop',
    inputTokens: tokensIn(call.system + call.prompt),
    outputTokens: tokensIn(toolCalls.length > 0 ? JSON.stringify(toolCalls) : words),
  };
}

function turnAway(wire: Wire, call: SeenCall, { key, noSchema, noTools }: ModelServerOptions): Scripted | undefined {
  const given = wire.key(call.headers);
  const isLocal = call.provider === 'openai-compatible' || call.provider === 'ollama';
  if (key === undefined ? !given && !isLocal : given !== key)
    return call.provider === 'google'
      ? { status: 400, message: 'API key not valid. Please pass a valid API key.' }
      : { status: 401, message: `Incorrect API key provided: ${given ?? ''}` };
  if (noSchema && call.schema) return { status: 400, message: NO_SCHEMA[noSchema === true ? 'llama.cpp' : noSchema] };
  const status = noTools === 'llama.cpp' ? 500 : 400;
  if (noTools && call.tools.length > 0) return { status, message: NO_TOOLS[noTools === true ? 'ollama' : noTools] };
  const message = wire.objection(call.body as never, call, call.headers);
  return message === undefined ? undefined : { status: 400, message };
}

async function see(request: IncomingMessage): Promise<SeenCall | undefined> {
  const url = request.url ?? '';
  const provider = url.split('/')[1] as Provider;
  const wire: Wire | undefined = WIRES[provider];
  const base = `/${provider}${wire?.base}`;
  const path = url.slice(base.length);
  if (request.method !== 'POST' || !url.startsWith(base) || !wire?.path.test(path)) return undefined;
  const body = JSON.parse(await readText(request));
  const asked = wire.read(body as never, path);
  return {
    ...asked,
    provider,
    role: asked.prompt.match(/^Role: (\S+)/m)?.[1] ?? '',
    symbol: asked.prompt.match(/^Symbol: (\S+?)\.?(?: |$)/m)?.[1] ?? '',
    evidence: asked.prompt.match(/(?<=^\[)[A-Z]+\d+(?=\])/gm) ?? [],
    headers: request.headers,
    body,
    hungUp: false,
    streamed: body.stream === true || path.endsWith('alt=sse'),
  };
}

function send(response: ServerResponse, status: number, body: string | object, headers: object = {}): void {
  response.writeHead(status, { 'content-type': 'application/json', ...headers });
  response.end(typeof body === 'string' || body instanceof Uint8Array ? body : JSON.stringify(body));
}

/** One loopback server that speaks every provider's wire format, each under a path of its own. */
export async function startModelServer(script?: Script, options: ModelServerOptions = {}): Promise<ModelServer> {
  const calls: SeenCall[] = [];
  const refused: SeenCall[] = [];

  async function serve(request: IncomingMessage, response: ServerResponse): Promise<void> {
    const call = await see(request);
    if (call === undefined) return send(response, 404, '404 page not found', { 'content-type': 'text/plain' });
    response.on('close', () => {
      call.hungUp = !response.writableEnded;
    });
    const wire: Wire = WIRES[call.provider];
    const objection = turnAway(wire, call, options);
    (objection ? refused : calls).push(call);
    const scripted = objection ?? (await script?.(call)) ?? {};
    const { status = 200, message = `scripted ${status}`, headers, body, hang } = scripted;
    const delayMs = scripted.delayMs ?? (objection ? 0 : options.latencyMs);
    if (delayMs) await sleep(delayMs, undefined, { ref: false });
    if (hang || call.hungUp) return;
    if (call.streamed && status === 200 && body === undefined && !scripted.whole) {
      const frames = framesOf(call.provider, wire.reply(say(call, scripted), call), call.body);
      response.writeHead(200, { 'content-type': 'text/event-stream' });
      await (scripted.stream ? scripted.stream(frames, response) : response.write(frames.join('')));
      return void response.end();
    }
    send(
      response,
      status,
      body ?? (status === 200 ? wire.reply(say(call, scripted), call) : wire.error(status, message)),
      headers,
    );
  }

  const server = createServer((request, response) => {
    serve(request, response).catch((error: unknown) =>
      send(response, 500, { error: { message: `the fake failed: ${error}` } }),
    );
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const { port } = server.address() as AddressInfo;
  const baseUrl = (provider: Provider = 'openai-compatible'): string =>
    `http://127.0.0.1:${port}/${provider}${WIRES[provider].base}`;
  return {
    baseUrl,
    spec: (provider = 'openai-compatible', model = 'fake') =>
      modelSchema.parse({ provider, model, baseUrl: baseUrl(provider) }),
    calls,
    refused,
    async close() {
      const closed = once(server.close(), 'close');
      server.closeAllConnections();
      await closed;
    },
  };
}
