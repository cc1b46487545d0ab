import type { Instrument } from '../../domain/data/types.js';
import { MINUTE_MS } from '../../domain/dates.js';
import { InputError } from '../../domain/errors.js';
import type { HttpContext } from '../../platform/http/context.js';
import { accepted, get, type Site, shared, USER_AGENT } from '../vendors/get.js';
import type { Story, Vendor } from '../vendors/vendor.js';
import type { Item } from './feed.js';

const LEGAL_FORM = /([ ,&]+(Inc|Incorporated|Corp|Corporation|Co|Company|Ltd|Limited|plc|Holdings|Group)\.?)+$/i;
/** Korean joins these to a name. Any other syllable makes it another name, as 뱅크 does to 카카오. */
const PARTICLE = '(?:[은는이가을를의에와과도만로]|으로|에서|에게|보다)?';

const escaped = (text: string): string => text.replace(/[\\^$.*+?()[\]{}|/]/g, '\\$&');

/** Whether a text names a stock, by its name or its ticker. Case counts, which tells Target from a price target. */
export function mentions({ symbol, name }: Instrument): (text: string) => boolean {
  const ticker = escaped(symbol).replace('-', '[-.]');
  // Short tickers are also words and initials, such as A, ON and AI.
  const forms = [symbol.length > 2 ? ticker : `\\$${ticker}|(?<=\\(|\\(\\w{1,10}: ?)${ticker}(?=\\))`];
  const short = name
    .slice(0, 100)
    .replace(/\(.*?\)|^The /g, '')
    .trim()
    .replace(LEGAL_FORM, '');
  if (short !== symbol && short.length > 1) forms.push(escaped(short));
  const pattern = new RegExp(`(?<![\\p{L}\\d])(?:${forms.join('|')})${PARTICLE}(?![\\p{L}\\d])`, 'u');
  return (text) => pattern.test(text);
}

const PLACEHOLDER = /\{(symbol|name)\}/g;

export function rssVendor(template: string, http: HttpContext): Vendor {
  // The rest of the address may hold a key.
  const name = (/\/\/([^/?#\\]*)/.exec(template)?.[1] ?? 'feed').toLowerCase();
  const site: Site = { label: `The feed at ${name}`, userAgent: USER_AGENT, maxMb: 8 };

  async function read(url: string): Promise<Item[]> {
    if (!URL.canParse(url)) throw new InputError(`${site.label} has no valid address. Correct its url in data.also.`);
    const { bytes, text } = accepted(await get(http, site, url), site);
    const { parseFeed } = await import('./feed.js');
    return parseFeed(bytes ?? Buffer.from(text), site.label);
  }
  const general = shared(http, MINUTE_MS, () => read(template));

  return {
    name,
    async news(stock): Promise<Story[]> {
      // A round trip through UTF-8 mends half a surrogate pair, which cannot be encoded.
      const url = template.replace(PLACEHOLDER, (_, key: 'symbol' | 'name') =>
        encodeURIComponent(Buffer.from(stock[key]).toString()),
      );
      if (url !== template) return (await read(url)).map(({ story }) => story);
      const isNamedIn = mentions(stock);
      return (await general()).flatMap(({ story, summary }) => (isNamedIn(`${story.text}\n${summary}`) ? [story] : []));
    },
  };
}
