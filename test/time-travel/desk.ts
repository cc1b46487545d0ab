import { amendSettings } from '../../src/adapters/config/amend.js';
import type { Desk } from '../../src/desk/desk.js';
import { forkRun } from '../../src/desk/time-travel/fork.js';
import { replayRun } from '../../src/desk/time-travel/replay.js';
import type { Ports } from '../../src/ports/index.js';
import { sandboxOf } from '../../src/wiring/sandbox.js';

/** Forks and replays in a home. Without a `session`, asking for a server throws. */
export function traveller({ ports, folder, desk: base }: { ports: Ports; folder: string; desk?: Desk }) {
  const desk = {
    ...base,
    ports,
    sandbox: () => sandboxOf(ports),
    amend: (settings, changes) => amendSettings(settings, changes, folder),
  } as Desk;
  return {
    desk,
    fork: (runId: string, from?: string, ...set: string[]) => forkRun(desk, runId, { from, set }),
    replay: (runId: string, history = false) => replayRun(desk, runId, { history }),
  };
}

/** All of a home that a fork must leave alone. */
export const holdingsOf = async ({ store }: Ports) => ({
  accounts: await store.ledger.accounts(),
  orders: await store.ledger.orders({}),
  memories: await store.memories.list({ project: 'demo', market: 'us', invented: false }),
});
