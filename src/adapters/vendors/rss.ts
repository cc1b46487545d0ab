import { MINUTE_MS } from '../../domain/dates.js';
import { InputError } from '../../domain/errors.js';
import type { Wire } from '../http/wire.js';
import type { Item } from './feed.js';
import { accepted, get, type Site, shared, USER_AGENT } from './get.js';
import { mentions } from './mentions.js';
import type { Story, Vendor } from './vendor.js';

const PLACEHOLDER = /\{(symbol|name)\}/g;

export function rssVendor(template: string, wire: Wire): Vendor {
  // The rest of the address may hold a key.
  const name = (/\/\/([^/?#\\]*)/.exec(template)?.[1] ?? 'feed').toLowerCase();
  const site: Site = { label: `The feed at ${name}`, userAgent: USER_AGENT, maxMb: 8 };

  async function read(url: string): Promise<Item[]> {
    if (!URL.canParse(url)) throw new InputError(`${site.label} has no valid address. Correct its url in data.also.`);
    const { bytes, text } = accepted(await get(wire, site, url), site);
    const { parseFeed } = await import('./feed.js');
    return parseFeed(bytes ?? Buffer.from(text), site.label);
  }
  const general = shared(wire, MINUTE_MS, () => read(template));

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
