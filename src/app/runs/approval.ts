import * as z from 'zod';
import { MINUTE_MS } from '../../domain/dates.js';
import { digestOf } from '../../domain/digest.js';
import { failBehind, failInvariant } from '../../domain/errors.js';
import { marketOf } from '../../domain/markets/index.js';
import { draftEvent } from '../../domain/runs/event.js';
import type { RunRecord } from '../../domain/runs/record.js';
import type { Answer } from '../../domain/runs/state.js';
import type { Step } from '../../domain/runs/steps.js';
import type { Waiting } from '../../domain/runs/workflow-contract.js';
import { plainLine, shorten } from '../../domain/text.js';
import type { Ports } from '../../ports/index.js';
import type { StoredRun } from '../../ports/store.js';
import { keepTargets } from '../strategies/rebalance.js';
import { endRun, stopIfOver } from './ending.js';
import { commit, isRunEnded, latest, loadRun } from './journal.js';
import { answerProof, isProof } from './proof.js';

export const approvalSignalSchema = z.object({
  decision: z.enum(['approve', 'reject']),
  digest: z.string(),
  by: z.string().trim().min(1).max(100),
  reason: z.string().max(1000).nullish(),
  proof: z.string().optional(),
});

/** The answer that a signal gives, or why it gives none. */
async function weigh(ports: Ports, run: RunRecord, signal: unknown, digest: string): Promise<Answer | string> {
  const { data, error } = approvalSignalSchema.safeParse(signal);
  if (data === undefined) return `malformed: ${error.issues.map((i) => `${i.path.join('.')} ${i.message}`.trim())[0]}`;
  if (data.digest !== digest) return 'it names another plan';
  if (plainLine(data.by) === '') return 'it names nobody';
  if (!run.config.server.trustTemporal && !isProof(data.proof, await answerProof(ports, run.runId, data)))
    return `it has no valid proof; "bullpen sign ${data.decision} ${run.runId}" prints a signal with one`;
  return { decision: data.decision, by: plainLine(data.by), reason: data.reason ? plainLine(data.reason) : null };
}

function ask(ports: Ports, stored: StoredRun): Promise<Step> {
  const { run } = stored;
  const plan = latest(stored).working.decision ?? failBehind(`the plan of run ${run.runId}`);
  const timeoutMs = ports.nowMs() + run.config.approval.timeoutMinutes * MINUTE_MS;
  const expiresMs = Math.min(timeoutMs, run.session?.endMs ?? timeoutMs);
  const expiresAt = marketOf(run.config).calendar.timestamp(Math.round(expiresMs));
  const approval = { digest: plan.digest, reasons: plan.asks, expiresAt };
  const events = [draftEvent(run, 'approval', 'APPROVAL_REQUESTED', { ...approval, orders: plan.orders })];
  return commit(ports, run.runId, 'approval', { update: { approval }, status: 'awaiting_human', events });
}

const ANSWER_EVENTS = { approve: 'APPROVAL_GRANTED', reject: 'APPROVAL_DECLINED', expire: 'APPROVAL_EXPIRED' } as const;

function recordAnswer(ports: Ports, run: RunRecord, digest: string, answer: Answer): Promise<Step> {
  const events = [draftEvent(run, 'approval', ANSWER_EVENTS[answer.decision], { ...answer, digest })];
  return commit(ports, run.runId, 'answer', { update: { answer }, status: 'running', events });
}

async function recordIgnored(ports: Ports, run: RunRecord, signal: unknown, why: string): Promise<void> {
  const payload = { why, signal: shorten(JSON.stringify(signal), 500) };
  await ports.store.events.append([draftEvent(run, 'approval', 'APPROVAL_IGNORED', payload, digestOf(signal))]);
}

/** The first valid answer stands. Silence never approves, and neither does an answer weighed after the deadline. */
export async function awaitAnswer(ports: Ports, runId: string, signals: unknown[]): Promise<Waiting> {
  const stored = await loadRun(ports, runId);
  const recorded = (key: string): Step | undefined => stored.steps.find((step) => step.key === key);
  let answered = recorded('answer');
  if (answered === undefined) await stopIfOver(ports, stored);

  const asked = recorded('approval') ?? (await ask(ports, stored));
  const { digest, expiresAt } = asked.update.approval ?? failInvariant('the request for approval is empty');
  const remainingMs = Date.parse(expiresAt) - ports.nowMs();
  if (remainingMs <= 0) {
    answered ??= await recordAnswer(ports, stored.run, digest, { decision: 'expire', by: null, reason: null });
  }
  if (stored.run.trial?.role === 'shadow') {
    const reason = 'a shadow risks no money';
    answered ??= await recordAnswer(ports, stored.run, digest, { decision: 'approve', by: 'shadow', reason });
  }
  for (const signal of signals) {
    const answer = await weigh(ports, stored.run, signal, digest);
    if (typeof answer !== 'string') answered ??= await recordAnswer(ports, stored.run, digest, answer);
    if (digestOf(answer) === digestOf(answered?.update.answer)) continue;
    await recordIgnored(
      ports,
      stored.run,
      signal,
      typeof answer === 'string' ? answer : 'the plan was already settled',
    );
  }
  // After the answer is stored, so that a repeat of this activity also does it.
  if (answered !== undefined) await keepTargets(ports, stored.run, { ...latest(stored).working, ...answered.update });
  return { steps: answered === undefined ? [asked] : [asked, answered], remainingMs };
}

const MOST_WAITING = 500;

/** A plan is for the open after its day. Once its account has traded a later day, it could send nothing. */
export async function expirePassedPlans(ports: Ports, { accountId, asOf }: RunRecord): Promise<void> {
  for (const { run } of await ports.store.runs.list({ limit: MOST_WAITING, status: 'awaiting_human' })) {
    if (run.accountId !== accountId || run.asOf >= asOf) continue;
    const { approval } = latest(await loadRun(ports, run.runId)).working;
    if (approval === null) continue;
    const expiry = { decision: 'expire', by: null, reason: `the account has since traded ${asOf}` } as const;
    try {
      const { update } = await recordAnswer(ports, run, approval.digest, expiry);
      if (update.answer?.decision === 'expire') await endRun(ports, run, { outcome: 'expired' });
    } catch (error) {
      if (!isRunEnded(error)) throw error;
    }
  }
}

export const CONTINUE_STEP = 'continue';

/** A run on paper can wait for ever. Its claims refuse a plan that the account has moved past. */
const remainingMs = (ports: Ports, { session }: RunRecord): number =>
  session === undefined ? Number.MAX_SAFE_INTEGER : session.endMs - ports.nowMs();

/** Lifts the breakpoint, once. After its session's close, that only lets the run expire. */
export function liftPause(ports: Ports, run: RunRecord, by: string | null): Promise<Step> {
  const late = remainingMs(ports, run) <= 0;
  const events = [draftEvent(run, 'desk', late ? 'PAUSE_EXPIRED' : 'RUN_CONTINUED', { by })];
  const update = { pausedBefore: null, ...(late && { outcome: 'expired' as const }) };
  return commit(ports, run.runId, CONTINUE_STEP, { update, status: 'running', events });
}

export async function awaitContinue(ports: Ports, runId: string): Promise<Waiting> {
  const stored = await loadRun(ports, runId);
  const { run } = stored;
  let lifted = stored.steps.find(({ key }) => key === CONTINUE_STEP);
  if (lifted === undefined) await stopIfOver(ports, stored);

  const update = { pausedBefore: run.pauseBefore };
  const events = [draftEvent(run, 'desk', 'RUN_PAUSED', update)];
  const paused = await commit(ports, runId, 'pause', { update, status: 'awaiting_human', events });
  if (remainingMs(ports, run) <= 0) lifted ??= await liftPause(ports, run, null);
  return { steps: lifted === undefined ? [paused] : [paused, lifted], remainingMs: remainingMs(ports, run) };
}
