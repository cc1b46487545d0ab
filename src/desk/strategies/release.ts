import { randomBytes } from 'node:crypto';
import { z } from 'zod';
import { loadRun } from '../../activities/journal.js';
import { rollBack, standingOf } from '../../activities/release/trials.js';
import { keepStrategy, loadStrategy, strategyVersion, versionsOf } from '../../activities/release/versions.js';
import { type Account, equityOf } from '../../domain/account/account.js';
import { InputError } from '../../domain/errors.js';
import { moneySchema } from '../../domain/money.js';
import { handOver, profitBy } from '../../domain/release/attribution.js';
import { comparisonSchema } from '../../domain/release/comparison.js';
import {
  canaryScopeSchema,
  drawSymbols,
  KEPT_VERSION,
  type Release,
  TRIAL_ROLES,
  type Trial,
} from '../../domain/release/release.js';
import { draftEvent, type EventScope } from '../../domain/run/event.js';
import type { RunRecord } from '../../domain/run/record.js';
import { parseSymbol } from '../../domain/symbol.js';
import { quoted } from '../../domain/text.js';
import { chooseAccount } from '../account.js';
import { signed } from '../answer.js';
import type { Desk } from '../desk.js';
import { type Change, changesBetween } from '../inspect.js';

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

const lastRunOf = async ({ ports }: Desk, { lastRunId }: Account): Promise<RunRecord> =>
  (await loadRun(ports, lastRunId)).run;

const stableOf = async (desk: Desk, account: Account): Promise<string> =>
  account.release.stable ?? (await lastRunOf(desk, account)).strategyVersion;

async function tradedAccount(desk: Desk): Promise<Account> {
  const account = await chooseAccount(desk);
  if (account !== null) return account;
  throw new InputError('The account has not traded, so it has no stable version yet. Start with "bullpen run".');
}

/** A kept version by its first characters, or the one in a config file, by default the chosen one. */
async function versionNamed(desk: Desk, { project, market }: Account, name: string | undefined): Promise<string> {
  const kept = name !== undefined && KEPT_VERSION.test(name);
  if (!kept) {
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

export async function listStrategies(desk: Desk): Promise<Strategies> {
  const { ports } = desk;
  const configured = strategyVersion(desk.settings());
  const account = await chooseAccount(desk);
  if (account === null) return { account: null, pinned: false, configured, versions: [], trials: [] };
  const { release, positions, pending } = account;
  const stable = await stableOf(desk, account);
  const versions = await Promise.all(
    (await versionsOf(ports, account)).map(async (version) => {
      const { firstSeenMs, build } = await loadStrategy(ports, account, version);
      const opened = [
        ...Object.entries(positions).map(([symbol, held]) => ({ symbol, ...held })),
        ...pending.filter(({ side }) => side === 'buy'),
      ];
      return {
        version,
        role:
          version === stable
            ? ('stable' as const)
            : (TRIAL_ROLES.find((role) => release[role]?.version === version) ?? null),
        firstSeenAt: new Date(firstSeenMs).toISOString(),
        build,
        positions: [...new Set(opened.filter((one) => one.strategyVersion === version).map(({ symbol }) => symbol))],
        profit: profitBy(account, version).round(2).toString(),
      };
    }),
  );
  const trials: Strategies['trials'] = [];
  for (const role of TRIAL_ROLES) {
    const trial = release[role];
    if (trial === null) continue;
    const scope = 'budget' in trial ? { budget: trial.budget, symbols: trial.symbols, sectors: trial.sectors } : null;
    trials.push({
      role,
      version: trial.version,
      since: trial.since,
      scope,
      ...(await standingOf(ports, account, role, trial)),
    });
  }
  return { account: account.id, pinned: release.stable !== null, configured, versions, trials };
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

const newId = (): string => randomBytes(4).toString('hex');
const scopeOf = ({ project, market }: Account): EventScope => ({
  runId: `strategy-${newId()}`,
  projectId: project,
  market,
});

/** Changes which versions trade the account, in a person's name. From then on the stable one is pinned. */
async function changeRelease(
  desk: Desk,
  chosen: Account,
  event: { type: string; by: string },
  change: (release: Release & { stable: string }, account: Account) => Partial<Release>,
): Promise<Strategies> {
  const { by } = signed(event.by, undefined);
  const unpinned = await stableOf(desk, chosen);
  await desk.ports.store.ledger.transact({ accountId: chosen.id }, (state) => {
    const account = state.account ?? chosen;
    const before = { ...account.release, stable: account.release.stable ?? unpinned };
    const release = { ...before, ...change(before, account) };
    const managed =
      release.stable === before.stable ? account : handOver(account, before.stable, release.stable ?? unpinned);
    const events = [draftEvent(scopeOf(account), 'strategy', event.type, { by, account: account.id, before, release })];
    return { account: { ...managed, release }, events, result: undefined };
  });
  return listStrategies(desk);
}

function trialOf(version: string, { stable }: Release, { asOf }: Account): Trial {
  if (version !== stable) return { id: newId(), version, since: asOf };
  throw new InputError(
    `Version ${version} is the stable one. Change the config first, or name another file or version.`,
  );
}

export async function startShadow(desk: Desk, name: string | undefined, by: string): Promise<Strategies> {
  const chosen = await tradedAccount(desk);
  const version = await versionNamed(desk, chosen, name);
  return changeRelease(desk, chosen, { type: 'SHADOW_STARTED', by }, (release, account) =>
    release.shadow?.version === version
      ? {}
      : { shadow: { ...trialOf(version, release, account), cash: equityOf(account).toFixed(2) } },
  );
}

export interface CanaryRequest {
  name?: string;
  budget?: number;
  symbols?: string[];
  sectors?: string[];
}

const BUDGET = { least: 0.01, most: 0.05, mostWithScope: 0.25 };

export async function startCanary(desk: Desk, request: CanaryRequest, by: string): Promise<Strategies> {
  const { budget = BUDGET.most, sectors = [] } = request;
  const chosen = await tradedAccount(desk);
  const named = (request.symbols ?? []).map((text) => parseSymbol(text, chosen.market));
  const scoped = named.length + sectors.length > 0;
  if (!(budget >= BUDGET.least && budget <= (scoped ? BUDGET.mostWithScope : BUDGET.most))) {
    throw new InputError(
      'A canary trades 1% to 5% of capital, or up to 25% of it in named symbols or sectors. Change --capital.',
    );
  }
  const { universe } = await desk.ports.sourceFor((await lastRunOf(desk, chosen)).config).catalog();
  const unknown =
    named.find((symbol) => !universe.some((stock) => stock.symbol === symbol)) ??
    sectors.find((sector) => !universe.some((stock) => stock.sector === sector));
  if (unknown !== undefined)
    throw new InputError(
      `${quoted(unknown)} is not in the universe, so the canary could never trade it. Check its spelling.`,
    );

  const version =
    request.name === undefined && chosen.release.shadow
      ? chosen.release.shadow.version
      : await versionNamed(desk, chosen, request.name);
  const symbols = scoped ? named : drawSymbols(version, universe);
  const thresholds = desk.settings().config.canary;
  return changeRelease(desk, chosen, { type: 'CANARY_STARTED', by }, (release, account) => {
    if (release.canary !== null)
      throw new InputError(`The canary ${release.canary.version} is running. Promote it or roll it back first.`);
    const shadow = release.shadow?.version === version ? null : release.shadow;
    return { shadow, canary: { ...trialOf(version, release, account), budget, symbols, sectors, thresholds } };
  });
}

/** Makes a version the stable one: the one named, else the canary, else the shadow, else the config file's. */
export async function promote(desk: Desk, name: string | undefined, by: string): Promise<Strategies> {
  const chosen = await tradedAccount(desk);
  const onTrial = name === undefined ? (chosen.release.canary ?? chosen.release.shadow)?.version : undefined;
  const version = onTrial ?? (await versionNamed(desk, chosen, name));
  return changeRelease(desk, chosen, { type: 'STRATEGY_PROMOTED', by }, ({ stable, previous, canary, shadow }) => {
    if (onTrial !== undefined && ![canary?.version, shadow?.version, stable].includes(version)) {
      throw new InputError(`Version ${version} has just been rolled back. Name it to promote it all the same.`);
    }
    const unless = <T extends Trial>(trial: T | null): T | null => (trial?.version === version ? null : trial);
    return {
      stable: version,
      previous: version === stable ? previous : stable,
      canary: unless(canary),
      shadow: unless(shadow),
    };
  });
}

/** Takes one step back: ends the canary, else the shadow, else returns to the version before the stable one. */
export async function rollback(desk: Desk, name: string, why?: string): Promise<Strategies> {
  const chosen = await tradedAccount(desk);
  const { canary } = chosen.release;
  if (canary !== null) {
    await desk.joinRedis();
    await rollBack(desk.ports, scopeOf(chosen), chosen.id, canary.id, signed(name, why));
    return listStrategies(desk);
  }
  return changeRelease(desk, chosen, { type: 'STRATEGY_ROLLED_BACK', by: name }, ({ shadow, previous }) => {
    if (shadow !== null) return { shadow: null };
    if (previous !== null) return { stable: previous, previous: null };
    throw new InputError(
      'There is no canary, shadow or earlier version to go back from. "bullpen strategy promote VERSION" picks any.',
    );
  });
}
