import { type NodeContext, riskViewIn } from '../../app/runs/context.js';
import { failInvariant } from '../../domain/errors.js';
import type { Advice } from '../../domain/risk/plan.js';
import type { Update } from '../../domain/runs/state.js';
import { DEBATE_AGENT, NEWS_AGENT } from '../../domain/strategies/analysis/signal.js';
import type { Debate, Proposal } from '../../domain/strategies/analysis/types.js';
import type { Evidence, Opinion } from '../../domain/team/opinion.js';
import { combinedSignal, consultAnalysts, signalOf } from '../analysts.js';
import { consult } from '../consult.js';
import { adviceOf, holdDebate, reviewBuy } from '../debate.js';
import { type Dossier, numbered, sharedEvidence } from '../evidence.js';
import { withOutsideTools } from '../outside/tools.js';
import { codedViews, positionFacts, proposalFacts, spokenViews } from '../team-facts.js';
import { filingErrors } from './dossiers.js';
import { learnAndRecall } from './memory.js';
import { meet } from './run-roles.js';

const scanned = ({ state }: NodeContext): string[] => state.scan.map(({ symbol }) => symbol);
const lastOf = (opinions: Opinion[]): Opinion => opinions.at(-1) ?? failInvariant('nobody spoke');

/** The primary evidence, the lessons and the analysts' views: the prefix that all later roles on a symbol share. */
function commonGround({ state }: NodeContext, dossier: Dossier, earlier: Opinion[]): Evidence[] {
  const analysts = earlier.filter(({ node, abstained }) => node === NEWS_AGENT && !abstained);
  const views = [...codedViews(dossier.subject.symbol, state.signals), ...spokenViews(analysts, false)];
  return [
    ...sharedEvidence(dossier, analysts, state.config.agents.profile === 'lean'),
    ...dossier.lessons,
    ...numbered('A', views),
  ];
}

function afterTheDebate(context: NodeContext, dossier: Dossier, earlier: Opinion[]): Evidence[] {
  const rulings = earlier.filter(({ role }) => role === 'judge' || role === 'trader');
  return [
    ...commonGround(context, dossier, earlier),
    ...numbered('H', positionFacts(dossier.subject, riskViewIn(context), context.run.config)),
    ...numbered('J', spokenViews(rulings, true)),
  ];
}

export async function modelAnalysts(context: NodeContext): Promise<Update> {
  const { said, ...record } = await withOutsideTools(context, (tools) =>
    meet(context, NEWS_AGENT, scanned(context), (team, dossier) => consultAnalysts(team, dossier, tools)),
  );
  const recalled = await learnAndRecall(context);
  const errors = [...record.errors, ...(await filingErrors(context, scanned(context)))];
  return {
    ...record,
    errors,
    recalled,
    signals: [...said].map(([symbol, opinions]) => combinedSignal(symbol, opinions)),
  };
}

function debateOf([symbol, opinions]: [string, Opinion[]]): Debate {
  const lastWord = (side: string): string[] =>
    opinions
      .filter(({ role, abstained }) => role === side && !abstained)
      .slice(-1)
      .map(({ summary }) => summary);
  return { symbol, method: 'model', bull: lastWord('bull'), bear: lastWord('bear'), ruling: lastOf(opinions).summary };
}

export async function modelDebate(context: NodeContext): Promise<Update> {
  const { said, ...record } = await meet(context, DEBATE_AGENT, scanned(context), (team, dossier, earlier) =>
    holdDebate({ team, subject: dossier.subject, evidence: commonGround(context, dossier, earlier) }),
  );
  const signals = [...said.values()].map((opinions) => signalOf(DEBATE_AGENT, lastOf(opinions)));
  return { ...record, signals, debate: [...said].map(debateOf) };
}

/** The trader's view is one more vote. It does not count toward the quorum, having no evidence of its own. */
export async function modelTrader(context: NodeContext, symbols: string[]): Promise<Update> {
  const { said, ...record } = await meet(context, 'ensemble_voter', symbols, async (team, dossier, earlier) => [
    await consult(team, {
      role: 'trader',
      form: 'trade',
      subject: dossier.subject,
      evidence: afterTheDebate(context, dossier, earlier),
    }),
  ]);
  return { ...record, signals: [...said.values()].map((opinions) => signalOf('ensemble_voter', lastOf(opinions))) };
}

export async function modelReviews(
  context: NodeContext,
  buys: Proposal[],
): Promise<Update & { advice: Map<string, Advice> }> {
  const symbols = buys.map(({ symbol }) => symbol);
  const { said, ...record } = await meet(context, 'risk_sentinel', symbols, (team, dossier, earlier) => {
    const { subject } = dossier;
    const buy = buys.find(({ symbol }) => symbol === subject.symbol) ?? failInvariant('a review has no proposal');
    const proposal = proposalFacts(
      buy,
      symbols.filter((symbol) => symbol !== subject.symbol),
      subject,
      riskViewIn(context),
    );
    return reviewBuy(team, subject, [...afterTheDebate(context, dossier, earlier), ...numbered('O', proposal)]);
  });
  return { ...record, advice: new Map([...said].map(([symbol, opinions]) => [symbol, adviceOf(opinions)])) };
}
