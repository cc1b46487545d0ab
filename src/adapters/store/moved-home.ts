import { existsSync } from 'node:fs';
import { basename, dirname } from 'node:path';
import { sql } from 'kysely';
import { type Database, readMeta, writeMeta } from './database.js';

/** Runs and schedules name their config and their data by path. When the folder has moved, those paths move with it. */
export async function followMove(db: Database, home: string): Promise<void> {
  const before = await readMeta(db.sql, 'home');
  if (before === home) return;
  await db.write(async (tx) => {
    await writeMeta(tx, 'home', home);
    if (before === null || existsSync(before)) return;
    let [from, to] = [before, home];
    // The home lies in the folder that was renamed, unless it has a place of its own.
    if (basename(from) === basename(to) && !existsSync(dirname(from))) [from, to] = [dirname(from), dirname(to)];
    for (const ending of ['/', '"']) {
      const spelt = (path: string): string => JSON.stringify(path).slice(0, -1) + ending;
      for (const table of ['runs', 'documents']) {
        const [old, now] = [spelt(from), spelt(to)];
        await sql`update ${sql.table(table)} set doc = replace(doc, ${old}, ${now}) where instr(doc, ${old}) > 0`.execute(
          tx,
        );
      }
    }
  });
}
