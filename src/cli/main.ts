import { type Command, CommanderError } from 'commander';
import { BullpenError, InputError, messageOf } from '../domain/errors.js';
import { shorten } from '../domain/text.js';
import { EXIT } from './context.js';
import { createProgram } from './program.js';
import { note } from './terminal.js';

const program = createProgram();

/** The names of the command and subcommand that were typed, as far as they exist. */
function typedUnder({ commands, args }: Command): string[] {
  const chosen = commands.find((command) => command.name() === args[0]);
  return chosen === undefined ? [] : [chosen.name(), ...typedUnder(chosen)];
}

function report(error: unknown): number {
  if (error instanceof CommanderError) {
    if (error.exitCode === 0) return EXIT.done;
    const cause = shorten(error.message.replace(/^error: /, '').replace(/\.$/, ''), 300);
    const help = ['bullpen', ...typedUnder(program), '--help'].join(' ');
    const cure = cause.endsWith("argument 'id'") ? '"bullpen runs" lists the run ids' : `See "${help}"`;
    if (error.code !== 'commander.help') note(`bullpen: ${cause}. ${cure}.`, 'red');
    return EXIT.badInput;
  }
  const cure = error instanceof BullpenError ? '' : ' (set BULLPEN_DEBUG=1 for details)';
  note(`bullpen: ${messageOf(error)}${cure}`, 'red');
  if (process.env.BULLPEN_DEBUG) console.error(error);
  return error instanceof InputError ? EXIT.badInput : EXIT.failed;
}

// A reader that has gone, as `head` does, is no failure of the command.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => undefined);

try {
  await program.parseAsync();
} catch (error) {
  process.exitCode = report(error);
}

// An interrupted command may still have timers and sockets open. What it printed goes out first.
await Promise.all(
  [process.stdout, process.stderr].map((stream) => new Promise((flushed) => stream.write('', flushed))),
);
process.exit();
