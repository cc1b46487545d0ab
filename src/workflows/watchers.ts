import {
  condition,
  continueAsNew,
  defineSignal,
  proxyActivities,
  setHandler,
  sleep,
  workflowInfo,
} from '@temporalio/workflow';
import {
  type Activities,
  type GuardRef,
  type OrderRef,
  type ScheduleRef,
  WAKE_SIGNAL,
} from '../domain/runs/workflow-contract.js';
import { RECORD_POLICY } from './policies.js';

const { advance_order, guard_account } = proxyActivities<Activities>(RECORD_POLICY);

/** Short, so that a worker takes a waiting order over quickly. */
const MOST_EVENTS = 500;

/** Repeats a step at the times that it asks for, or when woken. Resolves to whether a fresh history must go on. */
async function repeatStep(step: () => Promise<number | null>): Promise<boolean> {
  let woken = false;
  setHandler(defineSignal(WAKE_SIGNAL), () => {
    woken = true;
  });
  while (workflowInfo().historyLength < MOST_EVENTS) {
    woken = false;
    const waitMs = await step();
    if (waitMs === null) return false;
    await condition(() => woken, waitMs);
  }
  return true;
}

/** One order at a real broker. Its whole state is in the ledger, so this only says when to look again. */
export async function orderLife(ref: OrderRef): Promise<void> {
  if (await repeatStep(() => advance_order(ref))) await continueAsNew<typeof orderLife>(ref);
}

/** The guard of one account, for as long as that holds anything. */
export async function accountGuard(ref: GuardRef): Promise<void> {
  if (await repeatStep(() => guard_account(ref))) await continueAsNew<typeof accountGuard>(ref);
}

const { fire_schedule } = proxyActivities<Activities>(RECORD_POLICY);

/** One firing of a schedule. It does not wait for the run that it starts, so no run can hold up the next day's. */
export async function scheduledRun(ref: ScheduleRef): Promise<void> {
  for (let waitMs = await fire_schedule(ref); waitMs !== null; waitMs = await fire_schedule(ref)) await sleep(waitMs);
}
