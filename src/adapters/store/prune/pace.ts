import { setImmediate as breathe, setTimeout as sleep } from 'node:timers/promises';
import type { Database, Sql } from '../database.js';

// A prune works in small pieces, so that it never keeps the store from a worker or a kill for long.

export const PAGE = 200;

export async function* pages<T extends { key: string }>(after: (key: string) => Promise<T[]>): AsyncGenerator<T[]> {
  for (let page = await after(''); page.length > 0; page = await after(page.at(-1)?.key ?? '')) {
    yield page;
    await breathe(); // SQLite does not yield, and Ctrl-C should be heard.
  }
}

/** Rests twice as long as it worked. SQLite keeps no queue of writers, so a kill gets in only while the lock is free. */
export async function politely<T>(db: Database, work: (tx: Sql) => Promise<T>): Promise<T> {
  const started = performance.now();
  const result = await db.write(work);
  await sleep(2 * (performance.now() - started));
  return result;
}
