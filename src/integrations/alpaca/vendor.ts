import * as z from 'zod';
import type { Instrument } from '../../domain/data/types.js';
import { MINUTE_MS } from '../../domain/dates.js';
import { isIndex, SPELLINGS } from '../../domain/markets/symbol.js';
import type { Market } from '../../domain/markets/types.js';
import type { HttpContext } from '../../platform/http/context.js';
import { offline, unreadable } from '../vendors/get.js';
import type { Story, Vendor, VendorBars } from '../vendors/vendor.js';
import { announcedOf, barsOf, dayBefore, ranked, requireMarket, storyOf } from '../vendors/vendor.js';
import { announcementsFor } from './actions.js';
import type { Place } from './client.js';
import { type Answer, alpacaClient, parsed } from './client.js';

const ALPACA = 'Alpaca';
/** The free plan refuses the last 15 minutes of all exchanges' data. One more allows for our clock. */
const DELAY_MS = 16 * MINUTE_MS;
/** Long enough to sit out a full window of the rate limit. */
const PATIENCE_MS = MINUTE_MS + 5000;
const MAX_PAGES = 100;
const MAX_STORIES = 1000;
const BARS = '/v2/stocks/bars';

const instant = z.iso.datetime({ offset: true }).transform(Date.parse);
const figure = z.number().nullish();
const words = z.string().nullish();
const token = { next_page_token: words };

const barSchema = z.object({ t: instant, o: figure, h: figure, l: figure, c: figure, v: figure });
const barsSchema = z
  .object({ ...token, bars: z.record(z.string(), z.array(barSchema).nullable()).nullable() })
  .transform(({ bars, next_page_token }) => ({
    rows: Object.values(bars ?? {}).flatMap((rows) => rows ?? []),
    next_page_token,
  }));
const storySchema = z.object({
  headline: words,
  summary: words,
  source: words,
  updated_at: instant.nullable().catch(null),
});
const newsSchema = z
  .object({ ...token, news: z.array(storySchema).nullable() })
  .transform(({ news, next_page_token }) => ({ rows: news ?? [], next_page_token }));
const activesSchema = z.object({ most_actives: z.array(z.object({ symbol: z.string() })).nullable() });

type Query = Record<string, string>;
type Ask = (path: string, query: Query) => Promise<Answer>;
type PageSchema<T> = z.ZodType<{ rows: T[]; next_page_token?: string | null }>;

const iso = (ms: number): string => new Date(ms).toISOString();

/** A short page is not the last. Null when Alpaca calls the symbol invalid. */
async function everyRow<T>(
  ask: Ask,
  path: string,
  query: Query,
  schema: PageSchema<T>,
  enough = Number.POSITIVE_INFINITY,
): Promise<T[] | null> {
  let rows: T[] = [];
  const tokens: string[] = [];
  for (;;) {
    const page_token = tokens.at(-1);
    const answer = await ask(path, page_token === undefined ? query : { ...query, page_token });
    if (answer.status === 400 && /invalid symbol/i.test(answer.words ?? '')) return null;
    const { rows: more, next_page_token: next } = parsed(answer, schema);
    rows = rows.concat(more);
    if (!next || rows.length >= enough) return rows;
    if (tokens.includes(next) || tokens.push(next) >= MAX_PAGES) throw unreadable(ALPACA, 'pages without end');
  }
}

export function alpacaVendor(place: Place, market: Market, http: HttpContext): Vendor {
  const { calendar } = market;
  const client = alpacaClient({ ...place, timeoutMs: PATIENCE_MS, requestsPerMinute: null }, http);
  const ask: Ask = (path, query) => {
    requireMarket(ALPACA, 'us', market);
    return client.ask({ lane: 'data', path, query }).catch((error) => Promise.reject(offline(ALPACA, error) ?? error));
  };

  return {
    name: 'alpaca',
    keepsNews: true,
    async bars(symbol, from, to): Promise<VendorBars | null> {
      if (isIndex(symbol)) return null;
      const latestMs = http.nowMs() - DELAY_MS;
      const [startMs, endMs] = [
        calendar.endOfDayMs(dayBefore(from)),
        Math.min(calendar.endOfDayMs(to) - 1000, latestMs),
      ];
      const query = { symbols: SPELLINGS.alpaca(symbol), timeframe: '1Day', adjustment: 'split', feed: 'sip' };
      const range = { start: iso(startMs), end: iso(endMs), limit: '10000' };
      const rows = startMs > endMs ? [] : await everyRow(ask, BARS, { ...query, ...range }, barsSchema);
      if (rows === null) return null;
      // An unknown symbol and an empty range look alike, so ask whether there has ever been a bar.
      const ever = { ...query, start: '2000-01-01', end: iso(latestMs), limit: '1' };
      if (rows.length === 0 && !(await everyRow(ask, BARS, ever, barsSchema, 1))?.length) return null;
      const bars = rows.map(({ t, o, h, l, c, v }) => ({
        date: calendar.dateAt(t),
        open: o,
        high: h,
        low: l,
        close: c,
        volume: v,
      }));
      return barsOf(bars, from, to);
    },
    announced: async (symbol, from, to) => announcedOf(await announcementsFor(client, [symbol], from, to), ['split']),
    async news({ symbol }, fromMs, toMs): Promise<Story[]> {
      const query: Query = { symbols: SPELLINGS.alpaca(symbol), start: iso(fromMs), sort: 'desc', limit: '50' };
      // With no end, Alpaca gives the latest that the plan allows.
      if (toMs < http.nowMs() - DELAY_MS) query.end = iso(toMs);
      const rows = (await everyRow(ask, '/v1beta1/news', query, newsSchema, MAX_STORIES)) ?? [];
      const { plainText } = await import('../vendors/markup.js');
      // Articles are edited, and only the latest wording is served.
      return rows.flatMap(({ headline, source, updated_at, summary }) =>
        storyOf(plainText(headline ?? ''), source, updated_at, plainText(summary ?? '')),
      );
    },
    async mostActive(count): Promise<Instrument[]> {
      const answer = await ask('/v1beta1/screener/stocks/most-actives', { by: 'volume', top: '100' });
      return ranked(parsed(answer, activesSchema).most_actives ?? [], count, market);
    },
  };
}
