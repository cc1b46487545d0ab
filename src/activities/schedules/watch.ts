import { MINUTE_MS } from '../../domain/dates.js';
import { messageOf } from '../../domain/errors.js';
import type { Timetables } from '../../ports/engine.js';
import type { Ports } from '../../ports/index.js';
import { repeat } from '../repeat.js';
import { fireSchedule } from './fire.js';
import { loadSchedules, type SettingsOf, scheduleEvent, timetableOf } from './records.js';

/** Makes up the firings that Temporal dropped or that failed, and puts back a schedule that was lost or altered there. */
export async function checkSchedules(
  ports: Ports,
  timetables: Timetables,
  settingsOf: SettingsOf,
  isFirst: boolean,
): Promise<void> {
  for (const schedule of await loadSchedules(ports)) {
    try {
      await fireSchedule(ports, settingsOf, schedule.name);
      const timetable = timetableOf(schedule, ports.nowMs());
      if (!isFirst && (await timetables.has(timetable))) continue;
      // A command may be changing it just now, so the store is asked again.
      const now = (await loadSchedules(ports)).find(({ name }) => name === schedule.name);
      if (now?.paused !== schedule.paused) continue;
      await timetables.put(timetable);
      const payload = { what: `the schedule ${schedule.name}`, closedAs: 'altered or removed' };
      const isSettled = schedule.last !== null || ports.nowMs() - schedule.throughMs > MINUTE_MS;
      if (!isFirst && isSettled)
        await ports.store.events.append([scheduleEvent(schedule, 'WORKFLOW_RESTORED', payload, String(ports.nowMs()))]);
    } catch (error) {
      ports.log.warn({ schedule: schedule.name }, `schedules: ${messageOf(error)}`);
    }
  }
}

/** Returns the function that stops it. At the start Temporal is given every schedule, in case the hours have changed. */
export function watchSchedules(ports: Ports, timetables: Timetables, settingsOf: SettingsOf): () => Promise<void> {
  let rounds = 0;
  const round = (): Promise<void> => checkSchedules(ports, timetables, settingsOf, rounds++ === 0);
  return repeat(MINUTE_MS, round, (error) => ports.log.warn({}, `schedules: ${messageOf(error)}`));
}
