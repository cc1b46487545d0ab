import type { Command } from 'commander';
import { testAlerts } from '../../desk/alerts/alerts.js';
import { openNotifier } from '../../wiring/notifier.js';
import { printChecks } from '../checks.js';
import { type Call, withDesk } from '../context.js';
import { needsSubcommand } from '../subcommands.js';

async function test({ desk, options }: Call): Promise<number> {
  return printChecks(options.json, await testAlerts(desk, openNotifier()));
}

export function addAlertCommands(program: Command): void {
  const alerts = program.command('alerts').usage('test').description('send a test message to each alert channel');
  alerts.command('test').description('send one message to each channel, and ping the heartbeat').action(withDesk(test));
  needsSubcommand(alerts, 'test');
}
