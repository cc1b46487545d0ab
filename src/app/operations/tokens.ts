import { randomBytes } from 'node:crypto';
import { type Caller, ROLES } from '../../domain/access.js';
import { sha256 } from '../../domain/digest.js';
import { InputError } from '../../domain/errors.js';
import { plainLine, quoted } from '../../domain/text.js';
import type { AppContext } from '../context.js';

export interface TokenLine extends Caller {
  createdAt: string;
  /** Made by `up`, and replaced by the next. */
  signIn: boolean;
}

/** A token is 256 random bits, so a plain hash is as good as a slow one. */
type Kept = TokenLine & { hash: string };

const KEY = 'access:tokens';

const keptIn = async ({ ports }: AppContext): Promise<Kept[]> => (await ports.store.documents.get<Kept[]>(KEY)) ?? [];

const change = ({ ports }: AppContext, next: (kept: Kept[]) => Kept[]): Promise<void> =>
  ports.store.documents.transact(async ({ get, set }) => set(KEY, next((await get<Kept[]>(KEY)) ?? [])));

function mint({ ports }: AppContext, caller: Caller, signIn: boolean): { token: string; kept: Kept } {
  const token = `bp_${randomBytes(32).toString('base64url')}`;
  return { token, kept: { ...caller, signIn, createdAt: new Date(ports.nowMs()).toISOString(), hash: sha256(token) } };
}

export function checkCaller(name: string, roleName: string): Caller {
  const role = ROLES.find((each) => each === roleName);
  if (role === undefined) throw new InputError(`--role is ${quoted(roleName)}. Write one of ${ROLES.join(', ')}.`);
  if (name !== '' && name.length <= 100 && name === plainLine(name)) return { name, role };
  throw new InputError(`${quoted(name)} cannot name a token. Use 1 to 100 printable characters.`);
}

/** The only time that the token itself is seen. The log must tell its holder from the `owner`, who signs in by `up`. */
export async function addToken(
  app: AppContext,
  name: string,
  role: string,
  owner?: string,
): Promise<Caller & { token: string }> {
  const caller = checkCaller(name, role);
  const { token, kept } = mint(app, caller, false);
  await change(app, (all) => {
    const owners = [owner, ...all.flatMap((one) => (one.signIn ? [one.name] : []))];
    if (owners.some((one) => one?.toLowerCase() === name.toLowerCase()))
      throw new InputError(`${quoted(name)} is the name that the owner signs in under. Choose another.`);
    if (!all.some((one) => one.name === name)) return [...all, kept];
    throw new InputError(`A token is named ${quoted(name)} already. Revoke it first, or choose another name.`);
  });
  return { ...caller, token };
}

/** Whoever can run `up` can approve at the command line too, so this token may. */
export async function signIn(app: AppContext, name: string): Promise<string> {
  const { token, kept } = mint(app, checkCaller(name, 'approver'), true);
  await change(app, (all) => [...all.filter((one) => !(one.signIn && one.name === name)), kept]);
  return token;
}

export const listTokens = async (app: AppContext): Promise<TokenLine[]> =>
  (await keptIn(app)).map(({ hash: _, ...line }) => line);

export const revokeToken = (app: AppContext, name: string): Promise<void> =>
  change(app, (all) => {
    const named = all.filter((one) => one.name === name);
    const revoked = named.find(({ signIn }) => !signIn) ?? named[0];
    if (revoked) return all.filter((one) => one !== revoked);
    throw new InputError(`No token is named ${quoted(name)}. "bullpen token list" shows them.`);
  });

/** Read from the store each time, so that a revocation counts at once. */
export async function callerOf(app: AppContext, token: string): Promise<Caller | null> {
  const hash = sha256(token);
  const found = (await keptIn(app)).find((one) => one.hash === hash);
  return found === undefined ? null : { name: found.name, role: found.role };
}
