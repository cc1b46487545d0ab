import * as z from 'zod';
import type { VendorSpec } from '../../domain/config.js';
import type { Filing } from '../../domain/data/filings.js';
import { DAY_MS } from '../../domain/dates.js';
import { InputError } from '../../domain/errors.js';
import type { Market } from '../../domain/market/types.js';
import { toSymbol } from '../../domain/symbol.js';
import type { HttpReply, Wire } from '../http/wire.js';
import { parseCompanyFacts } from './company-facts.js';
import { accepted, get, readJson, type Site, shared, unreadable } from './get.js';
import { requireMarket } from './rows.js';
import type { Vendor } from './vendor.js';

const EDGAR = 'SEC EDGAR';
/** Ten a second, with a margin since requests do not arrive as evenly as they leave. */
const RATE = { name: 'edgar', limit: 10, windowMs: 1100 };
const CURE =
  'Set SEC_USER_AGENT, or contact in its entry of data.also, to a name and an e-mail address in plain ASCII.';

const tickersSchema = z.record(z.string(), z.object({ cik_str: z.coerce.number().int().min(0), ticker: z.string() }));

export function edgarVendor(
  { baseUrl, contact }: VendorSpec & { source: 'edgar' },
  market: Market,
  wire: Wire,
): Vendor {
  async function ask(host: string, path: string): Promise<[HttpReply, Site]> {
    const userAgent = contact?.trim() || wire.env.SEC_USER_AGENT?.trim() || '';
    if (!/\S@\S/.test(userAgent) || /[^ -~]/.test(userAgent)) {
      throw new InputError(`The SEC asks every client who it is. ${CURE}`);
    }
    const site = { label: EDGAR, userAgent, maxMb: 64, rate: RATE };
    const reply = await get(wire, site, (baseUrl?.replace(/\/+$/, '') ?? host) + path);
    if (reply.status !== 403) return [reply, site];
    throw new InputError(`${EDGAR} refused the request. ${CURE} After too many requests, wait ten minutes.`);
  }

  const ciks = shared(wire, DAY_MS, async () => {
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
