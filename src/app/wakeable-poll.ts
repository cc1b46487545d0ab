import { setTimeout as sleep } from 'node:timers/promises';

/** Wakes a loop early, and remembers a nudge that came while it was busy. */
export function wakeablePoll(pollMs: number): { ring(): void; wait(): Promise<void> } {
  let rung = new AbortController();
  return {
    ring: () => rung.abort(),
    async wait(): Promise<void> {
      await sleep(pollMs, undefined, { signal: rung.signal }).catch(() => undefined);
      rung = new AbortController();
    },
  };
}
