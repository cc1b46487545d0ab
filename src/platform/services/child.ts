import type { ChildProcess } from 'node:child_process';
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { pointToLog, withLog } from './layout.js';

export interface ChildSpec {
  label: string;
  log: string;
  spawn(log: number): ChildProcess;
  /** Polled until true; a rejection means not yet. Without it, the process sends the IPC message 'ready'. */
  probe?(): Promise<boolean>;
  /** Time between SIGTERM and SIGKILL. */
  graceMs: number;
}

export interface ChildEvents {
  /** The process has become ready, or has ended. */
  changed(): void;
  gaveUp(message: string): void;
}

const FAILED_STARTS_MAX = 3;
const SHORT_LIVES_MAX = 10;
const SHORT_LIFE_MS = 10_000;
const PROBE_INTERVAL_MS = 20;

/** One supervised program: it knows whether it is ready, and when starting it again has become pointless. */
export class Child {
  ready = false;
  private process: ChildProcess | null = null;
  private ended: Promise<void> = Promise.resolve();
  private stopping = false;
  private failedStarts = 0;
  private shortLives = 0;

  constructor(
    readonly spec: ChildSpec,
    private readonly events: ChildEvents,
  ) {}

  get pid(): number | null {
    return this.process?.pid ?? null;
  }

  /** Does nothing while the process lives. */
  start(): void {
    if (this.process) return;
    const startedMs = Date.now();
    const child = withLog(this.spec.log, this.spec.spawn);
    this.process = child;
    this.stopping = false;
    this.ended = new Promise<string>((resolve) => {
      child.once('exit', (code, signal) => resolve(signal ?? `exit status ${code}`));
      child.on('error', (error) => {
        appendFileSync(this.spec.log, `${error.message}\n`);
        if (child.pid === undefined) resolve('not started');
      });
    }).then((cause) => this.onEnd(cause, Date.now() - startedMs));
    child.on('message', (message) => message === 'ready' && this.onReady(child));
    if (this.spec.probe) void this.poll(child, this.spec.probe);
  }

  async stop(): Promise<void> {
    const child = this.process;
    if (!child) return;
    if (!this.stopping) {
      // A process that was never ready has nothing to finish.
      const graceMs = this.ready ? this.spec.graceMs : 0;
      this.stopping = true;
      this.ready = false;
      child.kill(graceMs > 0 ? 'SIGTERM' : 'SIGKILL');
      setTimeout(() => child.kill('SIGKILL'), graceMs).unref();
    }
    await this.ended;
  }

  private async poll(child: ChildProcess, probe: () => Promise<boolean>): Promise<void> {
    while (this.process === child) {
      if (await probe().catch(() => false)) return this.onReady(child);
      await sleep(PROBE_INTERVAL_MS);
    }
  }

  private onReady(child: ChildProcess): void {
    if (this.process !== child || this.stopping) return;
    this.ready = true;
    this.events.changed();
  }

  private onEnd(cause: string, livedMs: number): void {
    const { label, log } = this.spec;
    if (!this.stopping) {
      console.error(`${new Date().toISOString()} ${label} ended (${cause}).`);
      this.failedStarts = this.ready ? 0 : this.failedStarts + 1;
      this.shortLives = livedMs < SHORT_LIFE_MS ? this.shortLives + 1 : 0;
    }
    this.process = null;
    this.ready = false;
    if (this.failedStarts >= FAILED_STARTS_MAX || this.shortLives >= SHORT_LIVES_MAX) {
      [this.failedStarts, this.shortLives] = [0, 0];
      this.events.gaveUp(`${label} keeps stopping (${cause}). ${pointToLog(log)}`);
    }
    this.events.changed();
  }
}
