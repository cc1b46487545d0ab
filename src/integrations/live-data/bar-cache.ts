import { isDeepStrictEqual } from 'node:util';
import type { Bar } from '../../domain/data/series.js';
import { type IsoDate, MINUTE_MS } from '../../domain/dates.js';
import type { Announced, VendorBars } from '../vendors/vendor.js';
import type { Feed } from './feed.js';

const OVERLAP_BARS = 5;
/** Above the noise of a 32-bit float, and below a cent in a hundred dollars. */
const SAME_PRICE = 1e-5;
/** A vendor that lacked the last bar may only have been late with it. */
export const ASK_AGAIN_MS = 15 * MINUTE_MS;
/** Bars that were cached in another format are downloaded again. */
const FORMAT = 3;

/** Finished bars, all on the basis that the vendor had at `atMs`. No bars: it does not know the symbol. */
export interface KeptBars extends VendorBars {
  from: IsoDate;
  /** The latest finished day at `atMs`. */
  through: IsoDate;
  atMs: number;
  format?: number;
  announced?: Announced;
}

export interface Need {
  from: IsoDate;
  /** A finished trading day. */
  to: IsoDate;
  latest: IsoDate;
  today: IsoDate;
  nowMs: number;
}

const NOTHING = { bars: [], splits: [], dividends: [], name: null };

export const lastDateOf = (kept: KeptBars | null): IsoDate => kept?.bars.at(-1)?.date ?? '';

function suffices(kept: KeptBars, { from, to, latest, nowMs }: Need): boolean {
  if (kept.format !== FORMAT || kept.from > from) return false;
  if (lastDateOf(kept) >= to && kept.openless !== to) return true;
  return kept.through >= latest && (kept.bars.length === 0 || nowMs - kept.atMs < ASK_AGAIN_MS);
}

/** Volume is left out: vendors correct it for days, and that changes no basis. */
const samePrices = (a: Bar, b: Bar | undefined): boolean =>
  b !== undefined &&
  (['open', 'high', 'low', 'close'] as const).every((name) => Math.abs(a[name] - b[name]) <= a[name] * SAME_PRICE);

function continues(kept: KeptBars, tail: VendorBars): boolean {
  const byDate = new Map(tail.bars.map((bar) => [bar.date, bar]));
  const isKnown = (events: 'splits' | 'dividends'): boolean =>
    tail[events].every((event) => kept[events].some((known) => isDeepStrictEqual(known, event)));
  return (
    isKnown('splits') &&
    isKnown('dividends') &&
    kept.bars.slice(-OVERLAP_BARS).every((bar) => samePrices(bar, byDate.get(bar.date)))
  );
}

async function downloadBars({ vendor }: Feed, symbol: string, kept: KeptBars | null, need: Need): Promise<KeptBars> {
  const stamp = { through: need.latest, atMs: need.nowMs, format: FORMAT };
  const finished = (bars: Bar[]): Bar[] => bars.filter(({ date }) => date <= need.latest);
  // Up to today, although today's bar may be dropped: a split of this morning is in the earlier prices already.
  const since = async (from: IsoDate): Promise<VendorBars | null> =>
    (await vendor.bars?.(symbol, from, need.today)) ?? null;

  const overlapFrom = kept?.bars.slice(-OVERLAP_BARS)[0]?.date;
  if (kept?.format === FORMAT && overlapFrom !== undefined && kept.from <= need.from) {
    const tail = await since(overlapFrom);
    if (tail !== null && continues(kept, tail)) {
      const added = finished(tail.bars).filter(({ date }) => date >= overlapFrom);
      return { ...kept, ...stamp, openless: tail.openless, bars: [...kept.bars.slice(0, -OVERLAP_BARS), ...added] };
    }
  }
  const from = kept !== null && kept.from < need.from ? kept.from : need.from;
  const all = (await since(from)) ?? NOTHING;
  // A delisted symbol loses its history at the vendor, and what was cached is still true.
  if (all.bars.length === 0 && kept !== null && kept.bars.length > 0) return { ...kept, ...stamp };
  return { ...all, bars: finished(all.bars), from, ...stamp };
}

async function download(feed: Feed, symbol: string, kept: KeptBars | null, need: Need): Promise<KeptBars> {
  const bars = await downloadBars(feed, symbol, kept, need);
  if (bars.bars.length === 0) return bars;
  return { ...bars, announced: await feed.vendor.announced?.(symbol, bars.from, need.today) };
}

/** One vendor's bars of a symbol, with as few requests as keep them on one basis. On a failure, what was cached. */
export async function cachedBars(
  feed: Feed,
  symbol: string,
  need: Need,
): Promise<{ kept: KeptBars | null; failure?: string }> {
  const kept = await feed.recall<KeptBars>('bars', symbol);
  if (kept !== null && suffices(kept, need)) return { kept };
  const answer = await feed.ask('bars', symbol, () => download(feed, symbol, kept, need));
  return 'failure' in answer ? { kept, ...answer } : { kept: await feed.keep('bars', symbol, () => answer.value) };
}
