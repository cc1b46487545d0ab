import type { AppContext } from '../../../src/app/context.js';
import { amendSettings } from '../../../src/platform/config/amend.js';
import type { Ports } from '../../../src/ports/index.js';
import { forkRun } from '../../../src/research/time-travel/fork.js';
import { replayRun } from '../../../src/research/time-travel/replay.js';
import { sandboxOf } from '../../../src/wiring/sandbox.js';

/** Forks and replays in a home. Without a `session`, asking for a server throws. */
export function traveller({ ports, folder, app: base }: { ports: Ports; folder: string; app?: AppContext }) {
  const app = {
    ...base,
    ports,
    sandbox: () => sandboxOf(ports),
    amend: (settings, changes) => amendSettings(settings, changes, folder),
  } as AppContext;
  return {
    app,
    fork: (runId: string, from?: string, ...set: string[]) => forkRun(app, runId, { from, set }),
    replay: (runId: string, history = false) => replayRun(app, runId, { history }),
  };
}

/** All of a home that a fork must leave alone. */
export const holdingsOf = async ({ store }: Ports) => ({
  accounts: await store.ledger.accounts(),
  orders: await store.ledger.orders({}),
  memories: await store.memories.list({ project: 'demo', market: 'us', invented: false }),
});
