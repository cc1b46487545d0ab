import type { Command } from 'commander';
import { InputError } from '../../domain/errors.js';
import { installService, onlyInShell, uninstallService } from '../../wiring/boot.js';
import { type Call, checkSettings, EXIT, withDesk } from '../context.js';
import { needsSubcommand } from '../subcommands.js';
import { paragraphs, print, prose } from '../terminal.js';

function termsOf({ desk, options }: Call): Parameters<typeof installService>[0] {
  const { config, data, source, market, model } = options;
  const flags = Object.entries({ config, data, source, market, model }).flatMap(([name, value]) =>
    value === undefined ? [] : [`--${name}`, value],
  );
  return { home: desk.home, cwd: desk.selection.cwd, flags };
}

async function install(call: Call): Promise<number> {
  const { desk, options } = call;
  await checkSettings(call);
  const missing = onlyInShell(desk.settings().config, desk.selection.cwd);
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

export function addServiceCommands(program: Command): void {
  const service = program.command('service').description('start "up" at boot, through systemd or launchd');
  service.command('install').description('write the service, and start it').action(withDesk(install));
  service
    .command('uninstall')
    .description('stop the service, and remove it')
    .action(withDesk(uninstall, { anySettings: true, withoutStore: 'always' }));
  needsSubcommand(service, 'install or uninstall');
}
