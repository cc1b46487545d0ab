import { randomUUID } from 'node:crypto';
import pLimit from 'p-limit';
import type { Snapshot } from '../../domain/data/types.js';
import { sha256 } from '../../domain/digest.js';
import { failInvariant } from '../../domain/errors.js';
import type { Charge, ModelCall } from '../../domain/team/call.js';
import { type Memory, type Realm, scoreIn } from '../../domain/team/memory.js';
import type { Memories, MemoryFilter, MemoryWrite, ModelCalls, Spending } from '../../ports/models.js';
import type { Documents, Snapshots, Store } from '../../ports/store.js';
import { type Append, memoryEvents } from './events.js';
import { memoryLedger, memoryRuns } from './ledger.js';

interface Row {
  memory: Memory;
  seq: number;
  knownMs: number;
  stage: MemoryFilter['only'] | 'scored';
  forgotten: boolean;
}

const isIn = ({ scope }: Memory, { project, market, invented }: Realm): boolean =>
  scope.project === project && scope.market === market && scope.invented === invented;

const oldestFirst = (a: Row, b: Row): number =>
  a.knownMs - b.knownMs || a.seq - b.seq || (a.memory.id < b.memory.id ? -1 : 1);

function memoryMemories(append: Append): { memories: Memories; remember(writes: MemoryWrite[]): void } {
  const rows = new Map<string, Row>();
  const kept = (): Row[] => [...rows.values()].filter(({ forgotten }) => !forgotten);

  function remember(writes: MemoryWrite[]): void {
    const seq = rows.size;
    for (const { memory, event } of writes) {
      const score = scoreIn(memory);
      if (score !== undefined) {
        const episode = rows.get(score.episode);
        if (episode === undefined || episode.forgotten) continue;
        episode.stage = 'scored';
      }
      if (rows.has(memory.id)) continue;
      const stage = memory.text === undefined ? 'unscored' : 'recallable';
      rows.set(memory.id, { memory, seq, knownMs: Date.parse(memory.knownAt), stage, forgotten: false });
      append([event]);
    }
  }

  const memories: Memories = {
    add: async (writes) => remember(writes),
    list: async (realm, { knownByMs = Number.POSITIVE_INFINITY, only } = {}) =>
      kept()
        .filter(
          ({ memory, stage, knownMs }) => (only ?? stage) === stage && knownMs <= knownByMs && isIn(memory, realm),
        )
        .sort(oldestFirst)
        .map(({ memory }) => memory),
    async get(ids): ReturnType<Memories['get']> {
      const found = ids.flatMap((id) => rows.get(id) ?? []);
      return new Map(found.map(({ memory, forgotten }) => [memory.id, { memory, forgotten }]));
    },
    async forget(id, event): Promise<string[]> {
      const found = kept().filter(({ memory }) => memory.id === id || scoreIn(memory)?.episode === id);
      const ids = found.map(({ memory }) => memory.id).sort();
      if (ids.length > 0) append([event(ids)]);
      for (const row of found) row.forgotten = true;
      return ids;
    },
  };
  return { memories, remember };
}

const chargeOf = (calls: ModelCall[]): Charge => ({
  calls: calls.length,
  tokens: calls.reduce((total, { charge }) => total + charge.tokens, 0),
  costMicros: calls.reduce((total, { charge }) => total + charge.costMicros, 0),
});

const spendingOf = (calls: ModelCall[]): Spending => ({
  total: chargeOf(calls),
  inFlight: chargeOf(calls.filter(({ ending, deadlineMs }) => ending === null && deadlineMs > Date.now())),
});

function memoryModelCalls(append: Append, keep: (text: string) => void): ModelCalls {
  const calls = new Map<string, ModelCall>();
  const ofRun = (runId: string): ModelCall[] => [...calls.values()].filter((call) => call.runId === runId);
  return {
    get: async (key) => calls.get(key) ?? null,
    begin: async (call, texts, refuse) => {
      if (calls.has(call.key)) return 'taken';
      const ofDay = [...calls.values()].filter(
        ({ projectId, day }) => projectId === call.projectId && day === call.day,
      );
      const objection = refuse({ run: spendingOf(ofRun(call.runId)), day: spendingOf(ofDay) });
      if (objection !== undefined) return objection;
      for (const text of texts) keep(text);
      calls.set(call.key, call);
      return undefined;
    },
    async end(call, texts, event): Promise<void> {
      if (calls.get(call.key)?.ending?.reply) return;
      for (const text of texts) keep(text);
      if (calls.has(call.key)) calls.set(call.key, call);
      append([event]);
    },
    ofRun: async (runId) => ofRun(runId),
  };
}

const SNAPSHOTS_KEPT = 8;

/** By a serial number, since encoding and hashing one would cost more than the run that reads it. */
function memorySnapshots(): Snapshots {
  const kept = new Map<string, Snapshot>();
  let serial = 0;
  return {
    async put(snapshot): Promise<string> {
      kept.set(String(++serial), snapshot);
      kept.delete(String(serial - SNAPSHOTS_KEPT));
      return String(serial);
    },
    get: async (id) => kept.get(id) ?? failInvariant(`snapshot ${id} is not among the last ${SNAPSHOTS_KEPT}`),
  };
}

function memoryDocuments(): Documents {
  const kept = new Map<string, unknown>();
  const inTurn = pLimit(1);
  return {
    get: async <T>(key: string) => (kept.get(key) ?? null) as T | null,
    transact: (work) =>
      inTurn(async () => {
        const written = new Map<string, unknown>();
        const result = await work({
          get: async <T>(key: string) => (written.get(key) ?? kept.get(key) ?? null) as T | null,
          set: async (key, value) => void written.set(key, value),
        });
        for (const [key, value] of written) kept.set(key, value);
        return result;
      }),
  };
}

/** A store that ends with its process. It copies nothing, so no value may be changed once it is given or got. */
export function memoryStore(): Store {
  const texts = new Map<string, string>();
  const keep = (text: string): string => {
    const hash = sha256(text);
    texts.set(hash, text);
    return hash;
  };
  const { events, append } = memoryEvents(() => ledger.accounts());
  const { memories, remember } = memoryMemories(append);
  const { runs, runOf } = memoryRuns(append, remember);
  const { ledger, kill } = memoryLedger(append, runOf);
  return {
    id: randomUUID(),
    runs,
    ledger,
    kill,
    events,
    memories,
    snapshots: memorySnapshots(),
    texts: {
      put: async (text) => keep(text),
      get: async (hash) => texts.get(hash) ?? failInvariant(`the text ${hash} is not in the store`),
    },
    modelCalls: memoryModelCalls(append, keep),
    documents: memoryDocuments(),
    close: async () => {},
  };
}
