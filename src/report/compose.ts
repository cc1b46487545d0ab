import { prunedNote } from '../domain/retention.js';
import { isFinal } from '../domain/runs/checkpoint.js';
import { signed } from '../domain/strategies/analysis/signal.js';
import { type ModelCall, usageOf } from '../domain/team/call.js';
import { ROLES, usesModels } from '../domain/team/config.js';
import {
  type Block,
  bps,
  type Cell,
  type Column,
  cost,
  count,
  listOf,
  price,
  type ReportDocument,
  type RunFacts,
  type Tone,
  tableOf,
} from './document.js';
import { errorLines, whyDecided } from './failures.js';
import { adviceTag } from './memo.js';
import { reviewSections } from './review.js';
import { anchorOf, decisionTag, symbolSection, verdictTag } from './symbol.js';
import { WORDS, type Words } from './words.js';

const text = (words: string, tone?: Tone): Block => ({ kind: 'text', text: words, tone });
const numbers = (...names: string[]): Column[] => names.map((name) => ({ name, kind: 'number' }));

/** Those that are traded come first. */
function symbolsOf({ view, state }: RunFacts): string[] {
  const traded = view.decisions.filter(({ action }) => action !== 'hold');
  return [...new Set([...traded, ...view.decisions, ...state.scan].map(({ symbol }) => symbol))];
}

/** Orders can be cancelled long after their run has ended. */
function fates({ orders }: RunFacts['view'], words: Words): string[] {
  const statuses = orders.flatMap(({ status, purpose }) => (purpose === 'stop' && status !== 'filled' ? [] : [status]));
  const counts = [...new Set(statuses)].map((one) => `${statuses.filter((status) => status === one).length} ${one}`);
  return counts.length === 0 ? [] : [words.fates(counts.join(', '))];
}

function summary(facts: RunFacts, words: Words): Block[] {
  const { view, state } = facts;
  const rows = symbolsOf(facts).map((symbol): Cell[] => {
    const decision = view.decisions.find((one) => one.symbol === symbol);
    const proposal = state.proposals.find((one) => one.symbol === symbol);
    const advice = view.advice[symbol];
    return [
      { text: symbol, anchor: anchorOf(symbol) },
      (decision && (decision.action === 'hold' && advice ? adviceTag(advice, words) : decisionTag(decision, words))) ||
        '',
      proposal ? signed(proposal.score) : '',
      decision && decision.action !== 'hold' ? verdictTag(decision.verdict) : '',
      decision ? whyDecided(decision, view.approval) : '',
    ];
  });
  const columns: Column[] = [
    { name: words.symbol },
    { name: words.decision },
    ...numbers(words.vote),
    { name: words.risk },
    { name: words.why, kind: 'prose' },
  ];
  return [
    text(
      [words.states[view.outcome ?? view.status], ...fates(view, words)].join(' '),
      view.status === 'failed' ? 'bad' : undefined,
    ),
    ...(view.pruned ? [text(prunedNote(view.pruned), 'warn')] : []),
    ...errorLines(view.errors).map((line) => text(line, 'bad')),
    ...tableOf(columns, facts.review ? [] : rows),
    ...view.alerts.map(({ symbol, kind, message }) => text(`${symbol} (${kind}): ${message}`, 'warn')),
    ...(view.signals.length > 0 && !usesModels(state.config) ? [text(words.noModel, 'quiet')] : []),
  ];
}

function approval({ view: { approval: asked, answer, status } }: RunFacts, words: Words): Block[] {
  if (asked === null) return [];
  const said =
    answer === null
      ? text(isFinal(status) ? words.unanswered : words.expires(asked.digest, asked.expiresAt), 'warn')
      : text([words.answers[answer.decision], answer.by, answer.reason && `“${answer.reason}”`].join(' '));
  return [...listOf(asked.reasons.map(({ rule, message }) => `${rule}: ${message}`)), said];
}

function orders({ view }: RunFacts, words: Words): Block[] {
  const rows = view.orders.map((order) => [
    `${words.choices[order.side]} ${order.symbol}`,
    order.session,
    order.status,
    `${order.filledQuantity}/${order.quantity}`,
    price(order.limitPrice),
    price(order.averagePrice),
    price(order.fees),
    bps(order.shortfallBps),
  ]);
  const columns = [
    ...[words.order, words.day, words.status].map((name) => ({ name })),
    ...numbers(words.filled, words.limit, words.price, words.fees, words.shortfall),
  ];
  const reasons = view.orders.flatMap(({ symbol, reasons }) => reasons.map(({ message }) => `${symbol}: ${message}`));
  return [...tableOf(columns, rows), ...listOf(reasons)];
}

const dataNotes = ({ view }: RunFacts, words: Words): Block[] =>
  listOf([
    ...view.excluded.map(({ symbol, reason }) => `${words.excluded} ${symbol}: ${reason}`),
    ...view.flags.map(({ symbol, reason }) => `${words.flagged} ${symbol}: ${reason}`),
  ]);

/** The lessons that a claim cites. Their evidence ids begin with L. */
function lessons({ opinions }: RunFacts): Block[] {
  const cited = opinions.flatMap(({ symbol, evidence }) =>
    evidence
      .filter(({ id }) => /^L\d+$/.test(id))
      .map(({ id, fact, quote }) => `${symbol} ${id}: ${fact}${quote === null ? '' : ` “${quote}”`}`),
  );
  return listOf([...new Set(cited)]);
}

const modelsOf = (calls: ModelCall[]): string => [...new Set(calls.map(({ model }) => model))].join(', ');

function usage({ calls }: RunFacts, words: Words): Block[] {
  if (calls.length === 0) return [];
  const row = (name: string, own: ModelCall[]): string[] => {
    const used = usageOf(own);
    const failed = own.filter(({ ending }) => ending?.failure).length;
    return [name, ...[used.calls, failed, used.inputTokens, used.outputTokens].map(count), cost(used, words)];
  };
  const rows = ROLES.flatMap((role) => {
    const own = calls.filter((call) => call.role === role);
    return own.length === 0 ? [] : [[...row(words.names[role], own), modelsOf(own)]];
  });
  const unpriced = calls.filter(({ ending }) => ending?.reply && ending.cost === null);
  const figures = numbers(words.calls, words.failedCalls, words.input, words.output, words.cost);
  return [
    ...tableOf([{ name: words.role }, ...figures, { name: words.model }], [...rows, [...row(words.total, calls), '']]),
    ...(unpriced.length > 0 ? [text(words.unpriced(modelsOf(unpriced)), 'quiet')] : []),
  ];
}

/** What a report says, in no format yet. A part for which the run has nothing is left out. */
export function composeReport(facts: RunFacts): ReportDocument {
  const { view, state } = facts;
  const { language } = state.config.agents;
  const words = WORDS[language];
  const sections = [
    ...(facts.review ? reviewSections(facts) : []),
    { title: words.summary, blocks: summary(facts, words) },
    ...symbolsOf(facts).map((symbol) => symbolSection(facts, symbol, words)),
    { title: words.approval, blocks: approval(facts, words) },
    { title: words.orders, blocks: orders(facts, words) },
    { title: words.notes, blocks: dataNotes(facts, words) },
    { title: words.lessons, blocks: lessons(facts) },
    { title: words.usage, blocks: usage(facts, words) },
  ];
  return {
    language,
    title: `${facts.review ? words.review : words.title[view.kind]} · ${view.asOf}`,
    byline: ['Bullpen', view.runId, view.market.toUpperCase(), `${words.strategy} ${view.strategyVersion}`],
    notices: view.invented ? [words.invented] : [],
    sections: sections.filter(({ blocks }) => blocks.length > 0),
    footer: words.advice,
  };
}
