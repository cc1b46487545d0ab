import { MINUTE_MS } from '../../domain/dates.js';
import type { Commons } from '../../ports/commons.js';
import { awaitTurn, type Wire } from '../http/wire.js';

/** Requests do not arrive as evenly as they leave. */
const MARGIN = 1.1;
const GIVE_WAY_MS = 250;
/** What a key gets in its first three days, which nothing but a throttled call shows. */
const NEW_KEY_PER_SECOND = 3;
const SLOW_FOR_MS = 10 * MINUTE_MS;

export interface Turns {
  /** The time that one request takes up, on average. */
  spacingMs: number;
  /** False if no turn comes by `byMs`. */
  wait(urgent: boolean, byMs: number): Promise<boolean>;
  /** KIS has throttled a call, so every process keeps to a new key's rate for a while. */
  slowDown(): Promise<unknown>;
}

/** KIS counts by the second. At one a second nothing can be set aside, so the rest give way while an urgent call waits. */
export function kisTurns(wire: Wire, name: string, requestsPerMinute: number, adapts: boolean): Turns {
  const { commons } = wire;
  const limit = Math.floor(requestsPerMinute / 60);
  const spacingMs = (MARGIN * MINUTE_MS) / requestsPerMinute;
  const rate = { name: `${name}:rate`, limit, windowMs: Math.round(limit * spacingMs) };
  const flag = `${name}:urgent`;
  const taking = (take: Commons['take']): Wire => ({ ...wire, commons: { ...commons, take } });

  const pressing = taking(async (...call) => {
    const waitMs = await commons.take(...call);
    if (waitMs > 0) await commons.set(flag, '1', waitMs + GIVE_WAY_MS);
    return waitMs;
  });
  const givingWay = taking(async (...call) =>
    (await commons.get(flag)) === null ? commons.take(...call) : GIVE_WAY_MS,
  );
  const slow = { name: `${name}:slow-rate`, limit: 1, windowMs: Math.round((MARGIN * 1000) / NEW_KEY_PER_SECOND) };
  const slowFlag = `${name}:slow`;
  return {
    spacingMs,
    async wait(urgent, byMs): Promise<boolean> {
      const isSlow = adapts && (await commons.get(slowFlag)) !== null;
      return awaitTurn(urgent ? pressing : givingWay, isSlow ? slow : rate, byMs);
    },
    slowDown: () => commons.set(slowFlag, '1', SLOW_FOR_MS),
  };
}

/** Equal reads queue behind the one that is under way and share the next, so nobody gets data from before their call. */
export function sharing<T>(): (key: string, read: () => Promise<T>) => Promise<T> {
  const queued = new Map<string, Promise<T>>();
  const latest = new Map<string, Promise<void>>();
  return (key, read) => {
    const waiting = queued.get(key);
    if (waiting !== undefined) return waiting;
    const result = (latest.get(key) ?? Promise.resolve()).then(() => {
      queued.delete(key);
      return read();
    });
    const leave = (): void => void (latest.get(key) === ended && latest.delete(key));
    const ended = result.then(leave, leave);
    queued.set(key, result);
    latest.set(key, ended);
    return result;
  };
}
