import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { isSimulated } from '../../domain/config.js';
import { cell } from '../../domain/data/series.js';
import { dateOf, isIsoDate } from '../../domain/dates.js';
import { marketOf } from '../../domain/markets/index.js';
import { clockAt } from '../../domain/orders/timing.js';
import type { Account } from '../../domain/portfolio/account.js';
import type { Settings } from '../../ports/index.js';
import type { AppContext } from '../context.js';
import { hasWorker } from '../operations/readiness.js';
import { lastGoodSettings } from './context.js';
import { guardOnPaper, guardUntilSettled, needsGuard } from './guard.js';

export { attentionFor } from './attention.js';
export { lastGoodSettings };

async function guarded({ ports }: AppContext): Promise<[Account, Settings][]> {
  const open = await ports.store.ledger.orders({ unended: true });
  const accounts = (await ports.store.ledger.accounts()).filter((account) => needsGuard(account, open));
  return Promise.all(
    accounts.map(async (account): Promise<[Account, Settings]> => [account, await lastGoodSettings(ports, account)]),
  );
}

/** With no worker up, a command that trades does the guard's work at each real broker first. */
export async function guardFirst(app: AppContext): Promise<void> {
  const real = (await guarded(app)).filter(([, { config }]) => !isSimulated(config));
  if (real.length === 0 || !app.services.hostsWorker || (await hasWorker(app, 'any'))) return;
  await app.joinRedis();
  for (const [{ id }] of real) await guardUntilSettled(app.ports, id, true);
}

/** When a day's run cannot begin, the paper account that was used last still has its stops checked on that day. */
export async function guardPaperInstead(app: AppContext, given: string | undefined): Promise<string | null> {
  const { ports } = app;
  const [account, settings] = (await guarded(app)).find(([, { config }]) => isSimulated(config)) ?? [];
  if (account === undefined || settings === undefined || (given !== undefined && !isIsoDate(given))) return null;
  const source = ports.sourceFor(settings.config);
  const held = [...Object.keys(account.positions), ...account.pending.map(({ symbol }) => symbol)];
  const histories = [...(await source.histories(held)).values()];
  const ends = histories.flatMap((history) =>
    'series' in history && history.series.day.length > 0 ? [dateOf(cell(history.series.day, -1))] : [],
  );
  const newest = ends.sort().at(-1) ?? '';
  const asOf =
    given ??
    (await source.catalog().then(
      ({ latest }) => latest,
      () => newest,
    ));
  const isOver = asOf <= newest && asOf <= clockAt(marketOf(settings.config).calendar, ports.nowMs()).previous;
  if (!isOver || asOf <= account.asOf) return null;
  return (await guardOnPaper(ports, account, asOf)).asOf === asOf
    ? `The stops of ${account.id} were checked for ${asOf}, on its last good settings.`
    : null;
}

/** Whether a config, a plug-in or the data is what keeps any run from beginning, and not this command's own arguments. */
export async function isSetupBroken(app: AppContext): Promise<boolean> {
  const { cwd, file, data, source, market, model } = app.selection;
  // A mistyped flag must not move an account.
  const isMistyped = [file, data].some((path) => path !== undefined && !existsSync(resolve(cwd, path)));
  if (isMistyped || (source ?? market ?? model) !== undefined) return false;
  const check = async (): Promise<unknown> => {
    const { config, plugins = [] } = app.settings();
    return Promise.all([app.ports.sourceFor(config).catalog(), app.ports.plugins.load(plugins)]);
  };
  return check().then(
    () => false,
    () => true,
  );
}
