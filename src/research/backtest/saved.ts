// The home's saved backtests and sweeps, from the command line and the server alike.
import * as z from 'zod';
import { APPROVAL_ANSWERS, type Backtest, backtestSchema, HALT_ANSWERS } from '../../domain/backtest.js';
import { isoDateSchema } from '../../domain/config.js';
import { ConflictError, InputError, NotFoundError } from '../../domain/errors.js';
import type { Sweep } from '../../domain/sweep.js';
import { quoted } from '../../domain/text.js';
import type { Ports } from '../../ports/index.js';
import { faults, whatWasTested } from '../../report/backtest-blocks.js';

export const backtestOrderSchema = z.strictObject({
  from: isoDateSchema.optional(),
  to: isoDateSchema.optional(),
  symbols: z.array(z.string().max(40)).max(1000).optional(),
  /** Paid in each month. */
  deposit: z.string().max(40).optional(),
  approvals: z.enum(APPROVAL_ANSWERS).optional(),
  halts: z.enum(HALT_ANSWERS).optional(),
  name: z.string().optional(),
  /** Each as `KEY=VALUE`. */
  set: z.array(z.string().max(2000)).max(100).optional(),
  /** Each as `KEY=A,B,C`. With any, it is a sweep. */
  vary: z.array(z.string().max(2000)).min(1).max(10).optional(),
  version: z.string().max(40).optional(),
  mask: z.boolean().optional(),
  checkLookahead: z.boolean().optional(),
  /** Needed where the config names a model, since a backtest calls it for every day. */
  callModels: z.boolean().optional(),
});
export type BacktestOrder = z.infer<typeof backtestOrderSchema>;

export const jobSchema = z.strictObject({
  id: z.string(),
  by: z.string(),
  startedAt: z.string(),
  request: backtestOrderSchema,
  status: z.enum(['running', 'completed', 'failed']),
  /** Days or trials, while it runs. With models a backtest goes over its days twice. */
  progress: z.strictObject({ done: z.int(), total: z.int() }).nullable(),
  error: z.string().nullable(),
  summary: z
    .strictObject({
      ...backtestSchema.pick({ from: true, to: true, invented: true, benchmark: true }).shape,
      /** Of a sweep, its best trial's. */
      strategy: backtestSchema.shape.strategy,
      /** The strategy, its changes and its symbols, in a few words. Absent where an earlier version stored it. */
      tested: z.string().optional(),
      strategyVersion: z.string().optional(),
      /** What makes the figures void. */
      fault: z.string().optional(),
      sweep: z.strictObject({ trials: z.int(), skill: z.boolean() }).optional(),
    })
    .nullable(),
});
export type Job = z.infer<typeof jobSchema>;

export type Result = Backtest | Sweep;

const INDEX = 'backtests';
const resultKey = (id: string): string => `${INDEX}:${id}`;

/** Newest first. */
export const savedJobs = async ({ store }: Ports): Promise<Job[]> => (await store.documents.get<Job[]>(INDEX)) ?? [];

/** By its id, or else the newest of that name. */
export function jobNamed(jobs: Job[], name: string): Job {
  const job = jobs.find(({ id }) => id === name) ?? jobs.find(({ request }) => request.name === name);
  if (job !== undefined) return job;
  throw new NotFoundError(`There is no backtest ${quoted(name)}. "bullpen backtests" lists them.`);
}

function summaryOf(result: Result): Job['summary'] {
  const { from, to, invented, benchmark, strategyVersion } = result;
  const shared = { from, to, invented, benchmark, strategyVersion, tested: whatWasTested(result) };
  if (!('trials' in result)) return { ...shared, strategy: result.strategy, fault: faults(result)[0] };
  return { ...shared, strategy: result.best.strategy, sweep: { trials: result.trials.length, skill: result.skill } };
}

export function keepJob({ store }: Ports, job: Job, result?: Result): Promise<void> {
  return store.documents.transact(async ({ get, set }) => {
    const others = ((await get<Job[]>(INDEX)) ?? []).filter(({ id }) => id !== job.id);
    await set(INDEX, [job, ...others]);
    if (result !== undefined) await set(resultKey(job.id), result);
  });
}

export function keepResult(
  ports: Ports,
  job: Pick<Job, 'by' | 'startedAt' | 'request'>,
  result: Result,
): Promise<void> {
  const ended = { status: 'completed', progress: null, error: null, summary: summaryOf(result) } as const;
  return keepJob(ports, { ...job, id: result.id, ...ended }, result);
}

/** What the results of earlier versions lack. Those had no income, deposits or target weights. */
const UNRECORDED = {
  ...{ name: null, settings: {}, changes: [], strategyVersion: '', dataHash: '', members: null },
  ...{ income: '0', deposits: '0', moneyWeightedReturn: null, rebalances: [], limits: [] },
  ...{ allocation: [], profits: [], roundTrips: null },
};

export async function resultOf({ store }: Ports, { id, error }: Job): Promise<Result> {
  const result = await store.documents.get<Result>(resultKey(id));
  if (result === null)
    throw new ConflictError(`Backtest ${id} has no result. ${error ?? 'It is running; ask again when it has ended.'}`);
  if ('trials' in result) return result;
  const trades = result.trades.map((trade) => Object.assign({ rule: trade.purpose, reason: '' }, trade));
  return Object.assign({ ...UNRECORDED, id, symbols: Object.keys(result.buyAndHold) }, result, { trades });
}

export async function backtestsNamed(ports: Ports, names: string[]): Promise<Backtest[]> {
  const jobs = await savedJobs(ports);
  const results = await Promise.all(names.map((name) => resultOf(ports, jobNamed(jobs, name))));
  return results.map((result) => {
    if (!('trials' in result)) return result;
    throw new InputError(`${result.id} is a sweep. Run its best settings as a backtest, and compare that.`);
  });
}
