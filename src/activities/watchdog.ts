import { isSimulated } from '../domain/config.js';
import { messageOf } from '../domain/errors.js';
import type { Order } from '../domain/orders/order.js';
import type { Engine } from '../ports/engine.js';
import type { Ports } from '../ports/index.js';
import { reconcileAccount } from './account/reconcile.js';
import { enforceKill } from './kill/enforce.js';
import { headStartMs } from './kill/head-start.js';
import { loadRun } from './run/journal.js';
import { traderFor } from './trader.js';

const INTERVAL_MS = 2000;

/** A Redis that restarted has forgotten the flag. */
async function restoreFlag({ store, beacon }: Ports): Promise<void> {
  if (beacon === null || (await beacon.isKilled())) return;
  await beacon.setKilled(true);
  if ((await store.kill.get()) === null) await beacon.setKilled(false); // A person resumed in between.
}

type Reach = Pick<Engine, 'wake' | 'startOrder'>;

/** How often an order's workflow is checked for, in case it was never started or was terminated. */
const LIFE_CHECK_MS = 60_000;

async function round(ports: Ports, engine: Reach, checkedMs: Map<string, number>): Promise<void> {
  const { kill, runs, ledger } = ports.store;
  const killed = await kill.get();
  // A cancel that has been asked for is carried on by the order's own workflow.
  const isNeglected = (order: Order): boolean =>
    !order.watched || (order.cancelAtMs === null && headStartMs(killed, order, ports.nowMs()) === 0);
  if (killed) await enforceKill(ports, isNeglected);
  for (const runId of await runs.toWake()) {
    if (!(await engine.wake(runId))) await runs.markClosed(runId);
  }
  for (const [key, atMs] of checkedMs) if (ports.nowMs() - atMs > LIFE_CHECK_MS) checkedMs.delete(key);
  for (const order of await ledger.orders({ unended: true })) {
    const key = `${order.key}:${order.cancelAtMs}`;
    if (!order.watched || checkedMs.has(key) || headStartMs(killed, order, ports.nowMs()) > 0) continue;
    await engine.startOrder(order);
    if (order.cancelAtMs !== null) await engine.wake(order.key);
    checkedMs.set(key, ports.nowMs());
  }
  if (killed) await restoreFlag(ports);
}

/** Anything may have happened at a real broker while no worker ran. */
async function reconcileAll(ports: Ports): Promise<void> {
  for (const { id, lastRunId } of await ports.store.ledger.accounts()) {
    try {
      const { run } = await loadRun(ports, lastRunId);
      if (!isSimulated(run.config)) await reconcileAccount(traderFor(ports, run));
    } catch (error) {
      ports.log.warn({ account: id }, `reconciling at start-up: ${messageOf(error)}`);
    }
  }
}

/**
 * Carries through what the store says: wakes the workflows of runs that were ended there, finishes a kill whose command
 * died, and sees that each open order has its workflow. Redis makes it prompt; the timer makes it certain. Returns the
 * function that stops it.
 */
export function startWatchdog(ports: Ports, engine: Reach): () => Promise<void> {
  const warn = (error: unknown): void => ports.log.warn({}, `watchdog: ${messageOf(error)}`);
  const checkedMs = new Map<string, number>();
  reconcileAll(ports).catch(warn);
  let current = Promise.resolve();
  let queued = false;
  const look = (): void => {
    if (queued) return;
    queued = true;
    current = current
      .then(() => {
        queued = false;
        return round(ports, engine, checkedMs);
      })
      .catch(warn);
  };
  const timer = setInterval(look, INTERVAL_MS);
  const listening = ports.beacon?.listen(look, 'stopped').catch(() => undefined);
  look();
  return async () => {
    clearInterval(timer);
    (await listening)?.();
    await current;
  };
}
