import { randomUUID } from 'node:crypto';
import type { Ports } from '../../ports/index.js';

/** Longer than one request can take. It is also how long a sender that has died holds the others up. */
const TURN_MS = 20_000;

/** A place in a stream that several processes serve, one at a time. */
export interface Cursor {
  position: number;
  failures: number;
  holder: string | null;
  /** Nobody else may take it before then. With no holder, this is the wait before another attempt. */
  untilMs: number;
}

export const cursorAt = (position: number): Cursor => ({ position, failures: 0, holder: null, untilMs: 0 });

export interface Turn extends Pick<Cursor, 'position' | 'failures'> {
  /** Stores progress and extends the turn. Resolves to false if another process has taken over. */
  keep(position: number): Promise<boolean>;
  leave(position: number, wait?: { failures: number; waitMs: number }): Promise<boolean>;
}

/** Null while someone else has it, or a wait is not over. */
export async function takeLease({ store, nowMs }: Ports, key: string): Promise<Turn | null> {
  const holder = randomUUID();
  const change = (next: (cursor: Cursor) => Cursor | null): Promise<Cursor | null> =>
    store.documents.transact(async ({ get, set }) => {
      const cursor = next((await get<Cursor>(key)) ?? cursorAt(0));
      if (cursor !== null) await set(key, cursor);
      return cursor;
    });
  if (((await store.documents.get<Cursor>(key))?.untilMs ?? 0) > nowMs()) return null;
  const taken = await change((cursor) =>
    cursor.untilMs > nowMs() ? null : { ...cursor, holder, untilMs: nowMs() + TURN_MS },
  );
  if (taken === null) return null;
  const ifOurs = async (next: Cursor): Promise<boolean> =>
    (await change((cursor) => (cursor.holder === holder ? next : null))) !== null;
  return {
    position: taken.position,
    failures: taken.failures,
    keep: (position) => ifOurs({ position, failures: 0, holder, untilMs: nowMs() + TURN_MS }),
    leave: (position, wait) =>
      ifOurs({ ...cursorAt(position), ...(wait && { failures: wait.failures, untilMs: nowMs() + wait.waitMs }) }),
  };
}

const LONGEST_WAIT_MS = 900_000;

/** What the service asked for, or else 1 s, 4 s, 16 s and so on. */
export const backOff = (failures: number, askedMs: number | undefined): { failures: number; waitMs: number } => ({
  failures,
  waitMs: Math.min(askedMs ?? 1000 * 4 ** (failures - 1), LONGEST_WAIT_MS),
});
