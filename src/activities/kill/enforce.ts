import { KILLED } from '../../domain/orders/claim.js';
import type { Order } from '../../domain/orders/order.js';
import { isErrand } from '../../domain/run/nodes.js';
import type { Ports } from '../../ports/index.js';
import type { Sweep } from '../orders/cancel.js';
import { cancelEverywhere, endErrand, endRun, HALTED_BY_KILL } from '../run/ending.js';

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
  // An errand has no workflow to end it if its command has died.
  for (const run of unfinished) await (isErrand(run.kind) ? endErrand(ports, run) : endRun(ports, run, HALTED_BY_KILL));
  return { ...sweep, runs: unfinished.filter(({ kind }) => !isErrand(kind)).map(({ runId }) => runId) };
}
