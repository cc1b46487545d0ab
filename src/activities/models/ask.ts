import { setTimeout as sleep } from 'node:timers/promises';
import type { Question, Team } from '../../agents/consult.js';
import type { Reading } from '../../agents/reading.js';
import type { ModelCall, ModelFailure } from '../../domain/models/call.js';
import { chainFor, type ModelSpec, modelName } from '../../domain/models/config.js';
import { attempt, type Caller } from './attempt.js';

/** Worth another try at once. */
const PASSING: ModelFailure['kind'][] = ['rate_limit', 'server', 'network'];
/** If all of a model's calls in the earlier nodes ended so, the later ones skip it. */
const LASTING: ModelFailure['kind'][] = ['auth', 'timeout', 'network'];
const BACKOFF_MS = 500;
/** A server that asks for a longer wait than this is left alone, and the next model is tried. */
const LONGEST_WAIT_MS = 60_000;

/** The only layer that retries a model: the client does not, and a repeated activity finds its calls in the store. */
async function askModel<T>(caller: Caller, key: string, spec: ModelSpec, question: Question<T>): Promise<Reading<T>> {
  for (let number = 1, failures = 0; ; number++) {
    const result = await attempt(caller, `${key}/${number}`, spec, question);
    if ('refused' in result) return { fault: result.refused };
    if ('reply' in result) return question.read(result.reply);
    const { kind, message, retryAfterMs = BACKOFF_MS * 2 ** failures } = result.failure;
    if (kind === 'interrupted' && result.stored) continue;
    const again =
      PASSING.includes(kind) && failures++ < caller.run.config.models.retries && retryAfterMs <= LONGEST_WAIT_MS;
    if (!again) return { fault: message };
    if (!result.stored) await sleep(retryAfterMs, undefined, { signal: caller.signal });
  }
}

/** Why a model is not worth waiting for again: in the run's earlier nodes it was never reached. */
function outage(earlier: ModelCall[], model: string): string | undefined {
  const failures = earlier.filter((call) => call.model === model).map(({ ending }) => ending?.failure);
  return failures.every((failure) => failure && LASTING.includes(failure.kind)) ? failures[0]?.message : undefined;
}

export async function askerFor(caller: Caller): Promise<Team['ask']> {
  const { ports, run, node } = caller;
  const earlier = (await ports.store.modelCalls.ofRun(run.runId)).filter((call) => call.node !== node);
  return async (question) => {
    const { role, symbol, turn } = question;
    const faults: string[] = [];
    for (const [rank, spec] of chainFor(run.config.models, role).entries()) {
      const model = modelName(spec);
      const down = outage(earlier, model);
      const key = [run.runId, node, role, symbol, turn, rank].join('/');
      const reading = down === undefined ? await askModel(caller, key, spec, question) : { fault: down };
      if ('value' in reading) return { value: reading.value, model };
      faults.push(`${model}: ${reading.fault.replace(/\.$/, '')}.`);
    }
    return { cause: faults.join(' ') };
  };
}
