import { join } from 'node:path';
import { sql } from 'kysely';
import Libsql from 'libsql';
import { expect, onTestFinished, test } from 'vitest';
import { readMeta, writeMeta } from '../../../src/platform/store/database.js';
import { openDatabase } from '../../../src/platform/store/index.js';
import { scratch } from '../../support/scratch.js';

test('a connection that gave up on the lock sees later writes, and can write again', async () => {
  const file = join(scratch({}), 'bullpen.db');
  const db = await openDatabase(file);
  onTestFinished(() => db.sql.destroy());
  await sql`pragma busy_timeout = 1`.execute(db.sql);
  const other = new Libsql(file);
  other.exec('begin immediate');
  await expect(db.write((tx) => writeMeta(tx, 'ours', 'lost'))).rejects.toThrow('is locked');
  expect(await readMeta(db.sql, 'theirs')).toBeNull();
  other.exec("insert into meta values ('theirs', 'written'); commit");
  other.close();

  expect(await readMeta(db.sql, 'theirs')).toBe('written');
  await db.write((tx) => writeMeta(tx, 'ours', 'written'));
  expect(await readMeta(db.sql, 'ours')).toBe('written');
});
