import type { Caller } from '../../agents/calls/attempt.js';
import { inputsOf } from '../../agents/calls/pinned.js';
import { opinionsOf } from '../../agents/calls/run-roles.js';
import { latest } from '../../app/runs/journal.js';
import { digestOf, sha256 } from '../../domain/digest.js';
import { failInvariant } from '../../domain/errors.js';
import { isNodeName, type NodeName, placeOf } from '../../domain/runs/nodes.js';
import type { ModelCall, ModelReply } from '../../domain/team/call.js';
import { chainFor, type ModelSpec, type Models } from '../../domain/team/config.js';
import type { Broker } from '../../ports/broker.js';
import type { Ports } from '../../ports/index.js';
import type { Documents, StoredRun } from '../../ports/store.js';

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
    bus: null,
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

const BUDGET_REFUSAL = /models\.budget\.\S+ \(\S+\) leaves no room for another call/;

/** What shapes a reply, beside the request. */
const samplingOf = ({ provider, model, baseUrl, temperature, maxOutputTokens, effort }: ModelSpec): string =>
  digestOf([provider, model, baseUrl, temperature, maxOutputTokens, effort ?? null]);

/** A call's key without its run: node, role, symbol, turn, the model's rank, and the attempt. */
const turnOf = (key: string): string => key.slice(key.indexOf('/') + 1);

interface PastCall extends ModelCall {
  sampling: string | undefined;
  /** Its run had the very same `models`, so that its failures stand too. */
  alike: boolean;
}

export interface Answers {
  /** The calls from which a node learns that a model is down. */
  before(node: NodeName): ModelCall[];
  recorded: NonNullable<Caller['recorded']>;
}

/** What models said in these runs, the nearest first, for a run with the settings `models`. */
export async function answersIn(ports: Ports, sources: StoredRun[], models: Models): Promise<Answers> {
  const isAlike = ({ run }: StoredRun): boolean => digestOf(run.config.models) === digestOf(models);
  const callsOf = async (source: StoredRun): Promise<PastCall[]> => {
    const alike = isAlike(source);
    return (await ports.store.modelCalls.ofRun(source.run.runId)).map((call) => {
      const spec = chainFor(source.run.config.models, call.role)[Number(call.key.split('/').at(-2))];
      return { ...call, sampling: spec && samplingOf(spec), alike };
    });
  };
  const calls = (await Promise.all(sources.map(callsOf))).flat().filter(({ ending }) => ending !== null);
  const said = await Promise.all(sources.filter(isAlike).map((source) => opinionsOf(ports, latest(source).working)));

  const recorded: Answers['recorded'] = async (key, spec, { role, symbol, request }) => {
    const [turn, system, prompt, sampling] = [
      turnOf(key),
      sha256(request.system),
      sha256(request.prompt),
      samplingOf(spec),
    ];
    const same = calls.filter((call) => call.system === system && call.prompt === prompt && call.sampling === sampling);
    const { ending } =
      same.find((call) => call.alike && turnOf(call.key) === turn) ?? same.find((call) => call.ending?.reply) ?? {};
    if (ending?.reply)
      return { reply: JSON.parse(await ports.store.texts.get(ending.reply)) as ModelReply, stored: true };
    if (ending?.failure) return { failure: ending.failure, stored: true };
    // A call that a budget refused was never entered. Its only trace is the role's abstention.
    const causes = said
      .flat()
      .filter((one) => one.failed && one.role === role && one.symbol === symbol && turn.startsWith(`${one.node}/`));
    const refused = BUDGET_REFUSAL.exec(causes.map(({ summary }) => summary).join(' '))?.[0];
    return refused === undefined ? undefined : { refused };
  };
  const before = (node: NodeName): ModelCall[] =>
    calls.filter((call) => call.alike && isNodeName(call.node) && placeOf(call.node) < placeOf(node));
  return { before, recorded };
}
