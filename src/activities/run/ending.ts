import type { Order } from '../../domain/orders/order.js';
import type { Reason } from '../../domain/risk/verdict.js';
import type { RunStatus } from '../../domain/run/checkpoint.js';
import { draftEvent } from '../../domain/run/event.js';
import type { RunRecord } from '../../domain/run/record.js';
import type { Step } from '../../domain/run/steps.js';
import type { Ports } from '../../ports/index.js';
import type { Ending } from '../../workflows/contract.js';
import { byAccount, cancelOrders, type Sweep } from '../orders/cancel.js';
import { traderFor } from '../trader.js';
import { commit, loadRun } from './journal.js';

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

/** An errand's run is only a record, so it ends as soon as it is made. */
export const endErrand = (ports: Ports, run: RunRecord): Promise<Step> =>
  endRun(ports, run, { outcome: run.kind === 'reconcile' ? 'held' : 'executed' });

export const HALTED_BY_KILL: Ending = {
  outcome: 'halted',
  errors: [{ code: 'kill_switch', message: 'The kill switch is on. Clear it with "bullpen resume".' }],
};

/** All accounts at once, whatever becomes of the others. */
export async function cancelEverywhere(ports: Ports, open: Order[], why: Reason): Promise<Sweep> {
  const sweeps = await Promise.all(
    byAccount(open).map(async ({ runId, orders }) => {
      const { run } = await loadRun(ports, runId);
      return cancelOrders(traderFor(ports, run), orders, why);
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
