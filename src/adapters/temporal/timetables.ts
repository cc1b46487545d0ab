import { type Client, ScheduleAlreadyRunning, ScheduleNotFoundError, type ScheduleOptions } from '@temporalio/client';
import { LATE_MS } from '../../domain/schedule.js';
import type { Timetable, Timetables } from '../../ports/engine.js';
import { SCHEDULE_WORKFLOW_TYPE, TASK_QUEUE } from '../../workflows/contract.js';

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

export const temporalTimetables = (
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
