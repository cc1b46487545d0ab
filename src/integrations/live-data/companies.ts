// A vendor's reports, earnings dates and sectors, kept with the time from which each was known.
import { type Earnings, FIGURES, type Filing } from '../../domain/data/filings.js';
import type { IsoDate } from '../../domain/dates.js';
import { UnavailableError } from '../../domain/errors.js';
import type { Feed } from './feed.js';

export interface Today {
  date: IsoDate;
  nowMs: number;
}

/** Asks once a day, and merges the answer into what is kept. */
async function daily<Answer, Item>(
  feed: Feed,
  [topic, symbol]: ['filings' | 'earnings', string],
  { date }: Today,
  request: () => Promise<Answer>,
  merge: (kept: Item[], answer: Answer) => Item[],
): Promise<Item[]> {
  type Kept = { date: IsoDate } & Partial<Record<typeof topic, Item[]>>;
  // The cached reports of a dated source may be pruned. These could not be had again.
  const key = topic === 'filings' && feed.vendor.undatedFilings ? 'statements' : topic;
  const kept = await feed.recall<Kept>(key, symbol);
  if (kept?.date === date) return kept[topic] ?? [];
  const answer = await feed.ask(key, symbol, request);
  if ('value' in answer)
    return (
      (await feed.keep<Kept>(key, symbol, (now) => ({ date, [topic]: merge(now?.[topic] ?? [], answer.value) })))[
        topic
      ] ?? []
    );
  if (kept !== null) return kept[topic] ?? [];
  throw new UnavailableError('source_down', answer.failure);
}

/** A version that is unchanged keeps the time at which it was first seen. */
function withNewVersions(kept: Filing[], shown: Filing[]): Filing[] {
  const isNew = (filing: Filing): boolean => {
    const last = kept.findLast(({ period, endDate }) => period === filing.period && endDate === filing.endDate);
    return last === undefined || FIGURES.some((figure) => last[figure] !== filing[figure]);
  };
  return [...kept, ...shown.filter(isNew)];
}

const filingsFrom = (feed: Feed, symbol: string, today: Today): Promise<Filing[]> =>
  daily<Filing[], Filing>(
    feed,
    ['filings', symbol],
    today,
    async () => (await feed.vendor.filings?.(symbol)) ?? [],
    (kept, shown) => (feed.vendor.undatedFilings ? withNewVersions(kept, shown) : shown),
  );

/** From one vendor, since they date periods differently. A regulator's come first, and borrow the others' share counts. */
export async function filingsOf(feeds: Feed[], symbol: string, today: Today): Promise<Filing[]> {
  const read = async (undated: boolean): Promise<Filing[]> => {
    const some = feeds.filter(({ vendor }) => Boolean(vendor.undatedFilings) === undated);
    return (
      (await Promise.all(some.map((feed) => filingsFrom(feed, symbol, today)))).find(({ length }) => length > 0) ?? []
    );
  };
  const dated = await read(false);
  if (dated.length === 0) return read(true);
  const counts = dated.some(({ shares }) => shares) ? [] : await read(true).catch(() => []);
  const borrowed = counts.flatMap(({ period, endDate, shares, knownMs, filedOn }) => {
    const own = dated.findLast((one) => one.period === period && one.endDate === endDate && one.knownMs <= knownMs);
    return own && shares ? [{ ...own, shares, knownMs, filedOn, seen: true as const }] : [];
  });
  return [...dated, ...borrowed];
}

/** A date that is replaced before it has come was moved. One that has passed stays, as a past release. */
export const earningsOf = (feed: Feed, symbol: string, today: Today): Promise<Earnings[]> =>
  daily<IsoDate | null, Earnings>(
    feed,
    ['earnings', symbol],
    today,
    async () => (await feed.vendor.earningsDate?.(symbol)) ?? null,
    (kept, date) => {
      const isStanding = ({ withdrawnMs }: Earnings): boolean => withdrawnMs === undefined;
      if (date === null || kept.some((one) => one.date === date && isStanding(one))) return kept;
      const others = kept.map((one) =>
        isStanding(one) && one.date > today.date ? { ...one, withdrawnMs: today.nowMs } : one,
      );
      return [...others, { date, knownMs: today.nowMs }];
    },
  );

/** For decisions from `from` on, so a past date gets only a sector that had been seen by then. */
export async function sectorOf(
  feed: Feed,
  symbol: string,
  from: IsoDate,
  latest: IsoDate,
): Promise<string | undefined> {
  let kept = await feed.recall<{ sector: string | null; since: IsoDate }>('sector', symbol);
  if (kept === null && from >= latest) {
    const answer = await feed.ask('sector', symbol, async () => (await feed.vendor.sector?.(symbol)) ?? null);
    if ('value' in answer) kept = await feed.keep('sector', symbol, () => ({ sector: answer.value, since: latest }));
  }
  return (kept && kept.since <= from && kept.sector) || undefined;
}
