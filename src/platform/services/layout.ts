import { closeSync, existsSync, mkdirSync, openSync, readFileSync, renameSync, statfsSync, statSync } from 'node:fs';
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

const LOG_BYTES_MAX = 5_000_000;

/** Lends a descriptor that appends to the log. A large log is first set aside, replacing the one before it. */
export function withLog<T>(file: string, use: (descriptor: number) => T): T {
  mkdirSync(dirname(file), { recursive: true });
  if ((statSync(file, { throwIfNoEntry: false })?.size ?? 0) > LOG_BYTES_MAX) renameSync(file, `${file}.old`);
  const descriptor = openSync(file, 'a', 0o600);
  try {
    return use(descriptor);
  } finally {
    closeSync(descriptor);
  }
}

/** Passes over the stack and the version banner that Node prints after the line that matters. */
export const lastLine = (text: string): string | undefined =>
  text
    .split(/[\r\n]+/)
    .findLast((line) => /^[^\s}]/.test(line) && !line.startsWith('Node.js v'))
    ?.slice(0, 300);

/** The end of an error message. */
export function pointToLog(file: string): string {
  // A full disk is the likely cause, and has kept it out of the log.
  if (existsSync(file) && statfsSync(file).bavail === 0) return `The disk of ${file} is full. Free some space.`;
  const line = statSync(file, { throwIfNoEntry: false }) && lastLine(readFileSync(file, 'utf8'));
  return line ? `See ${file}, which ends: ${line}` : `Its log, ${file}, is empty.`;
}

const packageJson = <T>(name: string): T | undefined =>
  existsSync(packageFile(name)) ? (JSON.parse(readFileSync(packageFile(name), 'utf8')) as T) : undefined;

/** The package's version, and the hash of the source that the build script left. */
export function buildName(): string {
  const sources = packageJson<{ sources: string | null }>('dist/.build.json')?.sources;
  return `${packageJson<{ version: string }>('package.json')?.version}+${sources?.slice(0, 8) ?? 'unbuilt'}`;
}
