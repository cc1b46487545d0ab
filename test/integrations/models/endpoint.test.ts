import { expect, test } from 'vitest';
import { modelSchema } from '../../../src/domain/team/config.js';
import { endpointOf } from '../../../src/integrations/models/endpoint.js';

const resolve = (provider: string, env: NodeJS.ProcessEnv, baseUrl: string | null = null) =>
  endpointOf(modelSchema.parse({ provider, model: 'm', baseUrl }), env);

test.each([
  [undefined, 'http://127.0.0.1:11434/v1'],
  ['box', 'http://box:11434/v1'],
  ['box:8000', 'http://box:8000/v1'],
  [':8000', 'http://127.0.0.1:8000/v1'],
  ['https://box/', 'https://box/v1'],
  ['http://box:8000/v1/', 'http://box:8000/v1'],
])('an OLLAMA_HOST of %s means %s', (OLLAMA_HOST, baseUrl) => {
  expect(resolve('ollama', { OLLAMA_HOST }).baseUrl).toBe(baseUrl);
});

test('openai-compatible takes baseUrl, then OPENAI_BASE_URL, and otherwise asks for one', () => {
  const env = { OPENAI_BASE_URL: 'http://box/v1', OPENAI_API_KEY: 'secret' };
  expect(resolve('openai-compatible', env, 'http://mine/v1').baseUrl).toBe('http://mine/v1');
  expect(resolve('openai-compatible', env)).toMatchObject({ baseUrl: 'http://box/v1', key: '' });
  expect(() => resolve('openai-compatible', {})).toThrow("set the model's baseUrl, or OPENAI_BASE_URL");
});

test('an address with a password is refused without being repeated', () => {
  expect(() => resolve('openai-compatible', { OPENAI_BASE_URL: 'http://me:secret@box/v1' })).toThrow(
    /^OPENAI_BASE_URL must be an http or https address with no password and no query$/,
  );
});

test.each(['GEMINI_API_KEY', 'GOOGLE_API_KEY'])('google also finds its key in %s', (keyEnv) => {
  expect(resolve('google', { [keyEnv]: 'secret' })).toMatchObject({ key: 'secret', keyEnv });
});
