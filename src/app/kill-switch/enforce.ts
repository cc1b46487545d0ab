import { KILLED } from '../../domain/orders/claim.js';
import type { Order } from '../../domain/orders/order.js';
import { isMaintenanceRun } from '../../domain/runs/nodes.js';
import type { Ports } from '../../ports/index.js';
import type { Kill } from '../../ports/store.js';
import type { Sweep } from '../orders/cancel.js';
import { cancelEverywhere, endMaintenanceRun, endRun, HALTED_BY_KILL } from '../runs/ending.js';

const MOST_RUNS = 100_000;

/** What a kill entails. It needs only the store and the brokers, and is safe to repeat until nothing is open. */
export async function enforceKill(
  ports: Ports,
  keepStops = false,
  only = (_order: Order): boolean => true,
): Promise<Sweep & { runs: string[] }> {
  const { ledger, runs } = ports.store;
  const open = (await ledger.orders({ unended: true })).filter(
    (order) =>
      order.purpose !== 'flatten' &&
      !(keepStops && order.purpose === 'stop' && order.status === 'working') &&
      only(order),
  );
  const killedMs = (await ports.store.kill.get())?.atMs ?? ports.nowMs();
  // A fork that begins after the kill is someone looking into its cause.
  const unfinished = (await runs.list({ limit: MOST_RUNS, unfinished: true }))
    .map(({ run }) => run)
    .filter(({ kind, createdAtMs }) => kind !== 'fork' || createdAtMs <= killedMs);
  const sweep = await cancelEverywhere(ports, open, KILLED);
  // A maintenance run has no workflow to end it if its command has died.
  for (const run of unfinished)
    await (isMaintenanceRun(run.kind) ? endMaintenanceRun(ports, run) : endRun(ports, run, HALTED_BY_KILL));
  return { ...sweep, runs: unfinished.filter(({ kind }) => !isMaintenanceRun(kind)).map(({ runId }) => runId) };
}

const HEAD_START_MS = 5000;

/**
 * How much longer a worker leaves a resting order to the command that tripped the switch. If both cancelled each one,
 * they would use up the broker's rate limit before the last was cancelled or any confirmed.
 */
export function killGraceMs(kill: Kill | null, order: Order | undefined, nowMs: number): number {
  if (kill === null || !order?.watched || order.status !== 'working' || order.purpose === 'flatten') return 0;
  const ageMs = nowMs - kill.atMs;
  // A kill from the future comes from a machine with another clock, and must not hold a cancel back.
  return ageMs < 0 ? 0 : Math.max(HEAD_START_MS - ageMs, 0);
}
