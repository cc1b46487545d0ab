import type { Command } from 'commander';
import { needsSubcommand } from '../subcommands.js';
import { addDataCheck } from './data-check.js';
import { addFetchCommand } from './data-fetch.js';

export function addDataCommands(program: Command): void {
  const data = program.command('data').usage('<command>').description('check price files, or download some');
  addDataCheck(data);
  addFetchCommand(data);
  needsSubcommand(data, 'check or fetch');
}
