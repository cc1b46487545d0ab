import { isLiveData, isSimulated, placeOfData } from '../../domain/config.js';
import { barOn } from '../../domain/data/series.js';
import { MINUTE_MS } from '../../domain/dates.js';
import { BullpenError, failInvariant, messageOf, UnavailableError } from '../../domain/errors.js';
import { marketOf } from '../../domain/markets/index.js';
import { isFinal } from '../../domain/runs/checkpoint.js';
import { asOfFiring, type Firing, firingsBetween, LATE_MS, lastCallMs } from '../../domain/schedule.js';
import type { Timetables } from '../../ports/engine.js';
import type { Ports, Settings } from '../../ports/index.js';
import { lastGoodSettings } from '../guard/context.js';
import { guardOnPaper, needsGuard, sendPaperDigest } from '../guard/guard.js';
import { repeat } from '../repeat.js';
import { withClosures } from '../runs/closures.js';
import { latest, loadRun } from '../runs/journal.js';
import { defaultId, startRun } from '../runs/start.js';
import {
  changeSchedules,
  loadSchedules,
  type Reading,
  readSettings,
  type Schedule,
  type SettingsOf,
  scheduleEvent,
  timetableOf,
} from './records.js';

/** Temporal's clock may be ahead of this machine's. */
const EARLY_MS = 10 * MINUTE_MS;
const RETRY_MS = MINUTE_MS;

const LONGEST_RETRY_MS = 30 * MINUTE_MS;
/** The codes of failures that may pass by themselves. */
const PASSING = /unavailable|unclear|^(failed|kis_token|no_bars|offline|order_unknown|source_down|workflow_closed)$/;

const TOO_LATE = 'No worker took it up while its session lasted. Keep "bullpen up" running.';

const settle = (
  ports: Ports,
  { name }: Schedule,
  { date, dueMs }: Firing,
  result: Omit<NonNullable<Schedule['last']>, 'date'>,
): Promise<void> =>
  changeSchedules(ports, (all) =>
    all.map((one) =>
      one.name === name && one.throughMs <= dueMs ? { ...one, throughMs: dueMs, last: { date, ...result } } : one,
    ),
  );

/** One event for them all, so that a long downtime is one alert. */
async function miss(ports: Ports, schedule: Schedule, firings: Firing[], why: string): Promise<void> {
  const last = firings.at(-1);
  if (last === undefined) return;
  const payload = { dates: firings.map(({ date }) => date), why };
  await ports.store.events.append([scheduleEvent(schedule, 'RUN_MISSED', payload, String(last.dueMs))]);
}

/** Records the firings that nobody dealt with while their session lasted. A day that was run by hand was not missed. */
async function settleOverdue(ports: Ports, schedule: Schedule, { calendar, settings }: Reading): Promise<void> {
  const due = firingsBetween(calendar, schedule.moment, schedule.throughMs, ports.nowMs());
  const overdue = due.filter((firing) => lastCallMs(calendar, firing) <= ports.nowMs());
  const missed: Firing[] = [];
  let runId: string | null = null;
  for (const firing of overdue) {
    runId =
      settings && defaultId({ kind: 'run', order: null, config: settings.config, asOf: asOfFiring(calendar, firing) });
    if (runId === null || (await ports.store.runs.load(runId)) === null) missed.push(firing);
  }
  await miss(ports, schedule, missed, TOO_LATE);
  const last = overdue.at(-1);
  const result = last === missed.at(-1) ? { runId: null, missed: TOO_LATE } : { runId, missed: null };
  if (last !== undefined) await settle(ports, schedule, last, { ...result, asOf: asOfFiring(calendar, last) });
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
    hasRedis: async (): Promise<boolean> => ports.bus !== null,
  };
  const { runId } = await startRun(starter, { kind: 'run', asOf, anySymbols: true });
  const engine = ports.engine ?? failInvariant('a schedule fired outside a worker');
  if (!isFinal(latest(await loadRun(ports, runId)).status)) await engine.start({ runId, asOf });
  return runId;
}

/** A paper account's stops are checked on the day's bars, although its run could not begin. */
async function guardWithoutRun(ports: Ports, { project, market }: Schedule, asOf: string): Promise<void> {
  for (const account of await ports.store.ledger.accounts()) {
    if (account.project !== project || account.market !== market || account.invented) continue;
    const { config } = await lastGoodSettings(ports, account);
    if (!isSimulated(config) || account.asOf >= asOf || !needsGuard(account, [])) continue;
    const histories = await ports.sourceFor(config).histories(Object.keys(account.positions), { from: asOf, to: asOf });
    if ([...histories.values()].some((history) => 'series' in history && barOn(history.series, asOf)))
      await guardOnPaper(ports, account, asOf);
  }
}

const retryAt = (nowMs: number, { dueMs }: Firing): number =>
  nowMs + Math.min(Math.max((nowMs - dueMs) / 2, RETRY_MS), LONGEST_RETRY_MS);

async function attempt(ports: Ports, schedule: Schedule, reading: Reading, firing: Firing): Promise<void> {
  const asOf = asOfFiring(reading.calendar, firing);
  try {
    if (reading.settings === null) throw new BullpenError('bad_config', reading.fault);
    const runId = await begin(ports, reading.settings, firing);
    await ports.store.events.append([
      scheduleEvent(schedule, 'SCHEDULE_FIRED', { date: firing.date, runId }, String(firing.dueMs)),
    ]);
    await settle(ports, schedule, firing, { asOf, runId, missed: null, retryAtMs: retryAt(ports.nowMs(), firing) });
  } catch (error) {
    if (!(error instanceof BullpenError)) throw error;
    await settle(ports, schedule, firing, {
      asOf,
      runId: null,
      missed: error.message,
      retryAtMs: ports.nowMs() + RETRY_MS / 2,
    });
    // A short outage is not worth an alert.
    const isNews = !(error instanceof UnavailableError) || ports.nowMs() > firing.dueMs + LATE_MS;
    if (isNews) await miss(ports, schedule, [firing], error.message);
    await guardWithoutRun(ports, schedule, asOf);
  }
}

/** Tries the last firing again if it has no run, or its run failed for a reason that may have passed. */
async function makeUp(ports: Ports, schedule: Schedule, reading: Reading): Promise<void> {
  const { last, throughMs: dueMs } = schedule;
  if (last?.retryAtMs === undefined) return;
  const firing = { date: last.date, dueMs };
  const stored = last.runId === null ? null : await ports.store.runs.load(last.runId);
  if (stored !== null) {
    const { run } = stored;
    const { status, working } = latest(stored);
    const { account } = await ports.store.ledger.read({ accountId: run.accountId });
    if (isFinal(status) && isSimulated(run.config) && account?.asOf === run.asOf)
      await sendPaperDigest(ports, account, run.config);
    if (status !== 'failed') return;
    const { code = '', message = '' } = working.errors.at(-1) ?? {};
    if (last.missed === null)
      await settle(ports, schedule, firing, { ...last, missed: `Run ${run.runId} failed: ${message}` });
    if (!PASSING.test(code) && !(working.outcome === 'bad_data' && isLiveData(run.config))) return;
  }
  if (last.retryAtMs <= ports.nowMs() && ports.nowMs() < lastCallMs(reading.calendar, firing))
    await attempt(ports, schedule, reading, firing);
}

/**
 * Goes by the clock and the calendar, not by which firing this is. So a holiday and a repeat come to nothing, and a late
 * call makes the run up. Resolves to the time until the next firing if that is near, or else to null.
 */
export async function fireSchedule(ports: Ports, settingsOf: SettingsOf, name: string): Promise<number | null> {
  const schedule = (await loadSchedules(ports)).find((one) => one.name === name);
  if (schedule === undefined || schedule.paused) return null;
  const reading = await readSettings(schedule, settingsOf);
  const { calendar } = reading;
  const nowMs = ports.nowMs();
  await settleOverdue(ports, schedule, reading);

  const firings = firingsBetween(calendar, schedule.moment, schedule.throughMs, nowMs + EARLY_MS);
  const firing = firings.find((one) => lastCallMs(calendar, one) > nowMs);
  if (firings.length === 0) await makeUp(ports, schedule, reading);
  if (firing === undefined) return null;
  if (firing.dueMs > nowMs) return firing.dueMs - nowMs;
  await attempt(ports, schedule, reading, firing);
  return null;
}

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
