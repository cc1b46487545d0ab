import { createRequire } from 'node:module';
import { Command } from 'commander';
import { addAccountCommands, addPruneCommand, addStoreCommand } from './commands/account.js';
import { addAdviceCommands } from './commands/advice.js';
import { addBacktestCommands } from './commands/backtest.js';
import { addBooksCommands } from './commands/books.js';
import { addBrokerCommands } from './commands/broker.js';
import { addDataCommands } from './commands/data.js';
import { addMcpCommand } from './commands/mcp.js';
import { addMemoryCommands } from './commands/memory.js';
import { addRunCommands } from './commands/runs.js';
import { addSafetyCommands } from './commands/safety.js';
import { addAlertCommands, addScheduleCommands } from './commands/schedule.js';
import { addSetupCommands } from './commands/setup.js';
import { addStrategyCommands } from './commands/strategy.js';
import { addTradeCommands } from './commands/trade.js';
import { warnOfWrongFolder } from './wrong-folder.js';

const { version } = createRequire(import.meta.url)('../../package.json') as { version: string };

/** Without the usual "[options]", which would leave the descriptions no room at 80 columns. */
const subcommandTerm = (command: Command): string =>
  `${command.name()} ${command.usage().replace('[options]', '').trim()}`;

export function createProgram(): Command {
  const program = new Command('bullpen')
    .description(
      'A multi-agent trading pipeline that never orders twice, can always be stopped, and explains every trade.',
    )
    .version(version)
    .option('--config <file>', 'the config file (default: bullpen.yml, if present)')
    .option('--data <path>', 'read bars and news from this folder or file')
    .option('--source <name>', 'yahoo, alpaca or kis for live data; sample or files')
    .option('--market <market>', 'us or krx')
    .option('--model <model>', 'the default model, as provider:name')
    .option('--json', 'print only JSON on standard output')
    .configureHelp({ showGlobalOptions: true, subcommandTerm, minWidthToWrap: 30 })
    .configureOutput({ outputError: () => undefined }) // Reported by main, on one line like every other error.
    .hook('preAction', (root, command) => {
      const group = command.parent === root ? '' : `${command.parent?.name()} `;
      warnOfWrongFolder(group + command.name(), root.opts());
    })
    .exitOverride();

  addTradeCommands(program.commandsGroup('Trade:'));
  addAdviceCommands(program.commandsGroup('Get advice:'));
  addSafetyCommands(program.commandsGroup('Stop:'));
  addRunCommands(program.commandsGroup('Look at runs:'));
  addAccountCommands(program.commandsGroup('Look at the account:'));
  addBooksCommands(program.commandsGroup('Keep the books:'));
  addBrokerCommands(program.commandsGroup('Square the account with the broker:'));
  addScheduleCommands(program.commandsGroup('Run every day:'));
  addAlertCommands(program);
  addBacktestCommands(program.commandsGroup('Test on history:'));
  addStrategyCommands(program.commandsGroup('Change the strategy:'));
  addMemoryCommands(program.commandsGroup('Remember:'));
  addDataCommands(program.commandsGroup('Market data:'));
  addSetupCommands(program.commandsGroup('Set up:'));
  addStoreCommand(program);
  addPruneCommand(program);
  addMcpCommand(program);
  return program.helpCommand('help [command]', "show a command's options");
}
