import type { ModelSpending } from '../domain/backtest.js';
import { digestOf } from '../domain/digest.js';
import { costOf, type ModelReply } from '../domain/models/call.js';
import type { ModelSpec } from '../domain/models/config.js';
import { dec } from '../domain/money.js';
import type { ModelClient, ModelRequest } from '../ports/models.js';
import type { Documents } from '../ports/store.js';

/** All that can change an answer. A price, a key or a timeout cannot. */
/** The stored answers were paid for, so a request with default settings keeps the key that it has always had. */
const keyOf = (
  { provider, model, baseUrl, temperature, maxOutputTokens, effort }: ModelSpec,
  request: ModelRequest,
): string =>
  `backtest-answer/${digestOf([provider, model, baseUrl, temperature, maxOutputTokens ?? 4000, request, ...(effort ? [effort] : [])], 64)}`;

interface AnswerCache extends ModelClient {
  spending: ModelSpending;
}

/** Asks each question once for good. An answer is stored as it comes, so an interrupted run loses none. */
export function answerCache(client: ModelClient, documents: Documents): AnswerCache {
  const spending = {
    calls: 0,
    cached: 0,
    failedCalls: 0,
    inputTokens: 0,
    outputTokens: 0,
    cost: '0',
    unpricedCalls: 0,
  };
  const charge = (spec: ModelSpec, { inputTokens, outputTokens }: ModelReply): void => {
    const cost = inputTokens + outputTokens > 0 ? costOf(spec, inputTokens, outputTokens) : null;
    spending.inputTokens += inputTokens;
    spending.outputTokens += outputTokens;
    if (cost === null) spending.unpricedCalls++;
    else spending.cost = dec(spending.cost).plus(cost).toString();
  };
  const complete: ModelClient['complete'] = async (spec, request, signal) => {
    const key = keyOf(spec, request);
    const known = await documents.get<ModelReply>(key);
    if (known !== null) {
      spending.cached++;
      return { reply: known };
    }
    spending.calls++;
    const result = await client.complete(spec, request, signal);
    if ('failure' in result) {
      spending.failedCalls++;
      return result;
    }
    charge(spec, result.reply);
    // The first answer stands, so that two backtests at once agree with each other and with their reruns.
    return documents.transact(async ({ get, set }) => {
      const first = await get<ModelReply>(key);
      if (first === null) await set(key, result.reply);
      return { reply: first ?? result.reply };
    });
  };
  return { complete, spending };
}
