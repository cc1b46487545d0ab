import { Parser } from 'htmlparser2';
import { DateTime } from 'luxon';
import { BullpenError } from '../../domain/errors.js';
import { toText } from '../files/tables/decode.js';
import { unreadable } from '../vendors/get.js';
import { plainText } from '../vendors/markup.js';
import type { Story } from '../vendors/vendor.js';
import { storyOf } from '../vendors/vendor.js';

const MAX_DEPTH = 100;
const MAX_ITEMS = 5000;
const ROOTS = /^(rss|feed|rdf:RDF)$/;
const ITEMS = /^(item|entry)$/;

export interface Item {
  story: Story;
  summary: string;
}

/** An item's text by the name of each child element. */
type Fields = Map<string, string>;

const refused = (label: string, what: string): BullpenError =>
  new BullpenError('vendor_refused', `${label} ${what}. Use another feed.`);

/** Null without a zone, since a guess could make a story known before it was. */
function instantOf(text = ''): number | null {
  const time = text
    .trim()
    .slice(0, 80)
    .replace(/ (UTC|UT|Z)$/, ' +0000')
    .replace(/ KST$/, ' +0900');
  const isIso = /^\d{4}-\d\d-\d\d[T ]\d\d:\d\d.*(Z|[+-]\d\d:?\d\d)$/.test(time);
  const parsed = isIso
    ? DateTime.fromISO(time.replace(/^(.{10}) /, '$1T').replace(' ', ''))
    : DateTime.fromRFC2822(time.replace(/^\p{L}+,\s*/u, '').replace(/([+-]\d\d):(\d\d)$/, '$1$2'));
  return parsed.isValid ? parsed.toMillis() : null;
}

function readFields(xml: string, label: string): { title: string; items: Fields[] } {
  const path: string[] = [];
  const items: Fields[] = [];
  let [title, itemDepth, isWhole] = ['', 0, false];
  const parser = new Parser(
    {
      onprocessinginstruction(_, declaration): void {
        if (/!ENTITY/i.test(declaration)) throw refused(label, 'declares entities of its own, which are not read');
      },
      onopentagname(name): void {
        if (path.length === 0 && !ROOTS.test(name))
          throw unreadable(label, 'a web page or other text in place of a feed');
        if (path.push(name) > MAX_DEPTH) throw refused(label, `nests its elements over ${MAX_DEPTH} deep`);
        if (itemDepth > 0 || !ITEMS.test(name)) return;
        itemDepth = path.length;
        if (items.push(new Map()) > MAX_ITEMS) throw refused(label, `has over ${MAX_ITEMS} items`);
      },
      ontext(text): void {
        const [item, field = ''] = [items.at(-1), path[itemDepth]];
        // Atom's source holds a whole feed's particulars.
        if (field === 'source' && !/^(source|title)$/.test(path.at(-1) ?? '')) return;
        if (itemDepth > 0) item?.set(field, (item.get(field) ?? '') + text);
        else if (path.at(-1) === 'title' && /^(channel|feed)$/.test(path.at(-2) ?? '')) title += text;
      },
      onclosetag(_, isImplied): void {
        if (path.length === itemDepth) itemDepth = 0;
        path.pop();
        if (path.length === 0) isWhole = !isImplied;
      },
    },
    { xmlMode: true },
  );
  parser.end(xml);
  if (!isWhole) throw unreadable(label, 'no whole feed');
  return { title, items };
}

/** RSS or Atom. `label` names the feed in a refusal. */
export function parseFeed(bytes: Buffer, label: string): Item[] {
  const { title, items } = readFields(toText(bytes).text, label);
  const feedName = plainText(title);
  return items.flatMap((fields) => {
    const first = (...names: string[]): string | undefined =>
      names.map((name) => fields.get(name)).find((text) => text?.trim());
    const summary = plainText(first('description', 'summary', 'content') ?? '');
    const source = plainText(first('source') ?? '');
    const headline = plainText(first('title') ?? '') || summary;
    // Aggregators end a headline with its publisher.
    const text = source && headline.endsWith(` - ${source}`) ? headline.slice(0, -source.length - 3) : headline;
    const publishedMs = instantOf(first('updated', 'atom:updated', 'pubDate', 'published', 'dc:date'));
    return storyOf(text, source || feedName, publishedMs, summary).map((story) => ({ story, summary }));
  });
}
