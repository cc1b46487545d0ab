import { messageOf } from '../../domain/errors.js';
import type { Refusal } from '../../ports/notifier.js';
import { keepsSecrets } from '../http/address.js';
import { retryAfterMs, secondsAsMs } from '../http/reply.js';
import type { HttpReply, HttpRequest, Wire } from '../http/wire.js';
import { jsonIn } from '../json.js';

export type Line = Pick<Wire, 'send' | 'env' | 'nowMs'>;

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
