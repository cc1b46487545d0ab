import * as z from 'zod';
import type { AppContext } from '../../app/context.js';
import { randomId } from '../../app/random-id.js';
import { APPROVAL_ANSWERS, type Backtest, backtestSchema, HALT_ANSWERS } from '../../domain/backtest.js';
import { isoDateSchema } from '../../domain/config.js';
import { ConflictError, InputError, messageOf, NotFoundError } from '../../domain/errors.js';
import { usesModels } from '../../domain/team/config.js';
import { quoted } from '../../domain/text.js';
import { backtestTerms } from './backtest.js';

export const backtestOrderSchema = z.strictObject({
  from: isoDateSchema.optional(),
  to: isoDateSchema.optional(),
  symbols: z.array(z.string().max(40)).max(1000).optional(),
  /** Paid in each month. */
  deposit: z.string().max(40).optional(),
  approvals: z.enum(APPROVAL_ANSWERS).optional(),
  halts: z.enum(HALT_ANSWERS).optional(),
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
  /** Days, while it runs. With models it goes over them twice. */
  progress: z.strictObject({ done: z.int(), total: z.int() }).nullable(),
  error: z.string().nullable(),
  summary: z
    .strictObject(backtestSchema.pick({ from: true, to: true, invented: true, strategy: true, benchmark: true }).shape)
    .nullable(),
});
export type Job = z.infer<typeof jobSchema>;

/** Runs a backtest away from this process. */
export type Launch = (
  request: BacktestOrder,
  hooks: { onDay(done: number, total: number): void; signal: AbortSignal },
) => Promise<Backtest>;

const INDEX = 'backtests';
const resultKey = (id: string): string => `${INDEX}:${id}`;

/** The home's stored backtests, and the one that is running. */
export class BacktestJobs {
  private current: { job: Job; stop: AbortController; ended?: Promise<void> } | null = null;

  constructor(
    private readonly app: AppContext,
    private readonly launch: Launch,
  ) {}

  async start(request: BacktestOrder, by: string): Promise<Job> {
    if (usesModels(this.app.settings({ symbols: request.symbols ?? [] }).config) && !request.callModels) {
      throw new InputError(
        'This backtest would call models for every day. See "bullpen backtest --estimate", then send callModels: true.',
      );
    }
    this.refuseIfBusy();
    await backtestTerms(this.app, request);
    this.refuseIfBusy();
    const [id, startedAt] = [randomId(6), new Date(this.app.ports.nowMs()).toISOString()];
    const job: Job = { id, by, startedAt, request, status: 'running', progress: null, error: null, summary: null };
    const stop = new AbortController();
    this.current = { job, stop };
    this.current.ended = this.see(job, stop.signal)
      .catch((error: unknown) => this.app.ports.log.warn({ backtest: id }, messageOf(error)))
      .finally(() => {
        this.current = null;
      });
    return job;
  }

  async cancel(id: string, by: string): Promise<Job> {
    const { current } = this;
    if (current?.job.id === id) {
      current.stop.abort(`It was cancelled by ${by}.`);
      await current.ended;
    }
    return this.find(id);
  }

  /** Newest first. */
  async list(): Promise<Job[]> {
    const running = this.current?.job;
    const stored = (await this.app.ports.store.documents.get<Job[]>(INDEX)) ?? [];
    return running ? [running, ...stored.filter(({ id }) => id !== running.id)] : stored;
  }

  async find(id: string): Promise<Job> {
    const job = (await this.list()).find((one) => one.id === id);
    if (job !== undefined) return job;
    throw new NotFoundError(`There is no backtest ${quoted(id)}. Use an id from the list.`);
  }

  async result(id: string): Promise<Backtest> {
    const { error } = await this.find(id);
    const result = await this.app.ports.store.documents.get<Backtest>(resultKey(id));
    // A result from an earlier version lacks these, and had no income, deposits or target weights.
    if (result !== null)
      return Object.assign(
        { income: '0', deposits: '0', moneyWeightedReturn: null, rebalances: [], limits: [] },
        result,
      );
    throw new ConflictError(`Backtest ${id} has no result. ${error ?? 'It is running; ask again when it has ended.'}`);
  }

  private refuseIfBusy(): void {
    if (this.current === null) return;
    throw new ConflictError(`Backtest ${this.current.job.id} is running, and only one may. Wait, or cancel it.`);
  }

  private async see(job: Job, signal: AbortSignal): Promise<void> {
    const failed = (error: string): Job => ({ ...job, status: 'failed', progress: null, error });
    // What stays on record if this process dies.
    await this.keep(failed('The server stopped before it ended. Start it again.'));
    const onDay = (done: number, total: number): void => {
      job.progress = { done, total };
    };
    try {
      const result = await this.launch(job.request, { onDay, signal });
      const { from, to, invented, strategy, benchmark } = result;
      const summary = { from, to, invented, strategy, benchmark };
      await this.keep({ ...job, status: 'completed', progress: null, summary }, result);
    } catch (error) {
      await this.keep(failed(messageOf(signal.reason ?? error)));
    }
  }

  private keep(job: Job, result?: Backtest): Promise<void> {
    return this.app.ports.store.documents.transact(async ({ get, set }) => {
      const others = ((await get<Job[]>(INDEX)) ?? []).filter(({ id }) => id !== job.id);
      await set(INDEX, [job, ...others]);
      if (result !== undefined) await set(resultKey(job.id), result);
    });
  }
}
