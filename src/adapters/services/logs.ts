import { closeSync, existsSync, mkdirSync, openSync, readFileSync, renameSync, statfsSync, statSync } from 'node:fs';
import { dirname } from 'node:path';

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
