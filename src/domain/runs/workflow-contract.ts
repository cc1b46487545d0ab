import type { NodeName, RunKind, StageName } from './nodes.js';
import type { Outcome, RunError } from './state.js';
import type { Step } from './steps.js';

export const WORKFLOW_TYPE = 'tradingPipeline';
export const ORDER_WORKFLOW_TYPE = 'orderLife';
export const SCHEDULE_WORKFLOW_TYPE = 'scheduledRun';
export const GUARD_WORKFLOW_TYPE = 'accountGuard';
export const TASK_QUEUE = 'bullpen';
/** For nodes that wait on a model, so that they never take the slots that orders need. */
export const MODEL_TASK_QUEUE = 'bullpen-models';
export const APPROVAL_SIGNAL = 'approval';
export const WAKE_SIGNAL = 'wake';
export const STATE_QUERY = 'state';
export const SEARCH_ATTRIBUTES = ['project', 'market', 'status'] as const;

/** The failure type with which an activity says that its run was ended from outside. */
export const RUN_ENDED = 'run_ended';

/** All that history holds of an activity's input. The rest is in the store. */
export interface RunRef {
  runId: string;
  storeId: string;
}

export interface OrderRef extends RunRef {
  key: string;
}

export interface GuardRef {
  accountId: string;
  storeId: string;
}

export const guardId = (storeId: string, accountId: string): string =>
  `guard-${storeId}-${accountId.replaceAll('/', '-')}`;

export interface ScheduleRef {
  name: string;
  storeId: string;
}

export interface Ending {
  /** Null for a run that failed or was cancelled. */
  outcome: Outcome | null;
  errors?: RunError[];
  cancelled?: boolean;
}

export interface Opened {
  ref: RunRef;
  kind: RunKind;
  start: Step;
  /** Whether the server knows our search attributes. Setting an unknown one would hang the run. */
  indexed: boolean;
  /** Its orders go to a real broker, and it ends only when they have. */
  watched?: boolean;
  pauseBefore?: NodeName;
  /** The nodes that go to the models' task queue. */
  slow?: StageName[];
}

export interface Waiting {
  steps: Step[];
  remainingMs: number;
}

/** Each is safe to repeat, and returns what it stored the first time. */
export type Activities = Record<StageName, (ref: RunRef) => Promise<Step>> & {
  open_run(runId: string, input: unknown): Promise<Opened>;
  /** Asks for approval if that has not been done, and weighs the signals that have come since the last call. */
  await_answer(ref: RunRef, signals: unknown[]): Promise<Waiting>;
  /** Records the pause if that has not been done. Its steps include the one that lifts it, once there is one. */
  await_continue(ref: RunRef): Promise<Waiting>;
  /** The run's ending, given the pipeline's outcome, once none of its orders is left to wait for. */
  await_orders(ref: RunRef, outcome: Outcome): Promise<{ steps: Step[]; ending: Ending | null }>;
  /** Takes an order as far as it can go now. Gives the time until the next poll, or null once it has ended. */
  advance_order(ref: OrderRef): Promise<number | null>;
  /** One round of an account's guard. Gives the time until the next, or null when there is nothing to guard. */
  guard_account(ref: GuardRef): Promise<number | null>;
  /** Starts the run that is due now, if one is. Gives the time until another look, or null when none is needed. */
  fire_schedule(ref: ScheduleRef): Promise<number | null>;
  end_run(ref: RunRef, ending: Ending): Promise<Step>;
};
