import type { Command } from 'commander';
import { type ForkRequest, forkRun } from '../../desk/time-travel/fork.js';
import { replayRun } from '../../desk/time-travel/replay.js';
import { type Call, EXIT, withDesk } from '../context.js';
import { renderFork, renderReplay } from '../render/time-travel.js';
import { print } from '../terminal.js';
import { exitStatusOf } from '../watching.js';

async function fork({ desk, args: [runId = ''], options }: Call<ForkRequest>): Promise<number> {
  const { from, set = [], model } = options;
  const result = await forkRun(desk, runId, {
    from,
    set: model === undefined ? set : [`models.default=${model}`, ...set],
  });
  print(options.json, result, (pen) => renderFork(pen, result));
  return exitStatusOf(result);
}

async function replay({ desk, args: [runId = ''], options }: Call<{ history: boolean }>): Promise<number> {
  const result = await replayRun(desk, runId, options);
  print(options.json, result, (pen) => renderReplay(pen, result));
  return result.ok ? EXIT.done : EXIT.failed;
}

export function addTimeTravelCommands(program: Command): void {
  program
    .command('fork <id>')
    .description('ask "what if?" of a run; never orders')
    .option('--from <node>', 'the first node to run again (default: the first that reads a change)')
    .option('--set <key=value...>', 'a setting, or a signal such as signals.quant_analyst.AAPL=-0.8')
    .action(withDesk(fork));

  program
    .command('replay <id>')
    .description("recompute a run's decisions and check its history; sends nothing")
    .option('--no-history', "leave out Temporal's history, and so start no server")
    .action(withDesk(replay));
}
