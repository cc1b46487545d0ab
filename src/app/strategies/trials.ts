import { type Config, onPaper } from '../../domain/config.js';
import { dec, ZERO } from '../../domain/money.js';
import type { Order } from '../../domain/orders/order.js';
import { type Account, accountIdOf, profitOf } from '../../domain/portfolio/account.js';
import { draftEvent, type EventScope } from '../../domain/runs/event.js';
import type { RunRecord } from '../../domain/runs/record.js';
import type { RunError } from '../../domain/runs/state.js';
import {
  breachOf,
  type Comparison,
  compareTrial,
  handOver,
  profitBy,
  type Side,
  type TrialDays,
  type Watermark,
} from '../../domain/strategies/comparison.js';
import { shadowProject, TRIAL_ROLES, type Trial, type TrialRole, trialRunId } from '../../domain/strategies/release.js';
import type { Ports } from '../../ports/index.js';
import { type NodeContext, riskViewIn } from '../runs/context.js';
import { cancelEverywhere } from '../runs/ending.js';
import { createRun, loadRun } from '../runs/journal.js';
import { underVersion } from './versions.js';

const inShadow = (config: Config, trial: Trial): Config =>
  onPaper({ ...config, project: shadowProject(config.project, trial) });

/** Enters a run for each version on trial, beside a run of the stable one, and resolves to their ids. */
export async function enterTrials(ports: Ports, run: RunRecord): Promise<string[]> {
  if (run.kind !== 'run' || run.trial !== undefined || run.unproven) return [];
  const { account } = await ports.store.ledger.read({ accountId: run.accountId });
  const ids: string[] = [];
  for (const role of TRIAL_ROLES) {
    const trial = account?.release[role];
    if (!trial) continue;
    const settings = await underVersion(ports, { ...run, path: run.configPath }, trial.version);
    const { config } = settings;
    const simulated = 'cash' in trial && {
      session: undefined,
      config: inShadow({ ...config, broker: { ...config.broker, cash: Number(trial.cash) } }, trial),
    };
    const runId = trialRunId(run.runId, role);
    await createRun(ports, { ...settings, ...simulated, runId, trial: { role, id: trial.id } });
    ids.push(runId);
  }
  return ids;
}

const MOST_ORDERS = 2000;

const recordOf = ({ id }: Pick<Trial, 'id'>): string => `trial:${id}`;

export async function shadowAccountId(ports: Ports, { lastRunId }: Account, trial: Trial): Promise<string> {
  const { run } = await loadRun(ports, lastRunId);
  return accountIdOf(inShadow(run.config, trial));
}

/** The stable version and one on trial, side by side since the trial began. */
export async function standingOf(ports: Ports, account: Account, role: TrialRole, trial: Trial): Promise<Comparison> {
  const { store } = ports;
  const since = async (accountId: string): Promise<Order[]> =>
    (await store.ledger.orders({ accountId, limit: MOST_ORDERS })).filter(({ asOf }) => asOf >= trial.since);
  const own = await since(account.id);
  const ownBy = (version: string | null): Order[] => own.filter(({ strategyVersion }) => strategyVersion === version);
  const tried = role === 'shadow' ? await since(await shadowAccountId(ports, account, trial)) : ownBy(trial.version);
  const stable = ownBy(account.release.stable);
  return compareTrial(
    (await store.documents.get<TrialDays>(recordOf(trial))) ?? {},
    { stable, trial: tried },
    trial.startProfit,
  );
}

/** Ends the canary of this id, if it is still on: the stable version takes its positions, and its buys are cancelled. */
export async function rollBack(
  ports: Ports,
  scope: EventScope,
  accountId: string,
  id: string,
  why: { by: string; reason: string | null },
): Promise<void> {
  const { ledger } = ports.store;
  const version = await ledger.transact({ accountId }, ({ account }) => {
    const { canary, stable } = account?.release ?? {};
    if (!account || !stable || canary?.id !== id) return { result: null };
    const payload = { ...why, account: accountId, version: canary.version, stable };
    return {
      account: { ...handOver(account, canary.version, stable), release: { ...account.release, canary: null } },
      events: [draftEvent(scope, 'strategy', 'CANARY_ROLLED_BACK', payload)],
      result: canary.version,
    };
  });
  if (version === null) return;
  const open = await ledger.orders({ accountId, unended: true });
  const buys = open.filter(({ side, strategyVersion }) => side === 'buy' && strategyVersion === version);
  await cancelEverywhere(ports, buys, { rule: 'rollback', message: 'its canary was rolled back' });
}

/** A canary has its budget and its own profit; the account's other version has the rest of each. */
function watermarkOf(context: NodeContext, account: Account): Watermark {
  const { canary } = account.release;
  const base = dec(riskViewIn(context).base);
  const budget = base.times(canary?.budget ?? 0);
  const canaryProfit = canary ? profitBy(account, canary.version) : ZERO;
  const isCanary = context.run.trial?.role === 'canary';
  const profit = isCanary ? canaryProfit : profitOf(account).minus(canaryProfit);
  const capital = isCanary ? budget : base.minus(budget);
  const scores = Object.fromEntries(context.state.proposals.map(({ symbol, score }) => [symbol, score]));
  return { profit: profit.toString(), capital: capital.toString(), scores };
}

/** A stable run has a part in every trial, and a trial's run in its own, unless that canary has ended since. */
function trialsOf({ trial }: RunRecord, { release }: Account): Pick<Trial, 'id'>[] {
  if (!trial) return TRIAL_ROLES.flatMap((role) => release[role] ?? []);
  return trial.role === 'canary' && release.canary?.id !== trial.id ? [] : [trial];
}

/** Adds the run's day to the record of each trial that it has a part in, and rolls back a canary that has failed. */
export async function reviewTrials(context: NodeContext): Promise<RunError[]> {
  const { ports, run } = context;
  if (run.kind !== 'run') return [];
  const { account } = await ports.store.ledger.read({ accountId: run.accountId });
  if (account?.asOf !== run.asOf) return [];
  const { canary } = account.release;
  const side: Side = run.trial ? 'trial' : 'stable';
  for (const trial of trialsOf(run, account)) {
    await ports.store.documents.transact(async ({ get, set }) => {
      const days = (await get<TrialDays>(recordOf(trial))) ?? {};
      await set(recordOf(trial), { ...days, [run.asOf]: { ...days[run.asOf], [side]: watermarkOf(context, account) } });
    });
  }
  const reason = canary && breachOf(await standingOf(ports, account, 'canary', canary), canary.thresholds);
  if (!reason) return [];
  await rollBack(ports, run, account.id, canary.id, { by: 'threshold', reason });
  return [{ code: 'canary_rolled_back', message: `The canary ${canary.version} was rolled back: ${reason}.` }];
}
