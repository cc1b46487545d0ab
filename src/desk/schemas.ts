import * as z from 'zod';
import { approvalSignalSchema } from '../activities/run/approval.js';
import { workflowInputSchema } from '../activities/run/opening.js';
import { backtestSchema } from '../domain/backtest.js';
import { configSchema } from '../domain/config.js';
import { memorySchema } from '../domain/memory/memory.js';
import { delegatedTaskSchema } from '../domain/outside/task.js';
import { checkpointSchema } from '../domain/run/checkpoint.js';
import { eventSchema } from '../domain/run/event.js';
import { orderViewSchema, runViewSchema } from '../domain/run/view.js';
import { portfolioSchema } from './account.js';
import { dataCheckSchema } from './data/check.js';
import { forkSchema } from './time-travel/fork.js';
import { replaySchema } from './time-travel/replay.js';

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
