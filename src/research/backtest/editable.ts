// The settings that a remote caller may change for a backtest, and the way from a result to a strategy version.
import * as z from 'zod';
import type { AppContext } from '../../app/context.js';
import { tradedAccount } from '../../app/strategies/list.js';
import { loadPrepared } from '../../app/strategies/rebalance.js';
import { keepStrategy, strategyVersion } from '../../app/strategies/versions.js';
import { commissionBps, openingCash } from '../../domain/config.js';
import { ConflictError, InputError } from '../../domain/errors.js';
import { strategySchema } from '../../domain/strategies/config.js';
import { periodOf } from '../../domain/strategies/weights.js';
import { usesModels } from '../../domain/team/config.js';
import { quoted } from '../../domain/text.js';
import { backtestTerms, settingsFor, splitSetting } from './backtest.js';
import type { Job } from './saved.js';

export const BUILT_IN_NAMES = ['team', 'allocation', 'momentum', 'trend'] as const;

/** No key here, or under one of these, holds a path, an address or the name of a variable. */
const SAFE_KEY =
  /^((scanner|news|exits|vote|risk|approval|memory|agents\.debate)\..+|strategy\.(params(\..+)?|rebalance|band|rest|review)|broker\.(cash|commissionBps|slippageBps|volumeShare|interest|fractional)|capital|benchmark|watchlist)$/;

/** A remote caller may not name a file, since its code would be run. */
export function refuseUnsafe(set: string[]): void {
  for (const [key, value] of set.map(splitSetting)) {
    if (key === 'strategy.use' ? BUILT_IN_NAMES.some((name) => name === value) : SAFE_KEY.test(key)) continue;
    throw new InputError(
      `${quoted(key)} cannot be set from here. Files, models and data sources are for the config file, or for "bullpen backtest".`,
    );
  }
}

export const editableSchema = z.strictObject({
  /** What a backtest must set to start from these values. */
  set: z.array(z.string()),
  usesModels: z.boolean(),
  values: z.record(z.string(), z.unknown()),
});
export type Editable = z.infer<typeof editableSchema>;

/** A built-in other than the config's own starts from its defaults. `allocation` has none, so it gets two symbols. */
async function switchingTo(app: AppContext, use: string | undefined): Promise<string[]> {
  const { config } = app.settings();
  if (use === undefined || use === (config.strategy?.use ?? 'team')) return [];
  const some = use === 'allocation' ? (await app.ports.sourceFor(config).catalog()).universe.slice(0, 2) : [];
  const params = some.length > 0 ? { weights: Object.fromEntries(some.map(({ symbol }) => [symbol, 0.5])) } : {};
  return [`strategy.use=${use}`, `strategy.params=${JSON.stringify(params)}`];
}

/** Of a kept version, or else of the config file with the built-in strategy `use`. */
export async function editableSettings(app: AppContext, choice: { version?: string; use?: string }): Promise<Editable> {
  const set = choice.version === undefined ? await switchingTo(app, choice.use) : [];
  const settings = await settingsFor(app, { version: choice.version, set });
  const { config } = settings;
  const prepared = await loadPrepared(app.ports, settings);
  if (typeof prepared === 'string') throw new InputError(prepared);
  const { band, rest } = config.strategy ?? strategySchema.parse({});
  const { scanner, vote, exits, risk, broker } = config;
  const groups = {
    'strategy.params': prepared?.params ?? {},
    strategy: { rebalance: periodOf(config.strategy), ...(prepared && { band }), rest },
    ...(!prepared && { scanner, vote }),
    exits,
    risk,
    broker: { cash: openingCash(config), commissionBps: commissionBps(config), slippageBps: broker.slippageBps },
  };
  const entries = Object.entries(groups).flatMap(([group, values]) =>
    Object.entries(values).map(([key, value]) => [`${group}.${key}`, value]),
  );
  return { set, usesModels: usesModels(config), values: Object.fromEntries(entries) };
}

/** Keeps what a backtest tested as a version of the account's strategy, so that it can be put on trial. */
export async function keepTested(app: AppContext, { id, request, summary }: Job): Promise<string> {
  if (summary === null || summary.sweep)
    throw new ConflictError(`${id} is no finished backtest. Run one with the settings that you want to try.`);
  const { project, market } = await tradedAccount(app);
  const { settings } = await backtestTerms(app, request);
  if (strategyVersion(settings) !== summary.strategyVersion)
    throw new ConflictError(`The settings that backtest ${id} started from have changed since. Run it again.`);
  return keepStrategy(app.ports, { ...settings, config: { ...settings.config, project, market } });
}
