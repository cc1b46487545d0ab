import type { Order } from '../../domain/orders/order.js';
import { STOPPED_BY_KILL } from '../../domain/orders/order.js';
import type { Reason } from '../../domain/risk/verdict.js';
import { isFinal, type RunStatus } from '../../domain/runs/checkpoint.js';
import { draftEvent } from '../../domain/runs/event.js';
import type { RunRecord } from '../../domain/runs/record.js';
import type { Step } from '../../domain/runs/steps.js';
import type { Ending } from '../../domain/runs/workflow-contract.js';
import type { Ports } from '../../ports/index.js';
import type { StoredRun } from '../../ports/store.js';
import { isKilled } from '../kill-switch/flag.js';
import { byAccount, cancelOrders, type Sweep } from '../orders/cancel.js';
import { contextFor } from './context.js';
import { commit, loadRun, runEnded } from './journal.js';

export function statusOf({ outcome, cancelled }: Ending): RunStatus {
  if (cancelled || outcome === 'halted') return 'cancelled';
  return outcome === null || outcome === 'bad_data' ? 'failed' : 'succeeded';
}

/** Stores how a run ended. The first ending stands, and from then on the run can claim nothing. */
export function endRun(ports: Ports, run: RunRecord, ending: Ending): Promise<Step> {
  const { outcome, errors = [] } = ending;
  const status = statusOf(ending);
  const events = [draftEvent(run, 'desk', 'RUN_ENDED', { status, outcome, errors })];
  return commit(ports, run.runId, 'end', { update: { outcome, errors }, status, events });
}

/** A maintenance run is only a record, so it ends as soon as it is made. */
export const endMaintenanceRun = (ports: Ports, run: RunRecord): Promise<Step> =>
  endRun(ports, run, { outcome: run.kind === 'reconcile' ? 'held' : 'executed' });

export const HALTED_BY_KILL: Ending = {
  outcome: 'halted',
  errors: [STOPPED_BY_KILL],
};

/** All accounts at once, whatever becomes of the others. */
export async function cancelEverywhere(ports: Ports, open: Order[], why: Reason): Promise<Sweep> {
  const sweeps = await Promise.all(
    byAccount(open).map(async ({ runId, orders }) => {
      const { run } = await loadRun(ports, runId);
      return cancelOrders(contextFor(ports, run), orders, why);
    }),
  );
  return { orders: sweeps.flatMap((sweep) => sweep.orders), errors: sweeps.flatMap((sweep) => sweep.errors) };
}

/** Cancels what a run that has stopped early left open. Its exits go on: only a kill stops those. */
export async function cancelRunOrders(ports: Ports, runId: string, why: Reason): Promise<Sweep> {
  const open = await ports.store.ledger.orders({ runId, unended: true });
  const ours = open.filter((order) => order.purpose !== 'exit' && order.purpose !== 'stop');
  return cancelEverywhere(ports, ours, why);
}

/** Stands before all new work: a run that has ended, or that meets the kill switch, goes no further. */
export async function stopIfOver(ports: Ports, { run, steps }: StoredRun): Promise<void> {
  if (steps.some(({ head }) => isFinal(head.status))) throw runEnded(run.runId);
  if (!(await isKilled(ports))) return;
  await endRun(ports, run, HALTED_BY_KILL);
  throw runEnded(run.runId);
}
