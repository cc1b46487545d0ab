import type { Notice } from '../../domain/alerts/notice.js';
import { messageOf } from '../../domain/errors.js';
import { plainLine, shorten } from '../../domain/text.js';
import {
  type HttpContext,
  type HttpReply,
  type HttpRequest,
  keepsSecrets,
  retryAfterMs,
  secondsAsMs,
} from '../../platform/http/context.js';
import { jsonIn } from '../../platform/json.js';
import type { Refusal } from '../../ports/notifier.js';

type Escape = (text: string) => string;

const entities: Escape = (text) => text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
const markdown: Escape = (text) => text.replace(/[\\*_~`|<>[\]#@:]|^-/g, '\\$&');

const LONGEST_LINE = 300;
const CUT = '… and more that did not fit';

/** Lines are shortened before they are escaped and left out whole, so no escape is split. */
function textOf({ lines, runId, advice, eventIds }: Notice, escaped: Escape, most: number): string {
  const clean = (line: string): string => escaped(shorten(plainLine(line), LONGEST_LINE));
  const tail = [runId && `Run ${runId}`, advice, ...eventIds.map((id) => `Event ${id}`)].flatMap((line) =>
    line ? [clean(line)] : [],
  );
  const kept: string[] = [];
  let room = most - [CUT, ...tail].join('\n').length;
  for (const line of lines.map(clean)) {
    room -= line.length + 1;
    if (room < 0) return [...kept, CUT, ...tail].join('\n');
    kept.push(line);
  }
  return [...kept, ...tail].join('\n');
}

function framed(head: string, body: (most: number) => string, link: string | null, most: number): string {
  const foot = link === null ? '' : `\n${link}`;
  return `${head}\n${body(most - head.length - foot.length - 1)}${foot}`;
}

export const slackBody = (notice: Notice): object => ({
  text: framed(
    `Bullpen: ${notice.title}`,
    (most) => textOf(notice, entities, most),
    notice.link && entities(notice.link),
    4000,
  ),
  mrkdwn: false,
  unfurl_links: false,
  unfurl_media: false,
});

export const discordBody = (notice: Notice): object => ({
  content: framed(
    `**Bullpen: ${notice.title}**`,
    (most) => textOf(notice, markdown, most),
    notice.link && `<${notice.link}>`,
    2000,
  ),
  allowed_mentions: { parse: [] },
});

/** In a `pre` block, a name after `@` is no mention and an address is no link. */
export const telegramText = (notice: Notice): string =>
  framed(
    `<b>Bullpen: ${notice.title}</b>`,
    (most) => `<pre>${textOf(notice, entities, most - '<pre></pre>'.length)}</pre>`,
    notice.link && entities(notice.link),
    4096,
  );

export function webhookBody(notice: Notice): object {
  const { kind, title, runId, eventIds, link } = notice;
  return { kind, title, text: textOf(notice, (text) => text, 20_000), runId, eventIds, link };
}

export type Line = Pick<HttpContext, 'send' | 'env' | 'nowMs'>;

const TIMEOUT_MS = 10_000;

export function isSafeAddress(address: string): boolean {
  if (!URL.canParse(address)) return false;
  const { username, password } = new URL(address);
  return username + password === '' && keepsSecrets(address);
}

/** Discord and Telegram give their wait in the body. */
function askedWaitMs({ headers, text }: HttpReply, nowMs: number): number | undefined {
  const body = jsonIn(text) as { retry_after?: unknown; parameters?: { retry_after?: unknown } } | null | undefined;
  return secondsAsMs(body?.retry_after ?? body?.parameters?.retry_after) ?? retryAfterMs(headers, nowMs);
}

/** The address is the secret, and a reply may quote it. So a refusal holds the status or the fault's code, no more. */
export async function request(line: Line, url: string, body?: object): Promise<HttpReply | Refusal> {
  const sent: Pick<HttpRequest, 'method' | 'headers' | 'body'> =
    body === undefined
      ? { method: 'GET', headers: {} }
      : { method: 'POST', headers: { 'content-type': 'application/json' }, body: JSON.stringify(body) };
  try {
    const reply = await line.send({ ...sent, url, timeoutMs: TIMEOUT_MS, maxMb: 2 });
    const { status } = reply;
    if (status >= 200 && status < 300) return reply;
    const retry = status === 408 || status === 429 || status >= 500;
    const moved = (jsonIn(reply.text) as { parameters?: { migrate_to_chat_id?: unknown } } | null)?.parameters
      ?.migrate_to_chat_id;
    if (Number.isSafeInteger(moved)) return { why: `the group has a new id; set chat to ${moved}`, retry: false };
    const cure = retry ? '' : "; check the channel's secret and settings";
    return { why: `HTTP ${status}${cure}`, retry, waitMs: askedWaitMs(reply, line.nowMs()) };
  } catch (error) {
    return { why: messageOf(error).replace(`${new URL(url).host}: `, ''), retry: true };
  }
}

export const refusalIn = (result: HttpReply | Refusal): Refusal | null => ('why' in result ? result : null);
