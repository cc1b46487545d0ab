import { companyOf } from '../agents/calls/company.js';
import { modelAnalysts, modelDebate, modelTrader } from '../agents/calls/roles.js';
import { remoteViews } from '../agents/outside/delegate.js';
import { unusedTools } from '../agents/outside/tools.js';
import { type Node, type NodeContext, riskViewIn, snapshotOf } from '../app/runs/context.js';
import { isRunEnded } from '../app/runs/journal.js';
import { pluginViews } from '../app/strategies/plugins.js';
import { rebalance, rebalancingOf } from '../app/strategies/rebalance.js';
import { messageOf, UnavailableError } from '../domain/errors.js';
import { dec } from '../domain/money.js';
import { otherOwner, sharesExpected } from '../domain/portfolio/risk-view.js';
import type { NodeName } from '../domain/runs/nodes.js';
import { onEntryTerms } from '../domain/strategies/analysis/entry.js';
import { headlineSignals } from '../domain/strategies/analysis/headline-tone.js';
import { quantSignals } from '../domain/strategies/analysis/quant.js';
import { sectorSignals } from '../domain/strategies/analysis/sector.js';
import { abstain, signed } from '../domain/strategies/analysis/signal.js';
import type { Proposal } from '../domain/strategies/analysis/types.js';
import { debateByRule, mergeSignals, proposeTrades } from '../domain/strategies/analysis/vote.js';
import { teamsRestOf } from '../domain/strategies/config.js';
import { withRest } from '../domain/strategies/targets.js';
import { endsPeriod, periodOf } from '../domain/strategies/weights.js';
import { usesModels } from '../domain/team/config.js';
import { NEWS_FAILED } from './sense.js';

/** An analyst that breaks abstains on every symbol and says why. The run goes on without it. */
const orAbstain =
  (agent: NodeName, node: Node): Node =>
  async (context) => {
    try {
      return await node(context);
    } catch (error) {
      if (error instanceof UnavailableError || isRunEnded(error) || context.signal?.aborted) throw error;
      const cause = messageOf(error);
      return {
        signals: context.state.scan.map(({ symbol }) => abstain(agent, symbol, cause)),
        errors: [{ code: 'abstained', message: `${agent} failed: ${cause}` }],
      };
    }
  };

const builtInQuant: Node = orAbstain('quant_analyst', async (context) => ({
  signals: quantSignals(await snapshotOf(context), context.state.scan),
}));

export const quantAnalyst: Node = async (context) => {
  const all = (await Promise.all([builtInQuant(context), pluginViews(context), remoteViews(context)])).flat();
  return { signals: all.flatMap(({ signals = [] }) => signals), errors: all.flatMap(({ errors = [] }) => errors) };
};

export const llmAnalyst: Node = orAbstain('llm_analyst', async (context) => {
  if (usesModels(context.run.config)) return modelAnalysts(context);
  const { news, scan, errors } = context.state;
  // No rule reads these, but the memo of an analysis shows them.
  if (context.run.kind === 'analyze') await Promise.all(scan.map(({ symbol }) => companyOf(context, symbol)));
  const failure = errors.find(({ code }) => code === NEWS_FAILED);
  const unused = unusedTools(context);
  if (failure === undefined) return { ...unused, signals: headlineSignals(news, scan) };
  return { ...unused, signals: scan.map(({ symbol }) => abstain('llm_analyst', symbol, failure.message)) };
});

export const sectorRotation: Node = orAbstain('sector_rotation', async (context) =>
  sectorSignals(await snapshotOf(context), context.state.scan, context.run.config),
);

export const analysisMerge: Node = async ({ state }) => ({ reports: mergeSignals(state.scan, state.signals) });

export const bullBearDebate: Node = orAbstain('bull_bear_debate', async (context) =>
  usesModels(context.run.config) ? modelDebate(context) : debateByRule(context.state.reports, context.state.signals),
);

/** While a canary runs, each version keeps its view of the other's symbols and leaves them be. */
function ownOrHeld(context: NodeContext, proposal: Proposal): Proposal {
  const { run, state } = context;
  const book = riskViewIn(context);
  const { symbol, score } = proposal;
  if (run.kind !== 'run' || proposal.action === 'hold') return proposal;
  const sector = state.scan.find((stock) => stock.symbol === symbol)?.sector ?? null;
  const owner = otherOwner(book, run.strategyVersion, { symbol, sector });
  if (owner === null) return proposal;
  const reason = `Score ${signed(score)}, but it belongs to the ${owner}.`;
  return { ...proposal, action: 'hold', quantity: 0, target: Math.max(0, sharesExpected(book, symbol)), reason };
}

export const ensembleVoter: Node = async (context) => {
  const { scan, news, alerts, config } = context.state;
  const book = riskViewIn(context);
  const held = Object.fromEntries(scan.map(({ symbol }) => [symbol, sharesExpected(book, symbol)]));
  const leaving = alerts.filter(({ exit }) => exit !== null).map(({ symbol }) => symbol);
  if (rebalancingOf(context.run)) return rebalance(context, await snapshotOf(context), book, leaving);
  const { kind, asOf } = context.run;
  if (kind === 'run' && !endsPeriod(context.market.calendar, asOf, periodOf(config.strategy))) return { proposals: [] };
  const staying = scan.map(({ symbol }) => symbol).filter((symbol) => !leaving.includes(symbol));
  const trader = usesModels(config) && config.agents.profile === 'full' ? await modelTrader(context, staying) : {};
  const signals = [...context.state.signals, ...(trader.signals ?? [])];
  const snapshot = await snapshotOf(context);
  const proposals = proposeTrades({ snapshot, config, scan, signals, news, equity: dec(book.base), held, leaving });
  const own = proposals.map((proposal) => {
    const { symbol } = proposal;
    return onEntryTerms(ownOrHeld(context, proposal), {
      asOf,
      config,
      calendar: context.market.calendar,
      close: snapshot.listings.get(symbol)?.series.close.at(-1) ?? 0,
      earnings: context.state.earnings?.[symbol] ?? [],
      trader: trader.signals?.find((view) => view.symbol === symbol),
    });
  });
  const rest = kind === 'run' && context.run.trial?.role !== 'canary' ? teamsRestOf(config) : null;
  return { ...trader, proposals: rest === null ? own : withRest(own, rest, book, snapshot, config) };
};
