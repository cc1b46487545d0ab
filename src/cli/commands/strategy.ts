import type { Command } from 'commander';
import { listStrategies, type Strategies } from '../../desk/strategies/list.js';
import { type CanaryRequest, promote, rollback, startCanary, startShadow } from '../../desk/strategies/release.js';
import { diffStrategies } from '../../desk/strategies/versions.js';
import { InputError } from '../../domain/errors.js';
import { quoted } from '../../domain/text.js';
import { type Call, commaList, EXIT, loginName, withDesk } from '../context.js';
import { renderChanges } from '../render/history.js';
import { renderStrategies } from '../render/strategies.js';
import { paragraphs, print } from '../terminal.js';

type Options = Omit<CanaryRequest, 'name' | 'budget'> & { by?: string; reason?: string; capital?: number };

/** Each change shows where it leaves the account. */
const showing = (work: (call: Call<Options>, by: string) => Promise<Strategies>): ReturnType<typeof withDesk> =>
  withDesk<Options>(async (call) => {
    const view = await work(call, call.options.by ?? loginName());
    print(call.options.json, view, (pen) => renderStrategies(pen, view));
    return EXIT.done;
  });

async function showDiff({ desk, args, options }: Call): Promise<number> {
  const result = await diffStrategies(desk, args);
  print(options.json, result, (pen) =>
    paragraphs(`From ${result.from} to ${result.to}`, renderChanges(pen, result.changes)),
  );
  return EXIT.done;
}

function share(text: string): number {
  const [, number, percent] = /^(\d*\.?\d+)(%?)$/.exec(text.trim()) ?? [];
  if (number === undefined) throw new InputError(`--capital is ${quoted(text)}. Write a share such as 3% or 0.03.`);
  return Number(number) / (percent ? 100 : 1);
}

const BY = ['--by <name>', 'who decides (default: your login name)'] as const;

export function addStrategyCommands(program: Command): void {
  const strategy = program.command('strategy').description('try a new version in a shadow or as a canary');
  strategy
    .command('list', { isDefault: true })
    .alias('status')
    .description('the versions, and how those on trial compare with the stable one')
    .action(showing(({ desk }) => listStrategies(desk)));
  strategy
    .command('diff [from] [to]')
    .description('what differs between two versions or config files (default: stable, and the config file)')
    .action(withDesk(showDiff));
  strategy
    .command('shadow [version]')
    .description('trade a version, or a config file, on a simulated account beside the stable one')
    .option(...BY)
    .action(showing(({ desk, args }, by) => startShadow(desk, args[0], by)));
  strategy
    .command('canary [version]')
    .description('give a version a little of the real account (default: the shadow, else the config file)')
    .option('--capital <share>', 'the most that it may hold (default: 5%)', share)
    .option('--symbols <list>', 'the symbols that it trades, as A,B', commaList)
    .option('--sectors <list>', 'the sectors that it trades, as A,B', commaList)
    .option(...BY)
    .action(
      showing(({ desk, args: [name], options: { capital, symbols, sectors } }, by) =>
        startCanary(desk, { name, budget: capital, symbols, sectors: sectors?.map((sector) => sector.trim()) }, by),
      ),
    );
  strategy
    .command('promote [version]')
    .description('make a version the stable one (default: the canary, else the shadow, else the config file)')
    .option(...BY)
    .action(showing(({ desk, args }, by) => promote(desk, args[0], by)));
  strategy
    .command('rollback')
    .description('end the canary, else the shadow, else return to the version before')
    .option(...BY)
    .option('--reason <text>', 'why, for the record')
    .action(showing(({ desk, options }, by) => rollback(desk, by, options.reason)));
}
