import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import type { AppContext } from '../app/context.js';
import { note } from './terminal.js';

// Each folder has a home of its own, so a command in the wrong one misses the accounts that were meant.

/** In a folder that has never been used, these would answer as if all were quiet. */
const ABOUT_A_HOME = /^(resume|down|portfolio|orders|runs|audit|prune|schedule (list|pause|resume|remove))$/;

const isHomeNamed = (): boolean => Boolean(process.env.BULLPEN_HOME || process.env.DATABASE_URL);

function homeAbove(folder: string): string | undefined {
  const parent = dirname(folder);
  if (parent === folder) return undefined;
  return existsSync(join(parent, '.bullpen')) ? parent : homeAbove(parent);
}

const cure = (): string =>
  `Go to ${homeAbove(process.cwd()) ?? 'the folder that you trade from'}, or set BULLPEN_HOME.`;

export function warnOfWrongFolder(command: string, { config }: { config?: string }): void {
  if (isHomeNamed() || config !== undefined || ['init', 'kill'].includes(command)) return;
  if (['.bullpen', '.env', 'bullpen.yml'].some((name) => existsSync(name))) return;
  if (homeAbove(process.cwd()) === undefined && !ABOUT_A_HOME.test(command)) return;
  note(`Bullpen has not been used in this folder, so this sees no earlier run. ${cure()}`, 'yellow');
}

/** A kill makes a home, so only the lack of any run shows that it is a second kill in the wrong folder. */
export async function warnOfIdleKill({ ports }: AppContext): Promise<void> {
  const runs = isHomeNamed() ? null : await ports.store.runs.list({ limit: 1 }).catch(() => null);
  if (runs?.length !== 0) return;
  note(`Nothing has ever run in this folder, and this STOPS NOTHING that runs from another. ${cure()}`, 'red');
}
