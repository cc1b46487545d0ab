import {
  ActivityFailure,
  ApplicationFailure,
  CancellationScope,
  CancelledFailure,
  condition,
  defineQuery,
  defineSignal,
  isCancellation,
  proxyActivities,
  setHandler,
  upsertSearchAttributes,
  workflowInfo,
} from '@temporalio/workflow';
import type { Checkpoint } from '../domain/runs/checkpoint.js';
import { NODE_NAMES, type NodeName, placeOf, STAGE_NAMES } from '../domain/runs/nodes.js';
import type { Answer, Outcome, Update } from '../domain/runs/state.js';
import { checkpointOf, type Step } from '../domain/runs/steps.js';
import {
  type Activities,
  APPROVAL_SIGNAL,
  type Ending,
  MODEL_TASK_QUEUE,
  type Opened,
  type RunRef,
  SEARCH_ATTRIBUTES,
  STATE_QUERY,
  WAKE_SIGNAL,
} from '../domain/runs/workflow-contract.js';
import { type Host, runPipeline } from './pipeline.js';
import { NODE_POLICY, RECORD_POLICY } from './policies.js';

class Expired extends Error {}

/** Runs the pipeline with a pause before a node, or before all three analysts. `pause` resolves to whether to go on. */
async function runWithBreakpoint(host: Host, before: NodeName, pause: () => Promise<boolean>): Promise<Outcome> {
  let exiting: Promise<Update> | undefined;
  let passed: Promise<void> | undefined;
  const pass = async (): Promise<void> => {
    await exiting; // A command that sees the pause leaves, and may take the worker with it.
    if (!(await pause())) throw new Expired();
  };

  const nodes = { ...host.nodes };
  nodes.protective_exits = (): Promise<Update> => {
    exiting = host.nodes.protective_exits();
    return exiting;
  };
  for (const name of NODE_NAMES.filter((node) => placeOf(node) === placeOf(before))) {
    nodes[name] = (): Promise<Update> => {
      passed ??= pass();
      return passed.then(host.nodes[name]);
    };
  }
  try {
    return await runPipeline({ ...host, nodes });
  } catch (error) {
    if (error instanceof Expired) return 'expired';
    throw error;
  }
}

const nodes = proxyActivities<Activities>(NODE_POLICY);
const slowNodes = proxyActivities<Activities>({ ...NODE_POLICY, taskQueue: MODEL_TASK_QUEUE });
const records = proxyActivities<Activities>(RECORD_POLICY);

export interface RunResult {
  runId: string;
  status: Checkpoint['status'];
  outcome: Outcome | null;
}

/** The steps that activities have returned, from which the `state` query is answered without the store. */
class Progress {
  indexed = false;
  private readonly steps = new Map<string, Step>();
  private published: string | undefined;

  checkpoint(): Checkpoint | null {
    return checkpointOf([...this.steps.values()].sort((a, b) => a.head.step - b.head.step));
  }

  add(step: Step): Update {
    this.steps.set(step.key, step);
    const now = this.checkpoint();
    if (this.indexed && now !== null && now.status !== this.published) {
      this.published = now.status;
      const values = { project: now.working.projectId, market: now.working.market, status: now.status };
      upsertSearchAttributes(
        SEARCH_ATTRIBUTES.map((name) => ({ key: { name, type: 'KEYWORD' }, value: values[name] })),
      );
    }
    return step.update;
  }
}

interface Waits {
  answer(ref: RunRef): Promise<Answer['decision']>;
  /** Resolves to false if the run's session closed first. */
  go(ref: RunRef): Promise<boolean>;
  orders(ref: RunRef, outcome: Outcome): Promise<Ending>;
}

const LONGEST_PAUSE_MS = 1_800_000;
/** Covers a lost wake, and is long so that a forgotten breakpoint does not fill its history. */
const LONGEST_BREAK_MS = 86_400_000;

/**
 * Approval is a signal, not an update, so that it is accepted while no worker runs. Signals are kept raw and weighed
 * by an activity, which records the ones it ignores and lets the first valid one stand, also across a reset.
 */
function listen(progress: Progress): Waits {
  const inbox: unknown[] = [];
  let woken = false;
  setHandler(defineSignal<[unknown]>(APPROVAL_SIGNAL), (signal) => void inbox.push(signal ?? null));
  setHandler(defineSignal(WAKE_SIGNAL), () => {
    woken = true;
  });
  return {
    async answer(ref): Promise<Answer['decision']> {
      for (;;) {
        woken = false;
        const { steps, remainingMs } = await records.await_answer(ref, inbox.splice(0));
        const answer = steps.map((step) => progress.add(step)).find((update) => update.answer)?.answer;
        if (answer) return answer.decision;
        await condition(() => woken || inbox.length > 0, Math.max(remainingMs, 1));
      }
    },
    async go(ref): Promise<boolean> {
      for (;;) {
        woken = false;
        const { steps, remainingMs } = await records.await_continue(ref);
        const [, lifted] = steps.map((step) => progress.add(step));
        if (lifted) return lifted.outcome !== 'expired';
        await condition(() => woken, Math.min(Math.max(remainingMs, 1), LONGEST_BREAK_MS));
      }
    },
    // Each order wakes the run when it ends. The timer is for a wake that was lost.
    async orders(ref, outcome): Promise<Ending> {
      for (let pauseMs = 1000; ; pauseMs = Math.min(pauseMs * 2, LONGEST_PAUSE_MS)) {
        woken = false;
        const { steps, ending } = await records.await_orders(ref, outcome);
        for (const step of steps) progress.add(step);
        if (ending !== null) return ending;
        await condition(() => woken, pauseMs);
      }
    },
  };
}

function endingOf(error: unknown): Ending {
  if (isCancellation(error)) return { outcome: null, cancelled: true };
  const cause = error instanceof ActivityFailure ? error.cause : error;
  const code = (cause instanceof ApplicationFailure && cause.type) || 'failed';
  const where = error instanceof ActivityFailure ? `${error.activityType}: ` : '';
  return {
    outcome: null,
    errors: [{ code, message: where + (cause instanceof Error ? cause.message : String(cause)) }],
  };
}

/** A workflow that failed here could record no ending, and the store would show its run as running for ever. */
const open = (runId: string, input: unknown): Promise<Opened> =>
  nodes.open_run(runId, input).catch((error: unknown) => {
    if (endingOf(error).errors?.[0]?.code !== 'store_unavailable') throw error;
    return records.open_run(runId, input);
  });

/** One run. `input` is `{ asOf?, symbols? }` or nothing; the first activity checks it. */
export async function tradingPipeline(input?: unknown): Promise<RunResult> {
  const progress = new Progress();
  setHandler(defineQuery<Checkpoint | null>(STATE_QUERY), () => progress.checkpoint());
  const waitFor = listen(progress);

  const runId = workflowInfo().workflowId;
  const { ref, kind, start, indexed, watched, pauseBefore, slow } = await CancellationScope.nonCancellable(() =>
    open(runId, input ?? {}),
  );
  progress.indexed = indexed;
  progress.add(start);

  const stages = STAGE_NAMES.map((name) => {
    const node = (slow?.includes(name) ? slowNodes : nodes)[name];
    return [name, async () => progress.add(await node(ref))];
  });
  const host: Host = { kind, nodes: Object.fromEntries(stages), askPerson: () => waitFor.answer(ref) };
  const decided = pauseBefore ? runWithBreakpoint(host, pauseBefore, () => waitFor.go(ref)) : runPipeline(host);
  const ending = await decided
    .then<Ending>((outcome) => (watched ? waitFor.orders(ref, outcome) : { outcome }))
    .catch(endingOf);

  // If a kill or a cancel ended the run first, this returns that ending and drops ours.
  const end = await CancellationScope.nonCancellable(() => records.end_run(ref, ending));
  const { outcome = null, errors = [] } = progress.add(end);
  if (ending.cancelled) throw new CancelledFailure('The run was cancelled.');
  if (end.head.status === 'failed' && outcome === null) {
    throw ApplicationFailure.nonRetryable(errors[0]?.message ?? 'The run failed.', errors[0]?.code);
  }
  return { runId, status: end.head.status, outcome };
}
