import { buildCalendar } from './calendar.js';
import { KRX_RULES, KRX_SCHEDULE } from './krx.js';
import type { Market, MarketId } from './types.js';
import { US_RULES, US_SCHEDULE } from './us.js';

const EXCHANGES = {
  us: { rules: US_RULES, schedule: US_SCHEDULE },
  krx: { rules: KRX_RULES, schedule: KRX_SCHEDULE },
};

export const rulesOf = (market: MarketId): Omit<Market, 'calendar'> => EXCHANGES[market].rules;

const built = new Map<string, Market>();

/** A market's rules, with the user's extra closed days in its calendar. Equal settings share one instance. */
export function marketOf({ market, closures }: { market: MarketId; closures: string[] }): Market {
  const key = `${market} ${closures.join()}`;
  const { rules, schedule } = EXCHANGES[market];
  const result = built.get(key) ?? { ...rules, calendar: buildCalendar(schedule, closures) };
  built.set(key, result);
  return result;
}
