import Database from 'libsql';

/** A collected connection would drop its lock. */
const held = new Set<unknown>();

/**
 * Returns the function that unlocks, or null if the lock is taken. Node has no file locks, so SQLite lends its own:
 * the system frees it when the holder dies, however it dies.
 */
export function tryLock(file: string): (() => void) | null {
  const database = new Database(file, { timeout: 0 });
  try {
    database.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE');
  } catch (error) {
    database.close();
    if (error instanceof Error && 'code' in error && error.code === 'SQLITE_BUSY') return null;
    throw error;
  }
  held.add(database);
  return () => {
    held.delete(database);
    database.exec('ROLLBACK');
    database.close();
  };
}
