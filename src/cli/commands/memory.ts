import type { Command } from 'commander';
import { addNote, draftNote, forgetMemory, listMemories, type NoteRequest } from '../../agents/memory-commands.js';
import { usesModels } from '../../domain/team/config.js';
import { episodeIn, type Memory, type Realm, realmOf, whatWasDecided } from '../../domain/team/memory.js';
import { type Call, EXIT, loginName, needsSubcommand, withApp } from '../context.js';
import { paragraphs, print, prose, table } from '../terminal.js';

type NoteCall = Call<Omit<NoteRequest, 'text'>>;

const realmInWords = ({ project, market, invented }: Realm): string =>
  `project ${project} on the ${invented ? 'invented sample' : 'real'} ${market} market`;

function rowOf(memory: Memory): string[] {
  const { id, knownAt, scope, text = '' } = memory;
  const episode = episodeIn(memory);
  return [id, knownAt.slice(0, 10), scope.symbol ?? 'all', episode ? `${whatWasDecided(episode)}.` : text];
}

async function list({ app, options }: Call<{ symbol?: string }>): Promise<number> {
  const memories = await listMemories(app, options.symbol);
  const where = realmInWords(realmOf(app.settings().config));
  print(options.json, memories, (pen) =>
    paragraphs(
      prose(pen, [`${memories.length > 0 ? 'Memories' : 'No memories'} for ${where}.`]),
      memories.length > 0 && table(pen, ['Id', 'Known', 'Symbol', 'Memory'], memories.map(rowOf)),
    ),
  );
  return EXIT.done;
}

const requestIn = ({ options, args }: NoteCall): NoteRequest => ({ ...options, text: args[0] ?? '' });

async function add(call: NoteCall): Promise<number> {
  const { app, options } = call;
  const memory = await addNote(app, requestIn(call), loginName());
  const { config } = app.settings();
  const from = `${memory.knownAt.slice(0, 16).replace('T', ' ')} market time`;
  print(options.json, memory, (pen) =>
    prose(pen, [
      `Kept ${memory.id} for ${realmInWords(memory.scope)}.`,
      `It is known from ${from}. Runs for earlier dates, or an earlier close, will not see it.`,
      options.knownAt === undefined && 'To use it in those, add it with --known-at DATE.',
      !usesModels(config) && 'Only a run with a model reads memory.',
      !config.memory.enabled && 'No run reads it while memory.enabled is false.',
    ]),
  );
  return EXIT.done;
}

async function forget({ app, options, args }: Call): Promise<number> {
  const result = await forgetMemory(app, args[0] ?? '', loginName());
  const { id, forgotten } = result;
  print(options.json, result, (pen) =>
    pen(forgotten.length > 0 ? `Forgot ${forgotten.join(' and ')}.` : `${id} was already forgotten.`),
  );
  return EXIT.done;
}

export function addMemoryCommands(program: Command): void {
  const memory = program.command('memory').usage('<command>').description('list, add or forget what runs recall');

  memory
    .command('list')
    .description('list notes, episodes and lessons, the oldest first')
    .option('--symbol <symbol>', 'only those on this symbol')
    .action(withApp(list));

  memory
    .command('add <text>')
    .description('keep a note for the models to read')
    .option('--symbol <symbol>', 'the symbol that it is about (default: all)')
    .option('--kind <kind>', 'episodic, semantic or procedural (default: semantic)')
    .option('--known-at <date>', 'the first date whose runs may see it (default: from now)')
    .action(withApp(add, { makesHome: (call) => draftNote(call.app, requestIn(call)) }));

  memory.command('forget <id>').description('never recall a memory again').action(withApp(forget));
  needsSubcommand(memory, 'list, add TEXT or forget ID');
}
