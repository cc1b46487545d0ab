import { type ChildProcess, execFile, execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { chownSync, existsSync, mkdtempSync, readdirSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import pg from 'pg';
import { claimPorts } from '../../src/platform/services/ports.js';
import { tied } from './servers.js';

const DEBIAN = '/usr/lib/postgresql';
/** Not in the user's cache: under root the server runs as nobody, who cannot read that. */
const INSTALLED = join(tmpdir(), `bullpen-postgres-${process.getuid?.()}`);
const NOBODY = 65534;

/** The folder of PostgreSQL's programs, installed from conda-forge if need be. */
export function postgresPrograms(): string {
  const debian = existsSync(DEBIAN) ? readdirSync(DEBIAN).map((version) => join(DEBIAN, version, 'bin')) : [];
  const folders = [...debian, ...(process.env.PATH ?? '').split(delimiter), join(INSTALLED, 'bin')];
  const found = folders.find((folder) => ['initdb', 'postgres'].every((name) => existsSync(join(folder, name))));
  if (found !== undefined) return found;
  console.error(`Installing PostgreSQL from conda-forge into ${INSTALLED} (once).`);
  const flags = ['--yes', '--quiet', '--root-prefix', `${INSTALLED}-mamba`, '--override-channels', '-c', 'conda-forge'];
  try {
    execFileSync(process.env.MAMBA_EXE ?? 'micromamba', ['create', ...flags, '-p', INSTALLED, 'postgresql']);
  } catch (cause) {
    throw new Error('The tests need PostgreSQL. Install it, or install micromamba.', { cause });
  }
  return join(INSTALLED, 'bin');
}

/** A server of the caller's own, who must close it. It waits for the disk only if asked to. */
export async function startPostgres({ fsync = false } = {}) {
  const programs = postgresPrograms();
  const data = mkdtempSync(join(tmpdir(), 'bullpen-pg-'));
  const as = { cwd: data, ...(process.getuid?.() === 0 && { uid: NOBODY, gid: NOBODY }) };
  if (as.uid) chownSync(data, NOBODY, NOBODY);
  const flags = ['-D', data, '-U', 'bullpen', '-A', 'trust', '-E', 'UTF8', '--no-locale', '--no-sync'];
  await promisify(execFile)(join(programs, 'initdb'), flags, as);
  const { server: claim, ports } = await claimPorts(undefined);
  claim.unref();
  const urlOf = (name: string) => `postgres://bullpen@127.0.0.1:${ports.server}/${name}`;
  let child: ChildProcess | undefined;
  let made = 0;

  async function query(url: string, text: string) {
    const client = new pg.Client(url);
    await client.connect();
    return client.query(text).finally(() => client.end());
  }
  /** After a crash the next start recovers from the write-ahead log. */
  async function stop(how: 'crash' | 'clean' = 'crash') {
    if (child?.kill(how === 'crash' ? 'SIGQUIT' : 'SIGINT')) await once(child, 'exit');
    child = undefined;
  }
  async function start() {
    const args = ['-D', data, '-h', '127.0.0.1', '-p', String(ports.server), '-k', '', ...(fsync ? [] : ['-F'])];
    child = tied(spawn(join(programs, 'postgres'), args, { ...as, stdio: 'ignore' }));
    while (!(await query(urlOf('postgres'), 'select 1').catch(() => false))) {
      if (child.exitCode !== null) throw new Error(`PostgreSQL ended with status ${child.exitCode}.`);
      await sleep(25);
    }
  }
  await start();
  return {
    start,
    stop,
    query,
    pid: () => child?.pid,
    /** The address of a new, empty database. */
    async database() {
      const name = `store${++made}`;
      await query(urlOf('postgres'), `create database ${name}`);
      return urlOf(name);
    },
    close: () => stop().then(() => rmSync(data, { recursive: true, force: true })),
  };
}

export type Postgres = Awaited<ReturnType<typeof startPostgres>>;
