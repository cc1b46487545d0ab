import { ApplicationFailure, CancelledFailure, Context } from '@temporalio/activity';
import { guardAccount, guardAfter } from '../app/guard/guard.js';
import { killGraceMs } from '../app/kill-switch/enforce.js';
import { awaitOrders, stepOrder } from '../app/orders/execute.js';
import { withPooledPolls } from '../app/orders/follow.js';
import { awaitAnswer, awaitContinue } from '../app/runs/approval.js';
import { cancelRunOrders, endRun } from '../app/runs/ending.js';
import { loadRun } from '../app/runs/journal.js';
import { openRun, refuseForeign } from '../app/runs/opening.js';
import { fireSchedule } from '../app/schedules/fire.js';
import type { SettingsOf } from '../app/schedules/records.js';
import { enterTrials } from '../app/strategies/trials.js';
import { BullpenError, failInvariant, messageOf, UnavailableError } from '../domain/errors.js';
import { STAGE_NAMES, type StageName } from '../domain/runs/nodes.js';
import type { RunRecord } from '../domain/runs/record.js';
import type { Step } from '../domain/runs/steps.js';
import { type Activities, type Ending, RUN_ENDED, type RunRef } from '../domain/runs/workflow-contract.js';
import { usesModels } from '../domain/team/config.js';
import type { Log, Ports, Settings } from '../ports/index.js';
import { runStage } from './stage.js';

const HEARTBEAT_MS = 500;

/** Runs an activity's work with heartbeats, and tells Temporal whether a failure is worth another attempt. */
async function durably<T>(log: Log, runId: string, work: (cancelled: AbortSignal) => Promise<T>): Promise<T> {
  const context = Context.current();
  const heartbeats = setInterval(() => context.heartbeat(), HEARTBEAT_MS);
  try {
    return await work(context.cancellationSignal);
  } catch (error) {
    // Passed on as it is, Temporal can tell a cancelled run from a worker that is shutting down.
    if (error instanceof CancelledFailure) throw error;
    const known = error instanceof BullpenError;
    const { activityType: node, attempt } = context.info;
    if (!known || error.code !== RUN_ENDED)
      log.warn({ runId, node, attempt, err: known ? undefined : error }, messageOf(error));
    throw ApplicationFailure.create({
      message: messageOf(error),
      type: known ? error.code : 'failed',
      nonRetryable: known && !(error instanceof UnavailableError),
    });
  } finally {
    clearInterval(heartbeats);
  }
}

const STEP_BYTES_MAX = 160_000;
const ITEMS_KEPT = 20;

export interface WorkerFacts {
  /** The settings for a run that was started without our own commands. */
  defaults: () => Settings;
  /** Those that a schedule has chosen, as the file has them now. */
  settingsOf: SettingsOf;
  indexed: boolean;
}

/** The nodes of a run that may wait on a model, a remote agent or a plug-in's analyst. A manual order has none. */
function slowStages({ kind, config, plugins }: RunRecord): StageName[] {
  if (kind === 'order') return [];
  const outside: StageName[] = config.outside?.agents.length || plugins?.length ? ['quant_analyst'] : [];
  return usesModels(config)
    ? [...outside, 'llm_analyst', 'bull_bear_debate', 'ensemble_voter', 'risk_sentinel']
    : outside;
}

/** Temporal takes no payload above 2 MB. The store has a long list whole, and the workflow decides nothing by its items. */
function forHistory(step: Step): Step {
  if (JSON.stringify(step).length <= STEP_BYTES_MAX) return step;
  const isLong = (value: unknown): boolean => Array.isArray(value) && JSON.stringify(value).length > STEP_BYTES_MAX / 8;
  const cut = (_key: string, value: unknown): unknown =>
    isLong(value) ? (value as unknown[]).slice(0, ITEMS_KEPT) : value;
  const { decision } = step.update;
  const trades = decision && {
    decision: { ...decision, decisions: decision.decisions.filter(({ action }) => action !== 'hold') },
  };
  return { ...step, update: JSON.parse(JSON.stringify({ ...step.update, ...trades }, cut)) as Step['update'] };
}

async function finish(ports: Ports, runId: string, ending: Ending): Promise<Step> {
  const { run } = await loadRun(ports, runId);
  const isTrading = run.kind === 'run' || run.kind === 'order';
  // Before the end, since the command that follows the run may then stop the worker.
  if (isTrading && !ending.cancelled) await guardAfter(ports, run, ending.outcome === null);
  const end = await endRun(ports, run, ending);
  if (end.update.outcome === null)
    await cancelRunOrders(ports, runId, {
      rule: 'run-ended',
      message: `its run ${end.head.status === 'failed' ? 'failed' : 'was cancelled'}`,
    });
  await ports.store.runs.markClosed(runId);
  return end;
}

async function advance(ports: Ports, key: string): Promise<number | null> {
  const kill = await ports.store.kill.get();
  const [order] = kill === null ? [] : await ports.store.ledger.orders({ key });
  return killGraceMs(kill, order, ports.nowMs()) || stepOrder(ports, key);
}

export function createActivities(ports: Ports, { defaults, settingsOf, indexed }: WorkerFacts): Activities {
  const ours = <T>(ref: RunRef, work: (cancelled: AbortSignal) => Promise<T>): Promise<T> =>
    durably(ports.log, ref.runId, (cancelled) => {
      refuseForeign(ports, ref.storeId);
      return work(cancelled);
    });
  const watching = withPooledPolls(ports);
  const stages = STAGE_NAMES.map((name) => [
    name,
    (ref: RunRef) => ours(ref, (cancelled) => runStage(ports, ref.runId, name, cancelled).then(forHistory)),
  ]);

  return {
    ...(Object.fromEntries(stages) as Pick<Activities, (typeof STAGE_NAMES)[number]>),
    open_run: (runId, input) =>
      durably(ports.log, runId, async () => {
        const { run, steps } = await openRun(ports, defaults, runId, input);
        const trials = steps.length === 1 ? await enterTrials(ports, run) : [];
        for (const trialId of trials) await ports.engine?.start({ runId: trialId, asOf: run.asOf });
        const start = steps[0] ?? failInvariant(`run ${runId} has no first step`);
        return {
          ref: { runId, storeId: ports.store.id },
          kind: run.kind,
          start,
          indexed,
          watched: run.session !== undefined,
          pauseBefore: run.pauseBefore,
          slow: slowStages(run),
        };
      }),
    await_answer: (ref, signals) => ours(ref, () => awaitAnswer(ports, ref.runId, signals)),
    await_continue: (ref) => ours(ref, () => awaitContinue(ports, ref.runId)),
    await_orders: (ref, outcome) => ours(ref, () => awaitOrders(ports, ref.runId, outcome)),
    advance_order: (ref) => ours(ref, () => advance(watching, ref.key)),
    guard_account: ({ accountId, storeId }) => ours({ runId: 'guard', storeId }, () => guardAccount(ports, accountId)),
    fire_schedule: ({ name, storeId }) =>
      ours({ runId: `schedule-${name}`, storeId }, () => fireSchedule(ports, settingsOf, name)),
    end_run: (ref, ending) => ours(ref, () => finish(ports, ref.runId, ending)),
  };
}
