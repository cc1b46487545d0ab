export interface ApprovalSignal {
  decision: 'approve' | 'reject';
  digest: string;
  by: string;
  reason?: string;
  proof: string;
}

/** When a schedule wakes a worker: at these local `HH:MM` times, from Monday to Friday. */
export interface Timetable {
  name: string;
  timeZone: string;
  times: string[];
  paused: boolean;
}

export interface Timetables {
  /** Makes it, or brings it up to date. */
  put(timetable: Timetable): Promise<void>;
  /** Whether Temporal has it just so. */
  has(timetable: Timetable): Promise<boolean>;
  remove(name: string): Promise<void>;
}

/** The durable host of runs. */
export interface Engine {
  /** Starts the run's workflow, or joins it if it is open. */
  start(run: { runId: string; asOf: string }): Promise<void>;
  /** Starts the workflow that sees an order through, unless it is open. */
  startOrder(order: { key: string; runId: string }): Promise<void>;
  /** Starts the account's guard, unless it is open. */
  startGuard(accountId: string): Promise<void>;
  answer(runId: string, answer: ApprovalSignal): Promise<void>;
  /** Asks a waiting run, or an order's workflow by its key, to look at the store. Resolves to false when its workflow is not open. */
  wake(runId: string): Promise<boolean>;
  /** Null while the workflow is open; afterwards, how it closed. */
  closedAs(runId: string): Promise<string | null>;
  /** Whether the workflow is open, and a task of it has waited far too long for a worker, as when a crash lost it. */
  isStalled(id: string): Promise<boolean>;
  terminate(id: string, reason: string): Promise<void>;
  /** Whether any worker has asked for work lately. */
  isPolled(): Promise<boolean>;
  /** Runs the recorded history through today's workflow code. `fault` says where the two part. */
  replay(runId: string): Promise<{ events: number; fault: string | null }>;
  timetables: Timetables;
  close(): Promise<void>;
}
