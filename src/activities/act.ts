import { modelReviews } from '../agents/calls/roles.js';
import { sendAll } from '../app/orders/execute.js';
import { factsOf, planContext } from '../app/orders/planning.js';
import { type Node, type NodeContext, riskViewIn, sessionOf, snapshotOf } from '../app/runs/context.js';
import { pluginRules } from '../app/strategies/plugins.js';
import { keepTargets, rebalancingOf } from '../app/strategies/rebalance.js';
import { reviewTrials } from '../app/strategies/trials.js';
import { isLiveData } from '../domain/config.js';
import type { Snapshot } from '../domain/data/types.js';
import { outcomeOf } from '../domain/orders/order.js';
import { type RiskView, riskViewOf } from '../domain/portfolio/risk-view.js';
import { makePlan, type TradeRequest } from '../domain/risk/plan.js';
import type { Update } from '../domain/runs/state.js';
import { applyUpdate } from '../domain/runs/steps.js';
import { regimeOf } from '../domain/strategies/analysis/regime.js';
import type { Proposal } from '../domain/strategies/analysis/types.js';
import { teamsRestOf } from '../domain/strategies/config.js';
import { usesModels } from '../domain/team/config.js';

/** Read again, since this run's exits and other runs' orders have gone out since the sensor looked. */
async function currentRiskView(context: NodeContext): Promise<RiskView> {
  const { ports, run, nowMs } = context;
  const sensed = riskViewIn(context);
  if (run.kind === 'analyze') return sensed;
  const { account, orders } = await ports.store.ledger.read({ accountId: run.accountId });
  // An account that a later day's run has moved on would show this one the future. The claim will refuse its plan.
  return account?.asOf === run.asOf ? riskViewOf(account, orders, nowMs(), run.config.capital) : sensed;
}

/** The broker's price for a manual order, where the snapshot's will not do. */
async function manualQuote(context: NodeContext): Promise<string | undefined> {
  const { run, broker } = context;
  if (run.order === null) return undefined;
  const { symbol, price } = factsOf(await snapshotOf(context), run.order.symbol);
  return broker.simulated && price !== null ? undefined : (await broker.quote(symbol))?.price;
}

const NOT_A_MEMBER = { rule: 'not-a-member', message: 'by the dates in universe.csv it is not in the universe' };

function requestsOf({ run, state }: NodeContext, snapshot: Snapshot, quote: string | undefined): TradeRequest[] {
  if (run.order === null) {
    const rest = teamsRestOf(run.config);
    const isRebalance = rebalancingOf(run) !== undefined;
    const flags = {
      ...((isRebalance || rest !== null) && { rebalance: true as const }),
      ...(run.config.broker.fractional && { fractional: true as const }),
    };
    return state.proposals.map(({ symbol, action, quantity, target, reason, newsCredibility, maxPrice, stopLoss }) => {
      const why = { rule: isRebalance ? 'strategy' : 'vote', message: reason };
      return {
        ...flags,
        ...(symbol === rest && { rest: true as const }),
        action,
        purpose: 'plan',
        quantity,
        target,
        why,
        newsCredibility,
        maxPrice,
        stopLoss,
        ...factsOf(snapshot, symbol),
        ...(state.nonMembers?.includes(symbol) && { forbidden: NOT_A_MEMBER }),
      };
    });
  }
  const { symbol, side, quantity } = run.order;
  const facts = factsOf(snapshot, symbol);
  const price = quote ?? facts.price;
  const why = { rule: 'manual', message: 'Ordered by hand.' };
  return [{ ...facts, price, action: side, purpose: 'manual', quantity, target: null, why, newsCredibility: null }];
}

function lostBenchmark({ run, market: { benchmark } }: NodeContext, snapshot: Snapshot): string[] {
  const isLost = isLiveData(run.config) && snapshot.listings.get(benchmark)?.excluded;
  return isLost ? [`The benchmark ${benchmark} is unusable, so a break in the market cannot be ruled out.`] : [];
}

/** Notes on the account the buys that this run has put off, and drops those that it has looked at again. */
async function keepPutOff({ ports, run, state }: NodeContext): Promise<void> {
  if (run.kind !== 'run' || run.unproven || rebalancingOf(run) || state.proposals.length === 0) return;
  const added = state.proposals.flatMap(({ symbol, withheld }) => (withheld?.until ? [[symbol, withheld.until]] : []));
  await ports.store.ledger.transact({ accountId: run.accountId }, ({ account }) => {
    const kept = Object.entries(account?.putOff ?? {});
    const putOff = Object.fromEntries([...kept.filter(([, until]) => until >= run.asOf), ...added]);
    const isChanged = account?.asOf === run.asOf && kept.length + added.length > 0;
    return { account: isChanged ? { ...account, putOff } : undefined, result: null };
  });
}

export const riskSentinel: Node = async (context) => {
  const rollbacks = await reviewTrials(context);
  const { errors = [], ...update } = await judgeRequests(context, await manualQuote(context), () =>
    currentRiskView(context),
  );
  await keepTargets(context.ports, context.run, applyUpdate(context.state, update));
  await keepPutOff(context);
  return { ...update, errors: [...rollbacks, ...errors] };
};

/** The book is read last, since the reviewers may take minutes. */
export async function judgeRequests(
  context: NodeContext,
  quote: string | undefined,
  readRiskView: () => Promise<RiskView>,
): Promise<Update> {
  const { run, state } = context;
  const snapshot = await snapshotOf(context);
  const requests = requestsOf(context, snapshot, quote);
  // Not taken from the sector analyst: if that one fails, a broken regime must still ask a person.
  const breaks = [...(regimeOf(snapshot, run.config)?.breaks ?? []), ...lostBenchmark(context, snapshot)];

  const review = rebalancingOf(run)?.review ?? 'veto';
  const isReviewed = ({ action, symbol }: Proposal): boolean =>
    action === 'buy' && state.scan.some((one) => one.symbol === symbol);
  const buys = usesModels(run.config) && review !== 'off' ? state.proposals.filter(isReviewed) : [];
  const { advice, minutes, errors = [] } = await modelReviews(context, buys);

  const rules = await pluginRules(context);
  const book = await readRiskView();
  const advised = requests.map((request) =>
    review === 'veto' && advice.has(request.symbol) ? { ...request, advice: advice.get(request.symbol) } : request,
  );
  const decision = makePlan(advised, { rules, ...planContext(context, book, breaks) });
  const halts = decision.halts.map(({ rule, message }) => haltNotice(rule, message));
  const inputs = { session: sessionOf(context), ...(quote && { quote }) };
  return { book, inputs, decision, minutes, errors: [...errors, ...halts] };
}

const haltNotice = (code: string, why: string): { code: string; message: string } => ({
  code,
  message: `Buying is halted: ${why}. Sells go on. Clear it with "bullpen resume".`,
});

export const tradeExecutor: Node = async (context) => {
  const { decision, claimed: exits } = context.state;
  const { orders, claimed } = await sendAll(context, decision);
  const outcome = outcomeOf(orders, Boolean(decision?.halts.length));
  if (!context.broker.simulated && outcome !== 'halted') return { claimed }; // Known only once the orders have ended.
  return { claimed, outcome: outcome === 'rejected' && exits.length > 0 ? 'executed' : outcome };
};
