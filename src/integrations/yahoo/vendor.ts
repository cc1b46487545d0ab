import type { Rate } from '../../domain/data/types.js';
import type { IsoDate } from '../../domain/dates.js';
import { SPELLINGS } from '../../domain/markets/symbol.js';
import type { Market } from '../../domain/markets/types.js';
import type { HttpContext } from '../../platform/http/context.js';
import { accepted, get, type Site, USER_AGENT } from '../vendors/get.js';
import type { Story, Vendor, VendorBars } from '../vendors/vendor.js';
import { barsOf, dayBefore } from '../vendors/vendor.js';
import { yahooCompanies } from './company.js';
import { parseChart, parseRates, parseSearch, YAHOO } from './replies.js';

const HOST = 'https://query2.finance.yahoo.com';
const SITE: Site = { label: YAHOO, userAgent: USER_AGENT, maxMb: 16 };
const NEWS_COUNT = 20;
/** The yield of the 13-week Treasury bill. Yahoo has no such series for Korea. */
const BILL = '^IRX';
/** With status 400, for a range that ends before the listing. */
const NO_DATA = /Data doesn.t exist for startDate/;
const NOT_LISTED = Symbol('not listed yet');

export function yahooVendor(baseUrl: string | null, market: Market, http: HttpContext): Vendor {
  const { id, calendar } = market;
  const host = baseUrl?.replace(/\/+$/, '') ?? HOST;
  /** The spelling that last gave bars. */
  const found = new Map<string, string>();
  const spellingsOf = (symbol: string): string[] =>
    SPELLINGS.yahoo(symbol, id).sort((a, b) => Number(b === found.get(symbol)) - Number(a === found.get(symbol)));

  /** Null for an unknown spelling. */
  async function chartText(spelling: string, from: IsoDate, to: IsoDate): Promise<string | typeof NOT_LISTED | null> {
    const query = new URLSearchParams({
      period1: String(calendar.endOfDayMs(dayBefore(from)) / 1000),
      period2: String(calendar.endOfDayMs(to) / 1000),
      interval: '1d',
      events: 'div|split',
      includePrePost: 'false',
    });
    const reply = await get(http, SITE, `${host}/v8/finance/chart/${encodeURIComponent(spelling)}?${query}`);
    if (reply.status === 404) return null;
    if (reply.status === 400 && NO_DATA.test(reply.text)) return NOT_LISTED;
    return accepted(reply, SITE).text;
  }

  async function chart(spelling: string, from: IsoDate, to: IsoDate): Promise<VendorBars | null> {
    const text = await chartText(spelling, from, to);
    if (text === null) return null;
    return text === NOT_LISTED ? barsOf([], from, to) : parseChart(text, from, to);
  }

  async function rates(from: IsoDate, to: IsoDate): Promise<Rate[]> {
    const text = await chartText(BILL, from, to);
    return typeof text === 'string' ? parseRates(text, from, to) : [];
  }

  return {
    name: 'yahoo',
    listsActions: true,
    ...yahooCompanies(
      { host, site: SITE, isOwnHost: baseUrl === null },
      market,
      http,
      (symbol) => spellingsOf(symbol)[0] ?? symbol,
    ),
    ...(id === 'us' && { rates }),
    async bars(symbol, from, to): Promise<VendorBars | null> {
      let empty: VendorBars | null = null;
      for (const spelling of spellingsOf(symbol)) {
        const result = await chart(spelling, from, to);
        if (result?.bars.length) {
          found.set(symbol, spelling);
          return result;
        }
        empty ??= result;
      }
      return empty;
    },
    async news({ symbol }): Promise<Story[]> {
      const spellings = spellingsOf(symbol);
      const query = new URLSearchParams({ q: spellings[0] ?? symbol, quotesCount: '0', newsCount: String(NEWS_COUNT) });
      return parseSearch(accepted(await get(http, SITE, `${host}/v1/finance/search?${query}`), SITE).text, spellings);
    },
  };
}
