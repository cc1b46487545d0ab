import type { AppContext } from '../../app/context.js';
import { randomId } from '../../app/random-id.js';
import { ConflictError, InputError, messageOf } from '../../domain/errors.js';
import { usesModels } from '../../domain/team/config.js';
import { gridOf } from '../sweep/grid.js';
import { backtestTerms } from './backtest.js';
import { refuseUnsafe } from './editable.js';
import {
  type BacktestOrder,
  type Job,
  jobNamed,
  keepJob,
  keepResult,
  type Result,
  resultOf,
  savedJobs,
} from './saved.js';

/** Runs a backtest or a sweep away from this process. */
export type Launch = (
  request: BacktestOrder,
  hooks: { onProgress(done: number, total: number): void; signal: AbortSignal },
) => Promise<Result>;

/** The home's stored backtests, and the one that is running. */
export class BacktestJobs {
  private current: { job: Job; stop: AbortController; ended?: Promise<void> } | null = null;

  constructor(
    private readonly app: AppContext,
    private readonly launch: Launch,
  ) {}

  async start(request: BacktestOrder, by: string): Promise<Job> {
    this.refuseIfBusy();
    const trials = (request.vary ? gridOf(request.vary) : [{ set: [] }]).map(({ set }) => [
      ...(request.set ?? []),
      ...set,
    ]);
    refuseUnsafe(trials.flat());
    const { settings } = await backtestTerms(this.app, { ...request, set: trials[0] });
    if (usesModels(settings.config) && !request.callModels) {
      throw new InputError(
        'This backtest would call models for every day. To go on, change callModels to true. "bullpen backtest --estimate" gives the cost.',
      );
    }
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
    const stored = await savedJobs(this.app.ports);
    return running ? [running, ...stored.filter(({ id }) => id !== running.id)] : stored;
  }

  async find(id: string): Promise<Job> {
    return jobNamed(await this.list(), id);
  }

  async result(id: string): Promise<Result> {
    return resultOf(this.app.ports, await this.find(id));
  }

  private refuseIfBusy(): void {
    if (this.current === null) return;
    throw new ConflictError(`Backtest ${this.current.job.id} is running, and only one may. Wait, or cancel it.`);
  }

  private async see(job: Job, signal: AbortSignal): Promise<void> {
    const { ports } = this.app;
    const failed = (error: string): Job => ({ ...job, status: 'failed', progress: null, error });
    // What stays on record if this process dies.
    await keepJob(ports, failed('The server stopped before it ended. Start it again.'));
    const onProgress = (done: number, total: number): void => {
      job.progress = { done, total };
    };
    try {
      await keepResult(ports, job, { ...(await this.launch(job.request, { onProgress, signal })), id: job.id });
    } catch (error) {
      await keepJob(ports, failed(messageOf(signal.reason ?? error)));
    }
  }
}
