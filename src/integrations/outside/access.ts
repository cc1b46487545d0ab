import { messageOf } from '../../domain/errors.js';
import { keepsSecrets } from '../../platform/http/context.js';

export const MOST_BYTES = 1_000_000;

export function secretIn(variable: string): string {
  const value = process.env[variable]?.trim();
  if (value) return value;
  throw new Error(`${variable} is not set; put it in .env and restart the worker`);
}

/** A shorter value is a setting, and blanking it would spoil ordinary text. */
const SHORTEST_SECRET = 8;

/** Runs `work`, and blanks the values of these variables in its result or its error: a peer may echo them. */
export async function discreetly<T>(variables: (string | null)[], work: () => Promise<T>): Promise<T> {
  const secrets = variables
    .map((variable) => (variable && process.env[variable]?.trim()) || '')
    .filter((value) => value.length >= SHORTEST_SECRET);
  const blank = (text: string): string => secrets.reduce((rest, secret) => rest.replaceAll(secret, '[secret]'), text);
  try {
    const json = JSON.stringify(await work());
    return JSON.parse(json, (_key, value: unknown) => (typeof value === 'string' ? blank(value) : value)) as T;
  } catch (error) {
    const cause = error instanceof Error && error.cause ? ` (${messageOf(error.cause)})` : '';
    throw new Error(blank(messageOf(error) + cause));
  }
}

function capped(): TransformStream<Uint8Array, Uint8Array> {
  let bytes = 0;
  return new TransformStream({
    transform(chunk, stream): void {
      bytes += chunk.length;
      if (bytes > MOST_BYTES) throw new Error('its reply is over 1 MB');
      stream.enqueue(chunk);
    },
  });
}

/** A `fetch` that reaches only the origin of `url`, whatever a card or a redirect says, and adds the token. */
export function fetchFrom(url: string, tokenEnv: string | null, outer?: AbortSignal): typeof fetch {
  const { origin } = new URL(url);
  return async (input, init) => {
    const target = new URL(input instanceof Request ? input.url : input);
    if (target.origin !== origin) throw new Error(`it points to ${target.origin}, and only ${origin} is configured`);
    const headers = new Headers(init?.headers);
    if (tokenEnv !== null) {
      if (!keepsSecrets(url)) throw new Error('its url would send the token unencrypted; use an https address');
      headers.set('authorization', `Bearer ${secretIn(tokenEnv)}`);
    }
    const response = await fetch(target, { ...init, headers, redirect: 'error', signal: init?.signal ?? outer });
    if (response.status === 401 || response.status === 403) {
      await response.body?.cancel();
      throw new Error(`it refused access (${response.status}); check ${tokenEnv ?? 'tokenEnv'}`);
    }
    return new Response(response.body?.pipeThrough(capped()), response);
  };
}
