import { MINUTE_MS } from '../../domain/dates.js';
import { messageOf } from '../../domain/errors.js';
import type { Order } from '../../domain/orders/order.js';
import { draftEvent, type EventScope } from '../../domain/runs/event.js';
import { isMaintenanceRun } from '../../domain/runs/nodes.js';
import type { RunRecord } from '../../domain/runs/record.js';
import { guardId } from '../../domain/runs/workflow-contract.js';
import type { Engine } from '../../ports/engine.js';
import type { Ports } from '../../ports/index.js';
import { compareIfUnguarded, needsGuard, PAUSE_MS } from '../guard/guard.js';
import { enforceKill, killGraceMs } from '../kill-switch/enforce.js';
import { endRun } from '../runs/ending.js';

const INTERVAL_MS = 2000;
/** How often each workflow is checked for, in case it was never started, was terminated or has stalled. */
const CHECK_MS = MINUTE_MS;
const MOST_RUNS = 10_000;

/** A Redis that restarted has forgotten the flag. */
async function restoreFlag({ store, bus }: Ports): Promise<void> {
  if (bus === null || (await bus.isKilled())) return;
  await bus.setKilled(true);
  if ((await store.kill.get()) === null) await bus.setKilled(false); // A person resumed in between.
}

/**
 * Starts a run's workflow again from the store if it was terminated or lost. One that closed in any other way would
 * only do so again, so its run is ended. Resolves to how it had closed.
 */
export async function reviveRun(
  ports: Ports,
  engine: Pick<Engine, 'closedAs' | 'start'>,
  run: RunRecord,
): Promise<string | null> {
  const closedAs = await engine.closedAs(run.runId);
  if (closedAs === 'terminated' || closedAs === 'lost' || closedAs === 'timed_out') await engine.start(run);
  else if (closedAs !== null) {
    const message = `Its workflow closed (${closedAs}) before the run ended. See logs/worker.log in the home.`;
    await endRun(ports, run, { outcome: null, errors: [{ code: 'workflow_closed', message }] });
  }
  return closedAs;
}

/** Carries through what the store says. Trouble with one item holds up no other. */
export class Watchdog {
  private readonly checkedMs = new Map<string, number>();
  private readonly wokenMs = new Map<string, number>();
  private readonly startedMs: number;

  constructor(
    private readonly ports: Ports,
    private readonly engine: Engine,
  ) {
    this.startedMs = ports.nowMs();
  }

  async round(): Promise<void> {
    const { ports, engine } = this;
    const { kill, runs, ledger } = ports.store;
    for (const [key, atMs] of this.checkedMs) if (ports.nowMs() - atMs > CHECK_MS) this.checkedMs.delete(key);
    const killed = await kill.get();
    // A cancel that has been asked for is carried on by the order's own workflow, or for a stop by the guard.
    const isNeglected = (order: Order): boolean =>
      !order.watched || (order.cancelAtMs === null && killGraceMs(killed, order, ports.nowMs()) === 0);
    if (killed) await this.attempt(() => enforceKill(ports, killed.keepStops, isNeglected));
    for (const runId of await runs.toWake()) await this.attempt(() => this.close(runId));

    const open = await ledger.orders({ unended: true });
    for (const order of open) {
      if (!order.watched || order.purpose === 'stop' || killGraceMs(killed, order, ports.nowMs()) > 0) continue;
      await this.nowAndThen(`${order.key}:${order.cancelAtMs}`, async () => {
        await this.endIfStalled(order.key);
        await engine.startOrder(order);
        // A wake also stands in for a timer that a crash has lost.
        if (order.cancelAtMs !== null || ports.nowMs() > this.startedMs + CHECK_MS) await engine.wake(order.key);
      });
    }
    if (killed) await this.attempt(() => restoreFlag(ports));
    await this.nowAndThen('guards', () => this.checkGuards(open));
    await this.nowAndThen('runs', () => this.checkRuns());
  }

  async compareUnguarded(): Promise<void> {
    await this.attempt(async () => {
      for (const { id } of await this.ports.store.ledger.accounts())
        await this.attempt(() => compareIfUnguarded(this.ports, id));
    });
  }

  private attempt(work: () => Promise<unknown>): Promise<unknown> {
    return work().catch((error: unknown) => this.ports.log.warn({}, `watchdog: ${messageOf(error)}`));
  }

  private async nowAndThen(key: string, work: () => Promise<unknown>): Promise<void> {
    if (this.checkedMs.has(key)) return;
    await this.attempt(() => work().then(() => this.checkedMs.set(key, this.ports.nowMs())));
  }

  /** Wakes the workflow of a run that was ended in the store, once, and ends it if that does not. */
  private async close(runId: string): Promise<void> {
    const { ports, engine, wokenMs } = this;
    const sinceMs = wokenMs.get(runId);
    if (sinceMs !== undefined && ports.nowMs() - sinceMs < CHECK_MS) return;
    if (sinceMs !== undefined) await engine.terminate(runId, 'Its run has ended in the store.');
    else {
      wokenMs.set(runId, ports.nowMs());
      if (await engine.wake(runId)) return;
    }
    wokenMs.delete(runId);
    await ports.store.runs.markClosed(runId);
  }

  /** A task that waited while no worker ran is not lost, so a new worker gives the queue time first. */
  private async endIfStalled(id: string): Promise<void> {
    if (this.ports.nowMs() < this.startedMs + CHECK_MS || !(await this.engine.isStalled(id))) return;
    await this.engine.terminate(id, 'It made no progress, and starts again from the store.');
  }

  private report(scope: EventScope, what: string, closedAs: string): Promise<void> {
    const event = draftEvent(
      scope,
      'watchdog',
      'WORKFLOW_RESTORED',
      { what, closedAs },
      `${what}:${this.ports.nowMs()}`,
    );
    return this.ports.store.events.append([event]);
  }

  private async checkGuards(open: Order[]): Promise<void> {
    const { ports, engine } = this;
    for (const account of (await ports.store.ledger.accounts()).filter(
      (one) => !one.invented && needsGuard(one, open),
    )) {
      const id = guardId(ports.store.id, account.id);
      await this.attempt(async () => {
        await this.endIfStalled(id);
        const closedAs = await engine.closedAs(id);
        await engine.startGuard(account.id);
        // Anything may have happened while no worker ran.
        if (
          closedAs === null &&
          (account.guard?.atMs ?? 0) < Math.max(this.startedMs, ports.nowMs() - 2 * PAUSE_MS.closed)
        )
          await engine.wake(id);
        if (closedAs === 'terminated' || closedAs === 'cancelled')
          await this.report(
            { runId: 'guard', projectId: account.project, market: account.market },
            `the guard of ${account.id}`,
            closedAs,
          );
      });
    }
  }

  private async checkRuns(): Promise<void> {
    const { ports, engine } = this;
    for (const { run } of await ports.store.runs.list({ limit: MOST_RUNS, unfinished: true })) {
      // A new run's own command is about to start it.
      if (isMaintenanceRun(run.kind) || run.kind === 'fork' || ports.nowMs() - run.createdAtMs < CHECK_MS) continue;
      await this.attempt(async () => {
        await this.endIfStalled(run.runId);
        if ((await reviveRun(ports, engine, run)) === 'terminated')
          await this.report(run, `run ${run.runId}`, 'terminated');
      });
    }
  }
}

/** Redis makes the watchdog prompt, and the timer makes it certain. Returns the function that stops it. */
export function startWatchdog(ports: Ports, engine: Engine): () => Promise<void> {
  const watchdog = new Watchdog(ports, engine);
  let current = Promise.resolve();
  let queued = false;
  const look = (): void => {
    if (queued) return;
    queued = true;
    current = current
      .then(() => {
        queued = false;
        return watchdog.round();
      })
      .catch((error: unknown) => ports.log.warn({}, `watchdog: ${messageOf(error)}`));
  };
  const timer = setInterval(look, INTERVAL_MS);
  const listening = ports.bus?.listen(look, 'stopped').catch(() => undefined);
  look();
  const comparing = watchdog.compareUnguarded();
  return async () => {
    clearInterval(timer);
    (await listening)?.();
    await Promise.all([current, comparing]);
  };
}
