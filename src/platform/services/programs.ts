import { execFile } from 'node:child_process';
import { accessSync, constants, mkdirSync, mkdtempSync, readdirSync, rmSync, statSync, symlinkSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, delimiter, join, resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { BullpenError, messageOf } from '../../domain/errors.js';
import { lastLine, packageFile } from './layout.js';

type Env = NodeJS.ProcessEnv;
type Name = 'temporal' | 'redis';
type OnProgress = (message: string) => void;

const INSTALL_TIMEOUT_MS = 600_000;

const PROGRAMS = {
  temporal: {
    label: 'Temporal',
    variable: 'TEMPORAL_ADDRESS',
    commands: ['temporal'],
    conda: 'temporalio-cli',
    macos: 'brew install temporal',
    linux: 'curl -sSf https://temporal.download/cli.sh | sh',
  },
  redis: {
    label: 'Redis',
    variable: 'REDIS_URL',
    commands: ['redis-server', 'valkey-server'],
    conda: 'redis-server',
    macos: 'brew install redis',
    linux: 'sudo apt install redis-server',
  },
} as const;

interface Installer {
  source: string;
  /** The command that leaves the program in `folder`/bin. */
  command(folder: string): [string, ...string[]];
}

function cacheFolder(env: Env): string {
  if (env.BULLPEN_CACHE) return resolve(env.BULLPEN_CACHE);
  const usual = join(env.HOME || homedir(), process.platform === 'darwin' ? 'Library/Caches' : '.cache');
  return resolve(env.XDG_CACHE_HOME || usual, 'bullpen');
}

function isExecutable(file: string): boolean {
  try {
    accessSync(file, constants.X_OK);
    return statSync(file).isFile();
  } catch {
    return false;
  }
}

const pathFolders = (env: Env): string[] => (env.PATH ?? '').split(delimiter).filter(Boolean);

const findIn = (folders: string[], commands: readonly string[]): string | undefined =>
  folders.flatMap((folder) => commands.map((command) => resolve(folder, command))).find(isExecutable);

const findProgram = (name: Name, env: Env): string | undefined =>
  findIn([...pathFolders(env), join(cacheFolder(env), name, 'bin')], PROGRAMS[name].commands);

function installersFor(name: Name, env: Env): Installer[] {
  const installers: Installer[] = [];
  const micromamba = findIn(pathFolders(env), ['micromamba']) ?? [env.MAMBA_EXE ?? ''].find(isExecutable);
  if (micromamba) {
    const flags = ['--yes', '--quiet', '--root-prefix', join(cacheFolder(env), 'mamba'), '--override-channels'];
    installers.push({
      source: 'conda-forge',
      command: (folder) => [micromamba, 'create', ...flags, '-c', 'conda-forge', '-p', folder, PROGRAMS[name].conda],
    });
  }
  if (name === 'temporal' && env.BULLPEN_SDK_DOWNLOAD !== 'off') {
    installers.push({
      source: "Temporal's download site",
      command: (folder) => [process.execPath, packageFile('dist/platform/services/download-main.js'), folder],
    });
  }
  return installers;
}

function advice(name: Name): string {
  const { label, variable, macos, linux } = PROGRAMS[name];
  const command = process.platform === 'darwin' ? macos : linux;
  return `${label} is not on PATH. Install it with "${command}", or set ${variable} to a running server.`;
}

function run([program, ...args]: [string, ...string[]], env: Env): Promise<void> {
  return new Promise((done, reject) => {
    execFile(program, args, { env, timeout: INSTALL_TIMEOUT_MS }, (error, _stdout, stderr) => {
      if (error) reject(new Error(lastLine(stderr) ?? `${basename(program)} ended with ${error.signal ?? error.code}`));
      else done();
    });
  });
}

/** Each attempt gets a new folder, and a link to it is the last step, so half an install is never found. */
async function install(name: Name, installer: Installer, env: Env): Promise<void> {
  const attempts = join(cacheFolder(env), `${name}-installs`);
  const link = join(cacheFolder(env), name);
  mkdirSync(attempts, { recursive: true });
  for (const old of readdirSync(attempts)) rmSync(join(attempts, old), { recursive: true, force: true, maxRetries: 3 });
  const folder = join(mkdtempSync(join(attempts, 'at-')), 'prefix');
  await run(installer.command(folder), env);
  if (!findIn([join(folder, 'bin')], PROGRAMS[name].commands)) throw new Error('the program is not in the package');
  rmSync(link, { force: true });
  symlinkSync(folder, link);
}

async function lockCache(env: Env, onProgress?: OnProgress): Promise<() => void> {
  const { tryLock } = await import('./lock.js');
  mkdirSync(cacheFolder(env), { recursive: true });
  // Bounded by the holder's own time limit, and by its life.
  for (let attempt = 0; ; attempt++) {
    const unlock = tryLock(join(cacheFolder(env), 'lock'));
    if (unlock) return unlock;
    if (attempt === 1) onProgress?.('Waiting for another command to finish installing.');
    await sleep(200);
  }
}

/** The program's path, or why there is none. */
async function provide(name: Name, env: Env, onProgress?: OnProgress): Promise<{ path?: string; problem: string }> {
  const problems = [advice(name)];
  for (const installer of installersFor(name, env)) {
    if (findProgram(name, env)) break;
    let unlock: (() => void) | undefined;
    try {
      unlock = await lockCache(env, onProgress);
      if (findProgram(name, env)) break;
      onProgress?.(`Installing ${PROGRAMS[name].label} from ${installer.source} into ${cacheFolder(env)} (once).`);
      await install(name, installer, env);
    } catch (error) {
      const problem = `Installing ${PROGRAMS[name].label} from ${installer.source} failed (${messageOf(error)}).`;
      problems.push(problem);
      onProgress?.(problem);
    } finally {
      unlock?.();
    }
  }
  return { path: findProgram(name, env), problem: problems.join(' ') };
}

export async function resolveTemporal(env: Env, onProgress?: OnProgress): Promise<string> {
  const { path, problem } = await provide('temporal', env, onProgress);
  if (!path) throw new BullpenError('program_missing', problem);
  return path;
}

/** Null is not a failure: paper trading works without Redis. */
export async function resolveRedis(env: Env, onProgress?: OnProgress): Promise<string | null> {
  return (await provide('redis', env, onProgress)).path ?? null;
}

export function describeProgram(name: Name, env: Env): { name: Name; ok: boolean; detail: string } {
  const { variable } = PROGRAMS[name];
  // The value stays out of the text, as it may hold a password.
  if (env[variable]) return { name, ok: true, detail: `the server at ${variable}` };
  const [installer] = installersFor(name, env);
  const detail = findProgram(name, env) ?? (installer && `to be installed from ${installer.source} on first use`);
  return { name, ok: detail !== undefined, detail: detail ?? advice(name) };
}
