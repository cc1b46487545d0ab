import { withDeclared } from '../../domain/data/actions.js';
import { seriesOf } from '../../domain/data/series.js';
import { dividendsRescaled, rescaled } from '../../domain/data/splits.js';
import type { Dividend, History, PriceHistory, Rate, Split } from '../../domain/data/types.js';
import type { IsoDate } from '../../domain/dates.js';
import type { MarketId } from '../../domain/markets/types.js';
import { ASK_AGAIN_MS, cachedBars, type KeptBars, lastDateOf, type Need } from './bar-cache.js';
import type { Feed } from './feed.js';
import { isBuiltInFund } from './universe.js';

export const OFFLINE_CURE = 'With no connection, pass --data with a folder of bars.';
const NO_DIVIDENDS = 'lists no dividends for these keys, so returns leave them out; yahoo has them';

interface Offer {
  origin: string;
  kept: KeptBars;
  listsActions: boolean;
  notes: string[];
}

/** Yahoo lists a US spin-off as a split with an odd ratio, such as 1253 for 1000. Stock dividends are whole percents. */
function isSpinOff({ from, to }: Split): boolean {
  const isPlain = (shares: number): boolean => Math.abs((shares * to) / from - Math.round((shares * to) / from)) < 1e-4;
  return to > from && !Array.from({ length: 100 }, (_, index) => index + 1).some(isPlain);
}

/** Prices and dividends as they were quoted. A spin-off leaves the share count alone, so its worth counts as cash. */
function asQuoted(kept: KeptBars, market: MarketId): Pick<PriceHistory, 'series' | 'splits' | 'dividends'> {
  const splits = kept.announced?.splits ?? kept.splits;
  const bars = rescaled(kept.bars, splits, 'as-quoted');
  const spinOffs = market === 'us' ? kept.splits.filter(isSpinOff) : [];
  const paid = new Map<string, number>();
  const worth = spinOffs.flatMap(({ date, from, to }): Dividend[] => {
    const before = kept.bars.findLast((bar) => bar.date < date);
    return before === undefined ? [] : [{ date, amount: before.close * (to / from - 1) }];
  });
  for (const { date, amount } of dividendsRescaled([...kept.dividends, ...worth], kept.splits, 'as-quoted')) {
    // A spin-off may be listed as a dividend too.
    paid.set(date, spinOffs.some((each) => each.date === date) ? amount : amount + (paid.get(date) ?? 0));
  }
  return {
    series: seriesOf(bars),
    splits: splits.filter((split) => !spinOffs.includes(split)).map((split) => ({ ...split, inPrices: false })),
    dividends: [...paid].map(([date, amount]) => ({ date, amount })).sort((a, b) => a.date.localeCompare(b.date)),
  };
}

/** Whole, from the first vendor whose bars reach the day; failing that, from the one whose bars come nearest. */
export async function historyOf(feeds: Feed[], symbol: string, need: Need, market: MarketId): Promise<History> {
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
      best = { origin, kept, listsActions: feed.vendor.listsActions ?? false, notes: [...fallback, ...stale] };
    }
    if (isWhole) break;
    const shortfall = last === '' ? 'has none' : `ends on ${last}`;
    passed.push(`${origin} ${failure === undefined ? shortfall : 'failed'}`);
  }

  const [failure] = Object.values(failures);
  const trouble = failure === undefined ? {} : { failures };
  if (best !== undefined) {
    const { origin, kept, listsActions, notes } = best;
    const { dividends, ...prices } = asQuoted(kept, market);
    const history: History = {
      ...prices,
      ...(listsActions && { dividends }),
      // Every vendor adjusts for splits, whether or not it lists them.
      knowsSplits: true,
      ...((kept.type === 'etf' || isBuiltInFund(symbol)) && { type: 'etf' }),
      origin,
      notes: listsActions || kept.announced ? notes : [...notes, `${origin} ${NO_DIVIDENDS}`],
      name: kept.name ?? undefined,
      ...(kept.openless && { openless: kept.openless }),
      ...trouble,
    };
    return kept.announced ? withDeclared(history, kept.announced.actions) : history;
  }
  if (failure !== undefined) return { error: `No bars could be downloaded. ${failure} ${OFFLINE_CURE}`, failures };
  const asked = feeds.map(({ vendor }) => vendor.name).join(' or ');
  return { error: `${symbol} is not known to ${asked}. Check its spelling and the market.` };
}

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
