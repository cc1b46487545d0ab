import type { Checkpoint, CheckpointHead } from './checkpoint.js';
import type { PipelineState, Update } from './state.js';

// Workflow code imports this file, so it imports nothing but types.

/** What one node or one decision added to a run. A checkpoint is the sum of the steps up to its own. */
export interface Step {
  /** Unique within the run. The first write of a key wins, which is what makes a retry or a reset harmless. */
  key: string;
  head: CheckpointHead;
  update: Update;
  ms: number;
  /** The key of the last event written with it, which gives it a place in the log. */
  lastEvent?: string;
}

/** Signals, errors, minutes and claims append; the rest replace. */
export const applyUpdate = (state: PipelineState, update: Update): PipelineState => ({
  ...state,
  ...update,
  signals: [...state.signals, ...(update.signals ?? [])],
  errors: [...state.errors, ...(update.errors ?? [])],
  minutes: [...state.minutes, ...(update.minutes ?? [])],
  claimed: [...state.claimed, ...(update.claimed ?? [])],
});

export const initialState = (config: PipelineState['config'], asOf: string): PipelineState => ({
  projectId: config.project,
  market: config.market,
  asOf,
  config,
  snapshot: null,
  universe: [],
  excluded: [],
  flags: [],
  scan: [],
  news: [],
  book: null,
  alerts: [],
  exits: null,
  regime: null,
  signals: [],
  reports: [],
  debate: [],
  minutes: [],
  recalled: [],
  proposals: [],
  decision: null,
  approval: null,
  answer: null,
  claimed: [],
  outcome: null,
  errors: [],
});

/** The checkpoint after the last of `steps`, which are in order and begin with the one that pinned the config. */
export function checkpointOf(steps: readonly Step[]): Checkpoint | null {
  const [first, last] = [steps[0]?.update, steps.at(-1)];
  if (first?.config === undefined || first.asOf === undefined || last === undefined) return null;
  const start = initialState(first.config, first.asOf);
  return { ...last.head, working: steps.reduce((state, step) => applyUpdate(state, step.update), start) };
}
