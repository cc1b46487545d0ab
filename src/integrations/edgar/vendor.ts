import * as z from 'zod';
import type { VendorSpec } from '../../domain/config.js';
import type { Filing } from '../../domain/data/filings.js';
import { DAY_MS } from '../../domain/dates.js';
import { InputError } from '../../domain/errors.js';
import { toSymbol } from '../../domain/markets/symbol.js';
import type { Market } from '../../domain/markets/types.js';
import type { HttpContext, HttpReply } from '../../platform/http/context.js';
import { accepted, get, readJson, type Site, shared, unreadable } from '../vendors/get.js';
import type { Vendor } from '../vendors/vendor.js';
import { requireMarket } from '../vendors/vendor.js';
import { parseCompanyFacts } from './company-facts.js';

const EDGAR = 'SEC EDGAR';
/** Ten a second, with a margin since requests do not arrive as evenly as they leave. */
const RATE = { name: 'edgar', limit: 10, windowMs: 1100 };
const CURE =
  'Set SEC_USER_AGENT, or contact in its entry of data.also, to a name and an e-mail address in plain ASCII.';

const tickersSchema = z.record(z.string(), z.object({ cik_str: z.coerce.number().int().min(0), ticker: z.string() }));

export function edgarVendor(
  { baseUrl, contact }: VendorSpec & { source: 'edgar' },
  market: Market,
  http: HttpContext,
): Vendor {
  async function ask(host: string, path: string): Promise<[HttpReply, Site]> {
    const userAgent = contact?.trim() || http.env.SEC_USER_AGENT?.trim() || '';
    if (!/\S@\S/.test(userAgent) || /[^ -~]/.test(userAgent)) {
      throw new InputError(`The SEC asks every client who it is. ${CURE}`);
    }
    const site = { label: EDGAR, userAgent, maxMb: 64, rate: RATE };
    const reply = await get(http, site, (baseUrl?.replace(/\/+$/, '') ?? host) + path);
    if (reply.status !== 403) return [reply, site];
    throw new InputError(`${EDGAR} refused the request. ${CURE} After too many requests, wait ten minutes.`);
  }

  const ciks = shared(http, DAY_MS, async () => {
    const { text } = accepted(...(await ask('https://www.sec.gov', '/files/company_tickers.json')));
    const companies = Object.values(readJson(text, tickersSchema, EDGAR));
    if (companies.length === 0) throw unreadable(EDGAR, 'an empty list of tickers');
    return new Map(companies.map(({ ticker, cik_str }) => [toSymbol(ticker, 'us'), String(cik_str).padStart(10, '0')]));
  });

  return {
    name: 'edgar',
    /** None for a ticker that files no company reports, such as a fund's. */
    async filings(symbol): Promise<Filing[]> {
      requireMarket(EDGAR, 'us', market);
      const cik = (await ciks()).get(symbol);
      if (cik === undefined) return [];
      const [reply, site] = await ask('https://data.sec.gov', `/api/xbrl/companyfacts/CIK${cik}.json`);
      if (reply.status === 404) return [];
      try {
        return parseCompanyFacts(accepted(reply, site).text, EDGAR, market.calendar);
      } catch (error) {
        throw error instanceof InputError ? unreadable(EDGAR, `something other than the facts of ${symbol}`) : error;
      }
    },
  };
}
