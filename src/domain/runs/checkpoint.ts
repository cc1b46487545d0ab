import * as z from 'zod';
import { BullpenError } from '../errors.js';
import { stateSchema } from './state.js';

export const statusSchema = z.enum(['running', 'awaiting_tool', 'awaiting_human', 'succeeded', 'failed', 'cancelled']);
export type RunStatus = z.infer<typeof statusSchema>;

export const checkpointSchema = z.strictObject({
  schemaVersion: z.literal(1),
  runId: z.string().min(1),
  threadId: z.string().min(1),
  goal: z.string(),
  status: statusSchema,
  step: z.int().min(0),
  maxSteps: z.int().min(1),
  /** What wrote it: a node, or a step between nodes such as `start`, `approval` or `end`. */
  node: z.string(),
  /** The nodes that are still to come. */
  plan: z.array(z.string()),
  working: stateSchema,
  pendingTool: z.strictObject({ name: z.string(), callId: z.string() }).nullable(),
  memoryRefs: z.array(z.string()),
  checkpointId: z.string().min(1),
});
export type Checkpoint = z.infer<typeof checkpointSchema>;

export type CheckpointHead = Omit<Checkpoint, 'working'>;

const NEXT: Record<RunStatus, readonly RunStatus[]> = {
  running: statusSchema.options,
  awaiting_tool: ['awaiting_tool', 'running', 'failed', 'cancelled'],
  awaiting_human: ['awaiting_human', 'running', 'failed', 'cancelled'],
  succeeded: [],
  failed: [],
  cancelled: [],
};

export const isFinal = (status: RunStatus): boolean => NEXT[status].length === 0;

function brokenRule(
  next: Checkpoint,
  previous: CheckpointHead | null,
  memories: ReadonlySet<string>,
): string | undefined {
  if (next.step > next.maxSteps) return `step ${next.step} is past maxSteps ${next.maxSteps}`;
  if ((next.status === 'awaiting_tool') !== (next.pendingTool !== null)) return 'pendingTool does not match the status';
  const lost = next.memoryRefs.find((id) => !memories.has(id));
  if (lost !== undefined) return `memory ${lost} does not exist`;
  if (previous === null) return undefined;
  if (next.step <= previous.step) return `step ${next.step} does not follow step ${previous.step}`;
  const moved = (['runId', 'threadId', 'goal'] as const).find((key) => next[key] !== previous[key]);
  if (moved !== undefined) return `${moved} changed`;
  return NEXT[previous.status].includes(next.status) ? undefined : `${previous.status} cannot become ${next.status}`;
}

/** Checks a checkpoint as it will be stored: as JSON, then against the schema, then against the one before it. */
export function validateCheckpoint(
  json: string,
  previous: CheckpointHead | null,
  memories: ReadonlySet<string>,
): Checkpoint {
  const refuse = (fault: string): never => {
    throw new BullpenError('bad_checkpoint', `A checkpoint was refused (${fault}). The last good one is kept.`);
  };
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch {
    return refuse('it is not JSON');
  }
  const { data, error } = checkpointSchema.safeParse(value);
  if (data === undefined) return refuse(error.issues.map((i) => `${i.path.join('.')}: ${i.message}`)[0] ?? 'invalid');
  const fault = brokenRule(data, previous, memories);
  return fault === undefined ? data : refuse(fault);
}
