import * as z from 'zod';
import { InputError } from '../../domain/errors.js';
import { moneySchema } from '../../domain/money.js';
import type { Account } from '../../domain/portfolio/account.js';
import type { RunRecord } from '../../domain/runs/record.js';
import { comparisonSchema, profitBy } from '../../domain/strategies/comparison.js';
import { canaryScopeSchema, KEPT_VERSION, type Release, TRIAL_ROLES } from '../../domain/strategies/release.js';
import { quoted } from '../../domain/text.js';
import type { AppContext } from '../context.js';
import { chooseAccount } from '../portfolio/view.js';
import { type Change, changesBetween } from '../runs/inspect.js';
import { loadRun } from '../runs/journal.js';
import { shadowAccountId, standingOf } from './trials.js';
import { keepStrategy, loadStrategy, strategyVersion, versionsOf } from './versions.js';

export const lastRunOf = async ({ ports }: AppContext, { lastRunId }: Account): Promise<RunRecord> =>
  (await loadRun(ports, lastRunId)).run;

export const stableOf = async (app: AppContext, account: Account): Promise<string> =>
  account.release.stable ?? (await lastRunOf(app, account)).strategyVersion;

export async function tradedAccount(app: AppContext): Promise<Account> {
  const account = await chooseAccount(app);
  if (account !== null) return account;
  throw new InputError('The account has not traded, so it has no stable version yet. Start with "bullpen run".');
}

/** A kept version by its first characters, or the one in a config file, by default the chosen one. */
export async function versionNamed(
  app: AppContext,
  { project, market }: Account,
  name: string | undefined,
): Promise<string> {
  if (name === undefined || !KEPT_VERSION.test(name)) {
    const settings = app.settings(undefined, name);
    await app.ports.plugins.load(settings.plugins ?? []);
    return keepStrategy(app.ports, { ...settings, config: { ...settings.config, project, market } });
  }
  const [found, another] = (await versionsOf(app.ports, { project, market })).filter((version) =>
    version.startsWith(name),
  );
  if (found !== undefined && another === undefined) return found;
  throw new InputError(
    `${quoted(name)} names ${found ? 'several versions' : 'no version'}. "bullpen strategy list" shows them.`,
  );
}

/** With one name, from the stable version to that; with none, to the config file's. */
export async function diffStrategies(
  app: AppContext,
  names: string[],
): Promise<{ from: string; to: string; changes: Change[] }> {
  const account = await tradedAccount(app);
  const from = names.length > 1 ? await versionNamed(app, account, names[0]) : await stableOf(app, account);
  const to = await versionNamed(app, account, names.at(-1));
  const [before = {}, after = {}] = await Promise.all(
    [from, to].map(async (version) => {
      const { config, prompts, plugins = [] } = await loadStrategy(app.ports, account, version);
      return { ...config, prompts, plugins };
    }),
  );
  return { from, to, changes: changesBetween(before, after) };
}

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
      /** The strategy that it uses. */
      strategy: z.string(),
      /** A shadow's are those of its own account. */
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
      /** A canary that passes one of these is rolled back. */
      thresholds: z.record(z.string(), z.number()).nullable(),
      ...comparisonSchema.shape,
    }),
  ),
  /** Newest first. `by` is `threshold` where a canary was rolled back by itself. */
  history: z.array(
    z.strictObject({
      at: z.string(),
      what: z.enum([
        'shadow started',
        'shadow ended',
        'canary started',
        'canary rolled back',
        'promoted',
        'rolled back',
      ]),
      version: z.string(),
      by: z.string(),
      reason: z.string().nullable(),
    }),
  ),
});
export type Strategies = z.infer<typeof strategiesSchema>;

/** The symbols that a version holds, or has bought at an open that the account has not reached yet. */
function symbolsOf({ positions, pending }: Account, version: string): string[] {
  const held = Object.entries(positions).map(([symbol, position]) => ({ symbol, ...position }));
  const opened = [...held, ...pending.filter(({ side }) => side === 'buy')];
  return [
    ...new Set(opened.filter(({ strategyVersion }) => strategyVersion === version).map(({ symbol }) => symbol)),
  ].sort();
}

async function versionLines(app: AppContext, account: Account): Promise<Strategies['versions']> {
  const stable = await stableOf(app, account);
  const { shadow } = account.release;
  const accountId = shadow && (await shadowAccountId(app.ports, account, shadow));
  const simulated = accountId === null ? null : (await app.ports.store.ledger.read({ accountId })).account;
  const lines = (await versionsOf(app.ports, account)).map(async (version) => {
    const books = (version === shadow?.version && simulated) || account;
    const { firstSeenMs, build, config } = await loadStrategy(app.ports, account, version);
    const onTrial = TRIAL_ROLES.find((role) => account.release[role]?.version === version) ?? null;
    return {
      version,
      role: version === stable ? ('stable' as const) : onTrial,
      firstSeenAt: new Date(firstSeenMs).toISOString(),
      build,
      strategy: config.strategy?.use ?? 'team',
      positions: symbolsOf(books, version),
      profit: profitBy(books, version).round(2).toString(),
    };
  });
  return Promise.all(lines);
}

async function trialLines({ ports }: AppContext, account: Account): Promise<Strategies['trials']> {
  const lines: Strategies['trials'] = [];
  for (const role of TRIAL_ROLES) {
    const trial = account.release[role];
    if (trial === null) continue;
    const { version, since } = trial;
    const scope = 'budget' in trial ? { budget: trial.budget, symbols: trial.symbols, sectors: trial.sectors } : null;
    const thresholds = 'thresholds' in trial ? trial.thresholds : null;
    lines.push({ role, version, since, scope, thresholds, ...(await standingOf(ports, account, role, trial)) });
  }
  return lines;
}

type Turn = Strategies['history'][number];

/** By event, what it did and to which version. */
const TURNS: Record<
  string,
  (payload: { before: Release; release: Release; version: string }) => [Turn['what'], string?]
> = {
  SHADOW_STARTED: ({ release }) => ['shadow started', release.shadow?.version],
  CANARY_STARTED: ({ release }) => ['canary started', release.canary?.version],
  CANARY_ROLLED_BACK: ({ version }) => ['canary rolled back', version],
  STRATEGY_PROMOTED: ({ release }) => ['promoted', release.stable ?? ''],
  STRATEGY_ROLLED_BACK: ({ before }) =>
    before.shadow ? ['shadow ended', before.shadow.version] : ['rolled back', before.stable ?? ''],
};

async function historyOf({ ports }: AppContext, account: Account): Promise<Turn[]> {
  const events = await ports.store.events.ofTypes(Object.keys(TURNS));
  return events.toReversed().flatMap(({ ts: at, event_type, payload }) => {
    if (payload.account !== account.id) return [];
    const [what, version = ''] = TURNS[event_type]?.(payload as Parameters<(typeof TURNS)[string]>[0]) ?? [];
    const { by, reason = null } = payload as Pick<Turn, 'by'> & Partial<Turn>;
    return what ? [{ at, what, version, by, reason }] : [];
  });
}

export async function listStrategies(app: AppContext): Promise<Strategies> {
  const configured = strategyVersion(app.settings());
  const account = await chooseAccount(app);
  if (account === null) return { account: null, pinned: false, configured, versions: [], trials: [], history: [] };
  const [versions, trials] = [await versionLines(app, account), await trialLines(app, account)];
  const history = await historyOf(app, account);
  return { account: account.id, pinned: account.release.stable !== null, configured, versions, trials, history };
}
