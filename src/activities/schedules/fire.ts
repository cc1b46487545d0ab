import { placeOfData } from '../../domain/config.js';
import { MINUTE_MS } from '../../domain/dates.js';
import { BullpenError, failInvariant, UnavailableError } from '../../domain/errors.js';
import { marketOf } from '../../domain/market/index.js';
import { isFinal } from '../../domain/run/checkpoint.js';
import { asOfFiring, type Firing, firingsBetween, LATE_MS } from '../../domain/schedule.js';
import type { Ports, Settings } from '../../ports/index.js';
import { withClosures } from '../run/closures.js';
import { latest, loadRun } from '../run/journal.js';
import { defaultId, startRun } from '../run/start.js';
import {
  changeSchedules,
  loadSchedules,
  type Reading,
  readSettings,
  type Schedule,
  type SettingsOf,
  scheduleEvent,
} from './records.js';

/** Temporal's clock may be ahead of this machine's. */
const EARLY_MS = 10 * MINUTE_MS;
const RETRY_MS = MINUTE_MS;

const TOO_LATE = `No worker took it up within ${LATE_MS / MINUTE_MS} minutes of its time. Keep "bullpen up" running.`;

const settle = (
  ports: Ports,
  { name }: Schedule,
  { date, dueMs }: Firing,
  result: { runId: string | null; missed: string | null },
): Promise<void> =>
  changeSchedules(ports, (all) =>
    all.map((one) =>
      one.name === name && one.throughMs < dueMs ? { ...one, throughMs: dueMs, last: { date, ...result } } : one,
    ),
  );

/** One event for them all, so that a long downtime is one alert. */
async function miss(ports: Ports, schedule: Schedule, firings: Firing[], why: string): Promise<void> {
  const last = firings.at(-1);
  if (last === undefined) return;
  const payload = { dates: firings.map(({ date }) => date), why };
  await ports.store.events.append([scheduleEvent(schedule, 'RUN_MISSED', payload, String(last.dueMs))]);
  await settle(ports, schedule, last, { runId: null, missed: why });
}

/** Records the firings up to `byMs` that nobody dealt with. A day that was run by hand was not missed. */
export async function settleOverdue(
  ports: Ports,
  schedule: Schedule,
  { calendar, settings }: Reading,
  byMs: number,
): Promise<void> {
  const overdue = firingsBetween(calendar, schedule.moment, schedule.throughMs, byMs);
  const missed: Firing[] = [];
  let runId: string | null = null;
  for (const firing of overdue) {
    runId =
      settings && defaultId({ kind: 'run', order: null, config: settings.config, asOf: asOfFiring(calendar, firing) });
    if (runId === null || (await ports.store.runs.load(runId)) === null) missed.push(firing);
  }
  await miss(ports, schedule, missed, TOO_LATE);
  const last = overdue.at(-1);
  if (last !== undefined && last !== missed.at(-1)) await settle(ports, schedule, last, { runId, missed: null });
}

/** After a holiday that the calendar lacks, the day to decide on is the one before it, whose run exists already. */
async function begin(ports: Ports, settings: Settings, firing: Firing): Promise<string> {
  const joinRedis = (): Promise<void> => Promise.resolve();
  const presumed = asOfFiring(marketOf(settings.config).calendar, firing);
  const config = await withClosures(ports, settings.config, { asOf: presumed, joinRedis });
  const asOf = asOfFiring(marketOf(config).calendar, firing);
  const { latest: newest } = await ports.sourceFor(settings.config).catalog();
  if (newest < asOf) {
    throw new BullpenError(
      'stale_data',
      `The run needs the bars of ${asOf}, and ${placeOfData(settings.config)} ends on ${newest}. Bring the data up to date, or use a live source.`,
    );
  }
  const starter = {
    ports,
    settings: (): Settings => settings,
    joinRedis,
    hasRedis: async (): Promise<boolean> => ports.beacon !== null,
  };
  const { runId } = await startRun(starter, { kind: 'run', asOf, anySymbols: true });
  const engine = ports.engine ?? failInvariant('a schedule fired outside a worker');
  if (!isFinal(latest(await loadRun(ports, runId)).status)) await engine.start({ runId, asOf });
  return runId;
}

/**
 * Goes by the clock and the calendar, not by which firing this is. So a holiday, a repeat and a firing that has waited
 * for a worker all come to nothing. Resolves to the time until another look, or null.
 */
export async function fireSchedule(ports: Ports, settingsOf: SettingsOf, name: string): Promise<number | null> {
  const schedule = (await loadSchedules(ports)).find((one) => one.name === name);
  if (schedule === undefined || schedule.paused) return null;
  const reading = await readSettings(schedule, settingsOf);
  const { calendar } = reading;
  const nowMs = ports.nowMs();
  await settleOverdue(ports, schedule, reading, nowMs - LATE_MS);

  const [firing] = firingsBetween(
    calendar,
    schedule.moment,
    Math.max(schedule.throughMs, nowMs - LATE_MS),
    nowMs + EARLY_MS,
  );
  if (firing === undefined) return null;
  if (firing.dueMs > nowMs) return firing.dueMs - nowMs;
  try {
    if (reading.settings === null) throw new BullpenError('bad_config', reading.fault);
    const runId = await begin(ports, reading.settings, firing);
    await ports.store.events.append([
      scheduleEvent(schedule, 'SCHEDULE_FIRED', { date: firing.date, runId }, String(firing.dueMs)),
    ]);
    await settle(ports, schedule, firing, { runId, missed: null });
  } catch (error) {
    if (!(error instanceof BullpenError)) throw error;
    if (error instanceof UnavailableError && ports.nowMs() + 2 * RETRY_MS < firing.dueMs + LATE_MS) return RETRY_MS;
    await miss(ports, schedule, [firing], error.message);
  }
  return null;
}
