import * as z from 'zod';
import { type Config, isInvented, isLiveData } from '../../domain/config.js';
import { InputError } from '../../domain/errors.js';
import { isFinal } from '../../domain/runs/checkpoint.js';
import { isPruned } from '../../domain/runs/pruning.js';
import type { RunView } from '../../domain/runs/view.js';
import { hasView, signalsFor, signed } from '../../domain/strategies/analysis/signal.js';
import { withoutOutside } from '../../domain/team/outside-config.js';
import type { Question, Vote } from '../../domain/team/outside-task.js';
import { quoted } from '../../domain/text.js';
import type { AppContext } from '../context.js';
import { findRun } from './inspect.js';
import { latest } from './journal.js';
import * as start from './start.js';

export type { Started, StartRequest } from './start.js';

const starterOf = (app: AppContext): start.Starter => ({
  ports: app.ports,
  settings: (interest) => app.settings(interest),
  joinRedis: () => app.joinRedis(),
  hasRedis: async () => (await app.session()).endpoints.redis !== null,
});

export const requireRedis = (app: AppContext, config: Config): Promise<void> =>
  start.requireRedis(starterOf(app), config);

/** Checks a request against the settings and the data, and writes nothing. */
export const termsOf = (app: AppContext, request: start.StartRequest): ReturnType<typeof start.termsOf> =>
  start.termsOf(starterOf(app), request);

/** Checks a request and enters its run in the store. `followRun` then has a worker take it up. */
export const startRun = (app: AppContext, request: start.StartRequest): Promise<start.Started> =>
  start.startRun(starterOf(app), request);

export const previewSchema = z.strictObject({
  /** The day that it would decide on. */
  asOf: z.string(),
  /** The day to offer: the account's next, where that day lies further on. */
  next: z.string(),
  /** Null unless days would be skipped. */
  warning: z.string().nullable(),
  /** The symbols that the data has no prices for. */
  unknown: z.array(z.string()),
});
export type Preview = z.infer<typeof previewSchema>;

/** What a person should know before a request is started. It writes nothing. */
export async function previewRun(app: AppContext, request: start.StartRequest): Promise<Preview> {
  const { config, asOf, symbols } = await termsOf(app, request);
  const source = app.ports.sourceFor(config);
  const isKnown = await Promise.all(symbols.map((one) => source.has(one, { from: asOf, to: asOf }).catch(() => true)));
  const isExempt = request.kind === 'analyze' || (request.asOf === undefined && isLiveData(config));
  const skip = isExempt ? null : await start.skipTo(app.ports, { config, asOf });
  const unknown = symbols.filter((_, at) => !isKnown[at]);
  return { asOf, next: skip?.next ?? asOf, warning: skip && start.skipWarning(skip, asOf), unknown };
}

/** Has a worker take a run up, and returns at once. A finished run needs no service. */
export async function dispatchRun(app: AppContext, runId: string): Promise<void> {
  const stored = await findRun(app, runId);
  if (!isFinal(latest(stored).status)) await (await app.session()).engine.start(stored.run);
}

/** An analysis as another agent is told it: the votes, with no cash, position or size. */
export interface Analysis extends Pick<RunView, 'runId' | 'asOf' | 'market' | 'invented' | 'status' | 'outcome'> {
  views: Vote[];
}

/** Enters an analysis that an agent asked for. It asks no outside agent or tool, so agents cannot call in a circle. */
export async function startAnalysis(
  app: AppContext,
  { symbols, asOf, market }: Question,
  id?: string,
): Promise<string> {
  const alone: AppContext = { ...app, settings: (...given) => withoutOutside(app.settings(...given)) };
  const ours = alone.settings({ symbols }).config.market;
  if ((market ?? ours) !== ours)
    throw new InputError(`This Bullpen analyses the ${ours} market, not ${quoted(market ?? '')}.`);
  return (await startRun(alone, { kind: 'analyze', id, asOf, symbols })).runId;
}

export async function analysisOf(app: AppContext, runId: string): Promise<Analysis> {
  const stored = await findRun(app, runId);
  const { asOf, market, symbols, config } = stored.run;
  const { status, working } = latest(stored);
  const viewOf = (symbol: string): Vote => {
    const tally = working.proposals.find((proposal) => proposal.symbol === symbol);
    if (tally?.quorum) {
      const stances = signalsFor(symbol, working.signals).filter(hasView);
      const reason = `${stances.map(({ agent, signal }) => `${agent} ${signed(signal)}`).join(', ')}.`;
      return { symbol, signal: tally.score, confidence: tally.confidence, reason, abstained: false };
    }
    const excluded = working.excluded.find((note) => note.symbol === symbol)?.reason;
    const reason =
      excluded ??
      (isPruned(stored.run, 'checkpoints') ? 'The votes of this run were pruned.' : null) ??
      (tally ? 'Too few analysts had a view.' : `It had no vote in a run that ended as ${working.outcome}.`);
    return { symbol, signal: 0, confidence: 0, reason, abstained: true };
  };
  const views = status === 'succeeded' ? symbols.map(viewOf) : [];
  return { runId, asOf, market, invented: isInvented(config), status, outcome: working.outcome, views };
}
