import { latest } from '../activities/run/journal.js';
import { hasView, signalsFor, signed } from '../domain/analysis/signal.js';
import { isInvented } from '../domain/config.js';
import { InputError } from '../domain/errors.js';
import { withoutOutside } from '../domain/outside/config.js';
import type { Question, Vote } from '../domain/outside/task.js';
import { isPruned } from '../domain/run/pruning.js';
import type { RunView } from '../domain/run/view.js';
import { quoted } from '../domain/text.js';
import type { Desk } from './desk.js';
import { findRun } from './inspect.js';
import { startRun } from './start.js';

/** An analysis as another agent is told it: the votes, with no cash, position or size. */
export interface Analysis extends Pick<RunView, 'runId' | 'asOf' | 'market' | 'invented' | 'status' | 'outcome'> {
  views: Vote[];
}

/** Enters an analysis that an agent asked for. It asks no outside agent or tool, so agents cannot call in a circle. */
export async function startAnalysis(desk: Desk, { symbols, asOf, market }: Question, id?: string): Promise<string> {
  const alone: Desk = { ...desk, settings: (...given) => withoutOutside(desk.settings(...given)) };
  const ours = alone.settings({ symbols }).config.market;
  if ((market ?? ours) !== ours)
    throw new InputError(`This Bullpen analyses the ${ours} market, not ${quoted(market ?? '')}.`);
  return (await startRun(alone, { kind: 'analyze', id, asOf, symbols })).runId;
}

export async function analysisOf(desk: Desk, runId: string): Promise<Analysis> {
  const stored = await findRun(desk, runId);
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
