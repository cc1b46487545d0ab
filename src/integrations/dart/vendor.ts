// OpenDART, the Korean regulator's filings. Its key travels in the address, so no message may quote one.
import * as z from 'zod';
import { FIGURES, type Figure, type Filing } from '../../domain/data/filings.js';
import { DAY_MS } from '../../domain/dates.js';
import { BullpenError, InputError, UnavailableError } from '../../domain/errors.js';
import type { Market } from '../../domain/markets/types.js';
import type { HttpContext, HttpReply } from '../../platform/http/context.js';
import { accepted, get, readJson, type Site, shared, USER_AGENT, unreadable } from '../vendors/get.js';
import { requireMarket, type Vendor } from '../vendors/vendor.js';

const DART = 'OpenDART';
/** It blocks an address that sends about a thousand requests in a minute. */
const SITE: Site = { label: DART, userAgent: USER_AGENT, maxMb: 16, rate: { name: 'dart', limit: 10, windowMs: 1000 } };
const KEY_CURE = 'Set DART_API_KEY to a key from opendart.fss.or.kr; it is free.';
const LARGEST_LIST = 128 * 2 ** 20;
/** Eight quarters, each with the year before it. */
const YEARS = 4;
const REPORTS = { 11013: 'quarter', 11012: 'quarter', 11014: 'quarter', 11011: 'year' } as const;

const ACCOUNTS: Partial<Record<Figure, RegExp>> = {
  revenue: /^(매출액|영업수익)/,
  operatingIncome: /^영업이익/,
  netIncome: /^당기순이익/,
  assets: /^자산총계/,
  liabilities: /^부채총계/,
  equity: /^자본총계/,
  currentAssets: /^유동자산/,
  currentLiabilities: /^유동부채/,
};

const rowSchema = z.object({
  /** It begins with the date of the filing, or of its latest correction. */
  rcept_no: z.string().regex(/^\d{14}$/),
  fs_div: z.string(),
  account_nm: z.string(),
  thstrm_dt: z.string().optional(),
  /** In an interim report, of its last three months. */
  thstrm_amount: z.string().optional(),
  currency: z.string().optional(),
});
const replySchema = z.object({ status: z.string(), list: z.array(rowSchema).default([]) });

/** Every reply has status 200, and its own code says how it went. */
function check(status: string): void {
  if (status === '000' || status === '013') return;
  if (['010', '011', '012', '901'].includes(status))
    throw new InputError(`${DART} refused the key (${status}). ${KEY_CURE}`);
  const cause = status === '020' ? "The day's requests are used up" : `It answered with code ${status.slice(0, 3)}`;
  throw new UnavailableError('vendor_unavailable', `${DART} gave no reports. ${cause}. Try again later.`);
}

function filingOf(
  rows: z.infer<typeof rowSchema>[],
  period: Filing['period'],
  { calendar, currency }: Market,
): Filing[] {
  // A company with subsidiaries files both, and the consolidated statements describe it.
  const kind = rows.some(({ fs_div }) => fs_div === 'CFS') ? 'CFS' : 'OFS';
  const own = rows.filter((row) => row.fs_div === kind && (row.currency ?? currency) === currency);
  const endDate = own
    .flatMap(({ thstrm_dt }) => thstrm_dt?.match(/\d{4}\.\d\d\.\d\d/g) ?? [])
    .sort()
    .at(-1)
    ?.replaceAll('.', '-');
  const filedOn = own[0]?.rcept_no.replace(/^(\d{4})(\d\d)(\d\d).*/, '$1-$2-$3');
  if (endDate === undefined || filedOn === undefined) return [];
  const figures = FIGURES.map((figure) => {
    const amount = own.find(({ account_nm }) => ACCOUNTS[figure]?.test(account_nm))?.thstrm_amount?.replaceAll(',', '');
    return [figure, /^-?\d+$/.test(amount ?? '') ? Number(amount) : null];
  });
  return [{ period, endDate, filedOn, knownMs: calendar.endOfDayMs(filedOn), ...Object.fromEntries(figures) }];
}

export function dartVendor(baseUrl: string | null, market: Market, http: HttpContext): Vendor {
  async function ask(path: string, query: Record<string, string> = {}): Promise<HttpReply> {
    const key = http.env.DART_API_KEY?.trim();
    if (!key) throw new BullpenError('no_key', `${DART} needs a key. ${KEY_CURE}`);
    const host = baseUrl?.replace(/\/+$/, '') ?? 'https://opendart.fss.or.kr';
    return accepted(
      await get(http, SITE, `${host}/api/${path}?${new URLSearchParams({ crtfc_key: key, ...query })}`),
      SITE,
    );
  }

  const companies = shared(http, DAY_MS, async () => {
    const { bytes = Buffer.alloc(0), text } = await ask('corpCode.xml');
    if (!text.startsWith('PK')) {
      check(/<status>(\d+)</.exec(text)?.[1] ?? '000');
      throw unreadable(DART, 'no list of companies');
    }
    const { unzipSync } = await import('fflate');
    const [list = new Uint8Array()] = Object.values(
      unzipSync(bytes, { filter: (file) => file.originalSize <= LARGEST_LIST }),
    );
    const entries = Buffer.from(list).toString().split('</list>');
    return new Map(
      entries.map((entry) => [/<stock_code>(\w{6})</.exec(entry)?.[1], /<corp_code>(\d{8})</.exec(entry)?.[1]]),
    );
  });

  return {
    name: 'dart',
    /** None for a code that files no reports, such as a fund's or a preferred share's. */
    async filings(symbol): Promise<Filing[]> {
      requireMarket(DART, 'krx', market);
      const company = (await companies()).get(symbol);
      const thisYear = Number(market.calendar.dateAt(http.nowMs()).slice(0, 4));
      const filings: Filing[] = [];
      for (let year = thisYear - YEARS + 1; company !== undefined && year <= thisYear; year++) {
        for (const [code, period] of Object.entries(REPORTS)) {
          const { text } = await ask('fnlttSinglAcnt.json', {
            corp_code: company,
            bsns_year: String(year),
            reprt_code: code,
          });
          const { status, list } = readJson(text, replySchema, DART);
          check(status);
          filings.push(...filingOf(list, period, market));
        }
      }
      return filings;
    },
  };
}
