import type { Config } from '../../config.js';
import type { Headline } from '../../data/types.js';
import { DAY_MS, HOUR_MS } from '../../dates.js';
import { sha256 } from '../../digest.js';
import type { Market } from '../../markets/types.js';
import { memoize } from '../../memoize.js';
import { compareText, plainLine, shorten } from '../../text.js';
import { bareWords, credibilityOf } from './credibility.js';
import { headlineTone } from './headline-tone.js';
import type { NewsItem } from './types.js';

const HEADLINE_LENGTH = 300;

type Story = Omit<NewsItem, 'id' | 'publishedAt'> & { key: string; knownMs: number };

/** Never later than the previous trading day's close, so that a weekend or a holiday hides nothing. */
function staleUntilMs({ news }: Config, { calendar }: Market, decisionMs: number): number {
  const previousCloseMs = calendar.closeMs(calendar.previous(calendar.dateAt(decisionMs)));
  return Math.min(decisionMs - news.lookbackDays * DAY_MS, previousCloseMs);
}

/** What to ask the source for. It starts early by the longest delay, which can move an item into the window. */
export function newsWindow(config: Config, market: Market, decisionMs: number): { fromMs: number; toMs: number } {
  const delayMs = Math.max(0, ...Object.values(config.news.delayHours)) * HOUR_MS;
  return { fromMs: staleUntilMs(config, market, decisionMs) - delayMs, toMs: decisionMs };
}

/** Splits off a trailing " - Publisher". An ending with a tone or a figure is part of the story, and stays. */
function splitByline(headline: string, source: string | null): { body: string; byline: string | null } {
  const [, body, ending] = /^(.+) [-–—|] (.+)$/.exec(headline) ?? [];
  if (body === undefined || ending === undefined) return { body: headline, byline: null };
  const isSource = source !== null && bareWords(ending) === bareWords(source);
  const isName = ending.split(' ').length <= 4 && !/(^|\s)[$\d]/.test(ending) && headlineTone(ending) === 0;
  return isSource || (isName && body.includes(' ')) ? { body, byline: ending } : { body: headline, byline: null };
}

const keyOf = memoize((body: string) => bareWords(body).replaceAll(' ', ''));

function storyOf(raw: Headline, knownMs: number, config: Config): Story {
  const headline = shorten(plainLine(raw.text), HEADLINE_LENGTH);
  const source = shorten(plainLine(raw.source ?? ''), 80) || null;
  const { body, byline } = splitByline(headline, source);
  const credibility = credibilityOf(source ?? byline, headline, config.news.credibility);
  const key = keyOf(body);
  const story = { symbol: raw.symbol, headline, source, origin: plainLine(raw.origin), credibility, key, knownMs };
  return raw.summary ? { ...story, summary: shorten(plainLine(raw.summary), HEADLINE_LENGTH) } : story;
}

/** Of the copies of one story, the most credible stands for it, and of those the first. */
const bestCopyFirst = (a: Story, b: Story): number =>
  b.credibility - a.credibility ||
  a.knownMs - b.knownMs ||
  compareText(`${a.headline}\n${a.source}\n${a.origin}`, `${b.headline}\n${b.source}\n${b.origin}`);

const newestFirst = (a: Story, b: Story): number => b.knownMs - a.knownMs || compareText(a.key, b.key);

/** What could be read at `decisionMs`, by symbol and then newest first. `publishedAt` includes the origin's delay. */
export function collectNews(headlines: Headline[], config: Config, market: Market, decisionMs: number): NewsItem[] {
  if (headlines.length === 0) return [];
  const staleMs = staleUntilMs(config, market, decisionMs);
  const delays = new Map(
    Object.entries(config.news.delayHours).map(([origin, hours]) => [origin.toLowerCase(), hours]),
  );
  const stories = headlines.flatMap((headline) => {
    const knownMs = headline.publishedMs + (delays.get(headline.origin.toLowerCase()) ?? 0) * HOUR_MS;
    return knownMs > staleMs && knownMs <= decisionMs ? [storyOf(headline, knownMs, config)] : [];
  });

  const bySymbol = new Map<string, Map<string, Story>>();
  for (const story of stories.sort(bestCopyFirst)) {
    const distinct = bySymbol.get(story.symbol) ?? new Map<string, Story>();
    if (story.key !== '' && !distinct.has(story.key)) bySymbol.set(story.symbol, distinct.set(story.key, story));
  }

  // On a busy day the newest few would be chatter, and would crowd out the morning's wire story.
  const weight = ({ credibility, knownMs }: Story): number => credibility / (1 + (decisionMs - knownMs) / DAY_MS);
  return [...bySymbol]
    .sort(([a], [b]) => compareText(a, b))
    .flatMap(([, distinct]) =>
      [...distinct.values()]
        .sort((a, b) => weight(b) - weight(a) || newestFirst(a, b))
        .slice(0, config.news.maxPerSymbol)
        .sort(newestFirst),
    )
    .map(({ key, knownMs, ...item }) => ({
      id: `n-${sha256(`${item.symbol}\n${key}`).slice(0, 12)}`,
      ...item,
      publishedAt: market.calendar.timestamp(knownMs),
    }));
}
