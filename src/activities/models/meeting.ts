import type { Team } from '../../agents/consult.js';
import type { Dossier } from '../../agents/dossier.js';
import type { Opinion } from '../../domain/models/opinion.js';
import { draftEvent, type EventDraft } from '../../domain/run/event.js';
import type { NodeName } from '../../domain/run/nodes.js';
import type { PipelineState, RunError } from '../../domain/run/state.js';
import { plural, shorten } from '../../domain/text.js';
import type { Ports } from '../../ports/index.js';
import type { NodeContext } from '../nodes/context.js';
import { commit } from '../run/journal.js';
import { askerFor } from './ask.js';
import { dossierOf } from './dossiers.js';
import { untilStopped } from './stop-signal.js';

/** What the roles of a run have said so far. The state holds only the hashes, which keeps it out of history. */
export async function opinionsOf({ store }: Ports, { minutes }: Pick<PipelineState, 'minutes'>): Promise<Opinion[]> {
  const texts = await Promise.all(minutes.map((hash) => store.texts.get(hash)));
  return texts.flatMap((text) => JSON.parse(text) as Opinion[]);
}

/** A checkpoint has room for one pending tool. While several are at work, it names one that has not finished. */
function toolStepper({ ports, run }: NodeContext, node: NodeName): Team['usingTool'] {
  const pending = new Set<Parameters<Team['usingTool']>[0]>();
  const step = (key: string, events: EventDraft[]): Promise<unknown> => {
    const pendingTool = [...pending].at(-1);
    const status = pendingTool === undefined ? 'running' : 'awaiting_tool';
    return commit(ports, run.runId, key, { update: {}, events, status, pendingTool });
  };
  return async (tool, work) => {
    pending.add(tool);
    await step(`tool:${tool.callId}`, [draftEvent(run, node, 'TOOL_CALLED', tool, tool.callId)]);
    const result = await work();
    pending.delete(tool);
    await step(`tool-done:${tool.callId}`, []);
    return result;
  };
}

/** One error for each cause, so that a failure can never pass for a hold. */
function failuresIn(node: NodeName, opinions: Opinion[]): RunError[] {
  const failed = opinions.filter((opinion) => opinion.failed);
  return [...new Set(failed.map(({ summary }) => summary))].map((cause) => {
    const who = failed.filter(({ summary }) => summary === cause).map(({ role, symbol }) => `${role} on ${symbol}`);
    const whom = who.length === 1 ? who[0] : plural(who.length, 'role');
    return { code: 'model_failed', message: shorten(`${node}: ${whom} abstained. ${cause}`, 1000) };
  });
}

export interface Meeting {
  /** For each symbol, in the order given. */
  said: Map<string, Opinion[]>;
  minutes: string[];
  errors: RunError[];
}

/** Has the roles of one node discuss every symbol at once. `earlier` is what was said of it in the nodes before. */
export async function meet(
  context: NodeContext,
  node: NodeName,
  symbols: string[],
  discuss: (team: Team, dossier: Dossier, earlier: Opinion[]) => Promise<Opinion[]>,
): Promise<Meeting> {
  const { ports, run, state } = context;
  if (symbols.length === 0) return { said: new Map(), minutes: [], errors: [] };
  const before = await opinionsOf(ports, state);
  const said = await untilStopped(context, context.signal, async (signal) => {
    const ask = await askerFor({ ...context, node, signal });
    const team = { node, agents: run.config.agents, prompts: run.prompts, ask, usingTool: toolStepper(context, node) };
    const one = async (symbol: string): Promise<[string, Opinion[]]> => [
      symbol,
      await discuss(
        team,
        await dossierOf(context, symbol),
        before.filter((opinion) => opinion.symbol === symbol),
      ),
    ];
    return new Map(await Promise.all(symbols.map(one)));
  });
  const opinions = [...said.values()].flat();
  return { said, minutes: [await ports.store.texts.put(JSON.stringify(opinions))], errors: failuresIn(node, opinions) };
}
