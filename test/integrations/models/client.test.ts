import { setTimeout as sleep } from 'node:timers/promises';
import { gzipSync } from 'node:zlib';
import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { FORMS, speakerForm } from '../../../src/agents/answers.js';
import { headlinesTool } from '../../../src/agents/tools.js';
import type { ModelSpec } from '../../../src/domain/team/config.js';
import { complete } from '../../../src/integrations/models/index.js';
import type { ModelRequest } from '../../../src/ports/models.js';
import { type ModelServerOptions, type Scripted, startModelServer } from '../../support/model-server.js';

const KEY = 'sk-test/0123456789abcdef';
const KEY_ENVS = {
  openai: 'OPENAI_API_KEY',
  anthropic: 'ANTHROPIC_API_KEY',
  google: 'GOOGLE_GENERATIVE_AI_API_KEY',
  'openai-compatible': 'OPENAI_COMPATIBLE_API_KEY',
  ollama: 'OLLAMA_API_KEY',
  openrouter: 'OPENROUTER_API_KEY',
} as const;

const REQUEST: ModelRequest = {
  system: 'Be brief.',
  prompt: `Symbol: BRK.B. Date: 2025-05-15.\n[P1] It rose.\n[N2] 뉴스\n\nRole: technical\nAnswer: ${FORMS.view.inWords}`,
  answer: { name: 'view', schema: FORMS.view.json },
  tools: [],
};
const WITH_TOOLS = { ...REQUEST, tools: [headlinesTool(async () => [])] };

let models = 0;

/** Each model has a new name, since the client remembers what a model on an address refused. */
async function serve(provider: ModelSpec['provider'], scripted?: Scripted, options?: ModelServerOptions) {
  const server = await startModelServer(() => scripted, options);
  onTestFinished(() => server.close());
  const spec = server.spec(provider, `fake-${models++}`);
  const ask = (request = REQUEST, changes: Partial<ModelSpec> = {}, signal = new AbortController().signal) =>
    complete({ ...spec, ...changes }, request, signal);
  return { server, spec, ask };
}

const failure = (kind: string, words: string) => ({ failure: { kind, message: expect.stringContaining(words) } });
const ANSWERED = { reply: { finish: 'stop', text: expect.stringContaining('"rating":"buy"') } };

beforeEach(() => {
  for (const name of [...Object.values(KEY_ENVS), 'GEMINI_API_KEY', 'GOOGLE_API_KEY']) vi.stubEnv(name, undefined);
});
afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

describe.each(['openai', 'anthropic', 'google', 'openai-compatible'] as const)('%s', (provider) => {
  beforeEach(() => {
    vi.stubEnv(KEY_ENVS[provider], KEY);
  });

  test('sends the prompt, the schema and the key, and returns the text and its tokens in silence', async () => {
    const warn = vi.spyOn(console, 'warn');
    const { server, spec, ask } = await serve(provider, { text: 'not JSON' }, { key: KEY });
    const inputTokens = Math.ceil(Buffer.byteLength(REQUEST.system + REQUEST.prompt) / 4);
    expect(await ask(REQUEST, { temperature: 1.5 })).toEqual({
      reply: { text: 'not JSON', toolCalls: [], finish: 'stop', inputTokens, outputTokens: 2 },
    });
    const seen = { model: spec.model, system: REQUEST.system, prompt: REQUEST.prompt, role: 'technical' };
    expect(server.calls).toMatchObject([{ ...seen, symbol: 'BRK.B', evidence: ['P1', 'N2'] }]);
    expect(warn).not.toHaveBeenCalled();
  });

  test.each([...Object.values(FORMS), speakerForm(['bull', 'judge'])])('takes the $name schema', async (form) => {
    const { server, ask } = await serve(provider);
    const prompt = REQUEST.prompt.replace(FORMS.view.inWords, form.inWords);
    const result = await ask({ ...REQUEST, prompt, answer: { name: form.name, schema: form.json } });
    expect(form.schema.safeParse('reply' in result && JSON.parse(result.reply.text)).error).toBeUndefined();
    expect(server.refused).toEqual([]);
    expect(server.calls[0]?.schema).toMatchObject({ type: 'object' });
  });

  test('passes tool calls on, wrong and unknown ones too, and sends a schema with tools only where both work', async () => {
    const toolCalls = [
      { name: 'search_headlines', input: { days: 'many' } },
      { name: 'place_order', input: {} },
    ];
    const { server, ask } = await serve(provider, { toolCalls });
    expect(await ask(WITH_TOOLS)).toMatchObject({ reply: { toolCalls } });
    expect(server.refused).toEqual([]);
    expect(server.calls).toMatchObject([{ tools: ['search_headlines'] }]);
    expect(server.calls[0]?.schema !== null).toBe(provider === 'openai' || provider === 'anthropic');
  });

  const html = { 'content-type': 'text/html' };
  test.each<[string, Scripted, object]>([
    ['a refusal', { refusal: true }, { reply: { finish: 'refusal' } }],
    [
      'a filtered prompt',
      { status: 400, body: { error: { code: 'content_filter' } } },
      { reply: { finish: 'refusal' } },
    ],
    ['a cut-off', { cutOff: true, text: '{"sym' }, { reply: { finish: 'length', text: '{"sym' } }],
    ['an empty text', { text: '' }, { reply: { finish: 'stop', text: '' } }],
    ['an empty body', { body: '' }, failure('bad_reply', 'empty')],
    ['an HTML page', { body: '<html>Log in</html>', headers: html }, failure('bad_reply', 'HTML')],
    ['JSON of another shape', { body: [1] }, failure('bad_reply', 'format')],
    ['an error under 200', { body: { error: { code: 429, message: 'busy' } } }, failure('rate_limit', 'busy')],
    ['a 10 MB reply', { text: 'x'.repeat(10_000_000) }, failure('too_large', '1 MB')],
    ['a 400', { status: 400, message: 'prompt is too long' }, failure('bad_request', 'prompt is too long')],
    ['a 404', { status: 404 }, failure('bad_request', "model's name")],
    ['a 429', { status: 429 }, failure('rate_limit', '429')],
    ['an empty account', { status: 429, body: { error: { code: 'insufficient_quota' } } }, failure('auth', 'credit')],
    ['a 500 that names a tool', { status: 500, message: 'tool crashed' }, failure('server', '500')],
    ['a redirect', { status: 307, headers: { location: '/elsewhere' } }, failure('bad_request', 'redirects')],
  ])('reports %s after one request', async (_name, scripted, expected) => {
    const { server, ask } = await serve(provider, scripted);
    expect(await ask(WITH_TOOLS)).toMatchObject(expected);
    expect(server.calls).toHaveLength(1);
  });

  test('hangs up when the time is over', async () => {
    const { server, ask } = await serve(provider, { hang: true });
    expect(await ask(REQUEST, { timeoutSeconds: 0.2 })).toMatchObject(failure('timeout', '0.2 s'));
    await expect.poll(() => server.calls.every(({ hungUp }) => hungUp), { timeout: 20_000 }).toBe(true);
  });

  test('hangs up when it is stopped, and sends nothing afterwards', async () => {
    const { server, ask } = await serve(provider, { hang: true });
    const stop = new AbortController();
    const asked = ask(REQUEST, {}, stop.signal);
    while (server.calls.length === 0) await sleep(5);
    stop.abort();
    expect(await asked).toMatchObject(failure('interrupted', 'stopped'));
    expect(await ask(REQUEST, {}, stop.signal)).toMatchObject(failure('interrupted', 'stopped'));
    await expect.poll(() => server.calls, { timeout: 20_000 }).toMatchObject([{ hungUp: true }]);
  });

  test('names the address of a server that is down', async () => {
    const server = await startModelServer();
    await server.close();
    const result = await complete(server.spec(provider), REQUEST, new AbortController().signal);
    expect(result).toMatchObject(failure('network', new URL(server.baseUrl()).host));
  });

  test('names the variable of a wrong key', async () => {
    const { ask } = await serve(provider, undefined, { key: 'another' });
    expect(await ask()).toMatchObject(failure('auth', KEY_ENVS[provider]));
  });

  test.each<Scripted>([
    { status: 401, message: `bad\n\u001b[2J${KEY}` },
    { status: 500, message: `${'x'.repeat(145)}${KEY}${'y'.repeat(5000)}` },
    { status: 500, body: `{"echo":"${KEY.replace('/', '\\/')}"}` },
    { text: `Your key is ${KEY}` },
    { toolCalls: [{ name: KEY, input: { word: KEY } }] },
  ])('strikes out an echoed key, and keeps a failure to one short line (%#)', async (scripted) => {
    const result = JSON.stringify(await (await serve(provider, scripted)).ask());
    expect(result).toContain('[key]');
    expect(result).not.toMatch(/sk-test|\\n|\\u001b/);
    expect(result.length).toBeLessThan(300);
  });

  test('does without a refused schema and refused tools, for 20 calls at once, and asks for neither again', async () => {
    const { server, spec, ask } = await serve(provider, undefined, { noSchema: true, noTools: true });
    const results = await Promise.all(Array.from({ length: 20 }, () => ask(WITH_TOOLS)));
    expect(results).toMatchObject(Array(20).fill(ANSWERED));
    expect(server.calls).toHaveLength(20);
    server.refused.length = 0;
    expect(await ask(WITH_TOOLS)).toMatchObject(ANSWERED);
    expect(server.refused).toEqual([]);
    await ask(REQUEST, { model: `${spec.model}-other` });
    expect(server.refused).toHaveLength(1);
  });
});

describe('keys', () => {
  test.each(['openai', 'anthropic', 'google', 'openrouter'] as const)(
    '%s asks for its key, then finds it',
    async (name) => {
      const { server, ask } = await serve(name, undefined, { key: KEY });
      const result = await ask();
      expect(result).toMatchObject(failure('auth', `${KEY_ENVS[name]} is not set`));
      expect(result).toMatchObject(failure('auth', 'restart'));
      expect([...server.calls, ...server.refused]).toEqual([]);
      vi.stubEnv(KEY_ENVS[name], `${KEY}\n`);
      expect(await ask()).toMatchObject(ANSWERED);
    },
  );

  test.each(['openai-compatible', 'ollama'] as const)("%s is sent no vendor's key", async (name) => {
    for (const vendor of ['openai', 'anthropic', 'google', 'openrouter'] as const) vi.stubEnv(KEY_ENVS[vendor], KEY);
    const { server, ask } = await serve(name);
    expect(await ask()).toMatchObject(ANSWERED);
    expect(JSON.stringify(server.calls)).not.toContain(KEY);
  });

  test('apiKeyEnv replaces the usual variable, and must hold a key', async () => {
    vi.stubEnv('OPENAI_COMPATIBLE_API_KEY', KEY);
    const { ask } = await serve('openai-compatible', undefined, { key: 'mine' });
    const askWith = (value: string) => {
      vi.stubEnv('MY_KEY', value);
      return ask(REQUEST, { apiKeyEnv: 'MY_KEY' });
    };
    expect(await askWith('')).toMatchObject(failure('auth', 'MY_KEY is not set'));
    expect(await askWith('two\nlines')).toMatchObject(failure('auth', 'MY_KEY holds a character'));
    expect(await askWith('mine')).toMatchObject(ANSWERED);
  });
});

describe('a compatible server', () => {
  test.each<[Scripted, number | undefined]>([
    [{ headers: { 'retry-after': '2' } }, 2000],
    [{ headers: { 'retry-after': '2', 'retry-after-ms': '1500' } }, 1500],
    [{ headers: { 'retry-after': 'Thu, 15 May 2025 12:00:30 GMT', date: 'Thu, 15 May 2025 12:00:00 GMT' } }, 30_000],
    [{ headers: { 'retry-after': 'Thu, 15 May 2025 11:00:00 GMT' } }, 0],
    [{ body: { error: { details: [{ retryDelay: '34s' }] } } }, 34_000],
    [{ headers: { 'retry-after': '-1' } }, undefined],
    [{ headers: { 'retry-after': 'soon' } }, undefined],
  ])('that answers 429 with %j asks for a wait of %s ms', async (scripted, waitMs) => {
    const result = await (await serve('openai-compatible', { status: 429, ...scripted })).ask();
    expect('failure' in result && result.failure.retryAfterMs).toBe(waitMs);
  });

  test.each(['ollama', 'llama.cpp', 'vllm'] as const)(
    'that refuses tools as %s does gets the schema',
    async (noTools) => {
      const { server, ask } = await serve('openai-compatible', undefined, { noTools });
      expect(await ask(WITH_TOOLS)).toMatchObject(ANSWERED);
      expect(server.calls).toMatchObject([{ tools: [], schema: { type: 'object' } }]);
    },
  );

  test.each(['llama.cpp', 'vllm'] as const)('that refuses a schema as %s does still gets tools', async (noSchema) => {
    const { server, ask } = await serve('openai-compatible', undefined, { noSchema });
    expect([await ask(), await ask(WITH_TOOLS)]).toMatchObject([ANSWERED, ANSWERED]);
    expect(server.calls).toMatchObject([{ schema: null }, { tools: ['search_headlines'] }]);
  });

  test('is offered tools again when doing without them did not help', async () => {
    const { server, ask } = await serve('ollama', { status: 404, message: 'model "tool-use" not found' });
    expect(await ask(WITH_TOOLS)).toMatchObject(failure('bad_request', 'not found'));
    await ask(WITH_TOOLS);
    expect(server.calls.map(({ tools }) => tools.length)).toEqual([1, 0, 1, 0]);
  });

  test('may give broken or unquoted tool arguments and impossible usage without losing its reply', async () => {
    const tool_calls = ['{"days":', { days: 3 }].map((input) => ({ function: { name: 'f', arguments: input } }));
    const body = { choices: [{ message: { tool_calls } }], usage: { prompt_tokens: -5, completion_tokens: 1e30 } };
    expect(await (await serve('ollama', { body })).ask(WITH_TOOLS)).toMatchObject({
      reply: { toolCalls: [{ input: '{"days":' }, { input: { days: 3 } }], inputTokens: 0, outputTokens: 0 },
    });
  });

  test('cannot pass the cap by compressing its reply', async () => {
    const scripted = { body: gzipSync('x'.repeat(10_000_000)), headers: { 'content-encoding': 'gzip' } };
    expect(await (await serve('ollama', scripted)).ask()).toMatchObject(failure('too_large', '1 MB'));
  });
});
