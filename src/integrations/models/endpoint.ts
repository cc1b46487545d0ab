import type { LanguageModel } from 'ai';
import type { ModelSpec } from '../../domain/team/config.js';
import { CallError } from './failure.js';

export interface Endpoint {
  baseUrl: string;
  /** Empty when the server needs none. */
  key: string;
  keyEnv: string;
  /** Set where the provider's usual API, Chat Completions, will not do. */
  api?: 'responses' | 'ollama';
}

interface Defaults {
  url?: string;
  urlEnv?: string;
  keyEnvs: [string, ...string[]];
  keyOptional?: true;
}

/** No two providers share a key's variable, so a vendor's key goes to no other provider unless `apiKeyEnv` names it. */
const DEFAULTS: Record<ModelSpec['provider'], Defaults> = {
  openai: { url: 'https://api.openai.com/v1', urlEnv: 'OPENAI_BASE_URL', keyEnvs: ['OPENAI_API_KEY'] },
  anthropic: { url: 'https://api.anthropic.com/v1', urlEnv: 'ANTHROPIC_BASE_URL', keyEnvs: ['ANTHROPIC_API_KEY'] },
  google: {
    url: 'https://generativelanguage.googleapis.com/v1beta',
    keyEnvs: ['GOOGLE_GENERATIVE_AI_API_KEY', 'GEMINI_API_KEY', 'GOOGLE_API_KEY'],
  },
  'openai-compatible': { urlEnv: 'OPENAI_BASE_URL', keyEnvs: ['OPENAI_COMPATIBLE_API_KEY'], keyOptional: true },
  ollama: { url: 'http://127.0.0.1:11434/v1', urlEnv: 'OLLAMA_HOST', keyEnvs: ['OLLAMA_API_KEY'], keyOptional: true },
  openrouter: { url: 'https://openrouter.ai/api/v1', keyEnvs: ['OPENROUTER_API_KEY'] },
};

const RESTART = 'A worker started by "bullpen up" needs a restart to see it';

/** Ollama takes a bare host, with or without a port, in its variable. */
function ollamaUrl(host: string): string {
  if (host.includes('://')) return host;
  return `http://${host.replace(/^:/, '127.0.0.1:')}${/:\d+(\/|$)/.test(host) ? '' : ':11434'}`;
}

function addressOf({ provider, baseUrl }: ModelSpec, env: NodeJS.ProcessEnv): string {
  const { url, urlEnv } = DEFAULTS[provider];
  const written = urlEnv && env[urlEnv]?.trim();
  const fromEnv = written && provider === 'ollama' ? ollamaUrl(written) : written;
  const given = baseUrl ?? (fromEnv || url);
  if (given === undefined)
    throw new CallError('bad_request', `${provider} needs an address: set the model's baseUrl, or ${urlEnv}`);
  if (!/^https?:\/\/[^\s@?#]+$/.test(given) || !URL.canParse(given)) {
    const source = baseUrl === null ? urlEnv : 'baseUrl';
    throw new CallError('bad_request', `${source} must be an http or https address with no password and no query`);
  }
  const { origin, pathname } = new URL(given);
  const path = pathname.replace(/\/+$/, '');
  // These two vendors' own tools take the address without its version.
  return origin + path + (['ollama', 'anthropic'].includes(provider) && !path.endsWith('/v1') ? '/v1' : '');
}

/** Read at each call, so that a key is never part of anything stored. */
export function endpointOf(spec: ModelSpec, env: NodeJS.ProcessEnv): Endpoint {
  const baseUrl = addressOf(spec, env);
  const { keyEnvs, keyOptional } = DEFAULTS[spec.provider];
  const keyEnv = spec.apiKeyEnv ?? keyEnvs.find((name) => env[name]?.trim()) ?? keyEnvs[0];
  const key = env[keyEnv]?.trim() ?? '';
  if (key === '' && (spec.apiKeyEnv !== null || !keyOptional))
    throw new CallError('auth', `${keyEnv} is not set; export it. ${RESTART}`);
  if (/[^ -~]/.test(key))
    throw new CallError('auth', `${keyEnv} holds a character that no key has; set it again. ${RESTART}`);
  const isOpenAi = spec.provider === 'openai' && /(^|\.)api\.openai\.com$/.test(new URL(baseUrl).hostname);
  const api = spec.provider === 'ollama' ? 'ollama' : isOpenAi ? 'responses' : undefined;
  return { baseUrl, key, keyEnv, ...(api && { api }) };
}

export type SdkModel = Extract<LanguageModel, { specificationVersion: 'v3' }>;
export type CallOptions = Parameters<SdkModel['doGenerate']>[0];
export type Generated = Pick<Awaited<ReturnType<SdkModel['doGenerate']>>, 'content' | 'finishReason' | 'usage'>;

export function providerOptions({ provider, effort: given }: ModelSpec): CallOptions['providerOptions'] {
  const effort = given ?? (provider === 'ollama' ? 'none' : undefined);
  const thinks = effort !== undefined && effort !== 'none';
  return {
    // The Responses API would keep each prompt, and with it the portfolio.
    openai: { reasoningEffort: effort, store: false },
    // Otherwise the SDK forces a tool call on a model that it does not know, and drops the text of the reply.
    anthropic: { structuredOutputMode: 'outputFormat', ...(thinks && { effort }) },
    google: effort ? { thinkingConfig: thinks ? { thinkingLevel: effort } : { thinkingBudget: 0 } } : {},
    compatible: { reasoningEffort: effort },
  };
}

/** Loads only the package of the provider in use. */
export async function loadModel(
  { provider, model }: ModelSpec,
  endpoint: Endpoint,
  send: typeof fetch,
): Promise<SdkModel> {
  const settings = { baseURL: endpoint.baseUrl, apiKey: endpoint.key, fetch: send };
  switch (provider) {
    case 'openai': {
      const openai = (await import('@ai-sdk/openai')).createOpenAI(settings);
      return endpoint.api === 'responses' ? openai.responses(model) : openai.chat(model);
    }
    case 'anthropic':
      return (await import('@ai-sdk/anthropic')).createAnthropic(settings)(model);
    case 'google':
      return (await import('@ai-sdk/google')).createGoogleGenerativeAI(settings)(model);
    default: {
      const { createOpenAICompatible } = await import('@ai-sdk/openai-compatible');
      return createOpenAICompatible({
        ...settings,
        name: 'compatible',
        supportsStructuredOutputs: true,
        includeUsage: true,
      })(model);
    }
  }
}
