import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { NodeContext, RunContext } from '../../app/runs/context.js';
import { stopIfOver } from '../../app/runs/ending.js';
import { commit, isRunEnded, loadRun } from '../../app/runs/journal.js';
import { draftEvent, type EventDraft } from '../../domain/runs/event.js';
import type { NodeName } from '../../domain/runs/nodes.js';
import type { PipelineState, RunError } from '../../domain/runs/state.js';
import type { ModelCall, ModelFailure } from '../../domain/team/call.js';
import { chainFor, type ModelSpec, modelName } from '../../domain/team/config.js';
import type { Opinion } from '../../domain/team/opinion.js';
import { plural, shorten } from '../../domain/text.js';
import type { Ports } from '../../ports/index.js';
import type { Reading } from '../answers.js';
import type { Question, Team } from '../consult.js';
import type { Dossier } from '../evidence.js';
import { attempt, type Caller } from './attempt.js';
import { dossierOf } from './dossiers.js';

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

const POLL_MS = 500;

/** Runs `work` with a signal that aborts when the run is killed or cancelled. Redis is prompt; the poll is certain. */
export async function untilStopped<T>(
  { ports, run }: Pick<RunContext, 'ports' | 'run'>,
  outer: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const stopped = new AbortController();
  const look = (): void => {
    loadRun(ports, run.runId)
      .then((stored) => stopIfOver(ports, stored))
      .catch((error: unknown) => isRunEnded(error) && stopped.abort(error));
  };
  const timer = setInterval(look, POLL_MS);
  const listening = ports.bus?.listen(look, 'stopped').catch(() => undefined);
  const signal = outer === undefined ? stopped.signal : AbortSignal.any([stopped.signal, outer]);
  setMaxListeners(0, signal); // Every call of the node listens to it.
  try {
    return await work(signal);
  } catch (error) {
    throw signal.aborted ? signal.reason : error;
  } finally {
    clearInterval(timer);
    stopped.abort(); // If one call's failure ended the work, the others must not go on unseen.
    void listening?.then((stop) => stop?.());
  }
}

/** What the roles of a run have said so far. The state holds only the hashes, which keeps it out of history. */
export async function opinionsOf({ store }: Ports, { minutes }: Pick<PipelineState, 'minutes'>): Promise<Opinion[]> {
  const texts = await Promise.all(minutes.map((hash) => store.texts.get(hash)));
  return texts.flatMap((text) => JSON.parse(text) as Opinion[]);
}

/** A checkpoint has room for one pending tool. While several are at work, it names one that has not finished. */
function toolStepper({ ports, run }: NodeContext, node: NodeName): Team['usingTool'] {
  const pending = new Set<Parameters<Team['usingTool']>[0]>();
  const step = (key: string, events: EventDraft[]): Promise<unknown> => {
    const pendingTool = [...pending].at(-1);
    const status = pendingTool === undefined ? 'running' : 'awaiting_tool';
    return commit(ports, run.runId, key, { update: {}, events, status, pendingTool });
  };
  return async (tool, work) => {
    pending.add(tool);
    await step(`tool:${tool.callId}`, [draftEvent(run, node, 'TOOL_CALLED', tool, tool.callId)]);
    const result = await work();
    pending.delete(tool);
    await step(`tool-done:${tool.callId}`, []);
    return result;
  };
}

/** One error for each cause, so that a failure can never pass for a hold. */
function failuresIn(node: NodeName, opinions: Opinion[]): RunError[] {
  const failed = opinions.filter((opinion) => opinion.failed);
  return [...new Set(failed.map(({ summary }) => summary))].map((cause) => {
    const who = failed.filter(({ summary }) => summary === cause).map(({ role, symbol }) => `${role} on ${symbol}`);
    const whom = who.length === 1 ? who[0] : plural(who.length, 'role');
    return { code: 'model_failed', message: shorten(`${node}: ${whom} abstained. ${cause}`, 1000) };
  });
}

export interface RoleRunner {
  /** For each symbol, in the order given. */
  said: Map<string, Opinion[]>;
  minutes: string[];
  errors: RunError[];
}

/** Has the roles of one node discuss every symbol at once. `earlier` is what was said of it in the nodes before. */
export async function meet(
  context: NodeContext,
  node: NodeName,
  symbols: string[],
  discuss: (team: Team, dossier: Dossier, earlier: Opinion[]) => Promise<Opinion[]>,
): Promise<RoleRunner> {
  const { ports, run, state } = context;
  if (symbols.length === 0) return { said: new Map(), minutes: [], errors: [] };
  const before = await opinionsOf(ports, state);
  const said = await untilStopped(context, context.signal, async (signal) => {
    const ask = await askerFor({ ...context, node, signal });
    const team = { node, agents: run.config.agents, prompts: run.prompts, ask, usingTool: toolStepper(context, node) };
    const one = async (symbol: string): Promise<[string, Opinion[]]> => [
      symbol,
      await discuss(
        team,
        await dossierOf(context, symbol),
        before.filter((opinion) => opinion.symbol === symbol),
      ),
    ];
    return new Map(await Promise.all(symbols.map(one)));
  });
  const opinions = [...said.values()].flat();
  return { said, minutes: [await ports.store.texts.put(JSON.stringify(opinions))], errors: failuresIn(node, opinions) };
}
