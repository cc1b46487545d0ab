import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { note } from './terminal.js';

/** In a folder that has never been used, these would answer as if all were quiet. */
const ABOUT_A_HOME = /^(kill|resume|down|portfolio|orders|runs|audit|prune|schedule (list|pause|resume|remove))$/;

function homeAbove(folder: string): string | undefined {
  const parent = dirname(folder);
  if (parent === folder) return undefined;
  return existsSync(join(parent, '.bullpen')) ? parent : homeAbove(parent);
}

/** Each folder has a home of its own, so a command in the wrong one misses the accounts that were meant. */
export function warnOfWrongFolder(command: string, { config }: { config?: string }): void {
  if (process.env.BULLPEN_HOME || process.env.DATABASE_URL || existsSync('.bullpen') || existsSync('.env')) return;
  if (command === 'init' || (command !== 'kill' && (config !== undefined || existsSync('bullpen.yml')))) return;
  const above = homeAbove(process.cwd());
  if (above === undefined && !ABOUT_A_HOME.test(command)) return;
  const effect = command === 'kill' ? 'this STOPS NOTHING that runs from another' : 'this sees no earlier run';
  const cure = `Go to ${above ?? 'the folder that you trade from'}, or set BULLPEN_HOME.`;
  note(`Bullpen has not been used in this folder, so ${effect}. ${cure}`, command === 'kill' ? 'red' : 'yellow');
}
