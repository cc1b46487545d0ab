import type { LanguageModel } from 'ai';
import type { ModelSpec } from '../../domain/models/config.js';
import type { Endpoint } from './endpoint.js';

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
