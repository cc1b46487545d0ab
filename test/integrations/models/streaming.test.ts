import { afterEach, beforeEach, describe, expect, onTestFinished, test, vi } from 'vitest';
import { FORMS } from '../../../src/agents/answers.js';
import { headlinesTool } from '../../../src/agents/tools.js';
import type { ModelSpec } from '../../../src/domain/team/config.js';
import { complete } from '../../../src/integrations/models/index.js';
import { until } from '../../support/cli.js';
import { type Script, type Scripted, startModelServer } from '../../support/model-server.js';

const KEY = 'sk-test/0123456789abcdef';
const REQUEST = {
  system: 'Be brief.',
  prompt: `Symbol: A\n[P1] It rose.\n\nRole: technical\nAnswer: ${FORMS.view.inWords}`,
  answer: { name: 'view', schema: FORMS.view.json },
  tools: [headlinesTool(async () => [])],
};

beforeEach(() => void vi.stubEnv('STREAM_KEY', KEY));
afterEach(() => void vi.unstubAllEnvs());

async function serve(provider: ModelSpec['provider'], script: Scripted | Script, more: Partial<ModelSpec> = {}) {
  const server = await startModelServer(typeof script === 'function' ? script : () => script);
  onTestFinished(server.close);
  const spec = { ...server.spec(provider), apiKeyEnv: 'STREAM_KEY', ...more };
  const pieces: string[] = [];
  const stop = new AbortController();
  const whole = () => complete(spec, REQUEST, stop.signal);
  const streamed = () => complete(spec, REQUEST, stop.signal, (piece) => pieces.push(piece));
  return { server, pieces, stop, whole, streamed };
}

const stall: Scripted = {
  stream: (frames, response) => new Promise(() => response.write(frames.slice(0, 6).join(''))),
};

describe.each(['openai', 'anthropic', 'google', 'ollama'] as const)('%s', (provider) => {
  test.each<[string, Scripted]>([
    ['an answer', { answer: { summary: '강세 🐂' } }],
    ['a tool call', { toolCalls: [{ name: 'headlines', input: { days: 30 } }] }],
    ['a refusal', { refusal: true }],
    ['a reply that is cut off', { cutOff: true }],
    ['a rate limit', { status: 429, headers: { 'retry-after': '3' } }],
    ['a page of markup', { body: '<html>' }],
    ['a server that ignores the request to stream', { whole: true }],
  ])('%s is the same streamed as whole, in one request', async (_name, scripted) => {
    const { server, whole, streamed } = await serve(provider, scripted);
    expect(await streamed()).toEqual(await whole());
    expect(server.calls.map((call) => call.streamed)).toEqual([true, false]);
  });

  test('a key that is split over tokens is never shown', async () => {
    const { pieces, streamed } = await serve(provider, { text: `Your key is ${KEY}, as you know.` });
    await streamed();
    expect(pieces.length).toBeGreaterThan(1);
    expect(pieces.join('')).toBe('Your key is [key], as you know.');
  });

  test.each<[string, string, Scripted['stream']]>([
    ['ends early', 'network', (frames, out) => out.write(frames.slice(0, 6).join(''))],
    ['is cut', 'network', (frames, out) => new Promise(() => out.write(frames[0], () => out.destroy()))],
    ['reports an error', 'server', (frames, out) => out.write(`${frames[0]}data: {"error":{"message":"busy"}}\n\n`)],
    ['has an endless line', 'too_large', (_frames, out) => out.write(`data: ${'x'.repeat(2 ** 21)}`)],
  ])('a stream that %s is a failure of kind %s', async (_name, kind, stream) => {
    expect(await (await serve(provider, { stream })).streamed()).toMatchObject({ failure: { kind } });
  });

  test('text arrives before the reply has ended, and stopping the run hangs up', async () => {
    const { server, pieces, stop, streamed } = await serve(provider, stall);
    const result = streamed();
    await until(() => pieces.length > 0);
    stop.abort();
    expect(await result).toMatchObject({ failure: { kind: 'interrupted' } });
    await until(() => server.calls[0]?.hungUp);
  });
});

test('a stream that stalls times out', async () => {
  const { streamed } = await serve('ollama', stall, { timeoutSeconds: 0.3 });
  expect(await streamed()).toMatchObject({ failure: { kind: 'timeout' } });
});

test('the size limit counts the text, not its wrapping', async () => {
  const many = await serve('ollama', { text: 'x'.repeat(50_000) });
  expect(await many.streamed()).toMatchObject({ reply: { finish: 'stop' } });
  const frame = `data: ${JSON.stringify({ choices: [{ delta: { content: 'x'.repeat(2 ** 17) } }] })}\n\n`;
  const large = await serve('ollama', { stream: (_frames, out) => out.write(frame.repeat(9)) });
  expect(await large.streamed()).toMatchObject({ failure: { kind: 'too_large' } });
});

test('a server that refuses to stream is asked as usual', async () => {
  const refusal = { status: 400, message: 'Cannot use tools with stream' };
  const { whole, streamed } = await serve('ollama', (call) => (call.streamed ? refusal : undefined));
  expect(await streamed()).toEqual({ reply: expect.any(Object), ...(await whole()) });
});
