import type { Finding } from '../desk/doctor.js';
import { EXIT } from './context.js';
import { type Cell, table } from './table.js';
import { print } from './terminal.js';

/** Prints a tick or a cross for each, and returns the exit status. */
export function printChecks(json: boolean | undefined, checks: Finding[]): number {
  const ok = checks.every((check) => check.ok);
  const rows = checks.map((check): Cell[] => [check.ok ? ['✓', 'green'] : ['✗', 'red'], check.name, check.detail]);
  print(json, { ok, checks }, (pen) => table(pen, ['', '', ''], rows));
  return ok ? EXIT.done : EXIT.failed;
}
