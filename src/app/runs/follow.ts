import { setTimeout as sleep } from 'node:timers/promises';
import { BullpenError } from '../../domain/errors.js';
import { isFinal, type RunStatus } from '../../domain/runs/checkpoint.js';
import type { Step } from '../../domain/runs/steps.js';
import type { OrderView, RunView } from '../../domain/runs/view.js';
import type { ModelCall } from '../../domain/team/call.js';
import { usesModels } from '../../domain/team/config.js';
import type { Engine } from '../../ports/engine.js';
import type { StoredRun } from '../../ports/store.js';
import type { AppContext } from '../context.js';
import { reviveRun } from '../operations/watchdog.js';
import { MARKET_STEP } from '../orders/execute.js';
import { wakeablePoll } from '../wakeable-poll.js';
import { findRun, viewOf } from './inspect.js';

export interface Follower {
  onStep?(step: Step): void;
  /** Called every few seconds while a run with models works, with all its calls so far. */
  onCalls?(calls: ModelCall[]): void;
  /** Called once when the run waits for a person. Resolves to whether to go on following it. */
  onWaiting?(view: RunView, over: AbortSignal): Promise<boolean>;
  /** Called while the run waits for its orders, again and again. Returns whether to go on following it. */
  onOrders?(orders: OrderView[]): boolean;
}

const POLL_MS = 250;
const LIVENESS_MS = 3000;

const statusOf = ({ steps }: StoredRun): RunStatus => steps.at(-1)?.head.status ?? 'running';

/** The store hears of the end just before Temporal does. Stopping the services in between would leave it open there. */
async function letClose(engine: Engine, runId: string): Promise<void> {
  const deadline = Date.now() + LIVENESS_MS;
  while (Date.now() < deadline && (await engine.closedAs(runId).catch(() => 'unknown')) === null) await sleep(10);
}

/** Has a worker take the run up, and follows it until it ends, pauses or is let go. A finished run needs no service. */
export async function followRun(app: AppContext, runId: string, follower: Follower): Promise<RunView> {
  let stored = await findRun(app, runId);
  if (isFinal(statusOf(stored))) return viewOf(app, stored);

  const { engine, lost } = await app.session();
  const poll = wakeablePoll(POLL_MS);
  const over = new AbortController();
  /** Why to stop following before the run ends: an error, or null if the follower has seen enough. The first counts. */
  const departures: unknown[] = [];
  const leave = (error: unknown = null): void => {
    departures.push(error);
    poll.ring();
  };
  const stopped = `The services were stopped before run ${runId} ended. Repeat the command to resume it.`;
  void lost.then(() => leave(new BullpenError('services_stopped', stopped)));
  const unlisten = await app.ports.bus
    ?.listen((notice) => (notice.runId ?? runId) === runId && poll.ring())
    .catch(() => undefined);

  try {
    await engine.start(stored.run);
    for (let seen = 0, asked = false, woken = false, checkedMs = Date.now(); ; await poll.wait()) {
      stored = await findRun(app, runId);
      if (asked && statusOf(stored) !== 'awaiting_human') over.abort();
      for (const step of stored.steps.slice(seen)) follower.onStep?.(step);
      seen = stored.steps.length;
      if (isFinal(statusOf(stored))) break;
      if (stored.steps.at(-1)?.update.pausedBefore || departures[0] === null) return await viewOf(app, stored);
      if (departures.length > 0) throw departures[0];
      if (statusOf(stored) === 'awaiting_human' && !asked) {
        asked = true;
        follower
          .onWaiting?.(await viewOf(app, stored), over.signal)
          .then((stay) => (stay ? poll.ring() : leave()), leave);
      }
      if (stored.steps.at(-1)?.key === MARKET_STEP) {
        const { orders } = await viewOf(app, stored);
        if (follower.onOrders?.(orders) === false) leave();
      }
      if (Date.now() - checkedMs > LIVENESS_MS) {
        await reviveRun(app.ports, engine, stored.run).catch(() => null);
        // After a restore the workflow may be waiting at a step that the store has never reached. Woken, it finds out.
        if (!woken && (seen === 1 || asked)) woken = await engine.wake(runId).catch(() => false);
        if (usesModels(stored.run.config)) follower.onCalls?.(await app.ports.store.modelCalls.ofRun(runId));
        checkedMs = Date.now();
      }
    }
    await letClose(engine, runId);
    return await viewOf(app, stored);
  } finally {
    over.abort();
    unlisten?.();
  }
}
