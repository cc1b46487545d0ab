import { MINUTE_MS } from '../../domain/dates.js';
import { messageOf } from '../../domain/errors.js';
import { LATE_MS } from '../../domain/schedule.js';
import type { Timetables } from '../../ports/engine.js';
import type { Ports } from '../../ports/index.js';
import { repeat } from '../repeat.js';
import { settleOverdue } from './fire.js';
import { loadSchedules, readSettings, type SettingsOf, timetableOf } from './records.js';

/** For a firing that began just in time and is still at work. */
const GRACE_MS = 5 * MINUTE_MS;

/**
 * Records the firings that Temporal dropped, of which it says nothing. At the start it also gives Temporal the store's
 * schedules, in case it has lost them or the exchange's hours have changed. Returns the function that stops it.
 */
export function watchSchedules(ports: Ports, timetables: Timetables, settingsOf: SettingsOf): () => Promise<void> {
  let restored = false;
  const round = async (): Promise<void> => {
    const schedules = await loadSchedules(ports);
    for (const schedule of schedules.filter(({ paused }) => !paused)) {
      const reading = await readSettings(schedule, settingsOf);
      await settleOverdue(ports, schedule, reading, ports.nowMs() - LATE_MS - GRACE_MS);
    }
    if (restored) return;
    for (const schedule of schedules) await timetables.put(timetableOf(schedule, ports.nowMs()));
    restored = true;
  };
  return repeat(MINUTE_MS, round, (error) => ports.log.warn({}, `schedules: ${messageOf(error)}`));
}
