import { IANAZone } from 'luxon';
import { DAY_MS, MINUTE_MS } from '../../../domain/dates.js';

/** Converts between instants and what a zone's clocks show, both as milliseconds since 1970. */
export interface Clock {
  toWall(instantMs: number): number;
  toInstant(wallMs: number): number;
}

// No market changes its clocks twice within this span.
const SPAN_MS = 28 * DAY_MS;

/** A zone look-up is slow, so one is made for each row only near a change. */
function buildClock(timeZone: string): Clock {
  const zone = IANAZone.create(timeZone);
  const offsets = new Map<number, number>();
  const offsetAt = (ms: number): number => {
    const offset = offsets.get(ms) ?? zone.offset(ms) * MINUTE_MS;
    offsets.set(ms, offset);
    return offset;
  };
  const offsetsWithin = (ms: number, stepMs: number): [number, number] => [
    offsetAt(Math.floor((ms - DAY_MS) / stepMs) * stepMs),
    offsetAt(Math.ceil((ms + DAY_MS) / stepMs) * stepMs),
  ];
  const offsetsAround = (ms: number): [number, number] => {
    const span = offsetsWithin(ms, SPAN_MS);
    return span[0] === span[1] ? span : offsetsWithin(ms, DAY_MS);
  };
  return {
    toWall(instantMs): number {
      const [before, after] = offsetsAround(instantMs);
      return instantMs + (before === after ? after : offsetAt(instantMs));
    },
    toInstant(wallMs): number {
      const [before, after] = offsetsAround(wallMs);
      // The hour that repeats when clocks go back is read as its second passing, so that nothing is known early.
      return before === after || offsetAt(wallMs - after) === after ? wallMs - after : wallMs - before;
    },
  };
}

const clocks = new Map<string, Clock>();

export function clockOf(timeZone: string): Clock {
  const clock = clocks.get(timeZone) ?? buildClock(timeZone);
  clocks.set(timeZone, clock);
  return clock;
}
