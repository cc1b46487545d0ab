import { fork, type StdioOptions } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import type { AppContext } from '../app/context.js';
import type { Backtest } from '../domain/backtest.js';
import { BacktestJobs, type Launch } from '../research/backtest/jobs.js';

export type Report = { day: [done: number, total: number] } | { result: Backtest } | { error: string };

/** This module is as deep under src as under dist, so the path holds for both. */
const ENTRY = fileURLToPath(new URL('../../dist/server/backtest-main.js', import.meta.url));

/** In a process of its own, so that it cannot hold up the kill switch. */
const launcher =
  ({ home, selection }: AppContext): Launch =>
  (request, { onDay, signal }) =>
    new Promise((resolve, reject) => {
      const env = { ...process.env, BULLPEN_HOME: home };
      // Under "bullpen mcp", standard input and output are the protocol's.
      const stdio: StdioOptions = ['ignore', 2, 2, 'ipc'];
      fork(ENTRY, [JSON.stringify({ selection, request })], { env, stdio, execArgv: [], signal, killSignal: 'SIGKILL' })
        .on('message', (report: Report) => {
          if ('day' in report) onDay(...report.day);
          else if ('result' in report) resolve(report.result);
          else reject(new Error(report.error));
        })
        .on('error', reject)
        .on('close', (code, cause) => reject(new Error(`Its process ended (${cause ?? code}). See logs/server.log.`)));
    });

const shelves = new WeakMap<AppContext, BacktestJobs>();

/** One for all of a server's routes, so that they run one backtest at a time. */
export function listKeyOf(app: AppContext): BacktestJobs {
  const jobs = shelves.get(app) ?? new BacktestJobs(app, launcher(app));
  shelves.set(app, jobs);
  return jobs;
}
