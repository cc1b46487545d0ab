import * as z from 'zod';
import { dataCheckSchema } from '../app/data/check.js';
import { portfolioSchema } from '../app/portfolio/view.js';
import { approvalSignalSchema } from '../app/runs/approval.js';
import { workflowInputSchema } from '../app/runs/opening.js';
import { backtestSchema } from '../domain/backtest.js';
import { configSchema } from '../domain/config.js';
import { checkpointSchema } from '../domain/runs/checkpoint.js';
import { eventSchema } from '../domain/runs/event.js';
import { orderViewSchema, runViewSchema } from '../domain/runs/view.js';
import { memorySchema } from '../domain/team/memory.js';
import { delegatedTaskSchema } from '../domain/team/outside-task.js';
import { forkSchema } from '../research/time-travel/fork.js';
import { replaySchema } from '../research/time-travel/replay.js';

const WRITTEN_BY_USERS = { config: configSchema, approval: approvalSignalSchema, input: workflowInputSchema };
const WRITTEN_BY_US = {
  run: runViewSchema,
  fork: forkSchema,
  replay: replaySchema,
  order: orderViewSchema,
  event: eventSchema,
  checkpoint: checkpointSchema,
  memory: memorySchema,
  task: delegatedTaskSchema,
  backtest: backtestSchema,
  portfolio: portfolioSchema,
  'data-check': dataCheckSchema,
};

/** The published JSON Schemas (2020-12) by file name. In a shape that users write, a key with a default is optional. */
export function jsonSchemas(): Record<string, object> {
  const convert = (schemas: Record<string, z.ZodType>, io: 'input' | 'output'): [string, object][] =>
    Object.entries(schemas).map(([name, schema]) => [`${name}.schema.json`, z.toJSONSchema(schema, { io })]);
  return Object.fromEntries([...convert(WRITTEN_BY_USERS, 'input'), ...convert(WRITTEN_BY_US, 'output')]);
}
