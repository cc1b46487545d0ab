import { IANAZone } from 'luxon';
import { DAY_MS, MINUTE_MS } from '../dates.js';
import { remembered } from '../remembered.js';

/** Converts between instants and what a zone's clocks show, both as milliseconds since 1970. */
interface Clock {
  /** Milliseconds ahead of UTC. */
  offsetAt(instantMs: number): number;
  toWall(instantMs: number): number;
  toInstant(wallMs: number): number;
}

const WEEK_MS = 7 * DAY_MS;

export const clockOf = remembered((timeZone: string): Clock => {
  const zone = IANAZone.create(timeZone);
  const lookUp = remembered((ms: number) => zone.offset(ms) * MINUTE_MS);
  const atStartOf = remembered((week: number) => lookUp(week * WEEK_MS));
  // A look-up is slow, and a week that begins and ends on one offset has it throughout.
  const offsetAt = (ms: number): number => {
    const week = Math.floor(ms / WEEK_MS);
    const offset = atStartOf(week);
    return offset === atStartOf(week + 1) ? offset : lookUp(ms);
  };
  return {
    offsetAt,
    toWall: (instantMs) => instantMs + offsetAt(instantMs),
    toInstant(wallMs): number {
      const [before, after] = [offsetAt(wallMs - DAY_MS), offsetAt(wallMs + DAY_MS)];
      // The hour that repeats when clocks go back is read as its second passing, so that nothing is known early.
      return before === after || offsetAt(wallMs - after) === after ? wallMs - after : wallMs - before;
    },
  };
});
