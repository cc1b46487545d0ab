import { randomUUID } from 'node:crypto';
import * as z from 'zod';
import { type Config, isInvented, isLiveData, marketSchema } from '../../domain/config.js';
import { DAY_MS } from '../../domain/dates.js';
import { canonicalJson } from '../../domain/digest.js';
import { ConflictError, InputError, messageOf, NotFoundError } from '../../domain/errors.js';
import { marketOf } from '../../domain/markets/index.js';
import { checkScheduleName, DEFAULT_MOMENT, firingsBetween, parseMoment, spellMoment } from '../../domain/schedule.js';
import { quoted } from '../../domain/text.js';
import type { AppContext } from '../context.js';
import { hasWorker, refreshCopies } from '../operations/readiness.js';
import { latest } from '../runs/journal.js';
import { refuseSampleAtBroker } from '../runs/opening.js';
import { signatureOf } from '../signature.js';
import { changeSchedules, loadSchedules, readSettings, type Schedule, scheduleEvent, timetableOf } from './records.js';

export const scheduleRequestSchema = z.strictObject({ name: z.string().optional(), at: z.string().optional() });
export type ScheduleRequest = z.infer<typeof scheduleRequestSchema>;

export const scheduleViewSchema = z.strictObject({
  name: z.string(),
  at: z.string(),
  project: z.string(),
  market: marketSchema,
  timeZone: z.string(),
  paused: z.boolean(),
  /** The next firings, in market time. */
  next: z.array(z.string()),
  /** `result` is the run's outcome or status, or `missed` with its `why`. */
  last: z
    .strictObject({ date: z.string(), runId: z.string().nullable(), result: z.string(), why: z.string().nullable() })
    .nullable(),
  /** What will keep it from running. */
  warnings: z.array(z.string()),
});
export type ScheduleView = z.infer<typeof scheduleViewSchema>;

const FIRINGS_SHOWN = 3;
/** Longer than any run of holidays. */
const AHEAD_MS = 21 * DAY_MS;
/** How long after the close a live source takes a day's bars to be final. */
const SETTLING_MINUTES = 30;

async function lastOf({ ports }: AppContext, { last }: Schedule): Promise<ScheduleView['last']> {
  if (last === null) return null;
  const stored = last.runId === null ? null : await ports.store.runs.load(last.runId);
  const now = stored && latest(stored);
  return {
    date: last.date,
    runId: last.runId,
    result: now?.working.outcome ?? now?.status ?? 'missed',
    why: last.missed,
  };
}

/** Files can be brought up to date before each run, so only those that lag by more than a day are doubted. */
async function endedData({ ports }: AppContext, config: Config): Promise<string | null> {
  if (isInvented(config) || isLiveData(config)) return null;
  const { calendar } = marketOf(config);
  const { latest } = await ports.sourceFor(config).catalog();
  if (latest >= calendar.previous(calendar.previous(calendar.dateAt(ports.nowMs())))) return null;
  return `The data ends on ${latest}, so each run will be missed. Keep the files up to date, or set data.source to yahoo in the config.`;
}

async function viewOf(app: AppContext, schedule: Schedule): Promise<ScheduleView> {
  const { name, moment, project, market, paused } = schedule;
  const { calendar, settings, fault } = await readSettings(schedule, app.settingsOf);
  const nowMs = app.ports.nowMs();
  const firings = paused ? [] : firingsBetween(calendar, moment, nowMs, nowMs + AHEAD_MS).slice(0, FIRINGS_SHOWN);
  const warnings = [
    fault,
    settings &&
      isInvented(settings.config) &&
      'The sample market has no new days, so each run will be missed. Set data.source to yahoo in the config. Or add it again with --source yahoo.',
    settings && (await endedData(app, settings.config).catch(messageOf)),
    !paused && firings.length === 0 && "The exchange's calendar has run out. Update Bullpen.",
    !paused &&
      !(await hasWorker(app, 'lasting')) &&
      `No lasting worker is up, so nothing will run. Start one with "bullpen ${app.services.hostsWorker ? 'up --detach' : 'worker'}".`,
  ];
  return {
    name,
    at: spellMoment(moment),
    project: settings?.config.project ?? project,
    market,
    timeZone: marketOf({ market, closures: [] }).timeZone,
    paused,
    next: firings.map(({ dueMs }) => calendar.timestamp(dueMs)),
    last: await lastOf(app, schedule),
    warnings: warnings.filter((warning) => typeof warning === 'string'),
  };
}

export const listSchedules = async (app: AppContext): Promise<ScheduleView[]> =>
  Promise.all((await loadSchedules(app.ports)).map((schedule) => viewOf(app, schedule)));

function checkMoment(config: Config, at: string): Schedule['moment'] {
  const moment = parseMoment(at);
  if (!isLiveData(config) || moment.anchor === 'open' || moment.minutes < 0 || moment.minutes >= SETTLING_MINUTES)
    return moment;
  throw new InputError(
    `At ${spellMoment(moment)} the day's bars are not final yet. Use close+${SETTLING_MINUTES}m or later.`,
  );
}

/** Checks a request, and writes nothing. */
export async function draftSchedule(
  app: AppContext,
  { name, at = DEFAULT_MOMENT }: ScheduleRequest,
): Promise<Schedule> {
  const { config } = app.settings();
  const { project, market } = config;
  refuseSampleAtBroker(config);
  const terms = { name: checkScheduleName(name ?? `${project}-${market}`), moment: checkMoment(config, at) };
  await app.ports.sourceFor(config).catalog();
  return {
    ...terms,
    project,
    market,
    selection: app.selection,
    paused: false,
    throughMs: app.ports.nowMs(),
    last: null,
  };
}

const record = ({ ports }: AppContext, schedule: Schedule, type: string, by: string): Promise<void> =>
  ports.store.events.append([scheduleEvent(schedule, type, { at: spellMoment(schedule.moment), by }, randomUUID())]);

/** One on the sample market can never run, so nothing is lost when real data takes its name. */
async function isOutgrown(app: AppContext, { name }: Schedule): Promise<boolean> {
  const old = (await loadSchedules(app.ports)).find((one) => one.name === name);
  if (old === undefined || isInvented(app.settings().config)) return false;
  const { settings } = await readSettings(old, app.settingsOf);
  return settings ? isInvented(settings.config) : false;
}

/** Repeating a request is harmless. */
export async function addSchedule(app: AppContext, request: ScheduleRequest, name: string): Promise<ScheduleView> {
  const { by } = signatureOf(name);
  const draft = await draftSchedule(app, request);
  const { engine } = await app.session();
  await refreshCopies(app);
  const terms = ({ moment, market, selection }: Schedule): string => canonicalJson([moment, market, selection]);
  let schedule = draft;
  const outgrown = await isOutgrown(app, draft);
  await changeSchedules(app.ports, (stored) => {
    const all = stored.filter((one) => !outgrown || one.name !== draft.name);
    schedule = all.find((one) => one.name === draft.name) ?? draft;
    if (terms(schedule) === terms(draft)) return schedule === draft ? [...all, draft] : all;
    throw new ConflictError(
      `The schedule ${draft.name} exists, at ${spellMoment(schedule.moment)}, with another time or config. Give this one a name, or use "bullpen schedule remove ${draft.name}".`,
    );
  });
  if (schedule === draft) await record(app, schedule, 'SCHEDULE_ADDED', by);
  await engine.timetables.put(timetableOf(schedule, app.ports.nowMs()));
  return viewOf(app, schedule);
}

/** With no name, the only one. */
async function findSchedule({ ports }: AppContext, name: string | undefined): Promise<Schedule> {
  const all = await loadSchedules(ports);
  const found = all.find((one) => (name === undefined ? all.length === 1 : one.name === name));
  if (found !== undefined) return found;
  if (all.length === 0)
    throw new NotFoundError('There is no schedule in this home. Add one with "bullpen schedule add".');
  const cause = name === undefined ? 'There are several schedules' : `There is no schedule ${quoted(name)}`;
  throw new NotFoundError(`${cause}. Name one of ${all.map((one) => one.name).join(', ')}.`);
}

/** The store is changed first, so a pause holds even if Temporal cannot be told. Paused days are not missed. */
export async function pauseSchedule(
  app: AppContext,
  name: string | undefined,
  paused: boolean,
  who: string,
): Promise<ScheduleView> {
  const { by } = signatureOf(who);
  const found = await findSchedule(app, name);
  if (found.paused !== paused) {
    const last = found.last && { ...found.last, retryAtMs: undefined };
    const change = { paused, last, throughMs: Math.max(found.throughMs, app.ports.nowMs()) };
    await changeSchedules(app.ports, (all) =>
      all.map((one) => (one.name === found.name ? { ...one, ...change } : one)),
    );
    await record(app, found, paused ? 'SCHEDULE_PAUSED' : 'SCHEDULE_RESUMED', by);
  }
  const schedule = { ...found, paused };
  await (await app.session()).engine.timetables.put(timetableOf(schedule, app.ports.nowMs()));
  return viewOf(app, schedule);
}

export async function removeSchedule(
  app: AppContext,
  name: string | undefined,
  who: string,
): Promise<{ removed: string }> {
  const { by } = signatureOf(who);
  const found = await findSchedule(app, name);
  await changeSchedules(app.ports, (all) => all.filter((one) => one.name !== found.name));
  await record(app, found, 'SCHEDULE_REMOVED', by);
  await (await app.session()).engine.timetables.remove(found.name);
  return { removed: found.name };
}
