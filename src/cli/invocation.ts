import { basename, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';

const PACKAGE = fileURLToPath(new URL('../..', import.meta.url));
const TEXT = { type: 'string' } as const;
const SELECTING_OPTIONS = { config: TEXT, data: TEXT, source: TEXT, market: TEXT };
const READS_SETTINGS = /^(run|analyze|order|orders|portfolio|resume|doctor|up|schedule add)\b(?!.*--help)/;

/** A command as messages from every layer write it. */
const QUOTED_COMMAND = /"bullpen ([^"]+)"/g;

export const shellWord = (word: string): string =>
  /^[\w./:@+-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`;

/** Pasted in another folder without the flag, it would fetch whatever the registry has under that name. */
const NPX = 'npx --no-install bullpen';

function programName(): string {
  const script = process.argv[1] ?? 'bullpen';
  if (basename(script) === 'bullpen') return process.env.npm_command === undefined ? 'bullpen' : NPX;
  return `${process.cwd()}${sep}`.startsWith(PACKAGE) ? NPX : `node ${shellWord(script)}`;
}

function selectingFlags(): string[] {
  const { values, positionals } = parseArgs({ options: SELECTING_OPTIONS, strict: false });
  // `init` has written the others into the file.
  return (positionals[0] === 'init' ? ['config'] : Object.keys(SELECTING_OPTIONS)).flatMap((name) => {
    const value = values[name];
    return typeof value === 'string' ? [`--${name}`, shellWord(value)] : [];
  });
}

/** A command that works when pasted: it calls the program as this one was called, on the same account. */
export const commandLine = (command: string): string =>
  [programName(), command, ...(READS_SETTINGS.test(command) ? selectingFlags() : [])].join(' ');

/** Respells each `"bullpen …"` in a message with `commandLine`. */
export const withPastableCommands = (message: string): string =>
  message.replace(QUOTED_COMMAND, (_match, command: string) => `"${commandLine(command)}"`);
