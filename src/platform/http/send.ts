import { BullpenError } from '../../domain/errors.js';
import type { HttpReply, HttpRequest } from './context.js';
import { readCapped } from './context.js';

const MAX_REPLY_MB = 64;
export const OVERSIZED = 'oversized_reply';

/** By code alone, since the message of a bad header would quote it. */
function causeOf(error: unknown, timeoutMs: number): string {
  const { name, cause } = error as { name?: string; cause?: { code?: unknown } };
  if (name === 'TimeoutError') return `no answer in ${timeoutMs / 1000} s`;
  return typeof cause?.code === 'string' ? cause.code : 'the request failed';
}

/** A redirect comes back as it is: following it would carry the keys to another host. */
export async function sendHttp(request: HttpRequest): Promise<HttpReply> {
  const { method, url, headers, body, timeoutMs, maxMb = MAX_REPLY_MB } = request;
  const failure = (code: string, cause: string): Error => new BullpenError(code, `${new URL(url).host}: ${cause}`);
  try {
    const signal = AbortSignal.timeout(Math.ceil(timeoutMs));
    const reply = await fetch(url, { method, headers, body, signal, redirect: 'manual' });
    const bytes = await readCapped(reply, maxMb * 2 ** 20);
    if (bytes !== null) {
      const cookies = reply.headers.getSetCookie().join('\n');
      const all = { ...Object.fromEntries(reply.headers), ...(cookies && { 'set-cookie': cookies }) };
      return { status: reply.status, headers: all, text: bytes.toString(), bytes };
    }
  } catch (error) {
    throw failure('no_reply', causeOf(error, timeoutMs));
  }
  throw failure(OVERSIZED, `its reply is over ${maxMb} MB`);
}
