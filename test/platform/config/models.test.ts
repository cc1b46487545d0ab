import { expect, test } from 'vitest';
import { strategyVersion } from '../../../src/app/strategies/versions.js';
import { InputError } from '../../../src/domain/errors.js';
import { loadConfig } from '../../../src/platform/config/load.js';
import { scratch } from '../../support/scratch.js';

const load = (yaml: string, model?: string, files = {}) =>
  loadConfig({ cwd: scratch({ 'bullpen.yml': yaml, ...files }), model });
const withDefault = (more: string) => `models: { default: { provider: openai, model: a, ${more} } }`;

function refusal(...given: Parameters<typeof load>) {
  try {
    load(...given);
  } catch (error) {
    expect(error).toBeInstanceOf(InputError);
    expect((error as Error).message).not.toContain('\n');
    return (error as Error).message;
  }
  return 'accepted';
}

test('--model is enough to start, and a name may hold colons and slashes', () => {
  expect(load('', 'ollama:library/qwen3:8b').config.models.default).toMatchObject({
    provider: 'ollama',
    model: 'library/qwen3:8b',
  });
});

test("--model keeps the file's address for the same provider only, and its price for the same model only", () => {
  const yaml = withDefault('baseUrl: "http://localhost:1/v1", apiKeyEnv: MINE, price: { input: 1, output: 2 }');
  const after = (flag: string) => load(yaml, flag).config.models.default;
  expect(after('openai:a')).toMatchObject({ apiKeyEnv: 'MINE', price: { input: 1 } });
  expect(after('openai:b')).toMatchObject({ baseUrl: 'http://localhost:1/v1', price: null });
  expect(after('google:a')).toMatchObject({ baseUrl: null, apiKeyEnv: null, price: null });
});

test.each(['', 'gpt', 'openai:', ':a', 'opnai:a', 'openai:a\nb'])('--model %j is refused with the cure', (flag) => {
  expect(refusal('', flag)).toMatch(/--model .*provider:name.*anthropic/);
});

test.each([
  ['models: { default: { provider: opnai, model: a } }', /models\.default\.provider.*openai/],
  ['models: { default: { provider: openai } }', /models\.default\.model/],
  ['models: { default: "openai:a" }', /models\.default/],
  ['models: { roles: { jugde: { provider: openai, model: a } } }', /jugde.*judge/],
  ['models: { fallbacks: [{ provider: openai, model: a }] }', /need a models\.default/],
  ['models: { concurrency: 0 }', /models\.concurrency.*1/],
  ['models: { budget: { run: { calls: -1 } } }', /models\.budget\.run\.calls.*0/],
  ['models: { default: { provider: openai, model: a }, budget: { day: { cost: 1 } } }', /openai:a has no price. Give/],
  [withDefault('baseUrl: "localhost:11434"'), /baseUrl.*http/],
  [withDefault('baseUrl: "http://localhost:port/v1"'), /baseUrl.*such as/],
  ['agents: { debate: { rounds: 99 } }', /rounds.*5/],
  ['agents: { prompts: { judge: absent.md } }', /agents\.prompts\.judge.*absent\.md does not exist/],
])('%s is refused in one line', (yaml, cure) => {
  expect(refusal(yaml)).toMatch(cure);
});

test.each([
  'apiKeyEnv: sk-hush',
  'apiKey: sk-hush',
  'baseUrl: "http://me:sk-hush@localhost/v1"',
  'baseUrl: "http://localhost/v1?key=sk-hush"',
])('a key written as %s is refused and not repeated', (setting) => {
  const message = refusal(withDefault(setting));
  expect(message).toContain(setting.split(':')[0]);
  expect(message).not.toContain('hush');
});

test("a prompt file's words, and the model, are part of the strategy version; its path and line ends are not", () => {
  const settings = (file: string, text: string, model = 'openai:a') =>
    load(`agents: { prompts: { judge: ${file} } }`, model, { [file]: text });
  const first = settings('a.md', 'Be\nfair.\n');
  expect(first.prompts).toEqual({ judge: 'Be\nfair.' });
  expect(strategyVersion(settings('b.md', 'Be\r\nfair.'))).toBe(strategyVersion(first));
  const others = [settings('a.md', 'Be harsh.'), settings('a.md', 'Be\nfair.', 'openai:b'), load('', 'openai:a')];
  expect(new Set([first, ...others].map(strategyVersion)).size).toBe(4);
  expect(() => settings('a.md', ' \n')).toThrow('must hold 1 to');
});
