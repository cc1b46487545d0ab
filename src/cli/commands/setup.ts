import { existsSync, writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { isSetupBroken, lastGoodSettings } from '../../app/guard/before-run.js';
import { diagnose } from '../../app/operations/doctor.js';
import { addToken, checkCaller, listTokens, revokeToken, signIn } from '../../app/operations/tokens.js';
import { tryTrading } from '../../app/operations/trial-trade.js';
import { ROLES } from '../../domain/access.js';
import { isInvented } from '../../domain/config.js';
import { InputError, messageOf } from '../../domain/errors.js';
import { BUILT_IN_PARAMS, isStrategyFile } from '../../domain/strategies/config.js';
import { quoted } from '../../domain/text.js';
import type { Endpoints } from '../../ports/services.js';
import { installService, onlyInShell, uninstallService } from '../../wiring/boot.js';
import type { WorkerSetup } from '../../worker.js';
import {
  type Call,
  checkSettings,
  EXIT,
  interrupted,
  loginName,
  needsSubcommand,
  printChecks,
  wholeNumber,
  withApp,
} from '../context.js';
import { starterConfig } from '../starter-config.js';
import { note, paragraphs, print, prose, table } from '../terminal.js';

function termsOf({ app, options }: Call): Parameters<typeof installService>[0] {
  const { config, data, source, market, model } = options;
  const flags = Object.entries({ config, data, source, market, model }).flatMap(([name, value]) =>
    value === undefined ? [] : [`--${name}`, value],
  );
  return { home: app.home, cwd: app.selection.cwd, flags };
}

async function install(call: Call): Promise<number> {
  const { app, options } = call;
  await checkSettings(call);
  const missing = onlyInShell(app.settings().config, app.selection.cwd);
  if (missing.length > 0)
    throw new InputError(
      `A service does not see your shell, and would lack ${missing.join(', ')}. Put them in .env in this folder first.`,
    );
  const { path, starts } = await installService(termsOf(call));
  print(options.json, { path }, (pen) =>
    paragraphs(prose(pen, [`Wrote ${path}.`, `Bullpen is starting now, and starts again ${starts}.`])),
  );
  return EXIT.done;
}

async function uninstall(call: Call): Promise<number> {
  const removed = await uninstallService(termsOf(call));
  print(call.options.json, { removed }, (pen) =>
    pen(removed === null ? 'This home has no service.' : `Removed ${removed}.`),
  );
  return EXIT.done;
}

function addServiceCommands(program: Command): void {
  const service = program.command('service').description('start "up" at boot, through systemd or launchd');
  service.command('install').description('write the service, and start it').action(withApp(install));
  service
    .command('uninstall')
    .description('stop the service, and remove it')
    .action(withApp(uninstall, { anySettings: true, withoutStore: 'always' }));
  needsSubcommand(service, 'install or uninstall');
}

type AddCall = Call<{ role: string }>;

async function add({ app, args: [name = ''], options }: AddCall): Promise<number> {
  const added = await addToken(app, name, options.role, loginName());
  print(options.json, added, () => added.token);
  note('Keep it now: it is stored only as a hash.');
  return EXIT.done;
}

async function list({ app, options }: Call): Promise<number> {
  const tokens = await listTokens(app);
  const rows = tokens.map(({ name, role, createdAt, signIn }) => [name, role, createdAt, signIn ? 'up' : 'token add']);
  print(options.json, tokens, (pen) =>
    rows.length > 0
      ? table(pen, ['Name', 'Role', 'Made', 'By'], rows)
      : 'No tokens. "bullpen token add NAME" makes one.',
  );
  return EXIT.done;
}

async function revoke({ app, args: [name = ''], options }: Call): Promise<number> {
  await revokeToken(app, name);
  print(options.json, { revoked: name }, () => 'Revoked.');
  return EXIT.done;
}

function addTokenCommands(program: Command): void {
  const token = program
    .command('token')
    .usage('<command>')
    .description('add, list and revoke tokens for the console and the API');
  const makesHome = async ({ args: [name = ''], options }: AddCall): Promise<unknown> =>
    checkCaller(name, options.role);
  token
    .command('add <name>')
    .description('make a token, and show it once')
    .option('--role <role>', ROLES.join(', '), 'viewer')
    .action(withApp(add, { makesHome }));
  token.command('list').description('list names and roles').action(withApp(list));
  token
    .command('revoke <name>')
    .description('end a token at once')
    .action(withApp(revoke, { anySettings: true }));
  needsSubcommand(token, 'add NAME, list or revoke NAME');
}

interface WorkerOptions {
  slots: number;
  drain: number;
  deployment?: string;
  buildId?: string;
  pin?: boolean;
}

/** The two variables are those that Temporal's worker controller sets. */
function deploymentOf({ app, options }: Call<WorkerOptions>): WorkerSetup['deployment'] {
  const name = options.deployment ?? (process.env.TEMPORAL_DEPLOYMENT_NAME || undefined);
  if (name === undefined) {
    if (options.buildId === undefined && !options.pin) return undefined;
    throw new InputError('--build-id and --pin are for a versioned worker. Add --deployment NAME.');
  }
  if (!/^[^.:\s]{1,127}$/.test(name)) {
    throw new InputError(`The deployment is ${quoted(name)}. Use up to 127 characters, with no dot, colon or space.`);
  }
  const buildId = options.buildId || process.env.TEMPORAL_WORKER_BUILD_ID || app.ports.build;
  return { name, buildId, pinned: options.pin === true };
}

async function checkInput(call: Call<WorkerOptions>): Promise<void> {
  deploymentOf(call);
  await checkSettings(call);
}

async function worker(call: Call<WorkerOptions>): Promise<number> {
  const { app, options } = call;
  const stop = interrupted().then(() => note('Finishing what has begun. A second Ctrl-C stops it at once.'));
  await checkInput(call);
  const [{ selection }, deployment] = [app, deploymentOf(call)];
  const lease = await app.services.acquire({ role: 'worker', workerOptions: selection, onProgress: note });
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

function addWorkerCommand(program: Command): void {
  program
    .command('worker')
    .description('serve the task queues in the foreground')
    .option('--slots <number>', 'activities at once, on each task queue', wholeNumber('--slots'), 100)
    .option('--drain <seconds>', "how long a model's call may go on after a stop", wholeNumber('--drain', 0), 25)
    .option('--deployment <name>', 'join this Temporal worker deployment')
    .option('--build-id <id>', "its version there (default: the program's own)")
    .option('--pin', 'keep each run on the build that began it')
    .action(withApp(worker, { makesHome: checkInput, lasting: true }));
}

/** How long an orderly shutdown gets to end its last process. */
const DOWN_MS = 500;

async function init({ app, options }: Call<{ strategy?: string }>): Promise<number> {
  const path = resolve(options.config ?? 'bullpen.yml');
  app.selection.file = undefined; // It names the file to write, not one to read.
  const { config } = app.settings();
  const { strategy = 'team' } = options;
  const names = ['team', ...Object.keys(BUILT_IN_PARAMS)];
  if (!names.includes(strategy) && !(isStrategyFile(strategy) && existsSync(resolve(dirname(path), strategy))))
    throw new InputError(
      `--strategy must be ${names.join(', ')}, or a file such as "bullpen strategy new mine.mjs" writes.`,
    );
  const offered = (await app.ports.sourceFor(config).catalog()).universe.map(({ symbol }) => symbol);
  try {
    writeFileSync(path, starterConfig(config, dirname(path), strategy, offered), { flag: 'wx' });
  } catch (error) {
    const exists = (error as NodeJS.ErrnoException).code === 'EEXIST';
    const cause = exists ? 'exists already and was left as it is' : `cannot be written (${messageOf(error)})`;
    throw new InputError(`${path} ${cause}. Edit it, or name another file with --config.`);
  }
  const daily = isInvented(config)
    ? 'It trades the invented sample market, which has no new days. For real prices and a schedule, uncomment its two "data" lines.'
    : 'To run on every trading day: "bullpen up --detach", then "bullpen schedule add".';
  print(options.json, { path }, (pen) =>
    prose(pen, [`Wrote ${path}.`, 'Check it with "bullpen doctor", then "bullpen run".', daily]),
  );
  return EXIT.done;
}

async function doctor({ app, options }: Call<{ trade?: boolean }>): Promise<number> {
  return printChecks(options.json, await (options.trade ? tryTrading(app) : diagnose(app)));
}

const withoutPassword = ({ redis, ...rest }: Endpoints): Endpoints => ({
  ...rest,
  redis: redis?.replace(/\/\/.*@/, '//') ?? null,
});

async function up(call: Call<{ detach?: boolean; signIn: boolean }>): Promise<number> {
  const { app, options } = call;
  const stop = interrupted();
  // A worker reads its settings only when a run needs them, which is too late to tell whoever started it.
  const settings = await checkSettings(call).then(
    () => app.settings().config.server,
    async (error: unknown) => {
      const [account] = (await app.ports.store.ledger.accounts()).filter(
        ({ positions }) => Object.keys(positions).length > 0,
      );
      if (account === undefined || !(await isSetupBroken(app))) throw error;
      note(`${messageOf(error)} The services start all the same, so that the holdings are guarded.`, 'yellow');
      return (await lastGoodSettings(app.ports, account)).config.server;
    },
  );
  const { endpoints, lost } = await app.session(true, settings);
  const shown = withoutPassword(endpoints);
  const { pids, server } = (await app.services.status()) ?? {};
  // A browser sends no fragment, so the token reaches no proxy's log.
  const link = `${server}/${options.signIn ? `#token=${await signIn(app, loginName())}` : ''}`;
  const rows = [
    ['Temporal', shown.temporal],
    ['Temporal UI', shown.temporalUi ?? 'none'],
    ['Redis', shown.redis ?? 'none'],
    ['Home', app.home],
  ];
  print(
    options.json,
    { ...shown, server, console: link, home: app.home, pids },
    (pen) =>
      // On a line of its own, since a table would wrap it.
      `${table(pen, ['', ''], rows)}\n\nOpen the console:\n${link}`,
  );
  note(options.detach ? 'Running until "bullpen down".' : 'Running until Ctrl-C.');
  if (options.detach) return EXIT.done;
  const isLost = await Promise.race([stop.then(() => false), lost.then(() => true)]);
  // After "down" nothing is left to end. Otherwise the supervisor has died, and a service manager should start again.
  if (isLost) await sleep(DOWN_MS);
  return (await app.services.stop()) && isLost ? EXIT.failed : EXIT.done;
}

async function down({ app, options }: Call): Promise<number> {
  const stopped = await app.services.stop();
  print(options.json, { stopped }, () => (stopped ? 'Stopped.' : 'Nothing was running.'));
  return EXIT.done;
}

export function addSetupCommands(program: Command): void {
  program
    .command('init')
    .description('write a config file to start from')
    .option('--strategy <name>', 'team, allocation, momentum, trend, or a file of your own')
    .action(withApp(init, { anySettings: true }));

  program
    .command('doctor')
    .description('check the config, the data, the store and the services')
    .option('--trade', "instead, try each order operation once on the broker's paper account")
    .action(withApp(doctor, { makesHome: true, anySettings: true }));

  program
    .command('up')
    .description('start the services, the console and the API, and keep them running')
    .option('--detach', 'return, and leave them running until "down"')
    .option('--no-sign-in', 'make and print no token, as where the output goes to a log')
    .action(withApp(up, { makesHome: checkSettings, lasting: true, anySettings: true }));

  program
    .command('down')
    .description("stop this home's services; open runs go on when they start again")
    .action(withApp(down, { anySettings: true, withoutStore: 'always' }));

  addServiceCommands(program);
  addTokenCommands(program);
  addWorkerCommand(program);
}
