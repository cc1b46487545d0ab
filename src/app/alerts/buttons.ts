import { channelName, type TelegramChannel } from '../../domain/alerts/config.js';
import { MINUTE_MS } from '../../domain/dates.js';
import { InputError } from '../../domain/errors.js';
import { marketOf } from '../../domain/markets/index.js';
import { formatMoney, formatPercent } from '../../domain/money.js';
import { atLivePrices, equityOf } from '../../domain/portfolio/account.js';
import { totalReturnOf } from '../../domain/portfolio/returns.js';
import { isShadowProject } from '../../domain/strategies/release.js';
import { plural } from '../../domain/text.js';
import type { Ports } from '../../ports/index.js';
import type { ChatCommand, Notifier, Press } from '../../ports/notifier.js';
import { attentionFor } from '../guard/attention.js';
import { tripKillSwitch } from '../kill-switch/kill.js';
import { type Answerer, answerRun } from '../runs/answer.js';
import { backOff, takeLease } from './lease.js';

/** A ticket names the event that asked, and with it one run and one plan. */
async function answerPress(app: Answerer, name: string, { ticket, decision }: Press): Promise<string> {
  const [, seq, eventId] = /^([1-9]\d{0,14}):(.+)$/.exec(ticket) ?? [];
  const [found] = seq === undefined ? [] : await app.ports.store.events.after(Number(seq) - 1, { limit: 1 });
  if (found === undefined || found.event.event_id !== eventId || found.event.event_type !== 'APPROVAL_REQUESTED') {
    return 'This button belongs to no plan here.';
  }
  const { correlation_id: runId, payload } = found.event;
  if (Date.parse(String(payload.expiresAt)) <= app.ports.nowMs()) return 'The time to answer this plan is over.';
  try {
    const fresh = await answerRun(app, runId, { decision, by: `${name} (Telegram)`, digest: String(payload.digest) });
    return fresh ? `Your answer, ${decision}, was sent. The first answer stands.` : 'The plan has that answer already.';
  } catch (error) {
    if (error instanceof InputError) return error.message;
    throw error;
  }
}

/** Telegram keeps a message for a day, and one from before a worker came back may no longer be meant. */
const COMMAND_LIFE_MS = 10 * MINUTE_MS;

async function obey(ports: Ports, name: string, command: ChatCommand): Promise<string> {
  if (command.name === 'kill') {
    if (ports.nowMs() - command.sentMs > COMMAND_LIFE_MS)
      return 'That /kill came too late to be sure of. Send it again.';
    const switcher = { ports, joinRedis: async (): Promise<void> => undefined };
    const { stillOpen, unguarded } = await tripKillSwitch(switcher, `${name} (Telegram)`);
    return [
      'The kill switch is on. Clear it at the machine with "bullpen resume".',
      ...(stillOpen.length > 0 ? [`${plural(stillOpen.length, 'order')} STILL OPEN.`] : []),
      ...(unguarded.length > 0 ? [`No stop guards ${unguarded.map(({ symbol }) => symbol).join(', ')}.`] : []),
    ].join('\n');
  }
  const lines: string[] = [];
  for (const account of (await ports.store.ledger.accounts()).filter(({ project }) => !isShadowProject(project))) {
    const equity = formatMoney(
      equityOf(atLivePrices(account)),
      marketOf({ market: account.market, closures: [] }).cashDecimals,
    );
    lines.push(
      `${account.id}: equity ${equity}, ${plural(Object.keys(account.positions).length, 'holding')}, return ${formatPercent(totalReturnOf(account))}`,
    );
    lines.push(...(await attentionFor(ports, account)).map(({ message }) => message));
  }
  return lines.join('\n') || 'No account is open yet.';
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
  app: Answerer,
  notifier: Notifier,
  [channel, ...others]: [TelegramChannel, ...TelegramChannel[]],
  stopping: AbortSignal,
): Promise<void> {
  const { ports } = app;
  const turn = await takeLease(ports, `buttons:${channel.env}`);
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
  const nameOf = (userId: string): string | undefined =>
    [channel, ...others].find(({ users }) => userId in users)?.users[userId];
  for (const command of polled.commands) {
    const name = nameOf(command.userId);
    await command.reply(
      name === undefined
        ? `You may not use this bot. Your Telegram user id is ${command.userId}.`
        : await obey(ports, name, command),
    );
  }
  for (const press of polled.presses) {
    const name = nameOf(press.userId);
    if (name === undefined) await press.reply(`You may not answer. Your Telegram user id is ${press.userId}.`, false);
    else await press.reply(await answerPress(app, name, press), true);
  }
  await turn.leave(polled.offset);
}
