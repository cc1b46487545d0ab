import { draftEvent } from '../../domain/run/event.js';
import type { RunRecord } from '../../domain/run/record.js';
import type { Step } from '../../domain/run/steps.js';
import type { Ports } from '../../ports/index.js';
import type { Waiting } from '../../workflows/contract.js';
import { commit, loadRun } from './journal.js';
import { stopIfOver } from './stop.js';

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
