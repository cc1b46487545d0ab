import type { Account } from '../../domain/account/account.js';
import { digestOf } from '../../domain/digest.js';
import type { MarketClock } from '../../domain/orders/timing.js';
import type { Ports, Settings } from '../../ports/index.js';
import { underStable } from '../release/versions.js';
import { openErrand } from '../run/errand.js';
import { loadRun, recordOf } from '../run/journal.js';
import { type Trader, traderFor } from '../trader.js';

/** The settings of the account's last run, under its stable version. They come from the store alone. */
export async function lastGoodSettings(
  ports: Ports,
  { lastRunId }: Account,
): Promise<Settings & { isPresent: boolean }> {
  const { run } = await loadRun(ports, lastRunId);
  const { config, prompts, plugins, configPath: path } = run;
  return { ...(await underStable(ports, { config, prompts, plugins, path })), isPresent: run.decisionMs !== undefined };
}

/** The guard has one run for each day and set of settings. It is stored only once it has an order to explain. */
export function guardTrader(ports: Ports, settings: Settings, day: MarketClock | { previous: string }): Trader {
  const { config, path, prompts, plugins } = settings;
  const session =
    'session' in day ? { date: day.session, endMs: ports.nowMs() + day.closesAtMs - day.nowMs } : undefined;
  const runId = `guard-${session?.date ?? day.previous}-${digestOf(config, 8)}`;
  const terms = { runId, kind: 'guard' as const, asOf: day.previous, session, symbols: [], order: null };
  return traderFor(ports, recordOf(ports, { config, path, prompts, plugins, ...terms }));
}

export const storeRun = ({ ports, run }: Trader): Promise<unknown> =>
  openErrand(ports, { ...run, path: run.configPath });
