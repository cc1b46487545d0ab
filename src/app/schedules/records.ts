import type { Config } from '../../domain/config.js';
import type { IsoDate } from '../../domain/dates.js';
import { messageOf, UnavailableError } from '../../domain/errors.js';
import { marketOf } from '../../domain/markets/index.js';
import type { Calendar } from '../../domain/markets/types.js';
import { draftEvent, type EventDraft } from '../../domain/runs/event.js';
import { type Moment, possibleTimes } from '../../domain/schedule.js';
import type { Timetable } from '../../ports/engine.js';
import type { Ports, Selection, Settings } from '../../ports/index.js';

/** The store's copy is the record. Temporal's only wakes a worker to look at it. */
export interface Schedule extends Pick<Config, 'project' | 'market'> {
  name: string;
  moment: Moment;
  selection: Selection;
  paused: boolean;
  /** Every firing up to here has been dealt with, or was not wanted. */
  throughMs: number;
  /** `missed` says why it has no run that succeeded. It is tried again from `retryAtMs`, while its session lasts. */
  last: { date: IsoDate; asOf?: IsoDate; runId: string | null; missed: string | null; retryAtMs?: number } | null;
}

export type SettingsOf = (selection: Selection) => Settings | Promise<Settings>;

const KEY = 'schedules';

export const loadSchedules = async ({ store }: Ports): Promise<Schedule[]> =>
  (await store.documents.get<Schedule[]>(KEY)) ?? [];

export const changeSchedules = ({ store }: Ports, change: (all: Schedule[]) => Schedule[]): Promise<void> =>
  store.documents.transact(async ({ get, set }) => set(KEY, change((await get<Schedule[]>(KEY)) ?? [])));

export const scheduleEvent = (
  { name, project, market }: Schedule,
  type: string,
  payload: object,
  detail: string,
): EventDraft =>
  draftEvent(
    { runId: `schedule-${name}`, projectId: project, market },
    'scheduler',
    type,
    { schedule: name, ...payload },
    detail,
  );

export type Reading = { calendar: Calendar } & (
  | { settings: Settings; fault: null }
  | { settings: null; fault: string }
);

/** A schedule's config as it is now. One that cannot be used still has a calendar, by which its runs are missed. */
export async function readSettings({ selection, market }: Schedule, settingsOf: SettingsOf): Promise<Reading> {
  const unusable = (fault: string): Reading => ({
    calendar: marketOf({ market, closures: [] }).calendar,
    settings: null,
    fault,
  });
  try {
    const settings = await settingsOf(selection);
    if (settings.config.market === market)
      return { calendar: marketOf(settings.config).calendar, settings, fault: null };
    return unusable(`The config's market is no longer ${market}. Remove the schedule and add it again.`);
  } catch (error) {
    if (error instanceof UnavailableError) throw error;
    return unusable(messageOf(error));
  }
}

export function timetableOf({ name, market, moment, paused }: Schedule, nowMs: number): Timetable {
  const { timeZone, calendar } = marketOf({ market, closures: [] });
  return { name, timeZone, paused, times: possibleTimes(calendar, moment, nowMs) };
}
