import { ConflictError, InputError } from '../../domain/errors.js';
import { isFinal } from '../../domain/runs/checkpoint.js';
import { checkRunId } from '../../domain/runs/record.js';
import type { Answer } from '../../domain/runs/state.js';
import type { RunView } from '../../domain/runs/view.js';
import type { ApprovalSignal } from '../../ports/engine.js';
import type { Ports } from '../../ports/index.js';
import type { AppContext, Session } from '../context.js';
import { signatureOf } from '../signature.js';
import { CONTINUE_STEP, liftPause } from './approval.js';
import { cancelRunOrders, endRun } from './ending.js';
import { findRun, showRun } from './inspect.js';
import { latest } from './journal.js';
import { answerProof, startProof } from './proof.js';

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

/** The part of the app context that a worker also has. */
export type Answerer = Pick<AppContext, 'ports'> & { session(): Promise<Pick<Session, 'engine'>> };

/** The signal that answers a waiting run, with its proof. Null if the same answer has been given already. */
export async function signAnswer(
  app: Pick<AppContext, 'ports'>,
  runId: string,
  reply: Reply,
): Promise<ApprovalSignal | null> {
  const { by, reason } = signatureOf(reply.by, reply.reason);
  const stored = await findRun(app, runId);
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
  if (reply.decision === 'approve') await app.ports.copies?.refresh(stored.run.configPath);
  const digest = reply.digest ?? working.approval.digest;
  const answer = { decision: reply.decision, digest, by, reason: reason ?? undefined };
  return { ...answer, proof: await answerProof(app.ports, runId, answer) };
}

const sentKey = (runId: string): string => `answer:${runId}`;

/** The first answer that was signalled from this home. It is the run's own once a worker has weighed it. */
export const sentAnswer = async ({ store }: Ports, runId: string): Promise<Answer | null> =>
  (await store.documents.get<{ answer: Answer | null }>(sentKey(runId)))?.answer ?? null;

/** Signals a waiting run. Resolves to false if the same answer had been given already. */
export async function answerRun(app: Answerer, runId: string, reply: Reply): Promise<boolean> {
  const signal = await signAnswer(app, runId, reply);
  if (signal === null) return false;
  const [{ engine }, stored] = [await app.session(), await findRun(app, runId)];
  const { documents } = app.ports.store;
  const { decision, by, reason = null, digest } = signal;
  // A stalled worker weighs nothing, and a second answer must not look as if it counted meanwhile.
  const isFirst = await documents.transact(async ({ get, set }) => {
    const earlier = (await get<{ answer: Answer | null }>(sentKey(runId)))?.answer ?? null;
    refuseIfOverruled(runId, earlier, decision);
    if (earlier !== null || digest !== latest(stored).working.approval?.digest) return false;
    await set(sentKey(runId), { answer: { decision, by, reason } });
    return true;
  });
  try {
    await engine.start(stored.run);
    await engine.answer(runId, signal);
  } catch (error) {
    if (isFirst) await documents.transact(({ set }) => set(sentKey(runId), { answer: null }));
    throw error;
  }
  return true;
}

/** The input that starts a run under this workflow id, with its proof. */
export async function signStart(
  app: AppContext,
  runId: string,
  input: { asOf?: string; symbols?: string[] },
): Promise<object> {
  return { ...input, proof: await startProof(app.ports, checkRunId(runId), input) };
}

/** Ends a run and cancels its open orders, with or without a worker. A finished run's resting orders can go too. */
export async function cancelRun(
  app: AppContext,
  runId: string,
  by: string,
): Promise<{ view: RunView; changed: boolean }> {
  const { ports } = app;
  const stored = await findRun(app, runId);
  const why = `cancelled by ${signatureOf(by).by}`;
  await endRun(ports, stored.run, {
    outcome: null,
    cancelled: true,
    errors: [{ code: 'cancelled', message: `The run was ${why}.` }],
  });
  await app.joinRedis();
  const { orders, errors } = await cancelRunOrders(ports, runId, { rule: 'cancelled', message: why });
  await ports.bus?.announce({ kind: 'stopped', runId }).catch(() => undefined);
  const view = await showRun(app, runId);
  return {
    view: { ...view, errors: [...view.errors, ...errors] },
    changed: !isFinal(latest(stored).status) || orders.length > 0,
  };
}

/** Lets a run go on from its breakpoint. Resolves to false if that had been done already. */
export async function continueRun(app: AppContext, runId: string, by: string): Promise<boolean> {
  const name = signatureOf(by).by;
  const stored = await findRun(app, runId);
  const { status, working } = latest(stored);
  const fresh = !stored.steps.some(({ key }) => key === CONTINUE_STEP);
  if (fresh && (isFinal(status) || !working.pausedBefore)) {
    const cure =
      status === 'awaiting_human' ? `Answer it with "bullpen approve ${runId}".` : `See "bullpen show ${runId}".`;
    throw new InputError(`Run ${runId} is not at a breakpoint: it is ${working.outcome ?? status}. ${cure}`);
  }
  if (isFinal(status)) return false;
  const { engine } = await app.session();
  await liftPause(app.ports, stored.run, name);
  await engine.start(stored.run);
  await engine.wake(runId);
  return fresh;
}
