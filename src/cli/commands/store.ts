import type { Command } from 'commander';
import { plural } from '../../domain/text.js';
import type { CommonOptions } from '../context.js';
import { needsSubcommand } from '../subcommands.js';
import { print, prose } from '../terminal.js';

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
