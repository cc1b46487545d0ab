import type { Headline, Instrument } from '../../domain/data/types.js';
import type { Story } from '../vendors/vendor.js';
import type { Feed } from './feed.js';

/** For one symbol at one vendor. Those that it has not shown for longest are dropped first. */
const STORIES_KEPT = 2000;

interface KeptNews {
  stories: (Story & { seenMs: number })[];
  /** The window that the last request settled. */
  fromMs: number;
  toMs: number;
}

interface Window {
  fromMs: number;
  toMs: number;
  /** It ends on an earlier day than the latest. */
  isPast: boolean;
}

const keyOf = ({ text, publishedMs }: Story): string => `${publishedMs} ${text}`;

function merged(kept: KeptNews | null, shown: Story[], nowMs: number): KeptNews['stories'] {
  const stories = new Map(kept?.stories.map((story) => [keyOf(story), story]));
  for (const story of shown) {
    const seenMs = stories.get(keyOf(story))?.seenMs ?? nowMs;
    stories.delete(keyOf(story));
    stories.set(keyOf(story), { ...story, seenMs });
  }
  return [...stories.values()].slice(-Math.max(STORIES_KEPT, shown.length));
}

async function storiesOf(
  feed: Feed,
  stock: Instrument,
  { fromMs, toMs, isPast }: Window,
  nowMs: () => number,
): Promise<{ kept: KeptNews | null; failure?: string }> {
  const { vendor } = feed;
  const kept = await feed.recall<KeptNews>('news', stock.symbol);
  const isSettled = kept !== null && kept.fromMs <= fromMs && kept.toMs >= toMs;
  if (isSettled || (isPast && !vendor.keepsNews)) return { kept };
  const askedMs = nowMs();
  const answer = await feed.ask('news', stock.symbol, async () => (await vendor.news?.(stock, fromMs, toMs)) ?? []);
  if ('failure' in answer) return { kept, ...answer };
  const settled = vendor.keepsNews ? { fromMs, toMs: Math.min(toMs, askedMs) } : { fromMs: 0, toMs: askedMs };
  const change = (now: KeptNews | null): KeptNews => ({ stories: merged(now, answer.value, nowMs()), ...settled });
  return { kept: await feed.keep('news', stock.symbol, change) };
}

/** One vendor's headlines in a window. An undated one is known from when it was first seen. */
export async function newsFrom(
  feed: Feed,
  stocks: Instrument[],
  window: Window,
  nowMs: () => number,
): Promise<{ headlines: Headline[]; warnings: string[] }> {
  const { name: origin, keepsNews } = feed.vendor;
  const found = await Promise.all(
    stocks.map(async (stock) => ({ symbol: stock.symbol, ...(await storiesOf(feed, stock, window, nowMs)) })),
  );
  const headlines = found
    .flatMap(({ symbol, kept }) =>
      (kept?.stories ?? []).map(({ text, publisher, publishedMs, seenMs }): Headline => {
        return { symbol, text, source: publisher, origin, publishedMs: publishedMs ?? seenMs };
      }),
    )
    .filter(({ publishedMs }) => publishedMs > window.fromMs && publishedMs <= window.toMs);

  const failed = found.filter(({ failure }) => failure !== undefined);
  const which = failed.length > 1 ? `${failed.length} symbols` : failed[0]?.symbol;
  const warnings = failed[0] ? [`${origin} gave no new headlines for ${which}. ${failed[0].failure}`] : [];
  if (window.isPast && !keepsNews && stocks.length > 0) {
    warnings.push(`${origin} has no history of headlines, so a past date gets only those that were cached.`);
  }
  return { headlines, warnings };
}
