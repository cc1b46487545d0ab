import * as z from 'zod';
import type { Instrument } from '../../domain/data/types.js';
import { type IsoDate, isIsoDate } from '../../domain/dates.js';
import { InputError } from '../../domain/errors.js';
import { isIndex } from '../../domain/markets/symbol.js';
import type { Market } from '../../domain/markets/types.js';
import type { HttpContext } from '../../platform/http/context.js';
import { offline, TIMEOUT_MS, unreadable } from '../vendors/get.js';
import type { Announced, Story, Vendor, VendorBars } from '../vendors/vendor.js';
import { announcedOf, barsOf, dayBefore, nameOf, type Row, ranked, requireMarket, storyOf } from '../vendors/vendor.js';
import { announcementsFor } from './actions.js';
import { type KisClient, KisRefusal, kisClient } from './client.js';
import { fromKisDate, kstMs, NOT_ON_PAPER, toKisDate, UNKNOWN_SYMBOL } from './envelope.js';
import type { KisCall, KisOptions } from './gateway.js';

const KIS = 'KIS';
const MAX_NEWS_PAGES = 25;
const MAX_CHART_PAGES = 200;

/** A blank row may have empty fields, null ones or none. */
const words = z
  .string()
  .trim()
  .nullish()
  .transform((text) => text ?? '');
const figure = words.transform((text) => (/^\d{1,15}(\.\d+)?$/.test(text) ? Number(text) : null));
const day = words.transform((text) => text && fromKisDate(text)).refine((date) => date === '' || isIsoDate(date));
const table = <T>(row: z.ZodType<T>): z.ZodType<T[]> =>
  z
    .array(row)
    .nullish()
    .transform((rows) => rows ?? []);

const chartSchema = z.object({
  output1: z.object({ hts_kor_isnm: words }).nullish(),
  output2: table(
    z
      .object({
        stck_bsop_date: day,
        stck_oprc: figure,
        stck_hgpr: figure,
        stck_lwpr: figure,
        stck_clpr: figure,
        acml_vol: figure,
      })
      .transform(
        (row): Row => ({
          date: row.stck_bsop_date,
          open: row.stck_oprc,
          high: row.stck_hgpr,
          low: row.stck_lwpr,
          close: row.stck_clpr,
          volume: row.acml_vol,
        }),
      ),
  ),
});
const newsSchema = z.object({
  output: table(z.object({ data_dt: day, data_tm: words, hts_pbnt_titl_cntt: words, dorg: words })),
});
const rankSchema = z.object({ output: table(z.object({ mksc_shrn_iscd: words, hts_kor_isnm: words })) });

/** KIS wants even the parameters that are not used. */
const unused = (...names: string[]): KisCall['params'] => Object.fromEntries(names.map((name) => [`FID_${name}`, '']));

const RANK_CALL: KisCall = {
  path: 'quotations/volume-rank',
  trId: 'FHPST01710000',
  params: {
    FID_COND_MRKT_DIV_CODE: 'J',
    FID_COND_SCR_DIV_CODE: '20171',
    FID_INPUT_ISCD: '0000',
    // Common shares, by volume.
    FID_DIV_CLS_CODE: '1',
    FID_BLNG_CLS_CODE: '0',
    FID_TRGT_CLS_CODE: '111111111',
    FID_TRGT_EXLS_CLS_CODE: '000000',
    ...unused('INPUT_PRICE_1', 'INPUT_PRICE_2', 'VOL_CNT', 'INPUT_DATE_1'),
  },
};

const chartCall = (symbol: string, from: IsoDate, to: IsoDate): KisCall => ({
  path: 'quotations/inquire-daily-itemchartprice',
  trId: 'FHKST03010100',
  params: {
    FID_COND_MRKT_DIV_CODE: 'J',
    FID_INPUT_ISCD: symbol,
    FID_INPUT_DATE_1: toKisDate(from),
    FID_INPUT_DATE_2: toKisDate(to),
    FID_PERIOD_DIV_CODE: 'D',
    // 0 is adjusted and 1 is raw.
    FID_ORG_ADJ_PRC: '0',
  },
});

/** The titles up to a Seoul time in ISO form. */
const newsCall = (symbol: string, until: string): KisCall => ({
  path: 'quotations/news-title',
  trId: 'FHKST01011800',
  params: {
    FID_INPUT_ISCD: symbol,
    FID_INPUT_DATE_1: `00${toKisDate(until.slice(0, 10))}`,
    FID_INPUT_HOUR_1: `0000${until.slice(11, 19).replaceAll(':', '')}`,
    ...unused('NEWS_OFER_ENTP_CODE', 'COND_MRKT_CLS_CODE', 'TITL_CNTT', 'RANK_SORT_CLS_CODE', 'INPUT_SRNO'),
  },
});

/** Null when KIS does not know the symbol. `what` names the data in a refusal. */
type Read = <T>(what: string, call: KisCall, schema: z.ZodType<T>) => Promise<T | null>;

function reader(place: Pick<KisOptions, 'real' | 'baseUrl'>, market: Market, http: HttpContext): Read {
  let client: KisClient | undefined;
  return (what, call, schema) => {
    requireMarket(KIS, 'krx', market);
    client ??= kisClient({ ...place, timeoutMs: TIMEOUT_MS, requestsPerMinute: null }, http);
    return client.read(call, schema).catch((error) => {
      if (error instanceof KisRefusal && error.code === UNKNOWN_SYMBOL) return null;
      if (!place.real && error instanceof InputError && error.message.includes(NOT_ON_PAPER)) {
        throw new InputError(`KIS's paper server has no ${what}. Use another source for that.`);
      }
      throw offline(KIS, error) ?? error;
    });
  };
}

export function kisVendor(place: Pick<KisOptions, 'real' | 'baseUrl'>, market: Market, http: HttpContext): Vendor {
  const { calendar } = market;
  const read = reader(place, market, http);
  const mayTrade = (from: IsoDate, to: IsoDate): boolean =>
    from <= to && !(calendar.covers(from) && calendar.covers(to) && calendar.between(from, to).length === 0);

  const depository: KisClient['read'] = async (call, schema) =>
    (await read('list of rights', call, schema)) ?? schema.parse({ output1: [] });
  const announced = async (symbol: string, from: IsoDate, to: IsoDate): Promise<Announced> =>
    announcedOf(await announcementsFor(depository, calendar, [symbol], from, to), ['split', 'stock-dividend']);

  return {
    name: 'kis',
    ...(place.real && { announced }),
    keepsNews: true,
    /** A call gives the newest 100 rows and no cursor, so the end of the range moves back. */
    async bars(symbol, from, to): Promise<VendorBars | null> {
      if (isIndex(symbol)) return null;
      const rows: Row[] = [];
      let name: string | null = null;
      for (let [end, pages] = [to, 0]; pages < MAX_CHART_PAGES; pages++) {
        const page = await read('daily chart', chartCall(symbol, from, end), chartSchema);
        const dated = page?.output2.filter(({ date }) => date !== '') ?? [];
        name ??= nameOf(page?.output1?.hts_kor_isnm);
        rows.push(...dated);
        const oldest = dated.map(({ date }) => date).sort()[0] ?? from;
        if (name === null && rows.length === 0) return null;
        if (!mayTrade(from, dayBefore(oldest))) return { ...barsOf(rows, from, to), name };
        if (oldest > end) break;
        end = dayBefore(oldest);
      }
      throw unreadable(KIS, 'pages without end');
    },
    async news({ symbol }, fromMs, toMs): Promise<Story[]> {
      const stories = new Map<string, Story>();
      let untilMs = Math.min(toMs, http.nowMs());
      for (let pages = 0; pages < MAX_NEWS_PAGES && untilMs >= fromMs; pages++) {
        const page = await read('news', newsCall(symbol, calendar.timestamp(untilMs)), newsSchema);
        const found = (page?.output ?? []).flatMap((row) =>
          storyOf(row.hts_pbnt_titl_cntt, row.dorg, kstMs(row.data_dt, row.data_tm) || null),
        );
        for (const story of found) stories.set(`${story.publishedMs} ${story.text}`, story);
        // The next page starts at the oldest second again, which may hold more titles.
        const oldestMs = Math.min(...found.map(({ publishedMs }) => publishedMs ?? untilMs));
        if (oldestMs >= untilMs) break;
        untilMs = oldestMs;
      }
      return [...stories.values()];
    },
    async mostActive(count): Promise<Instrument[]> {
      const rows = (await read('volume rank', RANK_CALL, rankSchema))?.output ?? [];
      return ranked(
        rows.map((row) => ({ symbol: row.mksc_shrn_iscd, name: row.hts_kor_isnm })),
        count,
        market,
      );
    },
  };
}
