import * as z from 'zod';
import type { Channel, TelegramChannel } from '../../domain/alerts/config.js';
import type { Notice } from '../../domain/alerts/notice.js';
import { shorten } from '../../domain/text.js';
import { jsonIn } from '../../platform/json.js';
import type { Notifier, Press, Refusal } from '../../ports/notifier.js';
import {
  discordBody,
  isSafeAddress,
  type Line,
  refusalIn,
  request,
  slackBody,
  telegramText,
  webhookBody,
} from './format.js';

const POLL_SECONDS = 5;

const updatesSchema = z.object({
  result: z.array(
    z.object({ update_id: z.int(), callback_query: z.unknown().optional(), message: z.unknown().optional() }),
  ),
});
const querySchema = z.object({
  id: z.string(),
  from: z.object({ id: z.int() }),
  message: z.object({ message_id: z.int(), chat: z.object({ id: z.int() }) }).optional(),
  data: z.string().regex(/^[ar]:/),
});

const commandSchema = z.object({
  from: z.object({ id: z.int() }),
  chat: z.object({ id: z.int() }),
  date: z.number(),
  text: z.string().regex(/^\/(status|kill)(@\w+)?(\s|$)/),
  // A forwarded message is somebody else's words.
  forward_origin: z.never().optional(),
});

const botAddress = ({ baseUrl }: TelegramChannel): string =>
  (baseUrl ?? 'https://api.telegram.org').replace(/\/+$/, '');

const call = (line: Line, channel: TelegramChannel, method: string, body: object): ReturnType<typeof request> =>
  request(line, `${botAddress(channel)}/bot${line.env[channel.env]?.trim()}/${method}`, body);

async function sendTelegram(line: Line, channel: TelegramChannel, notice: Notice): Promise<Refusal | null> {
  const buttons = [
    { text: 'Approve', callback_data: `a:${notice.ticket}` },
    { text: 'Reject', callback_data: `r:${notice.ticket}` },
  ];
  const answerable = notice.ticket !== undefined && Object.keys(channel.users).length > 0;
  const message = {
    chat_id: channel.chat,
    text: telegramText(notice),
    parse_mode: 'HTML',
    reply_markup: answerable ? { inline_keyboard: [buttons] } : undefined,
  };
  return refusalIn(await call(line, channel, 'sendMessage', message));
}

const pressOf = (
  line: Line,
  channel: TelegramChannel,
  { id, from, message, data }: z.infer<typeof querySchema>,
): Press => ({
  userId: String(from.id),
  decision: data.startsWith('a') ? 'approve' : 'reject',
  ticket: data.slice(2),
  async reply(text, settled): Promise<void> {
    await call(line, channel, 'answerCallbackQuery', { callback_query_id: id, text: shorten(text, 200) });
    if (!settled || message === undefined) return;
    await call(line, channel, 'editMessageReplyMarkup', {
      chat_id: message.chat.id,
      message_id: message.message_id,
      reply_markup: { inline_keyboard: [] },
    });
  },
});

async function pollTelegram(line: Line, channel: TelegramChannel, offset: number): ReturnType<Notifier['presses']> {
  const reply = await call(line, channel, 'getUpdates', {
    offset,
    timeout: POLL_SECONDS,
    allowed_updates: ['callback_query', 'message'],
  });
  if ('why' in reply) return reply;
  const updates = updatesSchema.safeParse(jsonIn(reply.text)).data?.result;
  if (updates === undefined) return { why: 'its reply cannot be read', retry: true };
  const queries = updates.flatMap(({ callback_query }) => querySchema.safeParse(callback_query).data ?? []);
  const messages = updates.flatMap(({ message }) => commandSchema.safeParse(message).data ?? []);
  // An offset counts once. Kept, it could hide presses, since after a quiet week the ids start again at random.
  return {
    presses: queries.map((query) => pressOf(line, channel, query)),
    commands: messages.map(({ from, chat, date, text }) => ({
      userId: String(from.id),
      name: text.startsWith('/kill') ? 'kill' : 'status',
      sentMs: date * 1000,
      reply: async (answer) =>
        void (await call(line, channel, 'sendMessage', { chat_id: chat.id, text: shorten(answer, 4000) })),
    })),
    offset: (updates.at(-1)?.update_id ?? -1) + 1,
  };
}

const BODIES = { slack: slackBody, discord: discordBody, webhook: webhookBody };

export function httpNotifier(line: Line): Notifier {
  const secret = (variable: string): string => line.env[variable]?.trim() ?? '';
  const unset = (variable: string): string | null =>
    secret(variable) === '' ? `${variable} is not set; put it in the environment or in .env` : null;
  const addressFault = (variable: string): string | null =>
    unset(variable) ??
    (isSafeAddress(secret(variable)) ? null : `${variable} must hold an https address with no password`);

  function faultOf(channel: Channel): string | null {
    if (channel.kind !== 'telegram') return addressFault(channel.env);
    if (!isSafeAddress(botAddress(channel))) return 'baseUrl would send the token unencrypted; use an https address';
    return (
      unset(channel.env) ??
      (/^\d+:[\w-]+$/.test(secret(channel.env)) ? null : `${channel.env} must hold a bot token, such as 123456:ABC-def`)
    );
  }

  async function send(channel: Channel, notice: Notice): Promise<Refusal | null> {
    if (channel.kind === 'telegram') return sendTelegram(line, channel, notice);
    const url = new URL(secret(channel.env));
    // Without it, Discord answers 204 even for a message that it did not keep.
    if (channel.kind === 'discord') url.searchParams.set('wait', 'true');
    return refusalIn(await request(line, url.href, BODIES[channel.kind](notice)));
  }

  const refused = (why: string | null): Refusal | null => (why === null ? null : { why, retry: false });
  return {
    faultOf,
    send: async (channel, notice) => refused(faultOf(channel)) ?? send(channel, notice),
    presses: async (channel, offset) => refused(faultOf(channel)) ?? pollTelegram(line, channel, offset),
    ping: async (variable) => refused(addressFault(variable)) ?? refusalIn(await request(line, secret(variable))),
  };
}
