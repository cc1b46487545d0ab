import { latest } from '../activities/run/journal.js';
import { CONTINUE_STEP, liftPause } from '../activities/run/pause.js';
import { InputError } from '../domain/errors.js';
import { isFinal } from '../domain/run/checkpoint.js';
import type { Desk } from './desk.js';
import { findRun } from './inspect.js';
import { signatureOf } from './signature.js';

/** Lets a run go on from its breakpoint. Resolves to false if that had been done already. */
export async function continueRun(desk: Desk, runId: string, by: string): Promise<boolean> {
  const name = signatureOf(by).by;
  const stored = await findRun(desk, runId);
  const { status, working } = latest(stored);
  const fresh = !stored.steps.some(({ key }) => key === CONTINUE_STEP);
  if (fresh && (isFinal(status) || !working.pausedBefore)) {
    const cure =
      status === 'awaiting_human' ? `Answer it with "bullpen approve ${runId}".` : `See "bullpen show ${runId}".`;
    throw new InputError(`Run ${runId} is not at a breakpoint: it is ${working.outcome ?? status}. ${cure}`);
  }
  if (isFinal(status)) return false;
  const { engine } = await desk.session();
  await liftPause(desk.ports, stored.run, name);
  await engine.start(stored.run);
  await engine.wake(runId);
  return fresh;
}
