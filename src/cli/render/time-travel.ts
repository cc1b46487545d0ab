import type { Decision } from '../../domain/risk/plan.js';
import { signed } from '../../domain/strategies/analysis/signal.js';
import type { Proposal, Signal } from '../../domain/strategies/analysis/types.js';
import { plural, shorten } from '../../domain/text.js';
import { errorLines } from '../../report/failures.js';
import type { Fork, Pair } from '../../research/time-travel/fork.js';
import type { Replay } from '../../research/time-travel/replay.js';
import { type Cell, type Pen, paragraphs, prose, table } from '../terminal.js';
import { renderChanges } from './history.js';
import { usageLine } from './models.js';
import { INVENTED } from './orders.js';
import { actionText, agentName } from './run.js';

interface Row {
  symbol: string;
  differs: boolean;
  cells: [what: string, before: string, after: string, why: string];
}

function rowsOf<T extends { symbol: string }>(
  pairs: Pair<T>[],
  name: (entry: T) => string,
  text: (entry: T) => string,
  why: (entry: T) => string = () => '',
): Row[] {
  return pairs.flatMap(({ before, after, differs }): Row[] => {
    const entry = after ?? before;
    if (entry === null) return [];
    const reason = differs && after ? why(after) : '';
    return [
      {
        symbol: entry.symbol,
        differs,
        cells: [name(entry), before ? text(before) : '-', after ? text(after) : '-', reason],
      },
    ];
  });
}

const viewText = ({ abstained, signal, confidence }: Signal): string =>
  abstained ? 'abstained' : `${signed(signal)} (${confidence.toFixed(2)})`;

const voteText = ({ score, action, quantity }: Proposal): string =>
  `${signed(score)} ${action} ${quantity || ''}`.trim();

const decisionText = (decision: Decision): string =>
  decision.action === 'hold' ? 'hold' : `${actionText(decision)} ${decision.verdict}`;

const lastReason = ({ reasons }: Decision): string => reasons.at(-1)?.message ?? '';

function sideBySide(pen: Pen, fork: Fork): string {
  const { signals, votes, exits, decisions } = fork.comparison;
  const rows = [
    ...rowsOf(signals, ({ agent }) => agentName(agent, fork), viewText),
    ...rowsOf(votes, () => 'Vote', voteText),
    ...rowsOf(exits, () => 'Exit', decisionText, lastReason),
    ...rowsOf(decisions, () => 'Decision', decisionText, lastReason),
  ];
  const lines = [...new Set(rows.map(({ symbol }) => symbol))].sort().flatMap((symbol) => {
    const own = rows.filter((row) => row.symbol === symbol);
    const shown = own.some(({ differs }) => differs) ? own : own.slice(-1);
    return shown.map(({ differs, cells }, index): Cell[] => [
      [differs ? '*' : '', 'yellow'],
      [index === 0 ? symbol : '', 'bold'],
      ...cells.map((cell): Cell => [cell, differs ? 'yellow' : 'dim']),
    ]);
  });
  return table(pen, ['', 'Symbol', '', 'Original', 'Fork', 'Why'], lines);
}

export function renderFork(pen: Pen, fork: Fork): string {
  const { runId, forkOf, comparison, reusedReplies } = fork;
  const brief = (value: unknown): string => shorten(JSON.stringify(value), 120);
  const decided = [...comparison.exits, ...comparison.decisions];
  const differing = decided.filter(({ differs }) => differs).length;
  const undecided =
    comparison.decisions.length > 0 && comparison.decisions.every(({ before, differs }) => !before && !differs);
  const tally = undecided
    ? 'The original has no plan to compare with.'
    : `Decisions that differ: ${differing} of ${decided.length}.`;
  return paragraphs(
    [
      ...prose(pen, [`${runId}: a fork of ${forkOf?.runId} from ${forkOf?.from}; nothing was ordered`], 'bold'),
      ...prose(pen, [fork.invented && INVENTED], 'yellow'),
      ...prose(
        pen,
        forkOf?.changes.map(({ key, before, after }) => `${key}: ${brief(before)} → ${brief(after)}`) ?? [],
      ),
    ],
    decided.length > 0 && sideBySide(pen, fork),
    [
      ...prose(pen, [fork.status === 'succeeded' && tally]),
      ...prose(pen, fork.notes, 'yellow'),
      ...prose(pen, errorLines(fork.errors), 'red'),
      ...prose(
        pen,
        [reusedReplies > 0 && `Stored replies that were reused at no cost: ${reusedReplies}.`, usageLine(fork)],
        'dim',
      ),
    ],
  );
}

const MOST_SHOWN = 40;

function historyLine({ history, events, fault }: Replay): string {
  if (history === 'dropped') return 'Temporal no longer has its history, so that was not checked.';
  if (history !== 'checked') return history === 'none' ? 'It has no Temporal history.' : 'Its history was not checked.';
  return fault === null ? `Checked ${plural(events, 'history event')}.` : `Its history does not replay: ${fault}`;
}

export function renderReplay(pen: Pen, replay: Replay): string {
  const { runId, ok, recomputed, unchecked, differences } = replay;
  const shown = differences.slice(0, MOST_SHOWN).map((one) => ({ ...one, path: `${one.node}: ${one.path}` }));
  return paragraphs(
    prose(pen, [
      ok ? `${runId} replays: no difference.` : `${runId} does not replay.`,
      recomputed.length > 0 ? `Recomputed ${recomputed.join(', ')}.` : 'It has no decision to recompute.',
      unchecked.length > 0 &&
        `Not recomputed, since the models' evidence has changed since 0.1.0: ${unchecked.join(', ')}.`,
      historyLine(replay),
    ]),
    shown.length > 0 && [pen('Stored → recomputed:'), renderChanges(pen, shown)],
    differences.length > MOST_SHOWN && pen(`--json has all ${differences.length} differences.`, 'dim'),
  );
}
