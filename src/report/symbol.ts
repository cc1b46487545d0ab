import type { Decision } from '../domain/risk/plan.js';
import type { Verdict } from '../domain/risk/verdict.js';
import { DEBATE_AGENT, isAnalyst, NEUTRAL, NEWS_AGENT, signed } from '../domain/strategies/analysis/signal.js';
import type { Signal } from '../domain/strategies/analysis/types.js';
import type { Opinion } from '../domain/team/opinion.js';
import {
  type Block,
  type Card,
  type Cell,
  cardsOf,
  headed,
  listOf,
  price,
  type RunFacts,
  type Section,
  type Tag,
  type Tone,
  tableOf,
} from './document.js';
import { memoOf } from './memo.js';
import { nameOf, type Words } from './words.js';

const TONES: Record<keyof Words['choices'] | Verdict, Tone> = {
  buy: 'good',
  sell: 'bad',
  hold: 'quiet',
  pass: 'good',
  halve: 'warn',
  veto: 'bad',
  APPROVE: 'good',
  REDUCE: 'warn',
  ESCALATE: 'warn',
  REJECT: 'bad',
  HALT: 'bad',
};

export const verdictTag = (verdict: Verdict): Tag => ({ text: verdict, tone: TONES[verdict] });

export function decisionTag({ action, quantity, proposed, limitPrice }: Decision, words: Words): Tag {
  if (action === 'hold') return { text: words.choices.hold, tone: 'quiet' };
  if (quantity === 0) return { text: `${words.choices[action]} ${proposed} → 0`, tone: 'quiet' };
  return { text: `${words.choices[action]} ${quantity} × ${price(limitPrice)}`, tone: TONES[action] };
}

export const anchorOf = (symbol: string): string => `symbol-${symbol}`;

const confidenceOf = ({ confidence }: { confidence: number }, words: Words): string =>
  `${words.confidence} ${confidence.toFixed(2)}`;

const voterName = ({ agent, method }: Signal, words: Words): string =>
  agent === NEWS_AGENT && method === 'rules' ? words.names.news : nameOf(agent, words);

const signalTag = ({ signal, abstained }: Signal, words: Words): Tag =>
  abstained
    ? { text: words.abstained, tone: 'warn' }
    : { text: signed(signal), tone: Math.abs(signal) < NEUTRAL ? 'quiet' : signal > 0 ? 'good' : 'bad' };

const signalCard = (signal: Signal, words: Words): Card => ({
  title: voterName(signal, words),
  tag: signalTag(signal, words),
  byline: [
    ...(signal.abstained ? [] : [confidenceOf(signal, words)]),
    ...(signal.method === 'rules' ? [words.byRule] : []),
  ],
  text: signal.reason,
});

function stance({ abstained, failed, view, verdict }: Opinion, words: Words): Tag | undefined {
  if (abstained) return failed ? { text: words.failed, tone: 'bad' } : { text: words.abstained, tone: 'warn' };
  const choice = view?.rating ?? verdict;
  if (choice === null) return undefined;
  return { text: `${words.choices[choice]}${view?.signal ? ` ${signed(view.signal)}` : ''}`, tone: TONES[choice] };
}

const opinionCard = (opinion: Opinion, words: Words): Card => ({
  title: words.names[opinion.role],
  tag: stance(opinion, words),
  byline: [...(opinion.view ? [confidenceOf(opinion.view, words)] : []), ...(opinion.model ? [opinion.model] : [])],
  text: opinion.summary,
  claims: opinion.claims,
  evidence: opinion.evidence,
  warning: opinion.droppedClaims > 0 ? words.dropped(opinion.droppedClaims) : undefined,
});

/** A run's facts, with `signals` and `opinions` narrowed to one symbol. */
interface Subject extends RunFacts {
  symbol: string;
  signals: Signal[];
  words: Words;
}

const saidIn = ({ opinions, words }: Subject, node: string, round = 0): Block[] =>
  cardsOf(opinions.filter((one) => one.node === node && one.round === round).map((one) => opinionCard(one, words)));

function analysts(subject: Subject): Block[] {
  const { symbol, signals, state, words } = subject;
  const spoken = saidIn(subject, NEWS_AGENT);
  const others = signals.filter((signal) => isAnalyst(signal) && (signal.agent !== NEWS_AGENT || spoken.length === 0));
  const byRule = signals.some(({ agent, method }) => agent === NEWS_AGENT && method === 'rules');
  const headlines = state.news
    .filter((item) => byRule && item.symbol === symbol)
    .map(({ publishedAt, headline, source, credibility }) => {
      const about = [source, `${words.credibility} ${credibility.toFixed(1)}`].filter(Boolean).join(', ');
      return `${publishedAt.slice(0, 10)} “${headline}” (${about})`;
    });
  return [
    ...headed(words.analysts, [...spoken, ...cardsOf(others.map((signal) => signalCard(signal, words)))]),
    ...headed(words.headlines, listOf(headlines)),
  ];
}

function debate(subject: Subject): Block[] {
  const { opinions, signals, words } = subject;
  const speeches = opinions.filter(({ node }) => node === DEBATE_AGENT);
  if (speeches.length > 0) {
    const rounds = [...new Set(speeches.map(({ round }) => round))];
    return rounds.flatMap((round) =>
      headed(round === 0 ? words.ruling : words.round(round), saidIn(subject, DEBATE_AGENT, round)),
    );
  }
  const rulings = signals.filter(({ agent }) => agent === DEBATE_AGENT).map((signal) => signalCard(signal, words));
  return headed(words.ruling, cardsOf(rulings));
}

function vote(subject: Subject): Block[] {
  const { symbol, signals, state, words } = subject;
  const proposal = state.proposals.find((one) => one.symbol === symbol);
  if (proposal === undefined) return [];
  const { action, score, confidence, quorum, reason } = proposal;
  const result = [words.choices[action], ...(quorum ? [] : [words.noQuorum])].join(', ');
  const rows: Cell[][] = [
    ...signals.map((signal) => [
      voterName(signal, words),
      signalTag(signal, words),
      signal.abstained ? '' : signal.confidence.toFixed(2),
    ]),
    [`${words.result}: ${result}`, { text: signed(score), tone: TONES[action] }, confidence.toFixed(2)],
  ];
  return headed(words.vote, [
    ...saidIn(subject, 'ensemble_voter'),
    ...tableOf(
      [{ name: words.voter }, { name: words.signal, kind: 'number' }, { name: words.confidence, kind: 'number' }],
      rows,
    ),
    { kind: 'text', text: reason },
  ]);
}

function risk({ symbol, view, words }: Subject): Block[] {
  const trades = view.decisions.filter((one) => one.symbol === symbol && one.action !== 'hold');
  const cards = trades.map((decision) => ({
    title: decisionTag(decision, words).text,
    tag: verdictTag(decision.verdict),
    byline: [],
    text: words.allowed(decision.quantity, decision.proposed),
    claims: decision.reasons.map(({ rule, message }) => ({ text: `${rule}: ${message}`, evidence: [] })),
  }));
  return headed(words.riskRules, cardsOf(cards));
}

/** One symbol's memo, and then its story in the order in which the pipeline came to its decision. */
export function symbolSection(facts: RunFacts, symbol: string, words: Words): Section {
  const own = <T extends { symbol: string }>(all: T[]): T[] => all.filter((one) => one.symbol === symbol);
  const subject = { ...facts, symbol, words, signals: own(facts.view.signals), opinions: own(facts.opinions) };
  const listing = facts.snapshot?.listings.get(symbol);
  return {
    title: [...new Set([symbol, listing?.name, listing?.sector])].filter(Boolean).join(' · '),
    anchor: anchorOf(symbol),
    blocks: [
      ...memoOf(facts, symbol, words),
      ...analysts(subject),
      ...debate(subject),
      ...vote(subject),
      ...headed(words.reviews, saidIn(subject, 'risk_sentinel')),
      ...risk(subject),
    ],
  };
}
