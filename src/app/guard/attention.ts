import { isSimulated } from '../../domain/config.js';
import { marketOf } from '../../domain/markets/index.js';
import type { Account } from '../../domain/portfolio/account.js';
import { type Attention, attentionOf, type Guarding } from '../../domain/portfolio/attention.js';
import type { Ports } from '../../ports/index.js';
import { deadChannels } from '../alerts/relay.js';
import { loadSchedules } from '../schedules/records.js';
import { lastGoodSettings } from './context.js';

const MOST_WAITING = 20;

/** How the account's holdings are guarded. Null for an account that has never run. */
export async function guardingOf(ports: Ports, account: Account): Promise<Guarding | null> {
  if (account.lastRunId === '') return null;
  const { config } = await lastGoodSettings(ports, account);
  const open = await ports.store.ledger.orders({ accountId: account.id, unended: true });
  const { restsStops } = ports.brokerFor(config, ports.nowMs);
  const kill = await ports.store.kill.get();
  return {
    config,
    market: marketOf(config),
    open,
    restsStops,
    onPaper: isSimulated(config),
    kill,
    nowMs: ports.nowMs(),
  };
}

/** The one list of what needs the owner: the account's own items, and those of the home that it depends on. */
export async function attentionFor(ports: Ports, account: Account | null): Promise<Attention[]> {
  const items: Attention[] = [];
  const add = (code: string, message: string): number => items.push({ code, message });
  const { kill, runs } = ports.store;
  if (await kill.get()) add('kill-switch', 'The kill switch is on. Clear it with "bullpen resume".');
  const guarding = account && (await guardingOf(ports, account));
  if (account && guarding) items.push(...attentionOf(account, guarding));
  for (const { run } of await runs.list({ limit: MOST_WAITING, status: 'awaiting_human' })) {
    if (run.accountId === account?.id && run.asOf >= account.asOf)
      add(
        'waiting-plan',
        `Run ${run.runId} waits for you. See it with "bullpen show ${run.runId}", then approve or reject it.`,
      );
  }
  for (const { name, last, paused, project } of await loadSchedules(ports)) {
    const isMadeUp =
      account !== null &&
      last?.asOf !== undefined &&
      (await runs.list({ limit: 5, kinds: ['run'], status: 'succeeded' })).some(
        ({ run }) => run.accountId === account.id && run.asOf >= (last.asOf ?? ''),
      );
    if (!last?.missed || paused || isMadeUp || (account !== null && project !== account.project)) continue;
    add(
      'missed-run',
      `The schedule ${name} missed its run of ${last.date}. ${last.missed} Make it up with "bullpen run".`,
    );
  }
  for (const [name, why] of Object.entries(await deadChannels(ports)))
    add('dead-channel', `Alerts do not reach ${name}: ${why}. Mend it, then run "bullpen alerts test".`);
  return items;
}
