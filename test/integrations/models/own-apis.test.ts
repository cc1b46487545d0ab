// Ollama's own API and OpenAI's Responses API, each as far as Bullpen meets it.
import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';
import { expect, onTestFinished, test, vi } from 'vitest';
import { usageOf } from '../../../src/domain/team/call.js';
import { limitsOf, modelSchema, modelsSchema } from '../../../src/domain/team/config.js';
import { endpointOf } from '../../../src/integrations/models/endpoint.js';
import { complete } from '../../../src/integrations/models/index.js';
import { startModelServer } from '../../support/model-server.js';

const TOOL = { name: 'look', description: 'Looks.', input: { type: 'object', properties: {} } };
const REQUEST = {
  system: 'Be brief.',
  prompt: 'Well?',
  answer: { name: 'a', schema: { type: 'object', additionalProperties: false } },
  tools: [],
};
const signal = new AbortController().signal;

async function serve(provider: string, answer: (path: string, body) => [status: number, type: string, text: string]) {
  const server = createServer(async (request, response) => {
    const [status, type, text] = answer(request.url, await json(request));
    response.writeHead(status, { 'content-type': type }).end(text);
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());
  return modelSchema.parse({ provider, model: 'gpt-6-luna', baseUrl: `http://127.0.0.1:${server.address().port}/v1` });
}

/** It thinks unless told not to, and reads no more than its context holds. */
function ollama(_path: string, { messages, stream, think = true, options, tools }) {
  const isRead = JSON.stringify(messages).length / 4 <= (options?.num_ctx ?? 4096);
  const calls = tools && { tool_calls: [{ function: { name: 'look', arguments: { days: 3 } } }] };
  const message = { role: 'assistant', content: think || !isRead || tools ? '' : '{"ok":true}', ...calls };
  const end = { done: true, done_reason: think ? 'length' : 'stop', prompt_eval_count: 9, eval_count: 4 };
  if (!stream) return [200, 'application/json', JSON.stringify({ message, ...end })];
  const pieces = [
    { message, done: false },
    { message: { role: 'assistant', content: '' }, ...end },
  ];
  return [200, 'application/x-ndjson', pieces.map((piece) => `${JSON.stringify(piece)}\n`).join('')];
}

test.each([undefined, () => {}])(
  'Ollama reads a long prompt whole and does not think (streamed: %o)',
  async (onText) => {
    const spec = await serve('ollama', ollama);
    expect(limitsOf(spec).atOnce).toBe(1);
    expect(await complete(spec, { ...REQUEST, prompt: 'word '.repeat(20_000) }, signal, onText)).toEqual({
      reply: { text: '{"ok":true}', toolCalls: [], finish: 'stop', inputTokens: 9, outputTokens: 4 },
    });
    const { reply } = await complete(spec, { ...REQUEST, tools: [TOOL] }, signal, onText);
    expect(reply.toolCalls).toEqual([{ name: 'look', input: { days: 3 } }]);
  },
);

test.each([undefined, () => {}])(
  'a model that takes tools only on the Responses API is asked there (streamed: %o)',
  async (onText) => {
    vi.stubEnv('OPENAI_API_KEY', 'sk-test-0123456789');
    onTestFinished(() => void vi.unstubAllEnvs());
    const sent = [];
    const spec = await serve('openai', (path, body) => {
      const message = 'Function tools are not supported in /v1/chat/completions. Please use /v1/responses instead.';
      if (path !== '/v1/responses') return [400, 'application/json', JSON.stringify({ error: { message } })];
      sent.push(body);
      const item = {
        type: 'function_call',
        id: 'fc',
        call_id: 'c',
        name: 'look',
        arguments: '{}',
        status: 'completed',
      };
      const usage = { input_tokens: 9, output_tokens: 4 };
      const response = { id: 'r', created_at: 1, model: body.model, error: null, output: [item], usage };
      if (!body.stream) return [200, 'application/json', JSON.stringify(response)];
      const events = [
        { type: 'response.created', response },
        { type: 'response.output_item.added', output_index: 0, item },
        { type: 'response.output_item.done', output_index: 0, item },
        { type: 'response.completed', response },
      ];
      return [200, 'text/event-stream', events.map((event) => `data: ${JSON.stringify(event)}\n\n`).join('')];
    });
    expect(await complete({ ...spec, effort: 'low' }, { ...REQUEST, tools: [TOOL] }, signal, onText)).toEqual({
      reply: { text: '', toolCalls: [{ name: 'look', input: {} }], finish: 'stop', inputTokens: 9, outputTokens: 4 },
    });
    expect(sent).toMatchObject([{ store: false, max_output_tokens: 16_000, reasoning: { effort: 'low' } }]);
    expect(endpointOf({ ...spec, baseUrl: null }, { OPENAI_API_KEY: 'k' }).api).toBe('responses');
  },
);

test('a feature that was lost is reported, and a retired model is named as the cause', async () => {
  const body = { error: { message: 'The model `old` has been deprecated.', code: 'model_not_found' } };
  const server = await startModelServer(({ model }) => (model === 'old' ? { status: 404, body } : {}), {
    noTools: true,
  });
  onTestFinished(server.close);
  const { reply } = await complete(server.spec('ollama', 'plain'), { ...REQUEST, tools: [TOOL] }, signal);
  const calls = [{ model: 'ollama:plain', ending: { without: reply.without } }];
  expect(usageOf(calls).lost).toEqual([expect.stringContaining('ollama:plain takes no tools')]);
  expect((await complete(server.spec('ollama', 'old'), REQUEST, signal)).failure.message).toContain('retired');
});

test('spending has a cap unless it is lifted', () => {
  expect(modelsSchema.parse({ budget: { day: { calls: 9 } } }).budget.day.tokens).toBe(5_000_000);
  expect(modelsSchema.parse({ budget: { day: { tokens: null } } }).budget.day.tokens).toBeNull();
});
