import { startWatchdog } from '../../src/app/operations/watchdog.js';
import { stepOrder } from '../../src/app/orders/execute.js';
import { BullpenError, UnavailableError } from '../../src/domain/errors.js';
import type { EventBus } from '../../src/ports/event-bus.js';
import type { Ports } from '../../src/ports/index.js';
import { type Process, startProcess } from './process.js';
import type { World } from './world.js';

export type Temporal = ReturnType<typeof temporalIn>;
type Work<T> = (ports: Ports, watching: Ports) => Promise<T>;

const HEARTBEAT_MS = 3000;
const WATCHDOG_MS = 5000;

/** The real watchdog, with its wall-clock timer stopped at once. Notices on virtual time stand in for that. */
function watch({ ports, life }: Process) {
  const listen: EventBus['listen'] = async (listener) => {
    const tick = () => {
      listener({ kind: 'stopped', runId: null });
      life.sleep(WATCHDOG_MS).then(tick);
    };
    life.sleep(WATCHDOG_MS).then(tick);
    return () => {};
  };
  startWatchdog({ ...ports, bus: { ...ports.bus, listen } }, ports.engine)();
}

/** All that Temporal promises: each activity is run at least once, on some worker, perhaps beside itself. */
function runActivity<T>(world: World, anyWorker: () => Process, work: Work<T>): Promise<T> {
  const { time, random } = world;
  return new Promise((resolve, reject) => {
    let latest = 0;
    const attempt = (number: number) => {
      if (number !== latest + 1) return;
      latest = number;
      const { life, ports, watching, failed } = anyWorker();
      const retry = (ms: number) => time.after(ms, () => attempt(number + 1));
      const lost = () => retry(HEARTBEAT_MS);
      const end = (settle: () => void) => {
        if (number !== latest) return;
        latest = Number.NaN;
        settle();
      };
      if (!life.alive) return lost(); // It died as it started.
      life.onCrash.add(lost);
      // Given up for dead while it runs on. Only the latest attempt's result counts.
      if (world.strikes('overlap')) {
        time.after(random.between(0, random.pick([30, 300, 3000])), () => {
          if (number === latest) world.count('overlapping attempt');
          attempt(number + 1);
        });
      }
      work(ports, watching)
        .then(
          (result) => end(() => resolve(result)),
          (error) => {
            failed(error);
            if (error instanceof BullpenError && !(error instanceof UnavailableError)) end(() => reject(error));
            else retry(Math.min(100 * 2 ** number, 5000));
          },
        )
        .finally(() => life.onCrash.delete(lost));
    };
    attempt(1);
  });
}

/** Two workers, each replaced when it is found dead, and the workflows that give them work. */
export function temporalIn(world: World) {
  const { time, random } = world;
  const open = new Map<string, () => void>();
  let serial = 0;

  function startWorker() {
    const worker = startProcess(world, `worker-${++serial}`, engine);
    watch(worker);
    return worker;
  }

  function anyWorker() {
    const slot = random.pick([0, 1]);
    if (!workers[slot].life.alive) workers[slot] = startWorker();
    return workers[slot];
  }

  const activity = <T>(work: Work<T>) => runActivity(world, anyWorker, work);

  /** Runs a workflow unless it is open. Its `pause` ends early on a wake, also one from during the last activity. */
  function workflow(id: string, body: (pause: (ms: number) => Promise<unknown>) => Promise<unknown>) {
    if (open.has(id)) return;
    const nextWake = () => new Promise<void>((resolve) => open.set(id, resolve));
    let woken = nextWake();
    const pause = async (ms: number) => {
      await Promise.race([woken, time.sleep(ms)]);
      woken = nextWake();
    };
    body(pause)
      .catch((error) => world.trace?.(`the workflow ${id} fails: ${error.message}`))
      .finally(() => open.delete(id));
  }

  const engine = {
    startOrder: async ({ key }: { key: string }) =>
      workflow(key, async (pause) => {
        const step = () => activity((_ports, watching) => stepOrder(watching, key));
        for (let waitMs = await step(); waitMs !== null; waitMs = await step()) await pause(waitMs);
      }),
    async wake(id: string) {
      open.get(id)?.();
      return open.has(id);
    },
  };
  const workers = [startWorker(), startWorker()];
  return { activity, workflow, revive: anyWorker, wake: engine.wake };
}
