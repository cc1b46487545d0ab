import { setTimeout as sleep } from 'node:timers/promises';
import type { NodeContext } from '../../app/runs/context.js';
import { stopIfOver } from '../../app/runs/ending.js';
import { isRunEnded, loadRun } from '../../app/runs/journal.js';
import { isInvented } from '../../domain/config.js';
import { digestOf } from '../../domain/digest.js';
import { causeOf } from '../../domain/plugins/plugin.js';
import { draftEvent } from '../../domain/runs/event.js';
import type { Update } from '../../domain/runs/state.js';
import type { RemoteAgent } from '../../domain/team/outside-config.js';
import {
  type DelegatedTask,
  faultOf,
  isOpen,
  type Question,
  readVotes,
  signalFrom,
  type TaskStatus,
} from '../../domain/team/outside-task.js';
import type { AgentLink } from '../../ports/models.js';
import { inputsOf } from '../calls/pinned.js';
import { untilStopped } from '../calls/run-roles.js';
import { hindsight, isLate } from './tools.js';

const FIRST_POLL_MS = 100;
const LONGEST_POLL_MS = 2000;
const CANCEL_MS = 2000;
/** An agent that has taken the task may miss so many polls in a row, as when it restarts. */
const MOST_MISSES = 3;

/** Kept among the run's inputs, where a retry, a fork and a replay find it. */
interface Kept {
  task: DelegatedTask;
  deadlineMs: number;
  late: boolean;
}

interface Delegation {
  context: NodeContext;
  agent: RemoteAgent;
  question: Question;
  key: string;
  kept: Kept;
}

/** Stores the task's next status, and logs it. The first ending wins. */
async function record(
  delegation: Delegation,
  status: TaskStatus,
  { note = null, ...change }: Partial<DelegatedTask> & { note?: string | null } = {},
): Promise<void> {
  const { context, agent, key } = delegation;
  const { store, nowMs } = context.ports;
  delegation.kept = await store.documents.transact(async ({ get, set }) => {
    const kept = (await get<Kept>(key)) ?? delegation.kept;
    if (!isOpen(kept.task) || kept.task.steps.some((step) => step.status === status)) return kept;
    const steps = [...kept.task.steps, { status, at: new Date(nowMs()).toISOString(), note }];
    const next = { ...kept, task: { ...kept.task, ...change, status, steps } };
    await set(key, next);
    return next;
  });
  await log(context, agent, delegation.kept.task);
}

const log = ({ ports, run }: NodeContext, { name }: RemoteAgent, task: DelegatedTask): Promise<void> =>
  ports.store.events.append([draftEvent(run, name, `TASK_${task.status.toUpperCase()}`, task, name)]);

/** Sends the question, unless an earlier attempt has, and follows the task to its end. */
async function follow(delegation: Delegation, link: AgentLink, signal: AbortSignal): Promise<void> {
  const { context, question } = delegation;
  const { taskId, idempotencyKey } = delegation.kept.task;
  let remote = await (taskId === null ? link.send(idempotencyKey, question, signal) : link.get(taskId, signal));
  const id = taskId ?? remote.id;
  if (id !== null) await record(delegation, 'working', { taskId: id });
  for (let looks = 0, misses = 0; id !== null && remote.state === 'working'; looks++) {
    await sleep(Math.min(FIRST_POLL_MS * 1.5 ** looks, LONGEST_POLL_MS), undefined, { signal });
    try {
      [remote, misses] = [await link.get(id, signal), 0];
    } catch (error) {
      if (++misses > MOST_MISSES) throw error;
    }
  }
  if (remote.state !== 'completed') throw new Error(`its task ended as ${remote.note}`);
  const views = readVotes(remote.data, question, isInvented(context.run.config));
  await record(delegation, 'succeeded', { artifacts: [{ name: 'views', views }] });
}

async function hasEnded({ ports, run }: NodeContext): Promise<boolean> {
  const over = stopIfOver(ports, await loadRun(ports, run.runId));
  return over.then(() => false, isRunEnded);
}

async function seeThrough(delegation: Delegation): Promise<void> {
  const { context, agent } = delegation;
  const link = await context.ports.outside.agent(agent);
  await record(delegation, 'submitted');
  const deadline = AbortSignal.timeout(Math.max(0, Math.ceil(delegation.kept.deadlineMs - context.ports.nowMs())));
  const outer = AbortSignal.any([deadline, ...(context.signal ? [context.signal] : [])]);
  try {
    await untilStopped(context, outer, (signal) => follow(delegation, link, signal));
  } catch (error) {
    if (await hasEnded(context)) await record(delegation, 'cancelled', { note: 'the run was stopped' });
    // The worker is leaving. The next attempt takes the same task up.
    else if (context.signal?.aborted) throw error;
    else if (deadline.aborted)
      await record(delegation, 'expired', { note: `its deadline of ${agent.deadlineSeconds} s passed` });
    else await record(delegation, 'failed', { note: causeOf(error) });
    const { taskId, status } = delegation.kept.task;
    if (taskId !== null && status !== 'succeeded')
      await link.cancel(taskId, AbortSignal.timeout(CANCEL_MS)).catch(() => undefined);
  }
}

async function delegate(context: NodeContext, agent: RemoteAgent, question: Question): Promise<Kept> {
  const { ports, run } = context;
  const key = `${inputsOf(run.runId)}task/${digestOf([agent, question])}`;
  const kept = (await ports.store.documents.get<Kept>(key)) ?? {
    deadlineMs: ports.nowMs() + agent.deadlineSeconds * 1000,
    late: isLate(context),
    task: {
      taskId: null,
      parentRunId: run.runId,
      kind: 'analysis',
      status: 'submitted',
      // Two homes may have a run of one id, and ask the same agent.
      idempotencyKey: digestOf([ports.store.id, key], 32),
      steps: [],
      artifacts: [],
    },
  };
  const delegation = { context, agent, question, key, kept };
  // An attempt may have died between storing the ending and logging it.
  await (isOpen(kept.task) ? seeThrough(delegation) : log(context, agent, kept.task));
  return delegation.kept;
}

/** The votes of the remote agents. One that fails abstains, and the others go on. */
export async function remoteViews(context: NodeContext): Promise<Update[]> {
  const { run, state } = context;
  const symbols = state.scan.map(({ symbol }) => symbol);
  if (symbols.length === 0) return [];
  const question = { symbols: symbols.toSorted(), asOf: run.asOf, market: run.market };
  return Promise.all(
    (run.config.outside?.agents ?? []).map(async (agent) => {
      const { task, late } = await delegate(context, agent, question);
      const fault = faultOf(agent.name, task);
      return {
        signals: symbols.map((symbol) => signalFrom(agent.name, task, symbol)),
        errors: fault ? [{ code: 'abstained', message: fault }] : late ? [hindsight(context, agent.name)] : [],
      };
    }),
  );
}
