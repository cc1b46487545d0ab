import { useEffect, useState } from 'preact/hooks';
import { happenings, messageOf, refresh, send } from './api.js';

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
export function useResource<T>(path: string): Resource<T> {
  const [state, setState] = useState<{ path: string; data?: T; error?: string }>({ path });
  useEffect(() => {
    let [isWanted, isReading, isStale] = [true, false, false];
    async function read(): Promise<void> {
      isStale = true;
      if (isReading) return;
      isReading = true;
      while (isStale && isWanted) {
        isStale = false;
        const found = await send(path)
          .then(async (response) => ({ data: (await response.json()) as T, error: undefined }))
          .catch((error: unknown) => ({ error: messageOf(error) }));
        if (isWanted) setState((before) => ({ ...(before.path === path && before), path, ...found }));
        await sleep(READ_GAP_MS);
      }
      isReading = false;
    }
    void read();
    happenings.addEventListener('stale', read);
    return () => {
      isWanted = false;
      happenings.removeEventListener('stale', read);
    };
  }, [path]);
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
