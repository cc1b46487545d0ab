import { existsSync, mkdirSync } from 'node:fs';
import { resolve } from 'node:path';
import { InputError } from '../domain/errors.js';
import { loadDotEnv } from '../platform/config/optional-file.js';
import { localServices } from '../platform/services/index.js';
import { backUpStore, restoreStore } from '../platform/store/backup.js';
import { copyStore } from '../platform/store/copy.js';
import { homeFolder, storeFile } from './ports.js';

// These work on the store's file, so they cannot go through an app context, which has a store open.

function homeOf(cwd: string): string {
  loadDotEnv(cwd);
  return homeFolder();
}

async function refuseIfRunning(home: string): Promise<void> {
  if ((await localServices(home).status()) === null) return;
  throw new InputError('The services are running and could write to the store. Run "bullpen down" first.');
}

function existingStore(home: string, verb: string): string {
  if (existsSync(storeFile(home))) return storeFile(home);
  throw new InputError(`${home} has no SQLite store to ${verb}. Check BULLPEN_HOME.`);
}

function refusePostgres(tool: string): void {
  if (process.env.DATABASE_URL)
    throw new InputError(`DATABASE_URL is set, so the store is in PostgreSQL. Use ${tool}.`);
}

/** Moves the home's SQLite store to the database at DATABASE_URL. */
export async function moveHomeStore(cwd: string): ReturnType<typeof copyStore> {
  const home = homeOf(cwd);
  await refuseIfRunning(home);
  const url = process.env.DATABASE_URL;
  if (!url) throw new InputError('DATABASE_URL is not set. Set it to the empty PostgreSQL database to copy to.');
  return copyStore(existingStore(home, 'copy'), url);
}

export async function backUpHomeStore(cwd: string, file: string): ReturnType<typeof backUpStore> {
  const home = homeOf(cwd);
  refusePostgres('pg_dump');
  return backUpStore(existingStore(home, 'back up'), resolve(cwd, file));
}

export async function restoreHomeStore(cwd: string, file: string): ReturnType<typeof restoreStore> {
  const [home, path] = [homeOf(cwd), resolve(cwd, file)];
  refusePostgres('pg_restore');
  if (!existsSync(path)) throw new InputError(`There is no file ${path}. Name one made by "bullpen store backup".`);
  await refuseIfRunning(home);
  mkdirSync(home, { recursive: true, mode: 0o700 });
  return restoreStore(path, storeFile(home));
}
