import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { dirname, join, sep } from 'node:path';
import { writeWhole } from '../write-whole.js';

export type ProcessName = 'supervisor' | 'temporal' | 'redis' | 'worker' | 'server';

/** What a supervisor leaves in the home: how to reach it, and what to end if it is killed. */
export interface SupervisorRecord {
  port: number;
  token: string;
  pids: Record<ProcessName, number | null>;
}

/** The package finds itself by name, which holds under src, under dist and in a bundle. */
const ROOT = dirname(createRequire(import.meta.url).resolve('bullpen/package.json'));

export const packageFile = (path: string): string => join(ROOT, path);

/** With its closing separator, this path is in the command line of every process that the home owns. */
export const servicesFolder = (home: string): string => join(home, 'services') + sep;
export const lockFile = (home: string): string => join(servicesFolder(home), 'lock');
export const logFile = (home: string, name: ProcessName): string => join(home, 'logs', `${name}.log`);
const recordFile = (home: string): string => join(servicesFolder(home), 'supervisor.json');

export function readRecord(home: string): SupervisorRecord | null {
  try {
    const record: SupervisorRecord = JSON.parse(readFileSync(recordFile(home), 'utf8'));
    return typeof record.pids.supervisor === 'number' ? record : null;
  } catch {
    // Absent, or damaged by a power cut, which also ended every process that it named.
    return null;
  }
}

export function writeRecord(home: string, record: SupervisorRecord): void {
  writeWhole(recordFile(home), JSON.stringify(record), 0o600);
}
