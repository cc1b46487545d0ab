import { spawnSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { readRecord, servicesFolder } from './layout.js';

function commandLine(pid: number): string {
  if (process.platform !== 'linux') {
    return spawnSync('/bin/ps', ['-ww', '-o', 'command=', '-p', String(pid)], { encoding: 'utf8' }).stdout ?? '';
  }
  try {
    return readFileSync(`/proc/${pid}/cmdline`, 'utf8');
  } catch {
    return '';
  }
}

/** A first word for a command line, by which `isRunning` knows the process. Redis keeps it when it sets its title. */
export const titleFor = (home: string, program: string): string => `${program} [${servicesFolder(home)}]`;

/** A recorded pid may since have passed to a stranger, so only a process that names the home counts. */
export const isRunning = (home: string, pid: number | null): pid is number =>
  pid !== null && commandLine(pid).includes(servicesFolder(home));

export async function waitForExit(home: string, pid: number, timeoutMs: number): Promise<void> {
  const deadline = Date.now() + timeoutMs;
  while (isRunning(home, pid) && Date.now() < deadline) await sleep(10);
}

/** False if the process was not running. */
export async function endProcess(home: string, pid: number | null, graceMs: number): Promise<boolean> {
  if (!isRunning(home, pid)) return false;
  if (graceMs > 0) {
    signal(pid, 'SIGTERM');
    await waitForExit(home, pid, graceMs);
  }
  if (isRunning(home, pid)) signal(pid, 'SIGKILL');
  await waitForExit(home, pid, 5000);
  return true;
}

function signal(pid: number, name: NodeJS.Signals): void {
  try {
    process.kill(pid, name);
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ESRCH') throw error;
  }
}

/** Ends what a killed supervisor left running. The caller holds the home's lock. False if there was nothing. */
export async function endLeftovers(home: string): Promise<boolean> {
  const pids = readRecord(home)?.pids;
  if (!pids) return false;
  const children = [pids.server ?? null, pids.worker, pids.temporal, pids.redis];
  const ended = await Promise.all(children.map((pid) => endProcess(home, pid, 0)));
  return ended.includes(true);
}

export function hasLeftovers(home: string): boolean {
  const pids = readRecord(home)?.pids;
  return !!pids && !isRunning(home, pids.supervisor) && Object.values(pids).some((pid) => isRunning(home, pid));
}
