// What Yahoo says of a company beside its prices: statements, sector and the next earnings date.
import * as z from 'zod';
import { isoDateSchema } from '../../domain/config.js';
import { FIGURES, type Figure, type Filing } from '../../domain/data/filings.js';
import { DAY_MS, HOUR_MS, type IsoDate } from '../../domain/dates.js';
import type { Market, MarketId } from '../../domain/markets/types.js';
import type { HttpContext, HttpReply } from '../../platform/http/context.js';
import { accepted, get, readJson, type Site, shared, unreadable } from '../vendors/get.js';
import type { Vendor } from '../vendors/vendor.js';
import { YAHOO } from './replies.js';

const TYPES: Record<Figure, string> = {
  revenue: 'TotalRevenue',
  grossProfit: 'GrossProfit',
  operatingIncome: 'OperatingIncome',
  netIncome: 'NetIncome',
  operatingCashFlow: 'OperatingCashFlow',
  assets: 'TotalAssets',
  liabilities: 'TotalLiabilitiesNetMinorityInterest',
  equity: 'StockholdersEquity',
  currentAssets: 'CurrentAssets',
  currentLiabilities: 'CurrentLiabilities',
  longTermDebt: 'LongTermDebt',
  shares: 'DilutedAverageShares',
};
const PERIODS = { quarter: 'quarterly', year: 'annual' } as const;
const ALL_TYPES = Object.values(PERIODS).flatMap((period) => Object.values(TYPES).map((type) => period + type));

/** A list is padded with nulls for the periods that have no value. */
const points = z
  .array(
    z
      .object({
        asOfDate: isoDateSchema,
        currencyCode: z.string().nullish(),
        reportedValue: z.object({ raw: z.number() }),
      })
      .nullable()
      .catch(null),
  )
  .optional();
const seriesSchema = z.object({
  timeseries: z.object({
    result: z.array(z.object(Object.fromEntries(ALL_TYPES.map((type) => [type, points])))).nullable(),
  }),
});

function parseStatements(text: string, { currency, calendar }: Market, nowMs: number): Filing[] {
  const results = readJson(text, seriesSchema, YAHOO).timeseries.result ?? [];
  // A foreign company reports in its own currency, which no price here can be set against.
  const pointsOf = (type: string): NonNullable<NonNullable<z.infer<typeof points>>[number]>[] =>
    results
      .flatMap((result) => result[type] ?? [])
      .flatMap((point) => (point && (point.currencyCode ?? currency) === currency ? [point] : []));
  return (['quarter', 'year'] as const).flatMap((period) => {
    const ends = new Set(
      [TYPES.revenue, TYPES.netIncome].flatMap((type) =>
        pointsOf(PERIODS[period] + type).map(({ asOfDate }) => asOfDate),
      ),
    );
    return [...ends].map((endDate): Filing => {
      const figures = FIGURES.map((figure) => [
        figure,
        pointsOf(PERIODS[period] + TYPES[figure]).find(({ asOfDate }) => asOfDate === endDate)?.reportedValue.raw ??
          null,
      ]);
      return {
        period,
        endDate,
        knownMs: nowMs,
        filedOn: calendar.dateAt(nowMs),
        seen: true,
        ...Object.fromEntries(figures),
      };
    });
  });
}

/** Yahoo's sectors under the names of the built-in universe, so that a sector's cap counts both together. */
const SECTORS: Record<string, Record<MarketId, string>> = {
  Technology: { us: 'Technology', krx: '기술' },
  'Communication Services': { us: 'Communication Services', krx: '커뮤니케이션' },
  'Consumer Cyclical': { us: 'Consumer Discretionary', krx: '소비재' },
  'Consumer Defensive': { us: 'Consumer Staples', krx: '소비재' },
  'Financial Services': { us: 'Financials', krx: '금융' },
  Healthcare: { us: 'Health Care', krx: '헬스케어' },
  Industrials: { us: 'Industrials', krx: '산업재' },
  Energy: { us: 'Energy', krx: '에너지' },
  'Basic Materials': { us: 'Materials', krx: '소재' },
  Utilities: { us: 'Utilities', krx: '에너지' },
  'Real Estate': { us: 'Real Estate', krx: '부동산' },
};

const quotesSchema = z.object({
  quotes: z.array(z.object({ symbol: z.string().nullish(), sector: z.string().nullish() })).default([]),
});

/** With `formatted=false` a time is a number, and otherwise an object. */
const time = z
  .union([z.number(), z.object({ raw: z.number() }).transform(({ raw }) => raw)])
  .pipe(z.number().min(0).max(1e10));
const summarySchema = z.object({
  quoteSummary: z.object({
    result: z.array(
      z.object({
        calendarEvents: z
          .object({ earnings: z.object({ earningsDate: z.array(time).default([]) }).optional() })
          .optional(),
      }),
    ),
  }),
});

/** It answers 404, and sets the cookie that a crumb needs. */
const COOKIE_PAGE = 'https://fc.yahoo.com/';
const YEARS_ASKED = 6;

export function yahooCompanies(
  { host, site, isOwnHost }: { host: string; site: Site; isOwnHost: boolean },
  market: Market,
  http: HttpContext,
  spellingOf: (symbol: string) => string,
): Pick<Vendor, 'filings' | 'undatedFilings' | 'sector' | 'earningsDate'> {
  const signIn = (): ReturnType<typeof shared<{ cookie: string; crumb: string }>> =>
    shared(http, 12 * HOUR_MS, async () => {
      const { headers } = await get(http, site, isOwnHost ? COOKIE_PAGE : `${host}/`);
      const cookie = (headers['set-cookie'] ?? '')
        .split('\n')
        .map((line) => line.split(';')[0])
        .join('; ');
      const { status, text } = await get(http, { ...site, cookie }, `${host}/v1/test/getcrumb`);
      if (status === 200 && /^[^\s<{]{1,64}$/.test(text)) return { cookie, crumb: text };
      throw unreadable(YAHOO, 'no pass for its earnings dates, as it does where it asks for consent to cookies');
    });
  let session = signIn();

  async function calendarOf(symbol: string): Promise<HttpReply> {
    const { cookie, crumb } = await session();
    const query = new URLSearchParams({ modules: 'calendarEvents', formatted: 'false', crumb });
    return get(
      http,
      { ...site, cookie },
      `${host}/v10/finance/quoteSummary/${encodeURIComponent(spellingOf(symbol))}?${query}`,
    );
  }

  return {
    undatedFilings: true,
    async filings(symbol): Promise<Filing[]> {
      const nowMs = http.nowMs();
      const [period1 = '', period2 = ''] = [nowMs - YEARS_ASKED * 365 * DAY_MS, nowMs].map((ms) =>
        String(Math.floor(ms / 1000)),
      );
      const query = new URLSearchParams({ type: ALL_TYPES.join(','), period1, period2 });
      const path = `/ws/fundamentals-timeseries/v1/finance/timeseries/${encodeURIComponent(spellingOf(symbol))}`;
      const reply = await get(http, site, `${host}${path}?${query}`);
      return reply.status === 404 ? [] : parseStatements(accepted(reply, site).text, market, nowMs);
    },
    async sector(symbol): Promise<string | null> {
      const query = new URLSearchParams({ q: spellingOf(symbol), quotesCount: '5', newsCount: '0' });
      const { quotes } = readJson(
        accepted(await get(http, site, `${host}/v1/finance/search?${query}`), site).text,
        quotesSchema,
        YAHOO,
      );
      return SECTORS[quotes.find((quote) => quote.symbol === spellingOf(symbol))?.sector ?? '']?.[market.id] ?? null;
    },
    async earningsDate(symbol): Promise<IsoDate | null> {
      let reply = await calendarOf(symbol);
      if (reply.status === 401) {
        session = signIn();
        reply = await calendarOf(symbol);
      }
      // A fund has no such module.
      if (reply.status === 404) return null;
      const [result] = readJson(accepted(reply, site).text, summarySchema, YAHOO).quoteSummary.result;
      // Two dates are the ends of an estimate, and the earlier is the careful one.
      const [first] = result?.calendarEvents?.earnings?.earningsDate.toSorted((a, b) => a - b) ?? [];
      return first === undefined ? null : market.calendar.dateAt(first * 1000);
    },
  };
}
