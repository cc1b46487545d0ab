import { digestOf, sha256 } from '../../domain/digest.js';
import type { ModelCall, ModelReply } from '../../domain/models/call.js';
import { chainFor, type ModelSpec, type Models } from '../../domain/models/config.js';
import { isNodeName, type NodeName, placeOf } from '../../domain/run/nodes.js';
import type { Ports } from '../../ports/index.js';
import type { StoredRun } from '../../ports/store.js';
import type { Caller } from '../models/attempt.js';
import { opinionsOf } from '../models/meeting.js';
import { latest } from '../run/journal.js';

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
