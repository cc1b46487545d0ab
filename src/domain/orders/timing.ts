import type { IsoDate } from '../dates.js';
import type { Calendar } from '../markets/types.js';

/** The market as a broker sees it. All three instants are on the broker's clock, which need not agree with ours. */
export interface MarketClock {
  nowMs: number;
  isOpen: boolean;
  /** The trading day that is under way, or else the next. */
  session: IsoDate;
  opensAtMs: number;
  closesAtMs: number;
  /** The trading day before `session`: the latest one that is over. */
  previous: IsoDate;
}

export function clockAt(calendar: Calendar, nowMs: number): MarketClock {
  const today = calendar.dateAt(nowMs);
  const session = calendar.isOpen(today) && nowMs < calendar.closeMs(today) ? today : calendar.next(today);
  const [opensAtMs, closesAtMs] = [calendar.openMs(session), calendar.closeMs(session)];
  return { nowMs, isOpen: nowMs >= opensAtMs, session, opensAtMs, closesAtMs, previous: calendar.previous(session) };
}
