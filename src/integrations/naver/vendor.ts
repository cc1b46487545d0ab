// Naver's list of news for one Korean stock. Like Yahoo's, it is public and undocumented.
import * as z from 'zod';
import { clockOf } from '../../domain/markets/calendar.js';
import type { Market } from '../../domain/markets/types.js';
import type { HttpContext } from '../../platform/http/context.js';
import { mentions } from '../rss/vendor.js';
import { accepted, get, readJson, type Site, USER_AGENT } from '../vendors/get.js';
import { requireMarket, type Story, storyOf, type Vendor } from '../vendors/vendor.js';

const SITE: Site = {
  label: 'Naver',
  userAgent: USER_AGENT,
  maxMb: 4,
  rate: { name: 'naver', limit: 5, windowMs: 1000 },
};

const words = z.string().nullish();
/** Stories on one event come as a group. `title` may be cut short, and is escaped as HTML. */
const groupsSchema = z.array(
  z.object({
    items: z.array(z.object({ title: words, titleFull: words, body: words, officeName: words, datetime: words })),
  }),
);

export function naverVendor(baseUrl: string | null, market: Market, http: HttpContext): Vendor {
  /** It is written as 202505151530, on the clock in Seoul. */
  function instantOf(text: string | null | undefined): number | null {
    const wallMs = Date.parse((text ?? '').replace(/^(\d{4})(\d\d)(\d\d)(\d\d)(\d\d)(\d\d)?$/, '$1-$2-$3T$4:$5:59Z'));
    return /^\d{12,14}$/.test(text ?? '') && Number.isFinite(wallMs)
      ? clockOf(market.timeZone).toInstant(wallMs)
      : null;
  }
  return {
    name: 'naver',
    async news(stock): Promise<Story[]> {
      requireMarket(SITE.label, 'krx', market);
      const host = baseUrl?.replace(/\/+$/, '') ?? 'https://m.stock.naver.com';
      const { text } = accepted(
        await get(http, SITE, `${host}/api/news/stock/${stock.symbol}?pageSize=20&page=1`),
        SITE,
      );
      const { plainText } = await import('../vendors/markup.js');
      const stories = readJson(text, groupsSchema, SITE.label)
        .flatMap(({ items }) => items)
        .flatMap((item) =>
          storyOf(
            plainText(item.titleFull || item.title || ''),
            item.officeName,
            instantOf(item.datetime),
            plainText(item.body ?? ''),
          ),
        );
      // The list also has market round-ups. They can be told apart only by a name that the press writes the same way.
      const isNamedIn = /^\p{sc=Hangul}+$/u.test(stock.name) ? mentions(stock) : (): boolean => true;
      return stories.filter((story) => isNamedIn(`${story.text}\n${story.summary ?? ''}`));
    },
  };
}
