import type { Rate } from '../../domain/data/types.js';
import type { IsoDate } from '../../domain/dates.js';
import { ASK_AGAIN_MS, type Need } from './bar-cache.js';
import type { Feed } from './feed.js';

interface KeptRates {
  rates: Rate[];
  from: IsoDate;
  /** The latest finished day at `atMs`. */
  through: IsoDate;
  atMs: number;
}

function suffices({ rates, from, through, atMs }: KeptRates, need: Need): boolean {
  if (from > need.from || through < need.to) return false;
  // The bond market has holidays of its own, and a vendor may be late with the last day.
  return (rates.at(-1)?.date ?? '') >= need.to || need.nowMs - atMs < ASK_AGAIN_MS;
}

/** One vendor's rates of finished days. They move slowly, so on a failure the cached ones stand. */
export async function cachedRates(feed: Feed, need: Need): Promise<Rate[]> {
  const kept = await feed.recall<KeptRates>('rates', '');
  if (kept !== null && suffices(kept, need)) return kept.rates;
  const from = kept !== null && kept.from < need.from ? kept.from : need.from;
  const answer = await feed.ask('rates', '', async () => (await feed.vendor.rates?.(from, need.latest)) ?? []);
  if ('failure' in answer) return kept?.rates ?? [];
  const rates = answer.value.length > 0 ? answer.value : (kept?.rates ?? []);
  await feed.keep<KeptRates>('rates', '', () => ({ rates, from, through: need.latest, atMs: need.nowMs }));
  return rates;
}
