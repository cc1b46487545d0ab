import { fork } from 'node:child_process';
import { availableParallelism } from 'node:os';
import { fileURLToPath } from 'node:url';
import type { AppContext } from '../app/context.js';
import { InputError } from '../domain/errors.js';
import type { TrialRunner } from '../research/sweep/sweep.js';
import type { TrialResult } from '../research/sweep/trial.js';

export type HelperReply = { result: TrialResult } | { error: string; isInput: boolean };

/** This module is as deep under src as under dist, so the path holds for both. */
const ENTRY = fileURLToPath(new URL('../../dist/program/sweep-helper.js', import.meta.url));

/** Runs `work` with a process for each further core. They start at once, and read the data while this one does. */
export async function withSweepHelpers<T>(
  { home, selection }: AppContext,
  { trials, jobs = availableParallelism(), first }: { trials: number; jobs?: number; first: object },
  work: (helpers: TrialRunner[]) => Promise<T>,
): Promise<T> {
  const children = Array.from({ length: Math.min(jobs, trials) - 1 }, () =>
    fork(ENTRY, [JSON.stringify({ selection, first })], {
      env: { ...process.env, BULLPEN_HOME: home },
      stdio: ['ignore', 'ignore', 2, 'ipc'],
      // Every core is busy with a trial, so none is free for a collector's own threads.
      execArgv: ['--single-threaded-gc', '--min-semi-space-size=32'],
    }),
  );
  const helpers = children.map((child): TrialRunner => {
    const ended = new Promise<never>((_resolve, reject) => {
      const fail = (cause: unknown): void =>
        reject(new Error(`A process of the sweep ended (${cause}). Run it again.`));
      child.on('error', fail).on('exit', (code, signal) => fail(signal ?? code));
    });
    ended.catch(() => undefined);
    return async (request) => {
      const answered = new Promise<HelperReply>((resolve) => child.once('message', resolve).send(request));
      const reply = await Promise.race([answered, ended]);
      if ('result' in reply) return reply.result;
      throw reply.isInput ? new InputError(reply.error) : new Error(reply.error);
    };
  });
  try {
    return await work(helpers);
  } finally {
    for (const child of children) child.kill('SIGKILL');
  }
}
