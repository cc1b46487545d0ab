import { isFinal } from '../../domain/run/checkpoint.js';
import type { Ports } from '../../ports/index.js';
import type { StoredRun } from '../../ports/store.js';
import { isKilled } from '../kill/flag.js';
import { endRun, HALTED_BY_KILL } from './ending.js';
import { runEnded } from './journal.js';

/** Stands before all new work: a run that has ended, or that meets the kill switch, goes no further. */
export async function stopIfOver(ports: Ports, { run, steps }: StoredRun): Promise<void> {
  if (steps.some(({ head }) => isFinal(head.status))) throw runEnded(run.runId);
  if (!(await isKilled(ports))) return;
  await endRun(ports, run, HALTED_BY_KILL);
  throw runEnded(run.runId);
}
