import type { Command } from 'commander';
import { type PruneRequest, type PruneResult, prune } from '../../desk/prune.js';
import { plural } from '../../domain/text.js';
import { count } from '../../report/figures.js';
import { type Call, EXIT, wholeNumber, withDesk } from '../context.js';
import { table } from '../table.js';
import { type Pen, paragraphs, print, prose } from '../terminal.js';

function render(pen: Pen, { dryRun, policy, runs, removed, bytes, heldBy }: PruneResult): string {
  const rows = Object.entries(removed)
    .filter(([, gone]) => gone.count > 0)
    .map(([part, gone]) => [part, count(gone.count), count(gone.bytes)]);
  const done = `${dryRun ? 'Would prune' : 'Pruned'} ${plural(runs, 'run')} and ${count(bytes)} bytes.`;
  return paragraphs(
    prose(pen, [runs + bytes > 0 ? done : 'There is nothing to prune.']),
    rows.length > 0 && table(pen, ['What', 'Count>', 'Bytes>'], rows),
    prose(pen, [heldBy && `More can go once run ${heldBy} has ended.`], 'yellow'),
    prose(
      pen,
      [
        `Days kept: checkpoints ${policy.checkpointDays}, snapshots ${policy.snapshotDays}, transcripts ${policy.transcriptDays}.`,
        policy.tradedDays > 0 && `A run that sent an order is kept whole for ${plural(policy.tradedDays, 'day')}.`,
      ],
      'dim',
    ),
  );
}

async function action({ desk, options }: Call<PruneRequest>): Promise<number> {
  const result = await prune(desk, options);
  print(options.json, result, (pen) => render(pen, result));
  return EXIT.done;
}

export function addPruneCommand(program: Command): void {
  program
    .command('prune')
    .description("remove old runs' checkpoints, snapshots and transcripts")
    .option('--older-than <days>', "in place of the config's retention", wholeNumber('--older-than', 0))
    .option('--include-traded', 'treat runs that sent an order like the others')
    .option('--caches', "also clear backtests' model answers, and cached bars and reports")
    .option('--compact', 'then shrink the SQLite file; the services must be down')
    .option('--dry-run', 'only say what would go')
    .action(withDesk(action));
}
