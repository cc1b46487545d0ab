import { failInvariant } from '../../domain/errors.js';
import type { Broker } from '../../ports/broker.js';
import type { Ports } from '../../ports/index.js';
import type { Documents } from '../../ports/store.js';
import { inputsOf } from '../models/pinned.js';

const sealed = (what: string) => (): never => failInvariant(`a fork or a replay reached for ${what}`);

/** The risk rules ask a broker only whether its money is real. */
export function absentBroker(live: boolean): Broker {
  const no = sealed('a broker');
  const calls = { identify: no, clock: no, statement: no, quote: no, submit: no, find: no, list: no, cancel: no };
  return { simulated: true, dedupes: true, restsStops: false, live, ...calls };
}

/** Only the run's own inputs can be written. One that it lacks is looked for in the runs that it comes from. */
function inputsOnly(own: Documents, home: Documents, runId: string, sources: string[]): Documents {
  const prefix = inputsOf(runId);
  return {
    async get<T>(key: string): Promise<T | null> {
      const keys = sources.map((source) => inputsOf(source) + key.slice(prefix.length));
      const found = await Promise.all([own.get<T>(key), ...keys.map((theirs) => home.get<T>(theirs))]);
      return found.find((value) => value !== null) ?? null;
    },
    transact: (work) =>
      own.transact(({ get, set }) =>
        work({ get, set: (key, value) => (key.startsWith(prefix) ? set(key, value) : sealed(key)()) }),
      ),
  };
}

/** Ports with no way to a broker, to the ledger (even to read it) or to a change of the memories or the kill switch. */
export function sealedPorts(ports: Ports, home: Documents, runId: string, sources: string[]): Ports {
  const { store } = ports;
  const [ledger, memories] = [sealed('the ledger'), sealed('the memories')];
  return {
    ...ports,
    beacon: null,
    engine: null,
    brokerFor: sealed('a broker'),
    store: {
      ...store,
      runs: {
        ...store.runs,
        append: (id, key, build) =>
          store.runs.append(id, key, (stored) => {
            const write = build(stored);
            return write.memories?.length ? memories() : write;
          }),
      },
      ledger: { read: ledger, transact: ledger, orders: ledger, accounts: ledger },
      kill: { get: async () => null, set: sealed('the kill switch') },
      memories: { ...store.memories, add: memories, forget: memories },
      documents: inputsOnly(store.documents, home, runId, sources),
    },
  };
}

/** Reads the home's store, writes only to the sandbox's, and has no data source. */
export function replayPorts(home: Ports, sandbox: Ports): Ports {
  const { snapshots, texts, memories } = home.store;
  return {
    ...sandbox,
    sourceFor: () => {
      throw new Error('it was not stored with the run');
    },
    models: { complete: sealed('a model') },
    store: {
      ...sandbox.store,
      snapshots: { ...sandbox.store.snapshots, get: snapshots.get },
      texts: { ...sandbox.store.texts, get: (hash) => sandbox.store.texts.get(hash).catch(() => texts.get(hash)) },
      memories: {
        ...sandbox.store.memories,
        // One that has been forgotten since was in the prompts then, and nothing is sent now.
        get: async (ids) =>
          new Map([...(await memories.get(ids))].map(([id, { memory }]) => [id, { memory, forgotten: false }])),
      },
    },
  };
}
