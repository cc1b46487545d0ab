import { fork, type StdioOptions } from 'node:child_process';
import { fileURLToPath } from 'node:url';
import type { AppContext } from '../app/context.js';
import { BacktestJobs, type Launch } from '../research/backtest/jobs.js';
import type { Result } from '../research/backtest/saved.js';

export type Report = { progress: [done: number, total: number] } | { result: Result } | { error: string };

/** This module is as deep under src as under dist, so the path holds for both. */
const ENTRY = fileURLToPath(new URL('../../dist/server/backtest-main.js', import.meta.url));

/** In a process of its own, so that it cannot hold up the kill switch. */
const launcher =
  ({ home, selection }: AppContext): Launch =>
  (request, { onProgress, signal }) =>
    new Promise((resolve, reject) => {
      const env = { ...process.env, BULLPEN_HOME: home };
      // Under "bullpen mcp", standard input and output are the protocol's.
      const stdio: StdioOptions = ['ignore', 2, 2, 'ipc'];
      fork(ENTRY, [JSON.stringify({ selection, request })], { env, stdio, execArgv: [], signal, killSignal: 'SIGKILL' })
        .on('message', (report: Report) => {
          if ('progress' in report) onProgress(...report.progress);
          else if ('result' in report) resolve(report.result);
          else reject(new Error(report.error));
        })
        .on('error', reject)
        .on('close', (code, cause) => reject(new Error(`Its process ended (${cause ?? code}). See logs/server.log.`)));
    });

const jobsByApp = new WeakMap<AppContext, BacktestJobs>();

/** One for all of a server's routes, so that they run one backtest at a time. */
export function backtestJobs(app: AppContext): BacktestJobs {
  const jobs = jobsByApp.get(app) ?? new BacktestJobs(app, launcher(app));
  jobsByApp.set(app, jobs);
  return jobs;
}
