import { seriesOf } from '../../domain/data/series.js';
import { rescaled } from '../../domain/data/splits.js';
import type { History } from '../../domain/data/types.js';
import { cachedBars, type KeptBars, lastDateOf, type Need } from './bar-cache.js';
import type { Feed } from './feed.js';

export const OFFLINE_CURE = 'With no connection, pass --data with a folder of bars.';

interface Offer {
  origin: string;
  kept: KeptBars;
  notes: string[];
}

/** Whole, from the first vendor whose bars reach the day; failing that, from the one whose bars come nearest. */
export async function historyOf(feeds: Feed[], symbol: string, need: Need): Promise<History> {
  const failures: Record<string, string> = {};
  const passed: string[] = [];
  let best: Offer | undefined;
  for (const feed of feeds) {
    const origin = feed.vendor.name;
    const { kept, failure } = await cachedBars(feed, symbol, need);
    if (failure !== undefined) failures[origin] = failure;
    const last = lastDateOf(kept);
    const isWhole = failure === undefined && last >= need.to;
    // After a failure, a cache that begins later than the day has nothing to offer.
    const isOfUse = kept !== null && (failure === undefined || kept.from < need.to);
    if (isOfUse && (isWhole || last > lastDateOf(best?.kept ?? null))) {
      const fallback = passed.length > 0 ? [`bars from ${origin}, since ${passed.join(' and ')}`] : [];
      const stale =
        failure === undefined ? [] : [`cached bars from ${kept.bars[0]?.date} to ${last}; ${origin} failed`];
      best = { origin, kept, notes: [...fallback, ...stale] };
    }
    if (isWhole) break;
    const shortfall = last === '' ? 'has none' : `ends on ${last}`;
    passed.push(`${origin} ${failure === undefined ? shortfall : 'failed'}`);
  }

  const [failure] = Object.values(failures);
  const trouble = failure === undefined ? {} : { failures };
  if (best !== undefined) {
    const { origin, kept, notes } = best;
    const series = seriesOf(rescaled(kept.bars, kept.splits, 'as-quoted'));
    return { series, splits: kept.splits, origin, notes, name: kept.name ?? undefined, ...trouble };
  }
  if (failure !== undefined) return { error: `No bars could be downloaded. ${failure} ${OFFLINE_CURE}`, failures };
  const asked = feeds.map(({ vendor }) => vendor.name).join(' or ');
  return { error: `${symbol} is not known to ${asked}. Check its spelling and the market.` };
}
