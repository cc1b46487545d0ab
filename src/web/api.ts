import { useEffect, useState } from 'preact/hooks';

const TOKEN_KEY = 'bullpen-token';

export const token = (): string | null => sessionStorage.getItem(TOKEN_KEY);

/** `token` fires when it is set or dropped, and `stale` when what is on show may have changed. */
export const happenings: EventTarget = new EventTarget();

export const refresh = (): void => void happenings.dispatchEvent(new Event('stale'));

/** `why` is shown on the sign-in page. */
export function setToken(value: string | null, why?: string): void {
  if (value === null) sessionStorage.removeItem(TOKEN_KEY);
  else sessionStorage.setItem(TOKEN_KEY, value);
  happenings.dispatchEvent(new CustomEvent('token', { detail: why }));
}

/** The token in a sign-in link. */
export const tokenIn = (link: string): string | undefined => /#token=([^\s"'>]*)/.exec(link)?.[1];

/** Takes a token out of the address, so that no bookmark or copied link carries it. */
export function adoptToken(): void {
  const given = tokenIn(location.hash);
  if (given === undefined) return;
  history.replaceState(null, '', '#/');
  setToken(given);
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** A refusal's code is its `cause`. */
export async function send(path: string, init: RequestInit = {}): Promise<Response> {
  const sent = token();
  const headers = { ...init.headers, authorization: `Bearer ${encodeURIComponent(sent ?? '')}` };
  const response = await fetch(`/api${path}`, { ...init, headers }).catch(() => {
    throw new Error('The server does not answer. Start it with "bullpen up". "bullpen kill" works without it.');
  });
  if (response.ok) return response;
  if (response.status === 401 && sent === token()) setToken(null, 'That token is unknown or revoked.');
  const body = (await response.json().catch(() => null)) as { error?: { code: string; message: string } } | null;
  const { code, message = `The server answered with status ${response.status}.` } = body?.error ?? {};
  throw new Error(message, { cause: code });
}

export const read = async <Reply>(path: string): Promise<Reply> => (await (await send(path)).json()) as Reply;

export async function change<Reply>(
  path: string,
  body: object = {},
  { method = 'POST', headers }: RequestInit = {},
): Promise<Reply> {
  const init = { method, body: JSON.stringify(body), headers: { ...headers, 'content-type': 'application/json' } };
  try {
    return (await (await send(path, init)).json()) as Reply;
  } finally {
    refresh();
  }
}

export interface Resource<T> {
  data?: T;
  error?: string;
}

/** The pause between two reads of one path, which keeps a busy run well inside the rate limit. */
const READ_GAP_MS = 400;
const RECONNECT_MS = 2000;
/** Not every change is an event: a worker's death is none. */
const POLL_MS = 15_000;

const sleep = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

/** Reads a path, and again whenever something happens. One read at a time, so an old reply never wins. */
export function useResource<T>(path: string, { once = false } = {}): Resource<T> {
  const [state, setState] = useState<{ path: string; data?: T; error?: string }>({ path });
  useEffect(() => {
    let [isWanted, isReading, isStale, isRead] = [true, false, false, false];
    async function update(): Promise<void> {
      isStale = !(once && isRead);
      if (isReading) return;
      isReading = true;
      while (isStale && isWanted) {
        isStale = false;
        const found = await read<T>(path)
          .then((data) => ({ data, error: undefined }))
          .catch((error: unknown) => ({ error: messageOf(error) }));
        isRead = found.error === undefined;
        if (isWanted) setState((before) => ({ ...(before.path === path && before), path, ...found }));
        await sleep(READ_GAP_MS);
      }
      isReading = false;
    }
    void update();
    happenings.addEventListener('stale', update);
    return () => {
      isWanted = false;
      happenings.removeEventListener('stale', update);
    };
  }, [path, once]);
  return state.path === path ? state : {};
}

/** An event is only a cue to read again, so none needs parsing, and a read after a reconnect misses nothing. */
async function follow(signal: AbortSignal): Promise<void> {
  while (!signal.aborted) {
    try {
      const { body } = await send('/events?mode=updates,custom', { signal });
      refresh();
      const cue = new WritableStream<string>({ write: (text) => (/^data:/m.test(text) ? refresh() : undefined) });
      await body?.pipeThrough(new TextDecoderStream()).pipeTo(cue);
    } catch {
      // The page's own reads report what is wrong.
    }
    await sleep(RECONNECT_MS);
  }
}

/** A hidden tab lets go of its stream: a browser allows six connections to a server, and a kill must find one free. */
export function useLiveUpdates(): void {
  useEffect(() => {
    let stream = new AbortController();
    function reconnect(): void {
      stream.abort();
      stream = new AbortController();
      if (!document.hidden) void follow(stream.signal);
    }
    reconnect();
    document.addEventListener('visibilitychange', reconnect);
    const timer = setInterval(() => document.hidden || refresh(), POLL_MS);
    return () => {
      stream.abort();
      document.removeEventListener('visibilitychange', reconnect);
      clearInterval(timer);
    };
  }, []);
}
