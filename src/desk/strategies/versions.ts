import { keepStrategy, loadStrategy, versionsOf } from '../../activities/release/versions.js';
import { loadRun } from '../../activities/run/journal.js';
import type { Account } from '../../domain/account/account.js';
import { InputError } from '../../domain/errors.js';
import { KEPT_VERSION } from '../../domain/release/release.js';
import type { RunRecord } from '../../domain/run/record.js';
import { quoted } from '../../domain/text.js';
import { chooseAccount } from '../account.js';
import type { Desk } from '../desk.js';
import { type Change, changesBetween } from '../diff.js';

export const lastRunOf = async ({ ports }: Desk, { lastRunId }: Account): Promise<RunRecord> =>
  (await loadRun(ports, lastRunId)).run;

export const stableOf = async (desk: Desk, account: Account): Promise<string> =>
  account.release.stable ?? (await lastRunOf(desk, account)).strategyVersion;

export async function tradedAccount(desk: Desk): Promise<Account> {
  const account = await chooseAccount(desk);
  if (account !== null) return account;
  throw new InputError('The account has not traded, so it has no stable version yet. Start with "bullpen run".');
}

/** A kept version by its first characters, or the one in a config file, by default the chosen one. */
export async function versionNamed(
  desk: Desk,
  { project, market }: Account,
  name: string | undefined,
): Promise<string> {
  if (name === undefined || !KEPT_VERSION.test(name)) {
    const settings = desk.settings(undefined, name);
    await desk.ports.plugins.load(settings.plugins ?? []);
    return keepStrategy(desk.ports, { ...settings, config: { ...settings.config, project, market } });
  }
  const [found, another] = (await versionsOf(desk.ports, { project, market })).filter((version) =>
    version.startsWith(name),
  );
  if (found !== undefined && another === undefined) return found;
  throw new InputError(
    `${quoted(name)} names ${found ? 'several versions' : 'no version'}. "bullpen strategy list" shows them.`,
  );
}

/** With one name, from the stable version to that; with none, to the config file's. */
export async function diffStrategies(
  desk: Desk,
  names: string[],
): Promise<{ from: string; to: string; changes: Change[] }> {
  const account = await tradedAccount(desk);
  const from = names.length > 1 ? await versionNamed(desk, account, names[0]) : await stableOf(desk, account);
  const to = await versionNamed(desk, account, names.at(-1));
  const [before = {}, after = {}] = await Promise.all(
    [from, to].map(async (version) => {
      const { config, prompts, plugins = [] } = await loadStrategy(desk.ports, account, version);
      return { ...config, prompts, plugins };
    }),
  );
  return { from, to, changes: changesBetween(before, after) };
}
