import type { Command } from 'commander';
import { addToken, checkCaller, listTokens, revokeToken } from '../../desk/tokens.js';
import { ROLES } from '../../domain/access.js';
import { type Call, EXIT, withDesk } from '../context.js';
import { needsSubcommand } from '../subcommands.js';
import { table } from '../table.js';
import { note, print } from '../terminal.js';

type AddCall = Call<{ role: string }>;

async function add({ desk, args: [name = ''], options }: AddCall): Promise<number> {
  const added = await addToken(desk, name, options.role);
  print(options.json, added, () => added.token);
  note('Keep it now: it is stored only as a hash.');
  return EXIT.done;
}

async function list({ desk, options }: Call): Promise<number> {
  const tokens = await listTokens(desk);
  const rows = tokens.map(({ name, role, createdAt, signIn }) => [name, role, createdAt, signIn ? 'up' : 'token add']);
  print(options.json, tokens, (pen) =>
    rows.length > 0
      ? table(pen, ['Name', 'Role', 'Made', 'By'], rows)
      : 'No tokens. "bullpen token add NAME" makes one.',
  );
  return EXIT.done;
}

async function revoke({ desk, args: [name = ''], options }: Call): Promise<number> {
  await revokeToken(desk, name);
  print(options.json, { revoked: name }, () => 'Revoked.');
  return EXIT.done;
}

export function addTokenCommands(program: Command): void {
  const token = program
    .command('token')
    .usage('<command>')
    .description('add, list and revoke tokens for the console and the API');
  const makesHome = async ({ args: [name = ''], options }: AddCall): Promise<unknown> =>
    checkCaller(name, options.role);
  token
    .command('add <name>')
    .description('make a token, and show it once')
    .option('--role <role>', ROLES.join(', '), 'viewer')
    .action(withDesk(add, { makesHome }));
  token.command('list').description('list names and roles').action(withDesk(list));
  token
    .command('revoke <name>')
    .description('end a token at once')
    .action(withDesk(revoke, { anySettings: true }));
  needsSubcommand(token, 'add NAME, list or revoke NAME');
}
