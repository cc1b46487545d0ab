import type { Command } from 'commander';
import { isInventedRun } from '../../desk/inspect.js';
import { streamRun } from '../../desk/streams/stream.js';
import { parseModes } from '../../domain/run/stream.js';
import { type Call, commaList, withDesk } from '../context.js';
import { INVENTED } from '../render/orders.js';
import { streamWriter } from '../render/stream.js';
import { note, penFor, printJson } from '../terminal.js';
import { exitStatusOf } from '../watching.js';

async function watch({ desk, options: { mode = [], json }, args }: Call<{ mode?: string[] }>): Promise<number> {
  const [runId = ''] = args;
  const modes = parseModes(mode);
  if (await isInventedRun(desk, runId)) note(INVENTED, 'yellow');
  const textOf = streamWriter(penFor(process.stdout), modes);
  const view = await streamRun(desk, runId, modes, (item) =>
    json ? printJson(item, 0) : process.stdout.write(textOf(item)),
  );
  if (!json) process.stdout.write(textOf(null));
  note(`Run ${runId} has ended: ${(view.outcome ?? view.status).replace('_', ' ')}.`);
  return exitStatusOf(view);
}

export function addWatchCommand(program: Command): void {
  program
    .command('watch <id>')
    .description('follow a run from its start to its end')
    .option('--mode <modes>', 'updates (default), values, messages, custom, checkpoints, tasks or debug', commaList)
    .action(withDesk(watch));
}
