import { type AlertSettings, type Channel, channelName } from '../../domain/alerts/config.js';
import { type Notice, wordsFor } from '../../domain/alerts/notice.js';
import { DAY_MS } from '../../domain/dates.js';
import type { Alert } from '../../domain/portfolio/alerts.js';
import { without } from '../../domain/portfolio/books.js';
import { draftEvent, type EventEnvelope } from '../../domain/runs/event.js';
import type { RunRecord } from '../../domain/runs/record.js';
import { isShadowProject } from '../../domain/strategies/release.js';
import type { Ports } from '../../ports/index.js';
import type { Notifier } from '../../ports/notifier.js';
import { latest } from '../runs/journal.js';
import { backOff, type Cursor, cursorAt, takeLease } from './lease.js';

/**
 * A run's event, less the halt or the blocks that an alert of their own has just told of. Null if that was all of it.
 * A later run tells of them again, as a reminder.
 */
async function untold({ store }: Ports, run: RunRecord, event: EventEnvelope): Promise<EventEnvelope | null> {
  const told = async (type: string): Promise<EventEnvelope['payload'][]> =>
    (await store.events.ofRun(run.runId)).filter(({ event_type }) => event_type === type).map(({ payload }) => payload);

  if (event.event_type === 'RUN_ENDED' && event.payload.outcome === 'halted') {
    const kill = await store.kill.get();
    const killedUnderWay = kill !== null && kill.atMs >= run.createdAtMs;
    return killedUnderWay || (await told('ACCOUNT_HALTED')).length > 0 ? null : event;
  }
  if (event.event_type !== 'POSITIONS_DONE' && event.event_type !== 'GUARD_DONE') return event;
  const found = await told('DIFFERENCE_FOUND');
  const alerts = ((event.payload.alerts ?? []) as Alert[]).filter(
    (alert) => !found.some(({ symbol, message }) => symbol === alert.symbol && message === alert.message),
  );
  return { ...event, payload: { ...event.payload, alerts } };
}

const PAGE = 200;
const MOST_ATTEMPTS = 8;
const FILLS_A_MESSAGE = 10;
/** Spares a channel that comes back after a long time all that it has missed. */
const OLDEST_MS = 3 * DAY_MS;

type Entry = { seq: number; event: EventEnvelope };
type Due = { notice: Notice; first: Entry; lastSeq: number };

const keyOf = (channel: Channel): string => `alerts:${channelName(channel)}`;

/** A channel that is new to this store begins after `fromSeq`, by default the log's end. */
export async function openChannel({ store }: Ports, channel: Channel, fromSeq?: number): Promise<Cursor> {
  const key = keyOf(channel);
  const known = await store.documents.get<Cursor>(key);
  if (known !== null) return known;
  const fresh = cursorAt(fromSeq ?? (await store.events.lastSeq()));
  return store.documents.transact(async ({ get, set }) => {
    const cursor = (await get<Cursor>(key)) ?? fresh;
    await set(key, cursor);
    return cursor;
  });
}

async function noticeOf(
  ports: Ports,
  { seq, event }: Entry,
  channel: Channel,
  consoleUrl: string | null,
): Promise<Notice | null> {
  const { only } = channel;
  if (event.event_type === 'ALERT_FAILED' && event.payload.channel === channelName(channel)) return null;
  const kind = wordsFor(event)?.kind;
  if (kind === undefined || only?.includes(kind) === false) return null;
  if (isShadowProject(event.project_id) || Date.parse(event.ts) < ports.nowMs() - OLDEST_MS) return null;
  const stored = await ports.store.runs.load(event.correlation_id);
  if (stored?.run.kind === 'fork' || stored?.run.kind === 'analyze') return null;
  const rest = stored === null ? event : await untold(ports, stored.run, event);
  const words = rest && wordsFor(rest);
  if (words === null) return null;
  const asks = kind === 'approval';
  if (asks && (stored === null || latest(stored).status !== 'awaiting_human')) return null;
  const runId = stored?.run.runId ?? null;
  const link =
    consoleUrl && `${consoleUrl.replace(/\/+$/, '')}/#/${runId === null ? '' : `runs/${encodeURIComponent(runId)}`}`;
  return { ...words, runId, link, eventIds: [event.event_id], ticket: asks ? `${seq}:${event.event_id}` : undefined };
}

/** Fills of one run that come together share a message, since the services allow about one a second. */
async function dueIn(ports: Ports, entries: Entry[], channel: Channel, consoleUrl: string | null): Promise<Due[]> {
  const due: Due[] = [];
  for (const entry of entries) {
    const notice = await noticeOf(ports, entry, channel, consoleUrl);
    if (notice === null) continue;
    const open = due.at(-1);
    const joins = notice.kind === 'fill' && open?.notice.kind === 'fill' && open.notice.runId === notice.runId;
    if (joins && open.notice.eventIds.length < FILLS_A_MESSAGE) {
      open.notice.lines.push(...notice.lines);
      open.notice.eventIds.push(...notice.eventIds);
      open.lastSeq = entry.seq;
    } else due.push({ notice, first: entry, lastSeq: entry.seq });
  }
  return due;
}

const DEAD_KEY = 'alerts:dead';

/** By name, why the last alert did not reach a channel. */
export const deadChannels = async ({ store }: Ports): Promise<Record<string, string>> =>
  (await store.documents.get<Record<string, string>>(DEAD_KEY)) ?? {};

/** Records that a channel is dead, or with null that it works or is gone. Resolves to whether that is news. */
export async function noteChannel(ports: Ports, name: string, why: string | null): Promise<boolean> {
  if (name in (await deadChannels(ports)) === (why !== null)) return false;
  await ports.store.documents.transact(async ({ get, set }) => {
    const others = without((await get<Record<string, string>>(DEAD_KEY)) ?? {}, name);
    await set(DEAD_KEY, why === null ? others : { ...others, [name]: why });
  });
  return true;
}

async function giveUp(ports: Ports, channel: Channel, { notice, first: { event } }: Due, why: string): Promise<void> {
  const name = channelName(channel);
  const market = (await ports.store.runs.load(event.correlation_id))?.run.market ?? 'us';
  const payload = { channel: name, events: notice.eventIds, why, isNew: await noteChannel(ports, name, why) };
  const scope = { runId: 'alerts', projectId: event.project_id, market };
  await ports.store.events.append([draftEvent(scope, 'alerts', 'ALERT_FAILED', payload, `${event.event_id}:${name}`)]);
}

/** Sends a channel what it has not had yet, in the log's order. It reads the log and touches no order. */
export async function relay(
  ports: Ports,
  notifier: Notifier,
  channel: Channel,
  { consoleUrl }: AlertSettings,
): Promise<void> {
  const { events } = ports.store;
  const cursor = await openChannel(ports, channel);
  // A process without the secret leaves the alerts for one that has it.
  if (notifier.faultOf(channel) !== null || cursor.position >= (await events.lastSeq())) return;
  const turn = await takeLease(ports, keyOf(channel));
  if (turn === null) return;
  let { position, failures } = turn;
  for (;;) {
    const entries = await events.after(position, { limit: PAGE });
    for (const due of await dueIn(ports, entries, channel, consoleUrl)) {
      const refusal = await notifier.send(channel, due.notice);
      if (refusal !== null) {
        ports.log.warn({ event: due.first.event.event_id }, `alert to ${channelName(channel)}: ${refusal.why}`);
        if (refusal.retry && failures + 1 < MOST_ATTEMPTS) {
          await turn.leave(due.first.seq - 1, backOff(failures + 1, refusal.waitMs));
          return;
        }
        await giveUp(ports, channel, due, refusal.why);
      } else await noteChannel(ports, channelName(channel), null);
      failures = 0;
      if (!(await turn.keep(due.lastSeq))) return;
    }
    position = entries.at(-1)?.seq ?? position;
    if (entries.length < PAGE || !(await turn.keep(position))) break;
  }
  await turn.leave(position);
}
