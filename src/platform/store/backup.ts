import {
  chmodSync,
  closeSync,
  copyFileSync,
  existsSync,
  fsyncSync,
  mkdtempSync,
  openSync,
  renameSync,
  rmSync,
} from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { sql } from 'kysely';
import { BullpenError, InputError, messageOf } from '../../domain/errors.js';
import type { ChainReport } from '../../ports/store.js';
import { readMeta } from './database.js';
import { walkChain } from './events.js';
import { openStore } from './index.js';
import { killAsRestored } from './restore-watermark.js';
import { openSqlite } from './sqlite.js';

type Chain = Omit<ChainReport, 'fault'>;

/** SQLite would apply a log that was left beside it to whatever file comes to have the name. */
const PARTS = ['', '-wal', '-shm'];

/** Checks every page and the whole chain, migrates nothing, and leaves all in the one file, on the disk. */
async function verify(file: string): Promise<Chain> {
  const db = await openSqlite(file);
  try {
    const { rows } = await sql<{ quick_check: string }>`pragma quick_check(1)`.execute(db.sql);
    if (rows[0]?.quick_check !== 'ok') throw new Error(rows[0]?.quick_check);
    if ((await readMeta(db.sql, 'store_id')) === null) throw new Error('it is not a store');
    const { events, head, fault } = await walkChain(db.sql, () => undefined);
    if (fault !== null) throw new Error(fault);
    await sql`pragma wal_checkpoint(truncate)`.execute(db.sql);
    return { events, head };
  } finally {
    await db.sql.destroy();
  }
}

/** Gives `work` a path beside `target` that only its owner can read, and clears up after it. */
async function drafting<T>(target: string, work: (draft: string) => Promise<T>): Promise<T> {
  const folder = mkdtempSync(join(dirname(target), '.draft-'));
  try {
    return await work(join(folder, basename(target)));
  } finally {
    rmSync(folder, { recursive: true, force: true });
  }
}

function seal(file: string): void {
  chmodSync(file, 0o600);
  const descriptor = openSync(file, 'r+');
  fsyncSync(descriptor);
  closeSync(descriptor);
}

/** The reason alone: the store's own message would name the wrong file, and the wrong cure. */
const causeOf = (error: unknown): string => messageOf((error as Error).cause ?? error).replace(/\.$/, '');

/** A copy of one moment, taken while workers go on. The file appears only once it has been verified. */
export async function backUpStore(store: string, file: string): Promise<Chain> {
  const refuseIfThere = (): void => {
    if (PARTS.some((part) => existsSync(file + part)))
      throw new InputError(`${file} exists, and a backup never overwrites. Name a new file.`);
  };
  refuseIfThere();
  if (!existsSync(dirname(file))) throw new InputError(`There is no folder ${dirname(file)}. Make it first.`);
  const db = await openSqlite(store);
  try {
    return await drafting(file, async (draft) => {
      await sql`vacuum into ${draft}`.execute(db.sql);
      const chain = await verify(draft);
      seal(draft);
      refuseIfThere();
      renameSync(draft, file);
      return chain;
    });
  } catch (error) {
    if (error instanceof InputError) throw error;
    const cure = `Check the space and permissions in ${dirname(file)}, and the store with "bullpen audit".`;
    throw new BullpenError('backup_failed', `No backup was made (${causeOf(error)}). ${cure}`);
  } finally {
    await db.sql.destroy();
  }
}

/** Puts a verified copy of `file` in the store's place, with its kill switch on. `kept` is where the old store went. */
export async function restoreStore(file: string, store: string): Promise<Chain & { kept: string | null }> {
  return drafting(store, async (draft) => {
    let chain: Chain;
    try {
      // A store that an earlier restore kept aside may have its last writes in its log.
      for (const part of ['', '-wal'].filter((one) => existsSync(file + one))) {
        copyFileSync(file + part, draft + part);
        chmodSync(draft + part, 0o600);
      }
      chain = await verify(draft);
      const restored = await openStore(draft);
      await killAsRestored(restored).finally(restored.close);
      await verify(draft);
      seal(draft);
    } catch (error) {
      const cure = 'Name a sound backup, and check the free disk space.';
      throw new InputError(`${file} cannot be restored (${causeOf(error)}), and nothing was changed. ${cure}`);
    }
    const kept = existsSync(store) ? `${store}.replaced-${new Date().toISOString().replace(/[-:.]/g, '')}` : null;
    for (const part of PARTS.filter((one) => existsSync(store + one))) {
      if (kept === null) rmSync(store + part);
      else renameSync(store + part, kept + part);
    }
    renameSync(draft, store);
    return { ...chain, kept };
  });
}
