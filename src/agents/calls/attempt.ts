import { setTimeout as sleep } from 'node:timers/promises';
import pLimit, { type LimitFunction } from 'p-limit';
import type { RunContext } from '../../app/runs/context.js';
import { sha256 } from '../../domain/digest.js';
import { UnavailableError } from '../../domain/errors.js';
import { draftEvent } from '../../domain/runs/event.js';
import {
  type Charge,
  chargeOf,
  costOf,
  type ModelCall,
  type ModelFailure,
  type ModelReply,
  type ModelResult,
  overBudget,
} from '../../domain/team/call.js';
import { limitsOf, type ModelSpec, modelName } from '../../domain/team/config.js';
import { promptVersion } from '../../domain/team/prompts.js';
import type { Attempt, RecordedCall, Spending } from '../../ports/models.js';
import type { Question } from '../consult.js';

export interface Caller extends Pick<RunContext, 'ports' | 'run' | 'market'> {
  node: string;
  signal: AbortSignal;
  recorded?: RecordedCall;
}

/** One limit for each server, shared by every run in this process. */
const limits = new Map<string, LimitFunction>();

function limitFor(spec: ModelSpec, given: number | null): LimitFunction {
  const concurrency = given ?? limitsOf(spec).atOnce;
  const key = `${spec.baseUrl ?? spec.provider} ${concurrency}`;
  const limit = limits.get(key) ?? pLimit(concurrency);
  limits.set(key, limit);
  return limit;
}

const LOST: ModelFailure = { kind: 'interrupted', message: 'the worker stopped while the call was out' };
/** After these the provider may have done the work and billed it, so the call stays charged at its worst case. */
const COST_UNKNOWN: ModelFailure['kind'][] = ['interrupted', 'timeout', 'too_large', 'bad_reply'];

async function record(
  { ports, run, node }: Caller,
  call: ModelCall,
  spec: ModelSpec,
  result: ModelResult,
  ms: number,
): Promise<void> {
  const { inputTokens = 0, outputTokens = 0, without } = 'reply' in result ? result.reply : {};
  const [failure, reply] = 'reply' in result ? [null, JSON.stringify(result.reply)] : [result.failure, null];
  const known = failure === null ? inputTokens + outputTokens > 0 : !COST_UNKNOWN.includes(failure.kind);
  const ending = {
    ms,
    failure,
    reply: reply && sha256(reply),
    inputTokens,
    outputTokens,
    ...(without && { without }),
    cost: known ? costOf(spec, inputTokens, outputTokens) : null,
  };
  const { role, symbol, model, prompt } = call;
  const payload = { role, symbol, model, promptVersion: promptVersion(role, run.prompts), prompt, ...ending };
  await ports.store.modelCalls.end(
    { ...call, ending, charge: known ? chargeOf(spec, inputTokens, outputTokens) : call.charge },
    reply === null ? [] : [reply],
    draftEvent(
      run,
      node,
      failure === null ? 'MODEL_ANSWERED' : 'MODEL_FAILED',
      payload,
      call.key.slice(run.runId.length + 1),
    ),
  );
}

/** Why the budgets forbid a call. `wait`: only the worst cases of calls still out stand in its way. */
function objection(
  { run }: Caller,
  charge: Charge,
  spent: Record<'run' | 'day', Spending>,
): { refused: string } | 'wait' | undefined {
  let wait = false;
  for (const scope of ['run', 'day'] as const) {
    const budget = run.config.models.budget[scope];
    const { total, inFlight } = spent[scope];
    const settled = {
      calls: total.calls,
      tokens: total.tokens - inFlight.tokens,
      costMicros: total.costMicros - inFlight.costMicros,
    };
    const part = overBudget(budget, settled, charge);
    if (part !== undefined)
      return { refused: `models.budget.${scope}.${part} (${budget[part]}) leaves no room for another call` };
    wait ||= overBudget(budget, total, charge) !== undefined;
  }
  return wait ? 'wait' : undefined;
}

/** A reply is streamed only if someone is listening as its call begins. */
async function audience({ ports }: Caller, call: ModelCall): Promise<((text: string) => void) | undefined> {
  const live = ports.bus?.live;
  if (!(await live?.hasListener('messages'))) return undefined;
  const { runId, node, role, symbol, model } = call;
  const speaker = { call: call.key.slice(runId.length + 1), node, role, symbol, model };
  return (text) => live?.send({ runId, mode: 'messages', data: { phase: 'token', ...speaker, text } });
}

async function send(
  caller: Caller,
  key: string,
  spec: ModelSpec,
  { role, symbol, request }: Question<unknown>,
): Promise<Attempt> {
  const { ports, run, market, node, signal } = caller;
  // No tokeniser makes more tokens than there are bytes, so this cannot fall short.
  const charge = chargeOf(spec, Buffer.byteLength(JSON.stringify(request)), limitsOf(spec).outputTokens);
  const about = { key, runId: run.runId, projectId: run.projectId, node, role, symbol, model: modelName(spec), charge };
  for (;;) {
    signal.throwIfAborted();
    const startMs = ports.nowMs();
    const timing = {
      day: market.calendar.dateAt(startMs),
      // The store compares it with the real time, whatever clock the host keeps.
      deadlineMs: Math.ceil(Date.now() + limitsOf(spec).seconds * 1000),
    };
    const call = { ...about, ...timing, system: sha256(request.system), prompt: sha256(request.prompt), ending: null };
    const stop = await ports.store.modelCalls.begin(call, [request.system, request.prompt], (spent) =>
      objection(caller, charge, spent),
    );
    if (stop === 'taken')
      throw new UnavailableError('call_taken', `Another attempt of ${node} is making the call ${key}.`);
    if (typeof stop === 'object') return stop;
    if (stop === 'wait') {
      await sleep(100);
      continue;
    }
    const result = await ports.models.complete(spec, request, signal, await audience(caller, call));
    await record(caller, call, spec, result, ports.nowMs() - startMs);
    signal.throwIfAborted();
    return { ...result, stored: false };
  }
}

/** Makes the call of this key, unless that has been done: then gives what came of it, and pays nothing. */
export async function attempt(
  caller: Caller,
  key: string,
  spec: ModelSpec,
  question: Question<unknown>,
): Promise<Attempt> {
  const { modelCalls, texts } = caller.ports.store;
  const recorded = await caller.recorded?.(key, spec, question);
  if (recorded !== undefined) return recorded;
  const earlier = await modelCalls.get(key);
  if (earlier === null)
    return limitFor(spec, caller.run.config.models.concurrency)(() => send(caller, key, spec, question));
  if (earlier.ending === null) await record(caller, earlier, spec, { failure: LOST }, 0);
  if (!earlier.ending?.reply) return { failure: earlier.ending?.failure ?? LOST, stored: true };
  return { reply: JSON.parse(await texts.get(earlier.ending.reply)) as ModelReply, stored: true };
}
