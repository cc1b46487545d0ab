import { writeFileSync } from 'node:fs';
import { dirname, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Command } from 'commander';
import { diagnose } from '../../desk/doctor.js';
import { isSetupBroken, lastGoodSettings } from '../../desk/guard.js';
import { signIn } from '../../desk/tokens.js';
import { tryTrading } from '../../desk/trial-trade.js';
import { isInvented } from '../../domain/config.js';
import { InputError, messageOf } from '../../domain/errors.js';
import type { Endpoints } from '../../ports/services.js';
import { printChecks } from '../checks.js';
import { type Call, checkSettings, EXIT, interrupted, loginName, withDesk } from '../context.js';
import { starterConfig } from '../starter-config.js';
import { table } from '../table.js';
import { note, print, prose } from '../terminal.js';
import { addServiceCommands } from './service.js';
import { addTokenCommands } from './token.js';
import { addWorkerCommand } from './worker.js';

/** How long an orderly shutdown gets to end its last process. */
const DOWN_MS = 500;

async function init({ desk, options }: Call): Promise<number> {
  const path = resolve(options.config ?? 'bullpen.yml');
  desk.selection.file = undefined; // It names the file to write, not one to read.
  const { config } = desk.settings();
  await desk.ports.sourceFor(config).catalog();
  try {
    writeFileSync(path, starterConfig(config, dirname(path)), { flag: 'wx' });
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

async function doctor({ desk, options }: Call<{ trade?: boolean }>): Promise<number> {
  return printChecks(options.json, await (options.trade ? tryTrading(desk) : diagnose(desk)));
}

const withoutPassword = ({ redis, ...rest }: Endpoints): Endpoints => ({
  ...rest,
  redis: redis?.replace(/\/\/.*@/, '//') ?? null,
});

async function up(call: Call<{ detach?: boolean; signIn: boolean }>): Promise<number> {
  const { desk, options } = call;
  const stop = interrupted();
  // A worker reads its settings only when a run needs them, which is too late to tell whoever started it.
  const settings = await checkSettings(call).then(
    () => desk.settings().config.server,
    async (error: unknown) => {
      const [account] = (await desk.ports.store.ledger.accounts()).filter(
        ({ positions }) => Object.keys(positions).length > 0,
      );
      if (account === undefined || !(await isSetupBroken(desk))) throw error;
      note(`${messageOf(error)} The services start all the same, so that the holdings are guarded.`, 'yellow');
      return (await lastGoodSettings(desk.ports, account)).config.server;
    },
  );
  const { endpoints, lost } = await desk.session(true, settings);
  const shown = withoutPassword(endpoints);
  const { pids, server } = (await desk.services.status()) ?? {};
  // A browser sends no fragment, so the token reaches no proxy's log.
  const link = `${server}/${options.signIn ? `#token=${await signIn(desk, loginName())}` : ''}`;
  const rows = [
    ['Temporal', shown.temporal],
    ['Temporal UI', shown.temporalUi ?? 'none'],
    ['Redis', shown.redis ?? 'none'],
    ['Home', desk.home],
  ];
  print(
    options.json,
    { ...shown, server, console: link, home: desk.home, pids },
    (pen) =>
      // On a line of its own, since a table would wrap it.
      `${table(pen, ['', ''], rows)}\n\nOpen the console:\n${link}`,
  );
  note(options.detach ? 'Running until "bullpen down".' : 'Running until Ctrl-C.');
  if (options.detach) return EXIT.done;
  const isLost = await Promise.race([stop.then(() => false), lost.then(() => true)]);
  // After "down" nothing is left to end. Otherwise the supervisor has died, and a service manager should start again.
  if (isLost) await sleep(DOWN_MS);
  return (await desk.services.stop()) && isLost ? EXIT.failed : EXIT.done;
}

async function down({ desk, options }: Call): Promise<number> {
  const stopped = await desk.services.stop();
  print(options.json, { stopped }, () => (stopped ? 'Stopped.' : 'Nothing was running.'));
  return EXIT.done;
}

export function addSetupCommands(program: Command): void {
  program
    .command('init')
    .description('write a config file to start from')
    .action(withDesk(init, { anySettings: true }));

  program
    .command('doctor')
    .description('check the config, the data, the store and the services')
    .option('--trade', "instead, try each order operation once on the broker's paper account")
    .action(withDesk(doctor, { makesHome: true, anySettings: true }));

  program
    .command('up')
    .description('start the services, the console and the API, and keep them running')
    .option('--detach', 'return, and leave them running until "down"')
    .option('--no-sign-in', 'make and print no token, as where the output goes to a log')
    .action(withDesk(up, { makesHome: checkSettings, lasting: true, anySettings: true }));

  program
    .command('down')
    .description("stop this home's services; open runs go on when they start again")
    .action(withDesk(down, { anySettings: true, withoutStore: 'always' }));

  addServiceCommands(program);
  addTokenCommands(program);
  addWorkerCommand(program);
}
