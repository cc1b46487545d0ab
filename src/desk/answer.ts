import { cancelRunOrders, endRun } from '../activities/run/ending.js';
import { latest } from '../activities/run/journal.js';
import { answerProof, startProof } from '../activities/run/proof.js';
import { ConflictError, InputError } from '../domain/errors.js';
import { isFinal } from '../domain/run/checkpoint.js';
import { checkRunId } from '../domain/run/record.js';
import type { Answer } from '../domain/run/state.js';
import type { RunView } from '../domain/run/view.js';
import type { ApprovalSignal } from '../ports/engine.js';
import type { Desk, Session } from './desk.js';
import { findRun, showRun } from './inspect.js';
import { signatureOf } from './signature.js';

export interface Reply {
  decision: 'approve' | 'reject';
  by: string;
  reason?: string;
  /** The plan that the person saw. By default, the one that waits. */
  digest?: string;
}

/** Giving the answer that stands is harmless. Giving another one changes nothing, and must not look as if it did. */
export function refuseIfOverruled(runId: string, standing: Answer | null, decision: Reply['decision']): void {
  if (standing === null || standing.decision === decision) return;
  const past = {
    approve: `was approved by ${standing.by}`,
    reject: `was rejected by ${standing.by}`,
    expire: 'has expired',
  };
  throw new ConflictError(
    `The plan of run ${runId} ${past[standing.decision]}, and the first answer stands. See "bullpen show ${runId}".`,
  );
}

/** As much of a desk as a worker has. */
export type Answerer = Pick<Desk, 'ports'> & { session(): Promise<Pick<Session, 'engine'>> };

/** The signal that answers a waiting run, with its proof. Null if the same answer has been given already. */
export async function signAnswer(
  desk: Pick<Desk, 'ports'>,
  runId: string,
  reply: Reply,
): Promise<ApprovalSignal | null> {
  const { by, reason } = signatureOf(reply.by, reply.reason);
  const stored = await findRun(desk, runId);
  const { status, working } = latest(stored);
  refuseIfOverruled(runId, working.answer, reply.decision);
  if (working.answer !== null) return null;
  if (status === 'awaiting_human' && working.pausedBefore) {
    throw new InputError(
      `Run ${runId} is at a breakpoint, with no plan to answer. Go on with "bullpen continue ${runId}".`,
    );
  }
  if (status !== 'awaiting_human' || working.approval === null) {
    const state = working.outcome ?? status;
    throw new ConflictError(
      `Run ${runId} is not waiting for an answer: it is ${state}. "bullpen runs" shows which are.`,
    );
  }
  // Limits that were tightened during the wait must reach whichever worker sends.
  if (reply.decision === 'approve') await desk.ports.copies?.refresh(stored.run.configPath);
  const digest = reply.digest ?? working.approval.digest;
  const answer = { decision: reply.decision, digest, by, reason: reason ?? undefined };
  return { ...answer, proof: await answerProof(desk.ports, runId, answer) };
}

/** Signals a waiting run. Resolves to false if the same answer had been given already. */
export async function answerRun(desk: Answerer, runId: string, reply: Reply): Promise<boolean> {
  const signal = await signAnswer(desk, runId, reply);
  if (signal === null) return false;
  const { engine } = await desk.session();
  await engine.start((await findRun(desk, runId)).run);
  await engine.answer(runId, signal);
  return true;
}

/** The input that starts a run under this workflow id, with its proof. */
export async function signStart(
  desk: Desk,
  runId: string,
  input: { asOf?: string; symbols?: string[] },
): Promise<object> {
  return { ...input, proof: await startProof(desk.ports, checkRunId(runId), input) };
}

/** Ends a run and cancels its open orders, with or without a worker. A finished run's resting orders can go too. */
export async function cancelRun(desk: Desk, runId: string, by: string): Promise<{ view: RunView; changed: boolean }> {
  const { ports } = desk;
  const stored = await findRun(desk, runId);
  const why = `cancelled by ${signatureOf(by).by}`;
  await endRun(ports, stored.run, {
    outcome: null,
    cancelled: true,
    errors: [{ code: 'cancelled', message: `The run was ${why}.` }],
  });
  await desk.joinRedis();
  const { orders, errors } = await cancelRunOrders(ports, runId, { rule: 'cancelled', message: why });
  await ports.beacon?.announce({ kind: 'stopped', runId }).catch(() => undefined);
  const view = await showRun(desk, runId);
  return {
    view: { ...view, errors: [...view.errors, ...errors] },
    changed: !isFinal(latest(stored).status) || orders.length > 0,
  };
}
