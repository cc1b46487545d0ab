import type { Command } from 'commander';
import { type PruneRequest, type PruneResult, prune } from '../../app/operations/prune.js';
import { type Audit, audit } from '../../app/portfolio/books.js';
import { listOrders, portfolio } from '../../app/portfolio/view.js';
import { plural } from '../../domain/text.js';
import { count } from '../../report/document.js';
import { type Call, type CommonOptions, EXIT, needsSubcommand, wholeNumber, withApp } from '../context.js';
import { INVENTED, ordersTable, renderPortfolio } from '../render/orders.js';
import { note, type Pen, paragraphs, print, prose, table } from '../terminal.js';

async function showPortfolio({ app, options }: Call): Promise<number> {
  const view = await portfolio(app);
  print(options.json, view, (pen) => renderPortfolio(pen, view));
  const real = view.invented && !options.json && (await app.ports.store.ledger.accounts()).find((one) => !one.invented);
  if (real)
    note(
      `This home also has ${real.id}. Choose it with --source or --data, or set data.source in the config.`,
      'yellow',
    );
  return EXIT.done;
}

async function showOrders({ app, options }: Call<{ open?: boolean; limit?: number }>): Promise<number> {
  const { account, orders } = await listOrders(app, options);
  print(options.json, orders, (pen) =>
    paragraphs(
      account?.invented && pen(INVENTED, 'yellow'),
      orders.length > 0 ? ordersTable(pen, orders) : 'No orders.',
    ),
  );
  return EXIT.done;
}

function renderAudit(pen: Pen, { ok, events, accounts, head, faults }: Audit): string {
  const intact = `The chain of ${plural(events, 'event')} is intact, and rebuilds ${plural(accounts, 'account')} exactly.`;
  if (ok) return `${intact}\nHead: ${head}`;
  const found = faults.map((fault) => `Fault: ${fault}.`);
  const cure = 'Stop trading with "bullpen kill", and restore the store from a backup.';
  return paragraphs(prose(pen, found, 'red'), prose(pen, [cure]));
}

async function showAudit({ app, options }: Call): Promise<number> {
  const result = await audit(app);
  print(options.json, result, (pen) => renderAudit(pen, result));
  return result.ok ? EXIT.done : EXIT.failed;
}

export function addAccountCommands(program: Command): void {
  program.command('portfolio').description('show cash, holdings and open orders').action(withApp(showPortfolio));

  program
    .command('orders')
    .description("list the account's orders, the oldest first")
    .option('--open', 'only those that have not ended')
    .option('--limit <n>', 'only the newest this many', wholeNumber('--limit'))
    .action(withApp(showOrders));

  program
    .command('audit')
    .description("check the event log's hash chain, and the accounts against the log")
    .action(withApp(showAudit));
}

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

async function action({ app, options }: Call<PruneRequest>): Promise<number> {
  const result = await prune(app, options);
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
    .action(withApp(action));
}

const storeFile = (): Promise<typeof import('../../wiring/store-file.js')> => import('../../wiring/store-file.js');

async function copy(this: Command): Promise<void> {
  const copied = await (await storeFile()).moveHomeStore(process.cwd());
  const lines = [
    `Copied to PostgreSQL, with the chain of ${plural(copied.events, 'event')} intact.`,
    `Head: ${copied.head}`,
    'From now on this home needs DATABASE_URL. Its SQLite file is kept, and no longer opened.',
  ];
  print(this.optsWithGlobals<CommonOptions>().json, copied, (pen) => prose(pen, lines));
}

async function backup(this: Command, file: string): Promise<void> {
  const saved = await (await storeFile()).backUpHomeStore(process.cwd(), file);
  const lines = [
    `Backed up to ${file}, with the chain of ${plural(saved.events, 'event')} intact.`,
    `Head: ${saved.head}`,
  ];
  print(this.optsWithGlobals<CommonOptions>().json, saved, (pen) => prose(pen, lines));
}

async function restore(this: Command, file: string): Promise<void> {
  const restored = await (await storeFile()).restoreHomeStore(process.cwd(), file);
  const lines = [
    `Restored ${file}, with the chain of ${plural(restored.events, 'event')} intact.`,
    restored.kept !== null && `The store that it replaced is kept as ${restored.kept}.`,
    'The kill switch is on. Run "bullpen reconcile" to find what the backup lacks, and then "bullpen resume".',
  ];
  print(this.optsWithGlobals<CommonOptions>().json, restored, (pen) => prose(pen, lines));
}

export function addStoreCommand(program: Command): void {
  const store = program
    .command('store')
    .usage('backup|restore|copy')
    .description('back the store up, restore it, or move it to PostgreSQL');
  store
    .command('backup <file>')
    .description("write a verified copy of this home's SQLite store to a new file, while it is in use")
    .action(backup);
  store
    .command('restore <file>')
    .description("put a backup in the store's place, with the kill switch on")
    .action(restore);
  store
    .command('copy')
    .description("copy this home's SQLite store into the empty database at DATABASE_URL")
    .action(copy);
  needsSubcommand(store, 'backup FILE, restore FILE or copy');
}
