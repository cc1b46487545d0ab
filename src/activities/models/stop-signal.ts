import { setMaxListeners } from 'node:events';
import { isRunEnded, loadRun } from '../run/journal.js';
import { stopIfOver } from '../run/stop.js';
import type { Trader } from '../trader.js';

const POLL_MS = 500;

/** Runs `work` with a signal that aborts when the run is killed or cancelled. Redis is prompt; the poll is certain. */
export async function untilStopped<T>(
  { ports, run }: Pick<Trader, 'ports' | 'run'>,
  outer: AbortSignal | undefined,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  const stopped = new AbortController();
  const look = (): void => {
    loadRun(ports, run.runId)
      .then((stored) => stopIfOver(ports, stored))
      .catch((error: unknown) => isRunEnded(error) && stopped.abort(error));
  };
  const timer = setInterval(look, POLL_MS);
  const listening = ports.beacon?.listen(look, 'stopped').catch(() => undefined);
  const signal = outer === undefined ? stopped.signal : AbortSignal.any([stopped.signal, outer]);
  setMaxListeners(0, signal); // Every call of the node listens to it.
  try {
    return await work(signal);
  } catch (error) {
    throw signal.aborted ? signal.reason : error;
  } finally {
    clearInterval(timer);
    stopped.abort(); // If one call's failure ended the work, the others must not go on unseen.
    void listening?.then((stop) => stop?.());
  }
}
