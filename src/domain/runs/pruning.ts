import { DAY_MS } from '../dates.js';
import { ConflictError } from '../errors.js';
import type { Order } from '../orders/order.js';
import { isEnded } from '../orders/states.js';
import { PARTS, type Part, type Retention } from '../retention.js';
import { isFinal } from './checkpoint.js';
import type { RunRecord } from './record.js';
import { checkpointOf, type Step } from './steps.js';

interface Member {
  run: RunRecord;
  steps: Step[];
  orders: Order[];
}

/** What may go of a thread. A fork reads the runs that it comes from, so they all stay as long as any one must. */
export function partsDue(thread: Member[], policy: Retention, nowMs: number): Part[] {
  const orders = thread.flatMap((member) => member.orders);
  const ended = thread.every(({ steps }) => steps.some(({ head }) => isFinal(head.status)));
  if (!ended || orders.some(({ status, needsPerson }) => !isEnded(status) || needsPerson)) return [];
  const age = (nowMs - Math.max(...thread.map(({ run }) => run.createdAtMs))) / DAY_MS;
  if (age < policy.tradedDays && orders.some(({ claimedAtMs }) => claimedAtMs !== null)) return [];
  const { checkpointDays: checkpoints, snapshotDays: snapshots, transcriptDays: transcripts } = policy;
  // The other two are evidence for the checkpoints, and do not outlive them.
  return PARTS.filter((part) => age >= Math.min({ checkpoints, snapshots, transcripts }[part], checkpoints));
}

/**
 * One step in place of all between the first and the last, or null if there is nothing to gain. It keeps the verdicts,
 * the book for the equity curve, and the hashes, by which a later prune finds content that this one had to leave.
 */
export function foldSteps(steps: Step[]): Step | null {
  const [last, state] = [steps.at(-2), checkpointOf(steps.slice(0, -1))?.working];
  if (steps.length <= 3 || last === undefined || state === undefined) return null;
  const { book, exits, decision, approval, answer, errors, snapshot, minutes } = state;
  const update = { book, exits, decision, approval, answer, errors, snapshot, minutes };
  return { key: 'pruned', head: { ...last.head, node: 'pruned' }, update, ms: 0 };
}

export const isPruned = (run: RunRecord, part: Part): boolean => run.pruned?.includes(part) ?? false;

/** Stands before whatever cannot do without these parts of a run. */
export function refusePruned(run: RunRecord, needed: readonly Part[] = PARTS): void {
  const lost = needed.filter((part) => isPruned(run, part));
  if (lost.length === 0) return;
  throw new ConflictError(
    `The ${new Intl.ListFormat('en-GB').format(lost)} of run ${run.runId} were pruned. For what is kept, see "bullpen show ${run.runId}" and "bullpen events ${run.runId}".`,
  );
}
