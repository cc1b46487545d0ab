import { backOff, takeTurn } from '../../activities/alerts/turns.js';
import { channelName, type TelegramChannel } from '../../domain/alerts/config.js';
import { InputError } from '../../domain/errors.js';
import type { Notifier, Press } from '../../ports/notifier.js';
import { type Answerer, answerRun } from '../answer.js';

/** A ticket names the event that asked, and with it one run and one plan. */
async function answerPress(desk: Answerer, name: string, { ticket, decision }: Press): Promise<string> {
  const [, seq, eventId] = /^([1-9]\d{0,14}):(.+)$/.exec(ticket) ?? [];
  const [found] = seq === undefined ? [] : await desk.ports.store.events.after(Number(seq) - 1, { limit: 1 });
  if (found === undefined || found.event.event_id !== eventId || found.event.event_type !== 'APPROVAL_REQUESTED') {
    return 'This button belongs to no plan here.';
  }
  const { correlation_id: runId, payload } = found.event;
  if (Date.parse(String(payload.expiresAt)) <= desk.ports.nowMs()) return 'The time to answer this plan is over.';
  try {
    const fresh = await answerRun(desk, runId, { decision, by: `${name} (Telegram)`, digest: String(payload.digest) });
    return fresh ? `Your answer, ${decision}, was sent. The first answer stands.` : 'The plan has that answer already.';
  } catch (error) {
    if (error instanceof InputError) return error.message;
    throw error;
  }
}

function unlessStopped<T>(work: Promise<T>, stopping: AbortSignal): Promise<T | null> {
  return new Promise((resolve, reject) => {
    const stop = (): void => resolve(null);
    if (stopping.aborted) stop();
    stopping.addEventListener('abort', stop);
    work.then(resolve, reject).finally(() => stopping.removeEventListener('abort', stop));
  });
}

/** One wait for presses on one bot. `channels` are those that share it. A press is dealt with before it is confirmed. */
export async function pollButtons(
  desk: Answerer,
  notifier: Notifier,
  [channel, ...others]: [TelegramChannel, ...TelegramChannel[]],
  stopping: AbortSignal,
): Promise<void> {
  const { ports } = desk;
  const turn = await takeTurn(ports, `buttons:${channel.env}`);
  if (turn === null) return;
  const polled = await unlessStopped(notifier.presses(channel, turn.position), stopping);
  if (polled === null) {
    await turn.leave(turn.position); // The next worker need not wait for the turn to lapse.
    return;
  }
  if ('why' in polled) {
    ports.log.warn({}, `buttons of ${channelName(channel)}: ${polled.why}`);
    // The wait stays short: someone may be pressing.
    await turn.leave(turn.position, backOff(Math.min(turn.failures + 1, 3), polled.waitMs));
    return;
  }
  for (const press of polled.presses) {
    const name = [channel, ...others].find(({ users }) => press.userId in users)?.users[press.userId];
    if (name === undefined) await press.reply(`You may not answer. Your Telegram user id is ${press.userId}.`, false);
    else await press.reply(await answerPress(desk, name, press), true);
  }
  await turn.leave(polled.offset);
}
