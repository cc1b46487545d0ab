import type { Alert } from '../../domain/account/alerts.js';
import type { EventEnvelope } from '../../domain/run/event.js';
import type { RunRecord } from '../../domain/run/record.js';
import type { Ports } from '../../ports/index.js';

/**
 * A run's event, less the halt or the blocks that an alert of their own has just told of. Null if that was all of it.
 * A later run tells of them again, as a reminder.
 */
export async function untold({ store }: Ports, run: RunRecord, event: EventEnvelope): Promise<EventEnvelope | null> {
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
