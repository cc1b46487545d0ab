import { digestOf } from '../../domain/digest.js';
import type { MarketClock } from '../../domain/orders/timing.js';
import type { Account } from '../../domain/portfolio/account.js';
import type { Ports, Settings } from '../../ports/index.js';
import { contextFor, type RunContext } from '../runs/context.js';
import { loadRun, recordOf } from '../runs/journal.js';
import { openMaintenanceRun } from '../runs/maintenance-run.js';
import { underStable } from '../strategies/versions.js';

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
export function guardContext(ports: Ports, settings: Settings, day: MarketClock | { previous: string }): RunContext {
  const { config, path, prompts, plugins } = settings;
  const session =
    'session' in day ? { date: day.session, endMs: ports.nowMs() + day.closesAtMs - day.nowMs } : undefined;
  const runId = `guard-${session?.date ?? day.previous}-${digestOf(config, 8)}`;
  const terms = { runId, kind: 'guard' as const, asOf: day.previous, session, symbols: [], order: null };
  return contextFor(ports, recordOf(ports, { config, path, prompts, plugins, ...terms }));
}

export const storeRun = ({ ports, run }: RunContext): Promise<unknown> =>
  openMaintenanceRun(ports, { ...run, path: run.configPath });
