import * as z from 'zod';
import { standingOf } from '../../activities/release/trials.js';
import { loadStrategy, strategyVersion, versionsOf } from '../../activities/release/versions.js';
import type { Account } from '../../domain/account/account.js';
import { moneySchema } from '../../domain/money.js';
import { profitBy } from '../../domain/release/attribution.js';
import { comparisonSchema } from '../../domain/release/comparison.js';
import { canaryScopeSchema, TRIAL_ROLES } from '../../domain/release/release.js';
import { chooseAccount } from '../account.js';
import type { Desk } from '../desk.js';

import { stableOf } from './versions.js';

export const strategiesSchema = z.strictObject({
  account: z.string().nullable(),
  /** The stable version stays as it is when the config file changes. */
  pinned: z.boolean(),
  /** The version that the config file describes. */
  configured: z.string(),
  versions: z.array(
    z.strictObject({
      version: z.string(),
      role: z.enum(['stable', ...TRIAL_ROLES]).nullable(),
      firstSeenAt: z.string(),
      build: z.string(),
      positions: z.array(z.string()),
      profit: moneySchema,
    }),
  ),
  trials: z.array(
    z.strictObject({
      role: z.enum(TRIAL_ROLES),
      version: z.string(),
      since: z.string(),
      scope: canaryScopeSchema.omit({ version: true }).nullable(),
      ...comparisonSchema.shape,
    }),
  ),
});
export type Strategies = z.infer<typeof strategiesSchema>;

/** The symbols that a version holds, or has bought at an open that the account has not reached yet. */
function symbolsOf({ positions, pending }: Account, version: string): string[] {
  const held = Object.entries(positions).map(([symbol, position]) => ({ symbol, ...position }));
  const opened = [...held, ...pending.filter(({ side }) => side === 'buy')];
  return [...new Set(opened.filter(({ strategyVersion }) => strategyVersion === version).map(({ symbol }) => symbol))];
}

async function versionLines(desk: Desk, account: Account): Promise<Strategies['versions']> {
  const stable = await stableOf(desk, account);
  const lines = (await versionsOf(desk.ports, account)).map(async (version) => {
    const { firstSeenMs, build } = await loadStrategy(desk.ports, account, version);
    const onTrial = TRIAL_ROLES.find((role) => account.release[role]?.version === version) ?? null;
    return {
      version,
      role: version === stable ? ('stable' as const) : onTrial,
      firstSeenAt: new Date(firstSeenMs).toISOString(),
      build,
      positions: symbolsOf(account, version),
      profit: profitBy(account, version).round(2).toString(),
    };
  });
  return Promise.all(lines);
}

async function trialLines({ ports }: Desk, account: Account): Promise<Strategies['trials']> {
  const lines: Strategies['trials'] = [];
  for (const role of TRIAL_ROLES) {
    const trial = account.release[role];
    if (trial === null) continue;
    const { version, since } = trial;
    const scope = 'budget' in trial ? { budget: trial.budget, symbols: trial.symbols, sectors: trial.sectors } : null;
    lines.push({ role, version, since, scope, ...(await standingOf(ports, account, role, trial)) });
  }
  return lines;
}

export async function listStrategies(desk: Desk): Promise<Strategies> {
  const configured = strategyVersion(desk.settings());
  const account = await chooseAccount(desk);
  if (account === null) return { account: null, pinned: false, configured, versions: [], trials: [] };
  const [versions, trials] = [await versionLines(desk, account), await trialLines(desk, account)];
  return { account: account.id, pinned: account.release.stable !== null, configured, versions, trials };
}
