import { prunedNote } from '../../domain/retention.js';
import type { Decision } from '../../domain/risk/plan.js';
import type { Verdict } from '../../domain/risk/verdict.js';
import type { Outcome } from '../../domain/runs/state.js';
import type { RunView } from '../../domain/runs/view.js';
import { signed } from '../../domain/strategies/analysis/signal.js';
import type { Signal } from '../../domain/strategies/analysis/types.js';
import type { Opinion } from '../../domain/team/opinion.js';
import { plural } from '../../domain/text.js';
import { price } from '../../report/document.js';
import { errorLines, modelCauses, whyDecided } from '../../report/failures.js';
import { type Cell, type Pen, paragraphs, prose, type Tone, table } from '../terminal.js';
import { usageLine } from './models.js';
import { INVENTED, ordersTable } from './orders.js';

const VERDICT_TONES: Record<Verdict, Tone> = {
  APPROVE: 'green',
  REDUCE: 'yellow',
  ESCALATE: 'yellow',
  REJECT: 'red',
  HALT: 'red',
};

const OUTCOMES: Record<Outcome, string> = {
  executed: 'orders sent',
  held: 'nothing to trade',
  analysed: 'analysed; nothing was ordered',
  rejected: 'the risk rules rejected the plan',
  declined: 'a person declined the plan',
  expired: 'the plan expired',
  bad_data: 'the data is not fit to trade on',
  market_closed: 'the market was closed that day',
  halted: 'halted',
};

const AGENTS: Record<string, string> = {
  quant_analyst: 'Quant',
  llm_analyst: 'Models',
  sector_rotation: 'Sector',
  bull_bear_debate: 'Debate',
  ensemble_voter: 'Trader',
};

const withModels = ({ signals, usage }: RunView): boolean =>
  usage.calls > 0 || signals.some(({ method }) => method === 'model');

export const agentName = (agent: string, view: RunView): string =>
  agent === 'llm_analyst' && !withModels(view) ? 'News' : (AGENTS[agent] ?? agent);

/** A model's failure is spelt out once, with the errors. Wherever else a text quotes it, this points there. */
function withoutCauses(text: string, { errors }: RunView): string {
  const longestFirst = modelCauses(errors).sort((a, b) => b.length - a.length);
  return longestFirst.reduce((rest, cause) => rest.replaceAll(cause, 'model failure (see below)'), text);
}

const signalCell = (signal: Signal | undefined): Cell =>
  signal?.abstained ? ['abst.', 'yellow'] : signal ? signed(signal.signal) : '';

/** A hold, or what is ordered: with nothing allowed, what was proposed. */
export function actionText({ action, quantity, proposed, limitPrice }: Decision): string {
  if (action === 'hold') return action;
  return `${action} ${quantity === 0 ? proposed : `${quantity} at ${price(limitPrice)}`}`;
}

/** With no order, the advice says what kind of "no" it is. */
const holdCell = (advice = 'hold'): Cell =>
  advice === 'hold' ? [advice, 'dim'] : [advice === 'sell' ? 'sell (by hand)' : advice, 'yellow'];

function decisionsTable(pen: Pen, view: RunView): string {
  const { decisions, signals, approval } = view;
  const agents = [...new Set(signals.map(({ agent }) => agent))];
  const rows = decisions.map((decision): Cell[] => {
    const { symbol, action, verdict } = decision;
    return [
      [symbol, 'bold'],
      ...agents.map((agent) =>
        signalCell(signals.find((signal) => signal.agent === agent && signal.symbol === symbol)),
      ),
      action === 'hold' ? holdCell(view.advice[symbol]) : actionText(decision),
      action === 'hold' ? '' : [verdict, VERDICT_TONES[verdict]],
      withoutCauses(whyDecided(decision, approval), view),
    ];
  });
  return table(pen, ['Symbol', ...agents.map((agent) => `${agentName(agent, view)}>`), 'Action', 'Risk', 'Why'], rows);
}

function opinionRow({ role, round, view, verdict, abstained, failed, summary }: Opinion, run: RunView): Cell[] {
  const name = `· ${role}${round > 1 ? ` ${round}` : ''}`;
  if (abstained) return [name, failed ? ['failed', 'red'] : ['abst.', 'yellow'], '', withoutCauses(summary, run)];
  return [name, view ? signed(view.signal) : (verdict ?? ''), view?.confidence.toFixed(2) ?? '', summary];
}

/** Each vote, and under it the roles behind it. The judge's and the trader's words are those of their votes. */
function viewRows(view: RunView, signals: Signal[], opinions: Opinion[]): Cell[][] {
  const rolesIn = (node: string): Cell[][] =>
    opinions
      .filter((opinion) => opinion.node === node && opinion.role !== 'judge' && opinion.role !== 'trader')
      .map((opinion) => opinionRow(opinion, view));
  const reviews = rolesIn('risk_sentinel');
  return [
    ...signals.flatMap((signal) => [
      [
        agentName(signal.agent, view),
        signalCell(signal),
        signal.abstained ? '' : signal.confidence.toFixed(2),
        withoutCauses(signal.reason, view),
      ],
      ...rolesIn(signal.agent),
    ]),
    ...(reviews.length > 0 ? [['Review', '', '', ''], ...reviews] : []),
  ];
}

function signalsTable(pen: Pen, view: RunView, opinions: Opinion[]): string {
  const rows = [...new Set(view.signals.map(({ symbol }) => symbol))].flatMap((symbol) => {
    const own = (one: { symbol: string }): boolean => one.symbol === symbol;
    return viewRows(view, view.signals.filter(own), opinions.filter(own)).map((row, index): Cell[] => [
      [index === 0 ? symbol : '', 'bold'],
      ...row,
    ]);
  });
  return table(pen, ['Symbol', 'View', 'Signal>', 'Conf.>', 'Evidence'], rows);
}

/** Those that the errors do not already explain. */
function abstentions(view: RunView): string[] {
  const groups = new Map<string, string[]>();
  for (const { agent, symbol, reason, abstained } of view.signals) {
    if (!abstained || withoutCauses(reason, view) !== reason) continue;
    const key = `${agentName(agent, view)} abstained on %: ${reason}`;
    groups.set(key, [...(groups.get(key) ?? []), symbol]);
  }
  return [...groups].map(([line, symbols]) => line.replace('%', symbols.join(', ')));
}

/** Without `full`, the notes on symbols that took no part are only counted. */
function dataNotes(view: RunView, full: boolean): string[] {
  const part = new Set(view.decisions.map(({ symbol }) => symbol));
  const excluded = full ? view.excluded : view.excluded.slice(0, 3);
  const flags = view.flags.filter(({ symbol }) => full || part.has(symbol));
  const more = view.excluded.length + view.flags.length - excluded.length - flags.length;
  return [
    ...excluded.map(({ symbol, reason }) => `Excluded ${symbol}: ${reason}`),
    ...flags.map(({ symbol, reason }) => `Flagged ${symbol}: ${reason}`),
    ...(more > 0 ? [`${plural(more, 'more note')} on the data: see "bullpen show ${view.runId}".`] : []),
  ];
}

function answerLine({ answer, approval, status }: RunView): string | null {
  if (answer === null) {
    return approval && status === 'awaiting_human' ? `Plan ${approval.digest} expires at ${approval.expiresAt}.` : null;
  }
  if (answer.decision === 'expire') return 'Nobody answered in time.';
  const verb = answer.decision === 'approve' ? 'Approved' : 'Rejected';
  return `${verb} by ${answer.by}${answer.reason ? `: ${answer.reason}` : '.'}`;
}

function approvalLines(pen: Pen, view: RunView): string[] {
  const asks = (view.approval?.reasons ?? []).map(({ rule, message }) => `A person is asked (${rule}): ${message}.`);
  return [...prose(pen, asks, 'yellow'), ...prose(pen, [answerLine(view)])];
}

/** The alerts that no row of the decisions stands for. */
function warnings({ alerts, kind, decisions }: RunView): string[] {
  const told = decisions.flatMap(({ reasons }) => reasons.map(({ message }) => message));
  return alerts
    .filter(({ kind, message }) => kind !== 'blocked' || !told.includes(message))
    .filter(({ symbol, exit }) => exit === null || kind === 'order' || !decisions.some((row) => row.symbol === symbol))
    .map((alert) => `${alert.symbol} (${alert.kind}): ${alert.message}`);
}

function stateOf({ kind, outcome, status, orders, pausedBefore, forkOf }: RunView): string {
  if (pausedBefore !== null) return `paused before ${pausedBefore}`;
  if (forkOf !== null && status === 'succeeded') return `a fork of ${forkOf.runId}; nothing was ordered`;
  if (kind === 'reconcile') return 'compared with the broker';
  if (status === 'failed' && orders.some(({ needsPerson }) => needsPerson)) return 'an order needs a person';
  if (outcome === 'rejected' && orders.some((order) => order.status === 'rejected'))
    return 'the broker refused the order';
  if (outcome !== null) return OUTCOMES[outcome];
  if (status === 'running' && orders.length > 0) return 'waiting for its orders';
  return status.replace('awaiting_human', 'waiting for a person');
}

function headline(pen: Pen, view: RunView): string {
  const { runId, status } = view;
  const state = stateOf(view);
  return `${pen(runId, 'bold')}: ${pen(state, status === 'failed' || status === 'cancelled' ? 'red' : undefined)}`;
}

/** What became of the plan. */
const renderResult = (pen: Pen, view: RunView): string =>
  paragraphs(view.orders.length > 0 && ordersTable(pen, view.orders), prose(pen, errorLines(view.errors), 'red'));

/** How a run went on, for someone who has its plan on the screen already. */
export const renderEnding = (pen: Pen, view: RunView): string =>
  paragraphs([headline(pen, view), ...prose(pen, [view.answer && answerLine(view)])], renderResult(pen, view));

/** What was decided and why. With `full`, every analyst's evidence, each role's opinion and every data note too. */
export function renderRun(pen: Pen, view: RunView, full: boolean, opinions: Opinion[] = []): string {
  const byRule = !withModels(view) && view.signals.some(({ agent }) => agent === 'llm_analyst');
  const notes = [
    ...(byRule ? ['No model is set, so the news analyst and the debate are rule-based.'] : []),
    ...(full ? [] : abstentions(view)),
    ...dataNotes(view, full),
  ];
  return paragraphs(
    [headline(pen, view), ...(view.invented ? [pen(INVENTED, 'yellow')] : [])],
    prose(pen, [view.pruned ? prunedNote(view.pruned) : null], 'yellow'),
    ...(full ? opinions.filter(({ role, abstained }) => role === 'judge' && !abstained) : []).map(
      ({ symbol, summary, wouldChange }) =>
        prose(pen, [
          `${symbol}: ${view.advice[symbol] ?? 'no advice'}. ${summary}`,
          wouldChange && `What would change our mind: ${wouldChange}`,
        ]),
    ),
    full && view.signals.length > 0 && signalsTable(pen, view, opinions),
    view.decisions.length > 0 && decisionsTable(pen, full ? { ...view, signals: [] } : view),
    [...prose(pen, notes, 'dim'), ...prose(pen, warnings(view), 'red')],
    approvalLines(pen, view),
    renderResult(pen, view),
    prose(
      pen,
      [
        usageLine(view),
        view.outcome === 'analysed' && view.usage.calls === 0 && `The memo: "bullpen report ${view.runId}".`,
      ],
      'dim',
    ),
  );
}
