// What a backtest's model calls would cost, and the cache that makes a rerun free.
import type { Estimate, ModelSpending } from '../../domain/backtest.js';
import type { Config } from '../../domain/config.js';
import { digestOf } from '../../domain/digest.js';
import { dec, sum } from '../../domain/money.js';
import { costOf, type ModelReply } from '../../domain/team/call.js';
import { ANALYST_ROLES, chainFor, type ModelSpec, REVIEWER_ROLES, type Role } from '../../domain/team/config.js';
import type { ModelClient, ModelRequest } from '../../ports/models.js';
import type { Documents } from '../../ports/store.js';
import type { Trace } from './trace.js';

/**
 * All that can change an answer. A price, a key or a timeout cannot. Stored answers were paid for, so a request with
 * default settings keeps its key when a default changes.
 */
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

/** The input is the mean that `npm run bench -- models` measures. The output is assumed. */
const TOKENS_A_CALL = { input: 1600, output: 300 };

/** One entry for each call on one symbol, if every role has something to say and none uses a tool. */
function speakers({ profile, debate }: Config['agents']): Role[] {
  if (profile === 'lean') return ['fundamental', 'news', 'judge', 'manager'];
  const { moderator, maxTurns, rounds, participants } = debate;
  const turn: Role[] = moderator ? ['moderator', participants[0] ?? 'bull'] : [...new Set(participants)];
  const speeches = Array.from({ length: moderator ? maxTurns : rounds }, () => turn).flat();
  return [...ANALYST_ROLES, ...speeches, 'judge', 'trader', ...REVIEWER_ROLES, 'manager'];
}

/** The pass without models tells how many symbols a day come up for analysis. */
export function estimateOf({ days, views }: Trace, { agents, models }: Config): Estimate {
  const symbolDays = new Set(views.map(({ day, symbol }) => `${day} ${symbol}`)).size;
  const specs = speakers(agents).flatMap((role) => chainFor(models, role).slice(0, 1));
  const costs = specs.map((spec) => costOf(spec, TOKENS_A_CALL.input, TOKENS_A_CALL.output));
  const calls = symbolDays * specs.length;
  const cost = sum(costs.map((each) => dec(each ?? 0))).times(symbolDays);
  return {
    days: days.length,
    symbolDays,
    calls,
    inputTokens: calls * TOKENS_A_CALL.input,
    outputTokens: calls * TOKENS_A_CALL.output,
    cost: costs.includes(null) ? null : cost.toString(),
  };
}
