import { parseArgs } from 'node:util';
import { wholeNumber } from '../../src/cli/context.js';
import { messageOf } from '../../src/domain/errors.js';
import setup from '../support/global-setup.js';

/** Reads a script's flags, all whole numbers, and readies this process to start servers. */
export async function beginScript<Flag extends string>(name: string, defaults: Record<Flag, number>) {
  const flags = Object.keys(defaults) as Flag[];
  const given = { ...defaults };
  try {
    const { values } = parseArgs({ options: Object.fromEntries(flags.map((flag) => [flag, { type: 'string' }])) });
    for (const flag of flags) {
      given[flag] = wholeNumber(`--${flag}`, flag === 'seed' ? 0 : 1)(String(values[flag] ?? defaults[flag]));
    }
  } catch (error) {
    console.error(`${messageOf(error)}\nUsage: npm run ${name} -- ${flags.map((flag) => `[--${flag} N]`).join(' ')}`);
    process.exit(2);
  }
  // On exit the rig kills what it started and removes its folder.
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(130));
  await setup();
  return given;
}

export function endScript(faults: string[]): never {
  console.log(faults.length === 0 ? 'No fault.' : faults.map((fault) => `FAULT ${fault}`).join('\n'));
  return process.exit(faults.length === 0 ? 0 : 1);
}

export const elapsed = () => `${Math.round(process.uptime())} s`;

export function tally(names: string[]) {
  const counts: Record<string, number> = {};
  for (const name of names.toSorted()) counts[name] = (counts[name] ?? 0) + 1;
  return counts;
}

export function listed(counts: Record<string, number>) {
  const parts = Object.entries(counts).map(([name, count]) => `${count} ${name}`);
  return parts.length === 0
    ? '0'
    : `${Object.values(counts).reduce((sum, count) => sum + count)} (${parts.join(', ')})`;
}
