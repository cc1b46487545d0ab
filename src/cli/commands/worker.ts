import type { Command } from 'commander';
import { InputError } from '../../domain/errors.js';
import { quoted } from '../../domain/text.js';
import type { WorkerSetup } from '../../worker.js';
import { type Call, checkSettings, EXIT, interrupted, wholeNumber, withDesk } from '../context.js';
import { note } from '../terminal.js';

interface WorkerOptions {
  slots: number;
  drain: number;
  deployment?: string;
  buildId?: string;
  pin?: boolean;
}

/** The two variables are those that Temporal's worker controller sets. */
function deploymentOf({ desk, options }: Call<WorkerOptions>): WorkerSetup['deployment'] {
  const name = options.deployment ?? (process.env.TEMPORAL_DEPLOYMENT_NAME || undefined);
  if (name === undefined) {
    if (options.buildId === undefined && !options.pin) return undefined;
    throw new InputError('--build-id and --pin are for a versioned worker. Add --deployment NAME.');
  }
  if (!/^[^.:\s]{1,127}$/.test(name)) {
    throw new InputError(`The deployment is ${quoted(name)}. Use up to 127 characters, with no dot, colon or space.`);
  }
  const buildId = options.buildId || process.env.TEMPORAL_WORKER_BUILD_ID || desk.ports.build;
  return { name, buildId, pinned: options.pin === true };
}

async function checkInput(call: Call<WorkerOptions>): Promise<void> {
  deploymentOf(call);
  await checkSettings(call);
}

async function worker(call: Call<WorkerOptions>): Promise<number> {
  const { desk, options } = call;
  const stop = interrupted().then(() => note('Finishing what has begun. A second Ctrl-C stops it at once.'));
  await checkInput(call);
  const [{ selection }, deployment] = [desk, deploymentOf(call)];
  const lease = await desk.services.acquire({ role: 'worker', workerOptions: selection, onProgress: note });
  const onReady = (): void => {
    note(`The worker is serving Temporal at ${lease.endpoints.temporal}. Ctrl-C stops it.`);
    if (deployment === undefined) return;
    const version = `--deployment-name ${deployment.name} --build-id ${deployment.buildId}`;
    note(`It takes new runs once its build is current: temporal worker deployment set-current-version ${version}`);
  };
  try {
    const { runWorker } = await import('../../worker.js');
    const tuning = { slots: options.slots, drainSeconds: options.drain, deployment };
    const until = Promise.race([stop, lease.lost]);
    await runWorker({ endpoints: lease.endpoints, selection, onReady, until, ...tuning });
  } finally {
    await lease.release();
  }
  return EXIT.done;
}

export function addWorkerCommand(program: Command): void {
  program
    .command('worker')
    .description('serve the task queues in the foreground')
    .option('--slots <number>', 'activities at once, on each task queue', wholeNumber('--slots'), 100)
    .option('--drain <seconds>', "how long a model's call may go on after a stop", wholeNumber('--drain', 0), 25)
    .option('--deployment <name>', 'join this Temporal worker deployment')
    .option('--build-id <id>', "its version there (default: the program's own)")
    .option('--pin', 'keep each run on the build that began it')
    .action(withDesk(worker, { makesHome: checkInput, lasting: true }));
}
