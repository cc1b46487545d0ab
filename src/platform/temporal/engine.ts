import {
  Client,
  Connection,
  type ConnectionLike,
  isGrpcServiceError,
  ScheduleAlreadyRunning,
  ScheduleNotFoundError,
  type ScheduleOptions,
  ServiceError,
  WorkflowExecutionAlreadyStartedError,
  type WorkflowExecutionDescription,
  WorkflowNotFoundError,
} from '@temporalio/client';
import { BullpenError, InputError, messageOf } from '../../domain/errors.js';
import {
  APPROVAL_SIGNAL,
  GUARD_WORKFLOW_TYPE,
  guardId,
  ORDER_WORKFLOW_TYPE,
  SCHEDULE_WORKFLOW_TYPE,
  SEARCH_ATTRIBUTES,
  TASK_QUEUE,
  WAKE_SIGNAL,
  WORKFLOW_TYPE,
} from '../../domain/runs/workflow-contract.js';
import { LATE_MS } from '../../domain/schedule.js';
import type { Engine, Timetable, Timetables } from '../../ports/engine.js';
import { connectionOptions, namespace, withRetry, workflowBundle } from './connection.js';

const idOf = (storeId: string, name: string): string => `bullpen-${storeId}-${name}`;

const optionsOf = (storeId: string, { name, timeZone, times, paused }: Timetable): ScheduleOptions => ({
  scheduleId: idOf(storeId, name),
  spec: {
    timezone: timeZone,
    calendars: times.map((time) => ({
      dayOfWeek: { start: 'MONDAY', end: 'FRIDAY' },
      hour: Number(time.slice(0, 2)),
      minute: Number(time.slice(3)),
    })),
  },
  action: {
    type: 'startWorkflow',
    workflowType: SCHEDULE_WORKFLOW_TYPE,
    workflowId: idOf(storeId, name),
    taskQueue: TASK_QUEUE,
    args: [{ name, storeId }],
    workflowExecutionTimeout: 4 * LATE_MS,
  },
  // Temporal's defaults would catch up for a year, and skip a firing while an earlier one waits for a worker.
  policies: { catchupWindow: LATE_MS, overlap: 'ALLOW_ALL' },
  state: { paused },
});

const temporalTimetables = (
  client: Client,
  storeId: string,
  call: <T>(work: () => Promise<T>) => Promise<T>,
): Timetables => ({
  put: (timetable) =>
    call(async () => {
      const { scheduleId, ...options } = optionsOf(storeId, timetable);
      try {
        await client.schedule.create({ scheduleId, ...options });
      } catch (error) {
        if (!(error instanceof ScheduleAlreadyRunning)) throw error;
        await client.schedule.getHandle(scheduleId).update(() => ({ ...options, state: { paused: timetable.paused } }));
      }
    }),
  has: (timetable) =>
    call(async () => {
      const found = await client.schedule
        .getHandle(idOf(storeId, timetable.name))
        .describe()
        .catch((error: unknown) => (error instanceof ScheduleNotFoundError ? null : Promise.reject(error)));
      const two = (ranges: { start: number }[]): string => String(ranges[0]?.start).padStart(2, '0');
      const times = found?.spec.calendars?.map(({ hour, minute }) => `${two(hour)}:${two(minute)}`) ?? [];
      const isSame = times.join() === timetable.times.join() && found?.spec.timezone === timetable.timeZone;
      return (
        isSame &&
        found.state.paused === timetable.paused &&
        found.action.workflowType === SCHEDULE_WORKFLOW_TYPE &&
        found.action.taskQueue === TASK_QUEUE
      );
    }),
  remove: (name) =>
    call(async () => {
      try {
        await client.schedule.getHandle(idOf(storeId, name)).delete();
      } catch (error) {
        if (!(error instanceof ScheduleNotFoundError)) throw error;
      }
    }),
});

const orElse =
  <T>(fallback: T) =>
  (error: unknown): T => {
    if (error instanceof WorkflowNotFoundError) return fallback;
    throw error;
  };

const START_POLICY = {
  taskQueue: TASK_QUEUE,
  // The store, not the id, is what keeps work from happening twice, so a lost workflow may be started again.
  workflowIdReusePolicy: 'ALLOW_DUPLICATE',
  workflowTaskTimeout: '4 seconds',
} as const;

/** Starts a workflow, or joins it. Another kind of workflow that has taken its id is ended first. */
async function start(
  client: Client,
  type: string,
  workflowId: string,
  input: { storeId: string } & object,
): Promise<void> {
  const { storeId } = input;
  const options = { ...START_POLICY, workflowId, args: [input], memo: { storeId } };
  try {
    await client.workflow.start(type, { ...options, workflowIdConflictPolicy: 'FAIL' });
  } catch (error) {
    if (!(error instanceof WorkflowExecutionAlreadyStartedError)) throw error;
    const open = await client.workflow.getHandle(workflowId).describe();
    if (open.type !== type || open.taskQueue !== TASK_QUEUE)
      await client.workflow.start(type, { ...options, workflowIdConflictPolicy: 'TERMINATE_EXISTING' });
    else if ((open.memo?.storeId ?? storeId) !== storeId)
      throw new InputError(
        `Another home has a run ${workflowId} open on this Temporal. Give each its own TEMPORAL_NAMESPACE.`,
      );
  }
}

async function replay(client: Client, runId: string): ReturnType<Engine['replay']> {
  const handle = client.workflow.getHandle(runId);
  // Unlike `fetchHistory`, `describe` tells a missing workflow from a failing server.
  const history = await handle.describe().then(() => handle.fetchHistory(), orElse(null));
  if (history === null) {
    throw new BullpenError(
      'no_history',
      `Temporal no longer has the history of ${runId}. "bullpen events" has its record.`,
    );
  }
  const { DefaultLogger, Runtime, Worker } = await import('@temporalio/worker');
  const quiet = { logger: new DefaultLogger('ERROR', () => undefined), telemetryOptions: { logging: { forward: {} } } };
  Runtime.install(quiet);
  const replayed = Worker.runReplayHistory({ workflowBundle: workflowBundle() }, history, runId);
  return { events: history.events?.length ?? 0, fault: await replayed.then(() => null, messageOf) };
}

/** A call to a model may wait long for a free slot. Any other task is taken within seconds. */
const STALLED_SECONDS = { task: 120, modelCall: 3600 };
const SCHEDULED = 1;

function isStalled({ status, raw: { pendingWorkflowTask, pendingActivities } }: WorkflowExecutionDescription): boolean {
  const isOlder = (time: { seconds?: unknown } | null | undefined, seconds: number): boolean =>
    Date.now() / 1000 - Number(time?.seconds ?? Number.NaN) > seconds;
  const isLost = (pendingActivities ?? []).some(({ state, scheduledTime, activityOptions }) => {
    const isForModel = activityOptions?.taskQueue?.name !== TASK_QUEUE;
    return state === SCHEDULED && isOlder(scheduledTime, STALLED_SECONDS[isForModel ? 'modelCall' : 'task']);
  });
  return status.name === 'RUNNING' && (isLost || isOlder(pendingWorkflowTask?.scheduledTime, STALLED_SECONDS.task));
}

/** A worker's request for work lasts a minute, and Temporal lists it for five. */
const POLL_AGE_SECONDS = 75;

async function isPolled({ workflowService, options }: Client): Promise<boolean> {
  const { pollers } = await workflowService.describeTaskQueue({
    namespace: options.namespace,
    taskQueue: { name: TASK_QUEUE },
  });
  return pollers.some(({ lastAccessTime }) => Date.now() / 1000 - Number(lastAccessTime?.seconds) < POLL_AGE_SECONDS);
}

export async function temporalEngine(address: string, storeId: string, shared?: ConnectionLike): Promise<Engine> {
  const connection = shared ?? Connection.lazy(connectionOptions(address));
  const client = new Client({ connection, namespace: namespace() });
  const transient = (error: unknown): boolean => error instanceof ServiceError || isGrpcServiceError(error);
  const call = <T>(work: () => Promise<T>): Promise<T> => withRetry(address, work, transient);
  const handle = (runId: string): ReturnType<Client['workflow']['getHandle']> => client.workflow.getHandle(runId);
  const begin = (type: string, id: string, input: object): Promise<void> =>
    call(() => start(client, type, id, { ...input, storeId }));
  return {
    start: ({ runId, asOf }) => begin(WORKFLOW_TYPE, runId, { asOf }),
    startOrder: ({ key, runId }) => begin(ORDER_WORKFLOW_TYPE, key, { key, runId }),
    startGuard: (accountId) => begin(GUARD_WORKFLOW_TYPE, guardId(storeId, accountId), { accountId }),
    isStalled: (id) => handle(id).describe().then(isStalled, orElse(false)),
    terminate: (id, reason) =>
      handle(id)
        .terminate(reason)
        .then(() => undefined, orElse(undefined)),
    // A workflow that has just closed was answered by someone else, which the store will show.
    answer: (runId, answer) => call(() => handle(runId).signal(APPROVAL_SIGNAL, answer).catch(orElse(undefined))),
    wake: (runId) =>
      handle(runId)
        .signal(WAKE_SIGNAL)
        .then(() => true, orElse(false)),
    closedAs: (runId) =>
      handle(runId)
        .describe()
        .then(({ status }) => (status.name === 'RUNNING' ? null : status.name.toLowerCase()), orElse('lost')),
    isPolled: () => call(() => isPolled(client)),
    replay: (runId) => call(() => replay(client, runId)),
    timetables: temporalTimetables(client, storeId, call),
    close: async () => (shared ? undefined : connection.close()),
  };
}

const KEYWORD = 2;

/**
 * Whether the namespace has our search attributes, after an attempt to add them. Temporal Cloud forbids that and even
 * their listing, but any server refuses a query by an attribute that it does not know.
 */
export async function ensureSearchAttributes({
  operatorService,
  workflowService,
}: Pick<Connection, 'operatorService' | 'workflowService'>): Promise<boolean> {
  const where = { namespace: namespace() };
  try {
    const { customAttributes } = await operatorService.listSearchAttributes(where);
    const missing = SEARCH_ATTRIBUTES.filter((name) => !(name in customAttributes));
    if (missing.length === 0) return SEARCH_ATTRIBUTES.every((name) => customAttributes[name] === KEYWORD);
    const searchAttributes = Object.fromEntries(missing.map((name) => [name, KEYWORD]));
    await operatorService.addSearchAttributes({ ...where, searchAttributes });
    return true;
  } catch {
    const query = SEARCH_ATTRIBUTES.map((name) => `${name}="any"`).join(' AND ');
    return workflowService.countWorkflowExecutions({ ...where, query }).then(
      () => true,
      () => false,
    );
  }
}
